"""A slide that the viewer has open, and what it has worked out about it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import shapely

from wsi_screen.cohort.folders import SlideFolder
from wsi_screen.errors import UsageError
from wsi_screen.outputs.report.classes import class_of, is_flagged
from wsi_screen.outputs.report.measures import Normal
from wsi_screen.outputs.summary import summarise
from wsi_screen.query.encoded import EncodedSlide
from wsi_screen.query.findings import Findings, find
from wsi_screen.query.scoring import Scorer
from wsi_screen.query.teach.decisions import Decision
from wsi_screen.query.teach.placing import cells_named, place
from wsi_screen.review.journal import Mark
from wsi_screen.slides.slide import Slide
from wsi_screen.store.cells import Cells
from wsi_screen.viewer.memo import Memo
from wsi_screen.viewer.vocabularies import Edition
from wsi_screen.vocabulary.lessons import labels_by_cell
from wsi_screen.vocabulary.schema import Vocabulary


class OpenedSlide:
    def __init__(self, folder: SlideFolder) -> None:
        self.folder, self.name = folder, folder.name
        self.encoded = EncodedSlide(folder.store, keep=True)
        self.fingerprint: str = self.encoded.provenance.slide["fingerprint"]
        self.cells_in_memory = 0
        self._pixels = Memo[Slide | None](1)
        self._scored = Memo["Scored"](2)  # before and after a change
        self._present_ids: dict[str, str | None] = {}

    @property
    def pixels(self) -> Slide | None:
        """None if the slide file is gone."""
        return self._pixels.get(None, self.encoded.open_slide)

    def scored(self, edition: Edition) -> "Scored":
        def score() -> Scored:
            # The threshold of the stored results, so that the counts agree with them.
            min_score = self.folder.summaries.get(edition.origin, {}).get("min_score")
            findings = find(self.encoded, Scorer(self.encoded.head, edition.vocabulary), min_score)
            self.cells_in_memory = len(findings.cells)
            return Scored(self, edition, findings)

        return self._scored.get(edition.key, score)

    def histories(self, marks: Iterable[Mark]) -> dict[str, list[str]]:
        """By the ids of this store's cells, the labels given since each was last cleared, oldest first."""
        found: dict[str, list[str]] = {}
        for mark in marks:
            if cell := self._present_id(mark):
                found[cell] = [*found.get(cell, []), mark.label] if mark.label else []
        return found

    def taught(self, vocabulary: Vocabulary) -> dict[str, list[str]]:
        """The labels that its lessons give this store's cells."""
        lessons = labels_by_cell(vocabulary.lessons)
        return {cell: labels for cell, labels in lessons.items() if self.encoded.locate(cell)}

    def _present_id(self, mark: Mark) -> str | None:
        """Ids change when a slide is screened again with another model, but a cell's place does not."""
        if mark.cell.startswith(self.encoded.id_prefix):
            return mark.cell
        if mark.cell not in self._present_ids:
            decision = Decision("?", None, mark.fingerprint, shape=shapely.Point(mark.x_px, mark.y_px))
            try:
                self._present_ids[mark.cell] = place([decision], {"": self.encoded}).labels[""][0][0]
            except UsageError:  # this model found no cell there
                self._present_ids[mark.cell] = None
        return self._present_ids[mark.cell]


@dataclass(frozen=True, eq=False)
class Scored:
    """One slide under one vocabulary."""

    slide: OpenedSlide
    edition: Edition
    findings: Findings

    @cached_property
    def summary(self) -> dict[str, Any]:
        return summarise(self.findings, uncropped=False)

    @cached_property
    def normal(self) -> Normal | None:
        return Normal.of(self.findings)

    @cached_property
    def classes(self) -> np.ndarray:
        return class_of(self.findings)

    @cached_property
    def flagged(self) -> np.ndarray:
        return is_flagged(self.findings)

    @cached_property
    def listings(self) -> Memo[Any]:
        return Memo(4)

    def class_index(self, name: str) -> int:
        names = [c.name for c in self.findings.scorer.classes]
        if name not in names:
            raise UsageError(f"{self.edition.vocabulary.name} has no class {name!r}. Choose one of its own.")
        return names.index(name)

    def rows_of(self, ids: Iterable[str]) -> np.ndarray:
        """Of those that are among the findings."""
        rows = self.slide.encoded.rows_of(self.findings.cells, list(ids))
        return rows[rows >= 0]

    def named(self, ids: Sequence[str]) -> tuple[Findings, np.ndarray]:
        """Findings that hold all of these cells, and their rows there."""
        encoded = self.slide.encoded
        if (rows := encoded.rows_of(self.findings.cells, ids)).min(initial=0) >= 0:
            return self.findings, rows
        cells, rows = cells_named(encoded, ids)
        if rows.min() < 0:
            raise UsageError(f"{self.slide.name} has no cell {ids[int(rows.argmin())]}. Reload the page.")
        return self.over(cells[rows]), np.arange(len(rows))

    def over(self, cells: Cells) -> Findings:
        """A dense model's cells differ with the question, so those of a search need scores of their own."""
        scorer = self.findings.scorer
        scores = self.slide.encoded.per_cell(cells, scorer.scores, len(scorer.classes))
        return replace(self.findings, cells=cells.add(scores=scores))

    def progress(self, decided: Iterable[str]) -> dict[str, int]:
        return {"done": int(self.flagged[self.rows_of(decided)].sum()), "of": int(self.flagged.sum())}
