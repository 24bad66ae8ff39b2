"""Templates, with every value escaped."""

from functools import cache
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from wsi_screen import __version__
from wsi_screen.outputs.report.classes import TRUST_MEANING
from wsi_screen.outputs.summary import DISCLAIMER
from wsi_screen.vocabulary.schema import FLAGGED_ROLES

STATIC = Path(__file__).with_name("static")
"""`review/` has what the report shares with the viewer, and `report/` what is its own."""


def render(template: str, *, also_in: Path | None = None, **values: object) -> str:
    return _environment(also_in).get_template(template).render(**values)


@cache
def _environment(also_in: Path | None) -> Environment:
    folders = [Path(__file__).with_name("templates"), STATIC, *filter(None, [also_in])]
    environment = Environment(
        loader=FileSystemLoader(folders),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(
        version=__version__,
        disclaimer=DISCLAIMER,
        trust_meaning=TRUST_MEANING,
        flagged_roles=FLAGGED_ROLES,
    )
    return environment
