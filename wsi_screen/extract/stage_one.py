"""Stage I, from tiles to regions, for any model."""

from collections.abc import Callable

from wsi_screen.extract.morph import MorphStageOne
from wsi_screen.networks.architecture import StageOne
from wsi_screen.networks.model import Model
from wsi_screen.networks.runtime.choice import Compute, resolve_device
from wsi_screen.networks.runtime.detector import Detector

STAGES: dict[str, Callable[[Model, Compute, bool], StageOne]] = {"morph": MorphStageOne}
"""By architecture, for those that do more than run one network."""


def load_stage_one(
    model: Model,
    device: str = "auto",
    *,
    threads: int,
    lossless: bool = False,
    compiled: bool = True,
    batch_size: int | None = None,
) -> StageOne:
    compute = Compute(resolve_device(device), threads, batch_size, compiled)
    return STAGES.get(model.spec.architecture, Detector)(model, compute, lossless)
