"""Which model a name means."""

import logging
from pathlib import Path

from wsi_screen.errors import ModelError, UsageError
from wsi_screen.networks.cytospm import CytoSpm
from wsi_screen.networks.lite import Lite
from wsi_screen.networks.model import SPEC_FILE, WEIGHTS_FILE, Model, read_spec
from wsi_screen.networks.morph import Morph
from wsi_screen.networks.spec import ModelSpec
from wsi_screen.paths import bundled

log = logging.getLogger(__name__)

ARCHITECTURES = {kind.name: kind for kind in (CytoSpm(), Morph(), Lite())}
"""`auto` takes the first if it can be fetched, and otherwise the second, which is bundled."""
PREFERRED, FALLBACK, *_ = ARCHITECTURES


def find_model(name: str | Path) -> Model:
    """`auto`, a model's name, a folder that `train` wrote, or a copy of the published checkpoint."""
    if name == "auto":
        try:
            return find_model(PREFERRED)
        except ModelError as error:
            cause = str(error).partition(". Try again")[0].rstrip(".")
            log.warning(
                "Using the bundled %s model. %s. (--model %s skips this attempt.)", FALLBACK, cause, FALLBACK
            )
            return find_model(FALLBACK)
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
    if name == "auto":
        name = PREFERRED if is_here(PREFERRED) else FALLBACK
    return read_spec(bundled("models") / name) if name in ARCHITECTURES else find_model(name).spec


def source_of(name: str, model: Model) -> str:
    """What finds the model again from any folder, and on any worker."""
    return model.spec.architecture if name in ("auto", *ARCHITECTURES) else str(Path(name).resolve())
