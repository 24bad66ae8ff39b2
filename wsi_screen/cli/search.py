"""The `search` and `index` commands."""

import os
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

import wsi_screen
from wsi_screen.cli import display, options

if TYPE_CHECKING:
    from wsi_screen import Match


def search(
    words: Annotated[
        list[str] | None,
        Argument(metavar='["TEXT"] [STORE_OR_FOLDER...]', help="What to look for, then where."),
    ] = None,
    like: Annotated[
        str | None, Option(metavar="CELL_ID", help="Look for cells like this one instead.")
    ] = None,
    where: Annotated[
        list[str] | None,
        Option(metavar="EXPR", help="Only cells that meet this, such as 'nc_ratio >= 0.7'. May be repeated."),
    ] = None,
    out: options.Out = options.OUT,
    top: Annotated[int, Option(metavar="N", help="How many cells to return.")] = 48,
    exact: Annotated[bool, Option("--exact", help="Score every cell, without the index.")] = False,
    no_crop: options.NoCrop = False,
) -> None:
    """Find the cells that best match some text, another cell or criteria."""
    stores = list(words or [])
    has_text = stores and not like and not (where and os.path.isdir(stores[0]))  # noqa: PTH112 (any length)
    text = stores.pop(0) if has_text else None
    result = wsi_screen.search(
        text, stores, like=like, where=where or (), out=out, top=top, uncropped=no_crop, exact=exact
    )
    if result.query:
        display.say("Query: the cell of {} at x {}, y {}, {}".format(*_place(result.query)))
    if rows := [(rank, f"{m.score:.2f}", *_place(m)) for rank, m in enumerate(result.matches, 1)]:
        display.table(["Rank", "Score", "Slide", "x", "y", "Id"], rows, right=(0, 1, 3, 4))
    if not rows:
        display.say("No cell was found.")
    elif text or like:
        display.say("A search always returns its best cells, even when nothing fits.")
    else:
        display.say("Of the cells that meet the criteria, those that are most surely cells come first.")
    display.say(f"Gallery: {result.folder / 'matches.html'}\nQuPath:  {result.folder / 'geojson'}")
    if result.failures:
        raise Exit(1)


def index(out: options.Out = options.OUT) -> None:
    """Build or update the index that makes searching many slides fast."""
    from wsi_screen.api.index import update_index

    with display.Bars() as bars:
        done = update_index(out, bars)
    display.say(
        f"{done.cells:,} cells of {done.slides:,} slide(s) are indexed; {done.written:,} slide(s) were new "
        f"or had changed. The index is {done.folder}, and can be deleted at any time."
    )
    if done.failures:
        raise Exit(1)


def _place(match: "Match") -> tuple[str, int, int, str]:
    return match.slide, round(sum(match.box_px[::2]) / 2), round(sum(match.box_px[1::2]) / 2), match.id
