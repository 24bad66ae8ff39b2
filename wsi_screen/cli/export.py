"""The `export` command."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import wsi_screen
from wsi_screen.cli import display, options


@options.with_flags("out", "table", "embedding", "domain", "vocab", "min_score", "uncropped")
def export(
    stores: Annotated[
        list[Path] | None, Argument(metavar="[STORE_OR_FOLDER...]", help="Default: all under --out.")
    ] = None,
    *,
    format: Annotated[str, Option(metavar="KIND", help="csv, parquet, anndata or crops.")],
    to: Annotated[
        Path | None, Option(metavar="PATH", help="A file, or a new folder for crops. Default: in --out.")
    ] = None,
    where: Annotated[
        list[str] | None, Option(metavar="EXPR", help='Only rows such as "nc_ratio >= 0.7". Repeatable.')
    ] = None,
    **flags: Any,
) -> None:
    """Write every stored cell, group or patch to a table, or as image crops."""
    path = wsi_screen.export(
        stores or (), format=format, to=to, where=where or (), **options.arguments(flags)
    )
    display.say(display.short(path))
