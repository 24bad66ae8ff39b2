"""The `decisions` commands."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, Typer

from wsi_screen.cli import display, options

decisions = Typer(
    no_args_is_help=True,
    rich_markup_mode=None,
    help="Import decisions into a folder's review, and export its decisions and conclusions.",
)

Results = Annotated[Path | None, Argument(metavar="[OUT]", help="A results folder. Default: that of --out.")]
To = Annotated[Path | None, Option(metavar="FILE.csv", help="Default: in the results folder.")]


@decisions.command("import")
def import_file(
    file: Annotated[Path, Argument(metavar="FILE", help="GeoJSON, or a CSV with id and label.")],
    folder: Results = None,
    out: options.Out = options.OUT,
    vocab: Annotated[str | None, options.flag("vocab")] = None,
    domain: options.Domain = None,
    table: options.Table = "cells",
    no_crop: options.NoCrop = False,
) -> None:
    """Add decisions from QuPath, an old report or a table to review.sqlite."""
    from wsi_screen.api.decisions import import_decisions

    done = import_decisions(file, folder or out, vocab, domain, uncropped=no_crop, table=table)
    display.say(
        f"Imported {done.added:,} decision(s), of which {done.replaced:,} replaced another label. "
        f"{done.known:,} were there already."
    )
    for label, role in done.new_labels.items():
        display.say(f"The new label {label!r} has the role {role}.")


@decisions.command()
def export(folder: Results = None, out: options.Out = options.OUT, to: To = None) -> None:
    """Write every standing decision of a cohort, rejections included, for `train` or `requery --examples`."""
    from wsi_screen.api.decisions import export_decisions

    count, is_whole = export_decisions(folder or out, path := to or (folder or out) / "decisions.csv")
    display.say(f"{path}: {count:,} decision(s).")
    if not is_whole:
        raise Exit(1)


@decisions.command()
def conclusions(
    folder: Results = None,
    out: options.Out = options.OUT,
    to: To = None,
    history: Annotated[bool, Option("--history", help="Also those that were changed later.")] = False,
) -> None:
    """Write each slide's conclusion, as a table that `study` takes for diagnoses."""
    from wsi_screen.api.decisions import export_conclusions

    path = to or (folder or out) / "conclusions.csv"
    display.say(f"{path}: {export_conclusions(folder or out, path, history=history):,} conclusion(s).")
