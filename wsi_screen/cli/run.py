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
    "vocab",
    "domain",
    "out",
    "table",
    "embedding",
    "min_score",
    "workers",
    "scheduler",
    "name",
    "report",
    "gzip",
    "uncropped",
)
def requery(
    stores: Annotated[
        list[str] | None, Argument(metavar="[STORE_OR_FOLDER...]", help="Default: all under --out.")
    ] = None,
    examples: Annotated[
        Path | None, Option(metavar="FILE", help="Cells you classified, to learn from: GeoJSON or CSV.")
    ] = None,
    head: Annotated[
        Path | None, Option(metavar="FILE", help="Also predict diagnoses, with a head that `study` wrote.")
    ] = None,
    model: Annotated[
        str | None, Option(metavar="NAME_OR_PATH", help="Use the heads of this model, of the same networks.")
    ] = None,
    **flags: Any,
) -> None:
    """Score stored features against another vocabulary."""
    given = {"examples": examples, "head": head, "model": model, **options.arguments(flags)}
    with display.Bars() as bars:
        results = wsi_screen.requery(stores or (), **given, progress=bars)
    _conclude(results)


def _conclude(results: Sequence["SlideResult"]) -> None:
    if len(results) > 1:
        display.show_cohort(results)
    elif not results[0].error:
        display.show_slide(results[0])
    if any("prediction" in result.summary for result in results):
        from wsi_screen.cli.study import show_predictions

        show_predictions(results)
    if any(result.error for result in results):
        raise Exit(1)
