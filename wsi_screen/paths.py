"""Where bundled files and the user's cache live."""

import os
from pathlib import Path

from platformdirs import user_cache_path

_PACKAGE = Path(__file__).parent


def bundled(folder: str) -> Path:
    """`models`, `pipelines` or `prompt_banks`: beside the package in a checkout, inside it in a wheel."""
    in_checkout = (_PACKAGE.parent / "pyproject.toml").exists() and (_PACKAGE.parent / folder).is_dir()
    return _PACKAGE.parent / folder if in_checkout else _PACKAGE / "_data" / folder


def cache_folder() -> Path:
    return Path(os.environ.get("WSI_SCREEN_CACHE") or user_cache_path("wsi-screen"))


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def real_path(path: Path) -> Path:
    """`path.resolve()`, which before Python 3.13 raises on a loop of links. An address stays as it is."""
    return Path(os.path.realpath(path)) if isinstance(path, Path) else path
