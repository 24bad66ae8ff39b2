"""The `lessons` commands."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, Typer

from wsi_screen.cli import display, options

lessons = Typer(
    no_args_is_help=True,
    rich_markup_mode=None,
    help="List, withdraw and reteach lessons, and find cells worth labelling.",
)

Taught = Annotated[
    Path, Argument(metavar="TAUGHT.yaml", help="A vocabulary that `requery --examples` saved.")
]
Stores = Annotated[
    list[Path] | None, Argument(metavar="[STORE_OR_FOLDER...]", help="Default: all under --out.")
]


@lessons.command("list")
def list_lessons(taught: Taught) -> None:
    """Every decision that a vocabulary was taught."""
    from wsi_screen.vocabulary.loading import load_vocabulary

    vocabulary = load_vocabulary(taught)
    was = {e.cell: e.was or "no class" for slide in vocabulary.lessons for e in slide.examples}
    rows = [
        (slide.slide, cell, label, was.get(cell, ""))
        for slide in vocabulary.lessons
        for label, cells in slide.decisions.items()
        for cell in cells
    ]
    if rows:
        display.table(["Slide", "Cell", "Label", "Untaught"], rows)
    display.say(f"{len(rows):,} decision(s) on {len({row[0] for row in rows})} slide(s).")
    if linear := [c.name for c in vocabulary.classes if c.lesson]:
        display.say(
            f"Taught by version 0.1, which kept no cells, so withdrawn by class: {', '.join(linear)}."
        )


@lessons.command()
def withdraw(
    taught: Taught,
    what: Annotated[list[str], Argument(metavar="WHAT...", help="Cell ids, labels, classes or slides.")],
) -> None:
    """Take decisions out of a taught vocabulary, as if they had never been given."""
    from wsi_screen.api.teach import withdraw_from

    left = withdraw_from(taught, what)
    display.say(f"{taught} now holds {left:,} decision(s). Requery with it as --vocab to update the results.")


@lessons.command()
def reteach(
    taught: Taught,
    stores: Stores = None,
    out: options.Out = options.OUT,
    examples: Annotated[
        Path | None,
        Option(metavar="FILE", help="The decisions that it was taught from, if it asks for them."),
    ] = None,
    embedding: options.Embedding = None,
) -> None:
    """Teach a vocabulary's decisions again, to stores of other weights or to another embedding."""
    from wsi_screen.api import teach

    display.say(teach.reteach(taught, stores or [out], out, examples, embedding))


@lessons.command()
def offer(
    stores: Stores = None,
    vocab: Annotated[str | None, options.flag("vocab")] = None,
    domain: options.Domain = None,
    out: options.Out = options.OUT,
    for_class: Annotated[
        str | None, Option("--class", metavar="NAME", help="Only to improve this one.")
    ] = None,
    top: Annotated[int, Option(metavar="N", min=1, max=200, help="How many cells for each slide.")] = 30,
    no_crop: options.NoCrop = False,
) -> None:
    """Write, for QuPath, the cells of each slide whose labels would teach most."""
    from wsi_screen.api.teach import write_offers

    files = write_offers(stores or [out], vocab, domain, out, for_class, top, no_crop)
    for path in filter(None, files.values()):
        display.say(path)
    if any(files.values()):
        display.say(
            "Classify these cells in QuPath, export them, and give that file to `requery --examples`."
        )
    if None in files.values():
        raise Exit(1)
