"""From what `--encoder` names, or a Python callable, to an `ImageEncoder`."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from wsi_screen.errors import ModelError, UsageError

if TYPE_CHECKING:
    from wsi_screen.networks.encoders.encoder import ImageEncoder

Source = str | Callable[..., Any]

_FORMS = "timm:NAME, hf:NAME, open_clip:NAME or a model's folder"
_PREFIX = re.compile(r"(timm|hf|open_clip):(?=.)")
_HUB_PREFIX = re.compile(r"hf[-_]hub:|local-dir:")


def checked_source(encoder: Source | Path) -> Source:
    """With a folder's path made absolute, so that any worker and any later query finds it."""
    if callable(encoder):
        return encoder
    library, name = _split(str(encoder))
    if (path := Path(name).expanduser()).is_dir() and (not library or any(path.glob("*config.json"))):
        return f"{library}:{path.resolve()}".removeprefix(":")
    if path.is_file():
        raise UsageError(
            f"{path}: weights alone tell neither the architecture nor the preprocessing. Give the folder "
            "with its config.json, or build the model in Python and pass it to `wsi_screen.embed`."
        )
    if not library or path.is_absolute():
        raise UsageError(f"--encoder {encoder}: there is no such model's folder. Give {_FORMS}.")
    return f"{library}:{name}"


def name_of(source: Source) -> str:
    """`hf:facebook/dinov2-small` is `dinov2-small`."""
    if callable(source):
        return getattr(source, "__name__", type(source).__name__)
    return re.split(r"[/\\]", _split(source)[1].rstrip("/"))[-1]


def load_encoder(
    source: Source, transform: Callable[..., Any] | None = None, *, trust_remote_code: bool = False
) -> "ImageEncoder":
    """`transform` takes the place of the encoder's own preprocessing."""
    from wsi_screen.networks.encoders.preprocessing import Preprocessing

    with explained(source if isinstance(source, str) else name_of(source)):
        encoder = _of_callable(source) if callable(source) else _from_library(source, trust_remote_code)
        return replace(encoder, preprocessing=Preprocessing.of(transform)) if transform else encoder


def _of_callable(function: Callable[..., Any]) -> "ImageEncoder":
    from torch import nn

    from wsi_screen.networks.encoders import libraries
    from wsi_screen.networks.encoders.encoder import ImageEncoder
    from wsi_screen.networks.encoders.preprocessing import Preprocessing

    source = f"python:{name_of(function)}"
    if hasattr(function, "pretrained_cfg") and hasattr(function, "forward_head"):
        return libraries.of_timm_model(source, function)
    owner = getattr(function, "__self__", function)  # of a method, such as `model.encode_image`
    module = owner if isinstance(owner, nn.Module) else None
    return ImageEncoder(source, function, Preprocessing.unit_range(), module)


def _from_library(source: str, trust_remote_code: bool) -> "ImageEncoder":
    from wsi_screen.networks.encoders import libraries

    library, name = resolve(source)
    if library == "hf":
        return libraries.from_transformers(source, name, trust_remote_code)
    return (libraries.from_timm if library == "timm" else libraries.from_open_clip)(source, name)


def resolve(source: str) -> tuple[str, str]:
    """The library that loads `source`, and the name that it knows it by."""
    library, name = _split(source)
    is_folder = Path(name).is_absolute()
    if library in ("", "hf"):  # Hugging Face hosts the models of all three
        library = _library_of(name, is_folder)
    if library == "hf" or "/" not in name.replace("\\", "/").partition(":")[0]:
        return library, name
    return library, f"local-dir:{name}" if is_folder else f"hf-hub:{name}"


def _split(source: str) -> tuple[str, str]:
    prefix = _PREFIX.match(source)
    return (prefix[1], _HUB_PREFIX.sub("", source[prefix.end() :], 1)) if prefix else ("", source)


def _library_of(name: str, is_folder: bool) -> str:
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import EntryNotFoundError

    def config(file: str) -> dict[str, Any]:
        return json.loads(Path(Path(name, file) if is_folder else hf_hub_download(name, file)).read_bytes())

    with suppress(EntryNotFoundError, FileNotFoundError):
        config("open_clip_config.json")
        return "open_clip"
    return "timm" if "architecture" in config("config.json") else "hf"


@contextmanager
def explained(source: str) -> Iterator[None]:
    """Three libraries and their downloads raise anything at all. This gives the cause and the remedy."""
    try:
        yield
    except MemoryError:
        raise
    except Exception as failure:
        raise ModelError(f"{source} cannot be loaded: {_advice(source, failure)}") from None


def _advice(source: str, failure: BaseException) -> str:
    from huggingface_hub import errors

    chain = [failure]
    while (cause := chain[-1].__cause__ or chain[-1].__context__) and cause not in chain:
        chain.append(cause)

    def because(*kinds: type[BaseException]) -> bool:
        return any(isinstance(cause, kinds) for cause in chain)

    if because(errors.GatedRepoError):
        return (
            f"it is gated. Accept its terms on the Hugging Face page of {_split(source)[1]}. Once access "
            "is granted, sign in here with `hf auth login`, or set HF_TOKEN."
        )
    if because(errors.RepositoryNotFoundError):
        return "Hugging Face has no such model. Check the name or, if it is private, run `hf auth login`."
    if because(errors.LocalEntryNotFoundError, errors.OfflineModeIsEnabled):
        return (
            "it is not in Hugging Face's cache, and cannot be downloaded from here. Try again when online, "
            "or fetch it elsewhere with `hf download NAME --local-dir FOLDER`, and give that folder."
        )
    if "trust_remote_code" in str(failure):
        return (
            "it needs to run Python code from its repository. Read that code, then add --trust-remote-code."
        )
    said = str(failure).strip().partition("\n")[0].rstrip(".:")[:300] or type(failure).__name__
    return f"{said}. docs/embeddings.md says how to name a model, and how to pass one built in Python."
