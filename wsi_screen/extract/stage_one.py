"""Stage I, from tiles to regions, for any model."""

from collections.abc import Callable

from wsi_screen.extract.morph import MorphStageOne
from wsi_screen.networks.architecture import StageOne
from wsi_screen.networks.model import Model
from wsi_screen.networks.runtime.choice import resolve_device, run_network

STAGES: dict[str, Callable[..., StageOne]] = {"morph": MorphStageOne}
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
    settings = {"threads": threads, "lossless": lossless, "compiled": compiled, "batch_size": batch_size}
    return STAGES.get(model.spec.architecture, run_network)(model, resolve_device(device), **settings)
