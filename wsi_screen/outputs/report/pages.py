"""Templates, with every value escaped."""

from functools import cache
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from wsi_screen import __version__
from wsi_screen.outputs.summary import DISCLAIMER

TRUST_MEANING = {
    "trained": (
        "The model saw labelled cells of this class, though perhaps not of this specimen type or stain."
    ),
    "examples": "Taught by cells that you classified. It is as good as they are representative.",
    "text-only": (
        "The model has never seen this class. This is a ranking to look through, not a count to believe."
    ),
}


@cache
def _environment() -> Environment:
    loader = FileSystemLoader(Path(__file__).with_name("templates"))
    return Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )


def render(template: str, **values: object) -> str:
    shared = {"version": __version__, "disclaimer": DISCLAIMER, "trust_meaning": TRUST_MEANING}
    return _environment().get_template(template).render(**shared, **values)
