"""The `vocab` and `models` commands."""

import logging
from typing import Annotated

from typer import Argument, Typer

from wsi_screen.cli import display, options
from wsi_screen.errors import UsageError

log = logging.getLogger(__name__)

vocab = Typer(no_args_is_help=True, rich_markup_mode=None, help="List, show and check vocabularies.")
models = Typer(
    no_args_is_help=True, rich_markup_mode=None, help="List models, and fetch them for offline use."
)

Source = Annotated[str, Argument(metavar="NAME_OR_FILE")]


@vocab.command("list")
def list_banks() -> None:
    """The built-in banks."""
    from wsi_screen.vocabulary.loading import bank, bank_names

    rows = [(b.name, len(b.classes), b.description, b.system or "") for b in map(bank, bank_names())]
    display.table(["Name", "Classes", "For", "Reporting system"], rows, right=(1,))
    display.say("Their prompts are model-written and have not been reviewed by a pathologist.")


@vocab.command()
def show(source: Source, domain: options.Domain = None) -> None:
    """Print a vocabulary as it is understood, as YAML that you can edit."""
    from wsi_screen.vocabulary.loading import load_vocabulary
    from wsi_screen.vocabulary.writing import to_yaml

    print(to_yaml(load_vocabulary(source, domain)), end="")


@vocab.command()
def glossary(
    word: Annotated[str, Argument(help="Only the terms whose name or heading has this in it.")] = "",
    model: options.Model = None,
) -> None:
    """The terms and features that the model reads, and what it reads them as."""
    from wsi_screen.heads.head import Head
    from wsi_screen.networks.catalog import find_model
    from wsi_screen.query.readings import terms
    from wsi_screen.vocabulary.lexicon import GLOSSARY_FILE, words_of

    head, sought = Head.of(find_model(model or "auto")), " ".join(words_of(word))
    if not (listed := terms(head)):
        raise UsageError(f"{head.spec.name} gives words to its text encoder, and has no glossary. Use morph.")
    rows = [
        (heading, reading.phrase, reading)
        for heading, readings in listed.items()
        for reading in readings
        if sought in " ".join(words_of(f"{heading} {reading.phrase}"))
    ]
    display.table(["Heading", "Term", "Read as"], rows)
    display.say(f"The glossary is model-written, and has not been reviewed by a pathologist: {GLOSSARY_FILE}")


@vocab.command()
def check(source: Source, domain: options.Domain = None, model: options.Model = None) -> None:
    """Check a vocabulary: what the model reads it as, and cannot read, find, or tell apart."""
    from wsi_screen.heads.head import Head
    from wsi_screen.networks.catalog import find_model
    from wsi_screen.query.confusable import confusable
    from wsi_screen.query.notices import notices
    from wsi_screen.query.readings import class_readings
    from wsi_screen.query.scoring import Scorer
    from wsi_screen.vocabulary.loading import load_vocabulary

    vocabulary = load_vocabulary(source, domain)
    scorer = Scorer(Head.of(find_model(model or "auto")), vocabulary)
    phrases = [(c.name, r.phrase, r) for k, c in enumerate(scorer.classes) for r in class_readings(scorer, k)]
    display.table(["Class", "Phrase", "Read as"], phrases)
    display.say("")
    rows = [
        (c.name, c.role, len(c.prompts), display.NOT_SCREENED if obstacle else trust)
        for c, trust, obstacle in zip(scorer.classes, scorer.trust, scorer.not_screened, strict=True)
    ]
    display.table(["Class", "Role", "Prompts", f"Trust with {scorer.head.spec.name}"], rows, right=(2,))
    for notice in notices(scorer, in_full=True):
        log.warning("%s", notice)
    for cell_class, trust in zip(scorer.classes, scorer.trust, strict=True):
        if trust == "text-only" and not cell_class.prompts and not cell_class.where:
            log.warning(
                "%r has no prompts, and a name alone says little. Describe its morphology.", cell_class.name
            )
    for first, second, distance in confusable(scorer):
        message = "%r and %r can hardly be told apart (distance %.2f). Add prompts on how they differ."
        log.warning(message, first, second, distance)


@models.command("list")
def list_models() -> None:
    """The named models, and whether they are on this machine."""
    from wsi_screen.networks.catalog import ARCHITECTURES, is_here
    from wsi_screen.networks.text import minilm
    from wsi_screen.paths import cache_folder

    has_minilm = minilm.WEIGHTS.path.exists() and minilm.TOKENIZER.path.exists()
    bundled = {"lite": "bundled" if has_minilm else "bundled; new text needs 90 MB", "morph": "bundled"}
    rows = [
        (
            name,
            ("cached" if is_here(name) else "not here") if kind.downloads() else bundled[name],
            kind.description,
        )
        for name, kind in ARCHITECTURES.items()
    ]
    display.table(["Name", "State", "What it is"], rows)
    display.say(f"Cache: {cache_folder()}")


@models.command()
def pull(name: Annotated[str, Argument(metavar="NAME")] = "cytospm") -> None:
    """Download a model and its text encoder."""
    from wsi_screen.networks.catalog import ARCHITECTURES, find_model
    from wsi_screen.networks.text.embedding import load_encoder

    if name not in ARCHITECTURES:
        raise UsageError(f"There is no model {name!r} to pull. Use {' or '.join(ARCHITECTURES)}.")
    load_encoder(find_model(name).spec.text_encoder)
    display.say(f"{name} and its text encoder are ready for offline use.")
