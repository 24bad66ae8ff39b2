"""The `inspect` command."""

import json
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit

import wsi_screen
from wsi_screen.cli import display, options


@options.with_flags("model", "mpp", "model_mpp", "roi")
def inspect(
    path: Annotated[Path, Argument(metavar="SLIDE_OR_STORE")], as_json: options.Json = False, **flags: Any
) -> None:
    """Describe a slide before screening it, or a store afterwards."""
    facts = wsi_screen.inspect(path, **options.arguments(flags))
    if as_json:
        print(json.dumps(facts, indent=2))
    else:
        display.table(["", ""], [(key.replace("_", " "), _words(key, value)) for key, value in facts.items()])
    if facts.get("state") == "damaged":
        raise Exit(1)


def _words(key: str, value: object) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{name} {_words(name, part)}" for name, part in value.items())
    if isinstance(value, list):
        joint = {"warnings": "\n", "likely_store_mb": " to ", "bounds_offset_px": ", "}.get(key, " × ")
        return joint.join(map(str, value)) or "none"
    return {"True": "yes", "False": "no", "None": "none"}.get(str(value), str(value))
