"""Teaching with files: the first step of `requery --examples`, and the `lessons` commands."""

import json
import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from wsi_screen.api import shared
from wsi_screen.cohort.stores import list_stores
from wsi_screen.cohort.tasks import cause_of
from wsi_screen.errors import StoreError, UsageError, VocabularyError, suggestion
from wsi_screen.files import file_name, write_text
from wsi_screen.query.encoded import EncodedSlide
from wsi_screen.query.findings import find
from wsi_screen.query.teach.active_learning import offer
from wsi_screen.query.teach.decisions import Decision, decision_feature, name_of, read_decisions
from wsi_screen.query.teach.keeping import decisions_in, merged, untaught, withdraw
from wsi_screen.query.teach.learning import Round, learn
from wsi_screen.query.teach.rows import table_in
from wsi_screen.review.exchange import in_domain
from wsi_screen.review.journal import Journal
from wsi_screen.vocabulary.loading import load_vocabulary
from wsi_screen.vocabulary.schema import MAX_FILE_MB, Vocabulary
from wsi_screen.vocabulary.writing import to_yaml

log = logging.getLogger(__name__)


def teach(
    vocabulary: Vocabulary,
    stores: Mapping[str, Path],
    examples: Path | Any,
    saved: Path,
    min_score: float | None,
    uncropped: bool,
    *,
    table: str = "cells",
    embedding: str | None = None,
) -> Vocabulary:
    """`examples` is a file or a DataFrame. The lessons that `saved` holds already are kept."""
    decisions = read_decisions(examples)
    if saved.exists():
        vocabulary = _with_saved_lessons(vocabulary, saved)
    with about(examples):
        decisions, notices = in_domain(decisions, vocabulary)
        where: dict[str, Any] = {"drawn_on": slide_named_by(examples, stores), "uncropped": uncropped}
        done = learn(
            vocabulary, decisions, opened(stores), min_score, **where, table=table, embedding=embedding
        )
    return _save(replace(done, notices=notices + done.notices), saved)


def reteach(
    path: Path,
    stores: Sequence[Path],
    out: Path,
    examples: Path | None = None,
    embedding: str | None = None,
) -> Path:
    """Teaches a vocabulary's decisions to other weights or another embedding, in a new file beside it."""
    taught = load_vocabulary(_existing(path))
    slides, journal = opened(list_stores(stores).stores), Journal(out)
    marks = {m.cell: m for e in slides.values() for m in journal.marks(e.provenance.slide["fingerprint"])}
    in_file = read_decisions(examples) if examples else []
    given = {decision.cell_id: decision for decision in in_file}

    def placed(decision: Decision) -> Decision:
        """Format 2 kept ids alone. The journal or the file of decisions knows where they were."""
        if decision.place_px:
            return decision
        if mark := marks.get(decision.cell_id or ""):
            return replace(decision, fingerprint=mark.fingerprint, place_px=(mark.x_px, mark.y_px))
        return replace(given.get(decision.cell_id, decision), label=decision.label)

    # Lessons of format 1 kept no cells at all, and a shape that was drawn has no id of ours.
    decisions = [d for d in in_file if not taught.lessons or not table_in(d.cell_id)]
    decisions += map(placed, decisions_in(taught))
    remedy = "" if examples else " If it was taught from a file of decisions, give that as --examples."
    if not decisions:
        raise UsageError(f"{path}: it holds no decisions, so there is nothing to teach again.{remedy}")
    names = {lessons.table: embedding or lessons.embedding for lessons in taught.lessons}
    try:
        drawn_on = slide_named_by(examples, slides)
        done = learn(untaught(taught), decisions, slides, drawn_on=drawn_on, embedding=names or embedding)
    except UsageError as cause:
        raise UsageError(f"{path}: {cause}{remedy}") from None
    saved = path.with_name(f"{path.stem}-retaught.yaml")
    if saved.exists() and saved.read_bytes() != to_yaml(done.vocabulary).encode():
        raise UsageError(f"{saved}: it holds other lessons, which would be lost. Move it first.")
    _save(done, saved)
    return saved


def opened(stores: Mapping[str, Path]) -> dict[str, EncodedSlide]:
    """One slide's damaged store must not stop the others."""
    slides = {}
    for name, store in stores.items():
        try:
            slides[name] = EncodedSlide(store)
        except Exception as failure:
            log.warning("%s is left out. %s", name, cause_of(failure))
    return slides


def slide_named_by(file: Path | Any, slides: Mapping[str, object]) -> str | None:
    """The slide that a file or its folder is named after, or else the only one."""
    path = file if isinstance(file, Path) else Path()
    named = [name for name in slides if path.name.startswith(f"{name}.") or path.parent.name == name]
    return candidates[0] if len(candidates := named or list(slides)) == 1 else None


@contextmanager
def about(source: Path | Any) -> Iterator[None]:
    """Name the decisions' file in any refusal."""
    try:
        yield
    except UsageError as cause:
        raise type(cause)(f"{name_of(source)}: {cause}") from None


def _save(done: Round, path: Path) -> Vocabulary:
    if len((text := to_yaml(done.vocabulary)).encode()) > MAX_FILE_MB * 2**20:
        raise UsageError(
            f"{path}: it would pass {MAX_FILE_MB} MB. Withdraw the lessons of some slides first."
        )
    write_text(path, text)
    for notice in done.notices:
        log.warning("%s", notice)
    log.info("Learned from %s.", ", ".join(f"{count} × {label}" for label, count in done.learned.items()))
    log.info("%s cell(s) changed class on the slides taught.", f"{done.changed:,}")
    for report in done.classes:
        log.info("  %s", report)
    log.info("The lessons are saved in %s. Give it as --vocab for other slides.", path)
    return replace(done.vocabulary, name=path.stem)


def _existing(path: Path) -> Path:
    if not path.is_file():
        raise UsageError(f"{path}: no such file. Give the vocabulary that `requery --examples` saved.")
    return path


def _with_saved_lessons(vocabulary: Vocabulary, path: Path) -> Vocabulary:
    """`vocabulary` keeps its words. Classes that only the saved one has come along if they were taught."""
    if b"taught_with" not in path.read_bytes():
        raise UsageError(
            f"{path}: the taught vocabulary would be written over this file. Give another --name."
        )
    saved = load_vocabulary(path)
    if vocabulary.taught_with and saved.taught_with != vocabulary.taught_with:
        raise UsageError(
            f"{path}: it holds lessons for another model, which would be lost. Give another --name."
        )
    classes = list(vocabulary.classes)
    labelled = {saved.meaning_of(label) for lessons in saved.lessons for label in lessons.decisions}
    for index, theirs in enumerate(saved.classes):
        if (ours := vocabulary.index_of(theirs.name)) is not None:
            classes[ours] = replace(classes[ours], lesson=classes[ours].lesson or theirs.lesson)
        elif (index, True) in labelled or (theirs.lesson and theirs.lesson.count):
            classes.append(theirs)
    log.info("Adding to the lessons in %s. To start afresh, give another --name.", path)
    lessons, taught_with = merged(vocabulary, saved.lessons), saved.taught_with
    return replace(
        vocabulary, name=path.stem, classes=tuple(classes), taught_with=taught_with, lessons=lessons
    )


def withdraw_from(path: Path, what: Sequence[str]) -> int:
    """Rewrites the file, and gives the number of decisions that it still holds."""
    vocabulary = load_vocabulary(_existing(path))
    if unknown := [word for word in what if withdraw(vocabulary, [word]) == withdraw(vocabulary, [])]:
        raise UsageError(
            f"{path}: no lesson has the cell, label, class or slide {unknown[0]!r}, "
            "so nothing was withdrawn. See `wsi-screen lessons list`."
        )
    # `taught_with` stays, to mark the file as one that teaching may add to.
    write_text(path, to_yaml(rest := replace(withdraw(vocabulary, what), taught_with=vocabulary.taught_with)))
    return sum(len(cells) for lessons in rest.lessons for cells in lessons.decisions.values())


def write_offers(
    stores: Sequence[Path],
    vocab: Path | str | None,
    domain: str | None,
    out: Path,
    for_class: str | None,
    count: int,
    uncropped: bool,
) -> dict[str, Path | None]:
    """A GeoJSON for each slide, or None if it failed. The cells have no class, so none is taught unseen."""
    vocabulary, scorers = load_vocabulary(vocab, domain), shared.Scorers()
    listing = list_stores(stores)
    files: dict[str, Path | None] = dict.fromkeys(listing.left_out)
    for slide, cause in listing.left_out.items():
        log.error("%s has no cells to offer. %s", slide, cause)
    for slide, store in listing.stores.items():
        try:
            encoded = EncodedSlide(store)
            findings = find(encoded, scorers.get(encoded, vocabulary))
            index = findings.scorer.vocabulary.index_of(for_class) if for_class else None
            if for_class and index is None:
                names = [c.name for c in findings.scorer.classes]
                raise UsageError(f"There is no class {for_class!r}. {suggestion(for_class, names)}")
            cells = findings.cells[offer(findings, count, index)]
        except (StoreError, VocabularyError) as failure:
            log.error("%s has no cells to offer. %s", slide, failure)
            files[slide] = None
            continue
        boxes = (cells.box_px.astype(float) + np.tile(encoded.offset_px(uncropped), 2)).round(1)
        features = [
            decision_feature(None, cell_id, box, slide, encoded.provenance.slide["fingerprint"])
            for cell_id, box in zip(encoded.ids(cells), boxes, strict=True)
        ]
        files[slide] = path = out / slide / f"{file_name(vocabulary.name)}.offered.geojson"
        write_text(path, json.dumps({"type": "FeatureCollection", "features": features}))
    return files
