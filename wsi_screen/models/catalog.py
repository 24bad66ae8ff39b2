"""Which model a name means, and fetching it."""

import logging
from pathlib import Path

from wsi_screen.errors import ModelError, UsageError
from wsi_screen.models.hub import HubFile
from wsi_screen.models.model import SPEC_FILE, WEIGHTS_FILE, Model, read_spec
from wsi_screen.paths import bundled

log = logging.getLogger(__name__)

CHECKPOINT = HubFile(
    "Doilion111/CytoSPM",
    "5533e885759371f62838577998aea8b68ae882ef",
    "cytospm_convnext_t.pth",
    "bc94215314319f712c731e8f5f24388df29d254cc2029695d32e815efb3aac4d",
)
_TERMS = (
    "cytospm is the CytoSPM authors' checkpoint: about 150 MB, and about 800 MB for its text encoder. Its "
    "licence is taken to be GPL-3.0. Its scale and its default threshold are estimates."
)


def find_model(name: str | Path) -> Model:
    """`auto`, `lite`, `cytospm`, a folder that `train` wrote, or a copy of the published checkpoint."""
    if name == "auto":
        try:
            return find_model("cytospm")
        except ModelError as error:
            cause = str(error).partition(". Try again")[0].rstrip(".")
            log.warning("Using the bundled lite model. %s. (--model lite skips this attempt.)", cause)
            return find_model("lite")
    if name == "lite":
        return Model.from_folder(bundled("models") / "lite")
    if name == "cytospm":
        return _fetch_cytospm()
    path = Path(name)
    if path.name in (SPEC_FILE, WEIGHTS_FILE):
        path = path.parent
    if path.is_dir():
        return Model.from_folder(path)
    if not path.is_file():
        raise UsageError(f"{name}: no such model. Use auto, lite, cytospm, or the path of a model.")
    model = Model(read_spec(bundled("models") / "cytospm"), path)
    if model.sha256 != CHECKPOINT.sha256:
        log.warning("%s is not the published checkpoint: its SHA-256 differs.", path.name)
    return model


def cytospm_files() -> tuple[HubFile, ...]:
    from wsi_screen.models.text import biomedclip

    return (CHECKPOINT, *biomedclip.FILES)


def _fetch_cytospm() -> Model:
    """The network is no use without its text encoder, so both must be there before any slide is read."""
    if missing := [file for file in cytospm_files() if not file.path.exists()]:
        log.info(_TERMS)
        for file in missing:
            file.fetch()
    model = Model(read_spec(bundled("models") / "cytospm"), CHECKPOINT.path)
    if model.sha256 != CHECKPOINT.sha256:
        CHECKPOINT.path.unlink()
        raise ModelError(f"{CHECKPOINT.path} was corrupt and has been removed. Try again to download it.")
    return model
