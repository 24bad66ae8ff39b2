"""The YAML files in `pipelines/`, and users' own, checked against a schema."""

import os
from pathlib import Path
from typing import Annotated, Any, Self

import yaml
from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError

from wsi_screen.errors import UsageError
from wsi_screen.files import read_text
from wsi_screen.paths import bundled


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
            return cls.model_validate(_read(source, Path(), ()) | overrides)
        except ValidationError as error:
            first = error.errors()[0]
            place = ".".join(map(str, first["loc"]))
            cause = (
                "is not a known setting"
                if first["type"] == "extra_forbidden"
                else f"is wrong: {first['msg']}"
            )
            raise UsageError(f"{source}: `{place}` {cause}. Compare with {bundled('pipelines')}.") from None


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
