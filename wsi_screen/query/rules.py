"""What decides a class besides the model's matching: its criteria, the model's limits, and atypia."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from wsi_screen.heads.head import Head
from wsi_screen.heads.matcher import Matcher
from wsi_screen.networks.spec import ModelSpec
from wsi_screen.qupath import class_key
from wsi_screen.store.table import Table
from wsi_screen.vocabulary.criteria import SCORE, Criterion, meets, why_none_can_meet
from wsi_screen.vocabulary.schema import CellClass, Vocabulary

UNEXPLAINED = CellClass("Atypical, unexplained", "abnormal", color="#3d2bff", from_examples=True)
"""For the atypical cells that no abnormal class takes, so that no vocabulary can hide one."""


def with_unexplained(vocabulary: Vocabulary, head: Head) -> Vocabulary:
    if vocabulary.index_of(UNEXPLAINED.name) is not None or "atypia" not in head.columns:
        return vocabulary
    return replace(vocabulary, classes=(*vocabulary.classes, UNEXPLAINED))


def as_matched(cell_class: CellClass, spec: ModelSpec) -> CellClass:
    """The class as the model should see it. Where measurements alone decide, the name is only a label."""
    text = cell_class.text_for(spec.architecture)
    is_described = cell_class.prompts or cell_class.text or cell_class.lesson or spec.was_trained_on(text)
    if _is_unexplained(cell_class) or (
        0 < len(_measured(cell_class)) == len(cell_class.where) and not is_described
    ):
        return CellClass(cell_class.name, cell_class.role, from_examples=True)
    if len(where := _measured(cell_class)) < len(cell_class.where):  # it scores as a search does
        return replace(cell_class, role="unassigned", where=where)
    return cell_class


def _measured(cell_class: CellClass) -> tuple[Criterion, ...]:
    return tuple(criterion for criterion in cell_class.where if criterion.column != SCORE)


def _is_unexplained(cell_class: CellClass) -> bool:
    return class_key(cell_class.name) == class_key(UNEXPLAINED.name)


class Rules:
    """Every list and mask is by class."""

    def __init__(
        self, classes: Sequence[CellClass], matcher: Matcher, spec: ModelSpec, columns: Collection[str]
    ) -> None:
        self.unexplained = next(
            (k for k, c in enumerate(classes) if _is_unexplained(c) and "atypia" in columns), None
        )
        self._threshold = spec.options.get("atypia_threshold", spec.min_score)
        self._explains_atypia = np.array([c.role in ("abnormal", "unassigned") for c in classes])
        self.lacking = [
            sorted({criterion.column for criterion in c.where} - {*columns, SCORE}) for c in classes
        ]
        """The measurements that the criteria need and the model does not make. None of them then applies."""
        self.where = [
            () if lacking else _measured(c) for c, lacking in zip(classes, self.lacking, strict=True)
        ]
        wordless = np.array([as_matched(c, spec).is_wordless for c in classes])
        self.unread = [() if mute else texts for mute, texts in zip(wordless, matcher.unread, strict=True)]
        has_lesson = np.array([c.lesson is not None for c in classes])
        self.by_words = has_lesson | (~wordless & matcher.is_readable & matcher.is_findable)
        is_findable = wordless | has_lesson | matcher.is_findable
        # The criteria of a taught class only narrow what its examples take.
        is_stated = [
            bool(where) and not c.from_examples for c, where in zip(classes, self.where, strict=True)
        ]
        self._on_score = [[criterion for criterion in c.where if criterion.column == SCORE] for c in classes]
        has_cutoff = np.array([bool(criteria) for criteria in self._on_score])
        self.by_criteria = np.where(has_cutoff, self.by_words, ~self.by_words & is_findable & is_stated)
        """The classes that take every cell that meets their criteria."""

        self.obstacles: list[str | None] = [None] * len(classes)
        """Why the class can take no cells, unless it is taught."""
        for index in np.flatnonzero(~self.by_words & ~self.by_criteria).tolist():
            lacking = ["atypia"] if _is_unexplained(classes[index]) else self.lacking[index]
            if not is_findable[index]:
                self.obstacles[index] = f"{spec.name} finds only cells with a nucleus, and not such things"
            elif lacking and index != self.unexplained:
                self.obstacles[index] = f"{spec.name} does not measure {' or '.join(lacking)}"
            elif index != self.unexplained:
                cause = "it has no examples" if wordless[index] else f"{spec.name} can read none of its words"
                self.obstacles[index] = cause
        for index, where in enumerate(self.where):
            if index != self.unexplained:
                self.obstacles[index] = self.obstacles[index] or why_none_can_meet(
                    [*where, *self._on_score[index]]
                )

    def applied(self, scores: np.ndarray, cells: Table) -> np.ndarray:
        """The model's scores, kept to what it can read and find, and to the criteria."""
        scores = self.gated(scores * self.by_words, cells)
        if self.by_criteria.any():
            # A stated measurement outranks a guess from words. Of several, the first in the file wins.
            sure = np.maximum(cells.objectness, np.nextafter(scores.max(axis=1), 1, dtype=np.float32))
            for index in np.flatnonzero(self.by_criteria):
                scores[:, index] = sure * meets(self._on_score[index], {SCORE: scores[:, index]}, len(cells))
        if self.unexplained is not None:
            scores[:, self.unexplained] = np.nan_to_num(cells["atypia"])
        return self.gated(scores, cells)

    def evidence(self, cells: Table) -> np.ndarray:
        """The final scores as evidence of disease. Meeting a criterion is none beyond the cell's atypia."""
        atypia = np.nan_to_num(cells["atypia"])[:, None] if "atypia" in cells else 0
        return np.where(self.by_criteria, np.minimum(cells.scores, atypia), cells.scores)

    def gated(self, scores: np.ndarray, cells: Table) -> np.ndarray:
        for index, where in enumerate(self.where):
            if where and index != self.unexplained:
                scores[:, index] *= meets(where, {c.column: cells[c.column] for c in where}, len(cells))
        return scores

    def settled(self, cells: Table, min_score: float, *, has_decisions: bool) -> Table:
        """Give each atypical cell to its abnormal class if it has one, and otherwise to `UNEXPLAINED`."""
        if self.unexplained is None:
            return cells
        scores, atypia = cells.scores, cells.scores[:, self.unexplained].copy()
        scores[:, self.unexplained] = -1
        best = scores.argmax(axis=1)
        score = scores[np.arange(len(best)), best]
        is_explained = self._explains_atypia[best] & (score >= min_score) & (score > 0)
        if has_decisions:  # a cell that the user labelled scores exactly 1 for that label
            is_explained = (is_explained & (atypia < 1)) | (score == 1)
        scores[:, self.unexplained] = atypia = atypia * ~is_explained
        best[atypia >= max(self._threshold, min_score)] = self.unexplained
        return cells.add(scores=scores, best=best)
