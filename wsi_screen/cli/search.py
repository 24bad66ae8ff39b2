"""The `search` command."""

from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

import wsi_screen
from wsi_screen.cli import display, options

if TYPE_CHECKING:
    pass


def search(
    words: Annotated[
        list[str] | None,
        Argument(metavar='["TEXT"] [STORE_OR_FOLDER...]', help="What to look for, then where."),
    ] = None,
    like: Annotated[
        str | None, Option(metavar="CELL_ID", help="Look for cells like this one instead.")
    ] = None,
    out: options.Out = options.OUT,
    top: Annotated[int, Option(metavar="N", help="How many cells to return.")] = 48,
    no_crop: options.NoCrop = False,
) -> None:
    """Find the cells that best match some text, or another cell."""
    stores = list(words or [])
    text = stores.pop(0) if stores and not like else None
    result = wsi_screen.search(text, stores, like=like, out=out, top=top, uncropped=no_crop)
    rows = [
        (rank, f"{m.score:.2f}", m.slide, round(sum(m.box_px[::2]) / 2), round(sum(m.box_px[1::2]) / 2), m.id)
        for rank, m in enumerate(result.matches, 1)
    ]
    display.table(["Rank", "Score", "Slide", "x", "y", "Id"], rows, right=(0, 1, 3, 4))
    display.say("A search always returns its best cells, even when nothing fits.")
    display.say(f"Gallery: {result.folder / 'matches.html'}\nQuPath:  {result.folder / 'geojson'}")
    if result.failures:
        raise Exit(1)
