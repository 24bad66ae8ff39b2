"""Which model a name means."""

from pathlib import Path
from typing import Any

from wsi_screen.errors import ModelError, UsageError
from wsi_screen.networks.architecture import Architecture
from wsi_screen.networks.cytospm import CytoSpm
from wsi_screen.networks.lite import Lite
from wsi_screen.networks.model import SPEC_FILE, WEIGHTS_FILE, Model, read_spec
from wsi_screen.networks.morph import Morph
from wsi_screen.networks.spec import ModelSpec
from wsi_screen.paths import bundled
from wsi_screen.store.layout import digest

ARCHITECTURES = {kind.name: kind for kind in (Morph(), CytoSpm(), Lite())}
DEFAULT = "morph"
"""What `auto` means where there is no store. It is bundled, and so the same on every machine."""


def architecture_of(spec: ModelSpec) -> Architecture:
    if spec.architecture not in ARCHITECTURES:
        raise ModelError(f"The architecture {spec.architecture!r} is not known. Upgrade wsi-screen.")
    return ARCHITECTURES[spec.architecture]


def network_of(model: Model) -> Any:
    return architecture_of(model.spec).network(model)


def features_id(model: Model) -> str:
    """Equal for two models that would store the same numbers, whatever their heads."""
    spec = model.spec
    geometry = (spec.mpp, spec.tile, spec.margin, spec.nms_iou, spec.stored_channels, spec.detector_sha256)
    return digest([model.embedding_id, spec.architecture, architecture_of(spec).version, *geometry])


def find_model(name: str | Path) -> Model:
    """`auto`, a model's name, a folder that `train` wrote, or a copy of the published checkpoint."""
    name = DEFAULT if name == "auto" else name
    if name in ARCHITECTURES:
        return ARCHITECTURES[str(name)].fetch()
    path = Path(name)
    if path.name in (SPEC_FILE, WEIGHTS_FILE):
        path = path.parent
    if path.is_dir():
        return Model.from_folder(path)
    if not path.is_file():
        raise UsageError(f"{name}: no such model. Use auto, {', '.join(ARCHITECTURES)}, or a model's path.")
    return CytoSpm().from_checkpoint(path)


def is_here(name: str) -> bool:
    return all(file.path.exists() for file in ARCHITECTURES[name].downloads())


def find_spec(name: str) -> ModelSpec:
    """The settings of the model that `name` would mean, without downloading anything."""
    return read_spec(bundled("models") / name) if name == CytoSpm.name else find_model(name).spec


def source_of(name: str, model: Model) -> str:
    """What finds the model again from any folder, and on any worker."""
    return model.spec.architecture if name in ("auto", *ARCHITECTURES) else str(Path(name).resolve())
