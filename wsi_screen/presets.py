"""The YAML files in `pipelines/`, and users' own, checked against a schema."""

import os
from inspect import signature
from pathlib import Path
from typing import Annotated, Any, Self, get_args

import yaml
from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError

from wsi_screen.errors import UsageError, suggestion
from wsi_screen.files import read_text
from wsi_screen.paths import bundled

_UNKNOWN_KEY = ("extra_forbidden", "unexpected_keyword_argument")


def _expand(value: object) -> Path:
    text = os.path.expandvars(str(value))
    if "${" in text:
        raise ValueError(f"set the environment variable in {text}")
    return Path(text).expanduser()


ExpandedPath = Annotated[Path, BeforeValidator(_expand)]


class Preset(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    @classmethod
    def load(cls, source: str | Path, **overrides: Any) -> Self:
        """A file, else the bundled preset of that name. `extends: OTHER` starts from another one."""
        try:
            return cls.model_validate(read_preset(source) | overrides)
        except ValidationError as error:
            # A misspelt key also leaves the right one missing, and the spelling is what to report.
            first = min(error.errors(), key=lambda fault: fault["type"] not in _UNKNOWN_KEY)
            *parents, key = first["loc"] or ("",)
            cause = f"is wrong: {first['msg']}. Compare with {bundled('pipelines')}."
            if first["type"] in _UNKNOWN_KEY:
                cause = f"is not a known setting. {suggestion(str(key), _settings_under(cls, parents))}"
            raise UsageError(f"{source}: `{'.'.join(map(str, first['loc']))}` {cause}") from None


def _settings_under(kind: Any, keys: list[str | int]) -> list[str]:
    for key in keys:
        if isinstance(key, str):  # the others are places in a list
            kind = signature(kind).parameters[key].annotation
            while inner := get_args(kind):
                kind = inner[0]
    return list(signature(kind).parameters)


def read_preset(source: str | Path) -> dict[str, Any]:
    """Its settings, not yet checked."""
    return _read(source, Path(), ())


def _read(source: str | Path, folder: Path, seen: tuple[Path, ...]) -> dict[str, Any]:
    places = [folder / source, bundled("pipelines") / f"{Path(source).stem}.yaml"]
    path = next((place.resolve() for place in places if place.is_file()), None)
    if path is None or (Path(source).parent.name not in ("", "pipelines") and not places[0].is_file()):
        raise UsageError(f"{source}: no such file, and no preset of that name in {bundled('pipelines')}.")
    if path in seen:
        raise UsageError(f"{path}: it extends itself. Remove `extends`.")
    try:
        values = yaml.safe_load(read_text(path, max_mb=1)) or {}
    except (yaml.YAMLError, RecursionError) as cause:
        raise UsageError(f"{path}: not valid YAML ({' '.join(str(cause).split())}). Correct it.") from None
    if not isinstance(values, dict):
        raise UsageError(f"{path}: expected `setting: value` lines. Compare with {bundled('pipelines')}.")
    values = {str(key).casefold().replace("-", "_"): value for key, value in values.items()}
    parent = values.pop("extends", None)
    return (_read(str(parent), path.parent, (*seen, path)) if parent else {}) | values
