"""Teaching with files: the first step of `requery --examples`, and the `lessons` commands."""

import json
import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from wsi_screen.api import shared
from wsi_screen.cohort.stores import list_stores
from wsi_screen.cohort.tasks import cause_of
from wsi_screen.errors import StoreError, UsageError, VocabularyError, suggestion
from wsi_screen.files import file_name, write_text
from wsi_screen.query.encoded import EncodedSlide
from wsi_screen.query.findings import find
from wsi_screen.query.teach.decisions import decision_feature, read_decisions
from wsi_screen.query.teach.learning import learn, merged, withdraw
from wsi_screen.query.teach.offer import offer
from wsi_screen.vocabulary.loading import load_vocabulary
from wsi_screen.vocabulary.schema import MAX_FILE_MB, Vocabulary
from wsi_screen.vocabulary.writing import to_yaml

log = logging.getLogger(__name__)


def teach(
    vocabulary: Vocabulary,
    stores: Mapping[str, Path],
    examples: Path,
    saved: Path,
    min_score: float | None,
    uncropped: bool,
) -> Vocabulary:
    """The lessons that `saved` holds already are kept."""
    decisions = read_decisions(examples)
    if saved.exists():
        vocabulary = _with_saved_lessons(vocabulary, saved)
    slides = {}
    for name, store in stores.items():
        try:
            slides[name] = EncodedSlide(store)
        except Exception as failure:
            log.warning("%s takes no part in teaching. %s", name, cause_of(failure))
    named = [name for name in stores if examples.name.startswith(f"{name}.") or examples.parent.name == name]
    candidates = named or list(stores)
    drawn_on = candidates[0] if len(candidates) == 1 else None
    try:
        done = learn(vocabulary, decisions, slides, min_score, drawn_on=drawn_on, uncropped=uncropped)
    except UsageError as refusal:
        raise type(refusal)(f"{examples}: {refusal}") from None
    if len((text := to_yaml(done.vocabulary)).encode()) > MAX_FILE_MB * 2**20:
        raise UsageError(
            f"{saved}: it would pass {MAX_FILE_MB} MB. Withdraw the lessons of some slides first."
        )
    write_text(saved, text)
    for notice in done.notices:
        log.warning("%s: %s", examples.name, notice)
    log.info("Learned from %s.", ", ".join(f"{count} × {label}" for label, count in done.learned.items()))
    log.info("%s cell(s) changed class on the slides taught.", f"{done.changed:,}")
    for report in done.classes:
        log.info("  %s", report)
    log.info("The lessons are saved in %s. Give it as --vocab for other slides.", saved)
    return replace(done.vocabulary, name=saved.stem)


def _with_saved_lessons(vocabulary: Vocabulary, path: Path) -> Vocabulary:
    """`vocabulary` keeps its words. Classes that only the saved one has come along if they were taught."""
    if b"taught_with" not in path.read_bytes():
        raise UsageError(
            f"{path}: the taught vocabulary would be written over this file. Give another --name."
        )
    saved = load_vocabulary(path)
    if vocabulary.taught_with not in (None, saved.taught_with):
        raise UsageError(
            f"{path}: it holds lessons for another model, which would be lost. Give another --name."
        )
    classes = list(vocabulary.classes)
    labelled = {saved.meaning_of(label) for own in saved.lessons for label in own.decisions}
    for index, theirs in enumerate(saved.classes):
        if (own := vocabulary.index_of(theirs.name)) is not None:
            classes[own] = replace(classes[own], lesson=classes[own].lesson or theirs.lesson)
        elif (index, True) in labelled or (theirs.lesson and theirs.lesson.count):
            classes.append(theirs)
    log.info("Adding to the lessons in %s. To start afresh, give another --name.", path)
    lessons = merged(vocabulary, saved.lessons)
    return replace(
        vocabulary, name=path.stem, classes=tuple(classes), taught_with=saved.taught_with, lessons=lessons
    )


def withdraw_from(path: Path, what: Sequence[str]) -> int:
    """Rewrites the file, and gives the number of decisions that it still holds."""
    if not path.is_file():
        raise UsageError(f"{path}: no such file. Give the vocabulary that `requery --examples` saved.")
    vocabulary = load_vocabulary(path)
    if unknown := [word for word in what if withdraw(vocabulary, [word]) == vocabulary]:
        raise UsageError(
            f"{path}: no lesson has the cell, label, class or slide {unknown[0]!r}, "
            "so nothing was withdrawn. See `wsi-screen lessons list`."
        )
    write_text(path, to_yaml(vocabulary := withdraw(vocabulary, what)))
    return sum(len(cells) for own in vocabulary.lessons for cells in own.decisions.values())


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
            for cell_id, box in zip(encoded.cell_ids(cells.tile, cells.location), boxes, strict=True)
        ]
        files[slide] = path = out / slide / f"{file_name(vocabulary.name)}.offered.geojson"
        write_text(path, json.dumps({"type": "FeatureCollection", "features": features}))
    return files
