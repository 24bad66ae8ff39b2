"""The `search` and `index` commands."""

import os
from pathlib import Path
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
    top: Annotated[int, Option(metavar="N", help="How many to return.")] = 48,
    exact: Annotated[bool, Option("--exact", help="Score every cell, without the index.")] = False,
    table: Annotated[
        str | None,
        Option("--table", metavar="TABLE", help="cells, groups or patches. By default the question decides."),
    ] = None,
    embedding: options.Embedding = None,
    glossary: Annotated[
        Path | None, Option(metavar="FILE", help="Your own terms: lines of 'term: description'.")
    ] = None,
    no_crop: options.NoCrop = False,
) -> None:
    """Find the cells or groups that best match some text, an example or criteria."""
    stores = list(words or [])
    has_text = stores and not like and not (where and os.path.isdir(stores[0]))  # noqa: PTH112 (any length)
    text = stores.pop(0) if has_text else None
    result = wsi_screen.search(
        text,
        stores,
        like=like,
        where=where or (),
        out=out,
        top=top,
        uncropped=no_crop,
        exact=exact,
        table=table,
        embedding=embedding,
        glossary=glossary,
    )
    if result.refusal:  # which has been said
        raise Exit(2)
    if result.readings:
        display.table(["Phrase", "Read as"], [(reading.phrase, reading) for reading in result.readings])
    if result.query:
        display.say("Query: that of {} at x {}, y {}, {}".format(*_place(result.query)))
    if rows := [(rank, f"{m.score:.2f}", *_place(m)) for rank, m in enumerate(result.matches, 1)]:
        display.table(["Rank", "Score", "Slide", "x", "y", "Id"], rows, right=(0, 1, 3, 4))
    if not rows:
        display.say(f"No {result.table} were found.")
    elif like or len(result.readings) > sum(reading.phrase == "criterion" for reading in result.readings):
        display.say(f"A search always returns its best {result.table}, even when nothing fits.")
    else:
        display.say(f"Of the {result.table} that meet the criteria, the surest come first.")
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
