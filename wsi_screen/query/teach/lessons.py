"""A vocabulary's lessons, made ready to act on the scores of any table."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from wsi_screen.errors import UsageError, VocabularyError
from wsi_screen.geometry.merge import overlapping
from wsi_screen.heads.head import Head
from wsi_screen.query.encoded import Encoded, EncodedSlide
from wsi_screen.query.rules import UNEXPLAINED
from wsi_screen.query.teach.correction import Correction, Evidence
from wsi_screen.query.teach.labels import Meaning, meaning_of
from wsi_screen.store.table import Table
from wsi_screen.vocabulary.lessons import SlideLessons, labels_by_cell, unpacked
from wsi_screen.vocabulary.schema import Vocabulary

_ROWS_PER_SLICE = 50_000
_NEGLIGIBLE = 0.01
_CLAIMED = 0.05
"""`Not a finding` teaches the classes that gave the cell this much. The others need no correcting."""


def check_taught_with(vocabulary: Vocabulary, head: Head) -> None:
    if vocabulary.taught_with not in (None, head.sha256):
        raise refusal(vocabulary, f"on the features of another model, which mean nothing to {head.spec.name}")


def refusal(vocabulary: Vocabulary, how: str, options: str = "") -> VocabularyError:
    return VocabularyError(
        f"{vocabulary.name} was taught {how}. Once the taught slides are screened as these are, teach it "
        f"again from its decisions: wsi-screen lessons reteach {vocabulary.name}.yaml{options}"
    )


class Lessons:
    """The masks and counts are by class. A label whose class has left the vocabulary teaches nothing."""

    def __init__(self, vocabulary: Vocabulary, is_trained: np.ndarray, channels: int) -> None:
        self._vocabulary = vocabulary
        self._decided: dict[Meaning, list[str]] = defaultdict(list)
        self.members = np.zeros(len(vocabulary.classes), int)
        tables = defaultdict(list)
        for slide in vocabulary.lessons:
            if not slide.embedding_id and len(slide.mean) != 4 * channels:
                raise refusal(vocabulary, "lessons that are now damaged")
            for label, cells in slide.decisions.items():
                if meaning := meaning_of(label, vocabulary):
                    self._decided[meaning] += cells
                    if meaning.member is not None:
                        self.members[meaning.member] += len(cells)
            tables[slide.table].append(slide)
        self.is_moved = self.members > 0
        self.fits: dict[str, tuple[Evidence, Correction]] = {}
        for table, lessons in tables.items():
            if len({(slide.embedding_id, len(slide.mean)) for slide in lessons}) > 1:
                raise refusal(vocabulary, "on several embeddings")
            if evidence := _evidence(lessons, vocabulary):
                self.fits[table] = evidence, Correction(evidence, is_trained)
                self.is_moved |= evidence.is_removed.any(axis=0)
        self._taught = {table: lessons[0] for table, lessons in tables.items()}

    def __bool__(self) -> bool:
        return bool(self._decided)

    def corrected(
        self, scores: np.ndarray, embedding: np.ndarray, cell_score: np.ndarray, table: str = "cells"
    ) -> np.ndarray:
        if table not in self.fits:
            return scores
        result, (evidence, correction) = scores.copy(), self.fits[table]
        probability = correction(embedding, probability_of(scores, cell_score))
        result[:, correction.columns] = probability[:, correction.columns] * cell_score[:, None]
        if (atypia := self._vocabulary.index_of(UNEXPLAINED.name)) is not None:
            # Clearing one cell says nothing for a cell that looks like it but is more atypical.
            lowered = np.flatnonzero(result[:, atypia] < scores[:, atypia] - _NEGLIGIBLE)
            cleared = evidence.cleared_atypia[correction.nearest(embedding[lowered])]
            kept = lowered[scores[lowered, atypia] > cleared]
            result[kept, atypia] = scores[kept, atypia]
        return result

    def correct(self, scores: np.ndarray, encoded: Encoded, rows: Table) -> None:
        """In place, and a slice at a time, since a slide's embeddings can take a gigabyte."""
        for start in range(0, len(rows) if rows.kind in self.fits else 0, _ROWS_PER_SLICE):
            part = slice(start, start + _ROWS_PER_SLICE)
            embedding = self.embedding(encoded, rows[part])
            scores[part] = self.corrected(scores[part], embedding, rows.objectness[part], rows.kind)

    def embedding(self, encoded: Encoded, rows: Table) -> np.ndarray:
        """The one that the table's lessons were taught on, and never another of the same name."""
        taught = self._taught.get(rows.kind)
        if not taught or not taught.embedding_id:
            return encoded.embedding(rows)
        name = taught.embedding or None
        try:
            if (
                isinstance(encoded, EncodedSlide)
                and encoded.embedding_id(name, rows.kind) == taught.embedding_id
            ):
                return encoded.embedding(rows, name)
            cause = "which is not the one of that name in this store"
        except UsageError:
            cause = "which this store lacks (`wsi-screen embed` adds it)"
        raise refusal(self._vocabulary, f"on the embedding {name or 'of its patches'}, {cause}")

    def enforce(self, scores: np.ndarray, encoded: Encoded, rows: Table) -> None:
        """Give the decided rows themselves exactly what was decided, in place."""
        if not isinstance(encoded, EncodedSlide):  # an image in memory has no ids
            return
        here = {m: [i for i in ids if i.startswith(encoded.id_prefix)] for m, ids in self._decided.items()}
        decided = [(meaning, ids) for meaning, ids in here.items() if ids]
        found = [(meaning, encoded.rows_of(rows, ids)) for meaning, ids in decided]
        if encoded.spec.is_dense and rows.kind not in ("groups", "patches"):
            found = [(meaning, same_cells(encoded, ids, rows)) for meaning, ids in decided] + found
        for meaning, chosen in found:
            chosen = chosen[chosen >= 0]
            if meaning.member is None:
                scores[np.ix_(chosen, np.array(meaning.denied, int))] = 0
            else:
                scores[np.ix_(chosen, self.is_moved | (rows.kind == "groups"))] = 0
                scores[chosen, meaning.member] = 1


def same_cells(encoded: EncodedSlide, ids: Sequence[str], cells: Table) -> np.ndarray:
    """A dense model sees one cell from many locations, each with its own id, and shows the best of them.

    Were only that one rejected, the next best would bring the cell back.
    """
    rows = encoded.rows_of(regions := encoded.among(ids), ids)
    boxes = regions.box_px[rows[rows >= 0]].clip(0, [encoded.grid.width_px, encoded.grid.height_px] * 2)
    return np.flatnonzero(overlapping(boxes, cells.box_px, encoded.spec.nms_iou))


def probability_of(scores: np.ndarray, cell_score: np.ndarray) -> np.ndarray:
    """Scores without the doubt whether there is a cell at all, which examples say nothing about."""
    return (scores / np.maximum(cell_score, 1e-6)[:, None]).clip(0, 1)


def _evidence(lessons: Sequence[SlideLessons], vocabulary: Vocabulary) -> Evidence | None:
    labels = labels_by_cell(lessons)
    meanings = {label: meaning_of(label, vocabulary) for slide in lessons for label in slide.decisions}
    taught = [
        (number, example)
        for number, slide in enumerate(lessons)
        for example in slide.examples
        if any(map(meanings.get, labels.get(example.cell, ())))
    ]
    if not taught:
        return None
    slides, examples = zip(*taught, strict=True)
    names = {name for example in examples for name in (*example.scores, example.was or "")}
    columns = {name: index for name in names if (index := vocabulary.index_of(name)) is not None}
    scores = np.zeros((len(examples), len(vocabulary.classes)), np.float32)
    is_member, is_denied, had = np.zeros((3, *scores.shape), bool)
    for row, example in enumerate(examples):
        for name in example.scores.keys() & columns:
            scores[row, columns[name]] = example.scores[name]
        if example.was in columns:
            had[row, columns[example.was]] = True
        for member, denied in filter(None, map(meanings.get, labels[example.cell])):
            is_member[row, [] if member is None else member] = True
            is_denied[row, list(denied)] = True
            had[row, list(denied)] |= scores[row, list(denied)] >= _CLAIMED * (len(denied) > 1)
    is_other = (is_denied | is_member.any(axis=1, keepdims=True)) & ~is_member
    numbers, slide = np.unique(slides, return_inverse=True)
    cell_score = np.array([example.cell_score for example in examples], np.float32)
    is_finding = is_member @ np.array([c.is_flagged for c in vocabulary.classes])
    cleared = [
        np.inf if e.atypia is None else e.atypia * (not f) for e, f in zip(examples, is_finding, strict=True)
    ]
    return Evidence(
        unpacked(example.embedding for example in examples),
        probability_of(scores, cell_score),
        is_member,
        is_other,
        is_other & had,
        np.array([example.reach for example in examples]),
        slide,
        unpacked(lessons[number].mean for number in numbers),
        unpacked(lessons[number].variance for number in numbers),
        cell_score,
        np.array(cleared),
    )
