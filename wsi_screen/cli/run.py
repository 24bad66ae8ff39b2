"""The `run`, `requery` and `demo` commands."""

import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option

import wsi_screen
from wsi_screen.cli import display, options
from wsi_screen.options import RUN_OPTIONS

if TYPE_CHECKING:
    from wsi_screen import SlideResult


def demo(out: options.Out = Path("wsi-screen-demo")) -> None:
    """Draw a synthetic slide, screen it and requery it, offline."""
    with display.Bars() as bars:
        results = wsi_screen.demo(out, progress=bars)
    for result in results:
        _conclude([result])
    display.say(f"\nEverything is in {out}. The slide is synthetic. To look, ask and teach:")
    display.say(f"wsi-screen view {shlex.quote(str(out))}")


@options.with_flags(*dict.fromkeys(["domain", "vocab", "out", "model", *RUN_OPTIONS]))
def run(
    slides: Annotated[
        list[str], Argument(metavar="SLIDE_OR_FOLDER...", help="Slides, folders or a CSV manifest.")
    ],
    **flags: Any,
) -> None:
    """Encode slides and score them. Repeat the command to resume."""
    with display.Bars() as bars:
        results = wsi_screen.run(slides, **options.arguments(flags), progress=bars)
    _conclude(results)


@options.with_flags(
    "vocab", "domain", "out", "min_score", "workers", "scheduler", "name", "report", "gzip", "uncropped"
)
def requery(
    stores: Annotated[
        list[str] | None, Argument(metavar="[STORE_OR_FOLDER...]", help="Default: all under --out.")
    ] = None,
    examples: Annotated[
        Path | None, Option(metavar="FILE.geojson", help="Cells you classified, to learn from.")
    ] = None,
    **flags: Any,
) -> None:
    """Score stored features against another vocabulary."""
    with display.Bars() as bars:
        results = wsi_screen.requery(
            stores or (), examples=examples, **options.arguments(flags), progress=bars
        )
    _conclude(results)


def _conclude(results: Sequence["SlideResult"]) -> None:
    if len(results) > 1:
        display.show_cohort(results)
    elif not results[0].error:
        display.show_slide(results[0])
    if any(result.error for result in results):
        raise Exit(1)
