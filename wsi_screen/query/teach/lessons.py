"""A vocabulary's lessons, made ready to act on scores."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from wsi_screen.errors import VocabularyError
from wsi_screen.geometry.merge import overlapping
from wsi_screen.heads.head import Head
from wsi_screen.query.encoded import Encoded, EncodedSlide
from wsi_screen.query.teach.correction import Correction, Evidence
from wsi_screen.query.teach.placing import cells_named
from wsi_screen.store.cells import Cells
from wsi_screen.vocabulary.lessons import Example, labels_by_cell, unpacked
from wsi_screen.vocabulary.schema import Vocabulary

_CELLS_PER_SLICE = 50_000

Meaning = tuple[int, bool]
"""A class, and whether a cell is of it."""


def check_taught_with(vocabulary: Vocabulary, head: Head) -> None:
    if vocabulary.taught_with not in (None, head.sha256):
        raise VocabularyError(
            f"{vocabulary.name} was taught on the features of another model, which mean nothing to this "
            f"{head.spec.name}. Teach it again from its decisions: "
            f"wsi-screen lessons reteach {vocabulary.name}.yaml"
        )


class Lessons:
    """The masks and counts are by class. A label whose class has left the vocabulary teaches nothing."""

    def __init__(self, vocabulary: Vocabulary, is_trained: np.ndarray, channels: int) -> None:
        self._vocabulary, self._is_trained = vocabulary, is_trained
        self._meanings = {
            label: vocabulary.meaning_of(label) for own in vocabulary.lessons for label in own.decisions
        }
        self._labels = labels_by_cell(vocabulary.lessons)
        self._decided: dict[Meaning, list[str]] = defaultdict(list)
        for own in vocabulary.lessons:
            for label, cells in own.decisions.items():
                if meaning := self._meanings[label]:
                    self._decided[meaning] += cells
        classes = range(len(vocabulary.classes))
        self.members = np.array([len(self._decided.get((index, True), ())) for index in classes])
        self.is_moved = (self.members > 0) | [(index, False) in self._decided for index in classes]

        self.examples = [
            (slide, example)
            for slide, own in enumerate(vocabulary.lessons)
            for example in own.examples
            if any(self._meanings[label] for label in self._labels.get(example.cell, ()))
        ]
        self._correction = None
        if self.examples:
            if any(len(own.mean) != 4 * channels for own in vocabulary.lessons):
                raise VocabularyError(
                    f"{vocabulary.name}: a lesson is damaged. Teach it again with --examples."
                )
            self.evidence = self._evidence()
            self._correction = Correction(self.evidence, is_trained)
            self.is_moved |= self.evidence.is_removed.any(axis=0)

    def __bool__(self) -> bool:
        return bool(self._decided)

    def corrected(self, scores: np.ndarray, embedding: np.ndarray, cell_score: np.ndarray) -> np.ndarray:
        if self._correction is None:
            return scores
        result, moved = scores.copy(), self.is_moved
        chance = self._correction(embedding, chance_of(scores, cell_score))
        result[:, moved] = chance[:, moved] * cell_score[:, None]
        return result

    def correct(self, scores: np.ndarray, encoded: Encoded, cells: Cells) -> None:
        """In place, and a slice at a time, since a slide's embeddings can take a gigabyte."""
        for start in range(0, len(cells) if self._correction else 0, _CELLS_PER_SLICE):
            rows = slice(start, start + _CELLS_PER_SLICE)
            scores[rows] = self.corrected(
                scores[rows], encoded.embedding(cells[rows]), cells.objectness[rows]
            )

    def enforce(self, scores: np.ndarray, encoded: Encoded, cells: Cells) -> None:
        """Give the decided cells themselves exactly what was decided, in place."""
        if not isinstance(encoded, EncodedSlide):  # an image in memory has no ids
            return
        decided = {
            meaning: own
            for meaning, ids in self._decided.items()
            if (own := [cell for cell in ids if cell.startswith(encoded.id_prefix)])
        }
        named = ((meaning, encoded.rows_of(cells, ids)) for meaning, ids in decided.items())
        stand_ins = _stand_ins(decided, encoded, cells) if decided and encoded.spec.kind.is_dense else ()
        for (index, is_member), rows in (*stand_ins, *named):
            if is_member:
                scores[np.ix_(rows[rows >= 0], self.is_moved)] = 0
            scores[rows[rows >= 0], index] = is_member

    def _evidence(self) -> Evidence:
        slides, examples = zip(*self.examples, strict=True)
        vocabulary = self._vocabulary
        names = {name for example in examples for name in (*example.scores, example.was or "")}
        columns = {name: index for name in names if (index := vocabulary.index_of(name)) is not None}
        scores = np.zeros((len(examples), len(vocabulary.classes)), np.float32)
        is_member, is_rejected, had = np.zeros((3, *scores.shape), bool)
        for row, example in enumerate(examples):
            for index, says_yes in filter(None, map(self._meanings.get, self._labels[example.cell])):
                (is_member if says_yes else is_rejected)[row, index] = True
            for name in example.scores.keys() & columns:
                scores[row, columns[name]] = example.scores[name]
            if example.was in columns:
                had[row, columns[example.was]] = True
        is_other = (is_rejected | is_member.any(axis=1, keepdims=True)) & ~is_member
        taught, slide = np.unique(slides, return_inverse=True)
        return Evidence(
            unpacked(example.embedding for example in examples),
            chance_of(scores, cell_scores(examples)),
            is_member,
            is_other,
            is_other & (is_rejected | had),
            np.array([example.reach for example in examples]),
            slide,
            unpacked(vocabulary.lessons[index].mean for index in taught),
            unpacked(vocabulary.lessons[index].variance for index in taught),
        )

    def left_out(self, folds: int = 5) -> np.ndarray:
        """Each example's scores [examples, classes], from lessons that leave out its fold."""
        evidence, fold = self.evidence, np.empty(len(self.evidence), int)
        by_label = np.lexsort(np.hstack([evidence.is_member, evidence.is_removed]).T)
        fold[by_label] = np.arange(len(fold)) % folds
        chance = evidence.chance.copy()
        for held in (fold == number for number in range(min(folds, len(fold)))):
            if not held.all():
                chance[held] = Correction(evidence[~held], self._is_trained)(
                    evidence.embedding[held], chance[held]
                )
        return chance * cell_scores([example for _, example in self.examples])[:, None]


def _stand_ins(
    decided: Mapping[Meaning, list[str]], encoded: EncodedSlide, cells: Cells
) -> Iterator[tuple[Meaning, np.ndarray]]:
    """A dense model sees one cell from many locations, each with its own id, and shows the best of them.

    Were only that one rejected, the next best would bring the cell back.
    """
    regions, _ = cells_named(encoded, [cell for ids in decided.values() for cell in ids])
    for meaning, ids in decided.items():
        rows = encoded.rows_of(regions, ids)
        boxes = regions.box_px[rows[rows >= 0]].clip(0, [encoded.grid.width_px, encoded.grid.height_px] * 2)
        yield meaning, np.flatnonzero(overlapping(boxes, cells.box_px, encoded.spec.nms_iou))


def chance_of(scores: np.ndarray, cell_score: np.ndarray) -> np.ndarray:
    """Scores without the doubt whether there is a cell at all, which examples say nothing about."""
    return (scores / np.maximum(cell_score, 1e-6)[:, None]).clip(0, 1)


def cell_scores(examples: Sequence[Example]) -> np.ndarray:
    return np.array([example.cell_score for example in examples], np.float32)
