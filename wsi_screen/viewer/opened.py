"""A slide that the viewer has open, and what it has worked out about it."""

import gc
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from threading import Lock
from typing import Any

import numpy as np

from wsi_screen.cohort.folders import SlideFolder
from wsi_screen.errors import UsageError
from wsi_screen.outputs.report.measures import Normal
from wsi_screen.outputs.summary import summarise
from wsi_screen.query.boxes import measured
from wsi_screen.query.encoded import EncodedSlide
from wsi_screen.query.findings import Findings, find
from wsi_screen.query.scoring import Scorer
from wsi_screen.query.teach.rows import cells_named
from wsi_screen.review.editions import Edition, for_weights
from wsi_screen.review.journal import Journal
from wsi_screen.review.result import CONFIRMED, REJECTED, Reviewed, Verdicts, reviewed
from wsi_screen.slides.slide import Slide
from wsi_screen.store.table import Table
from wsi_screen.viewer.memo import Memo

_MANY_CELLS = 200_000


class OpenedSlide:
    def __init__(self, folder: SlideFolder, journal: Journal) -> None:
        self.folder, self.name, self.journal = folder, folder.name, journal
        self.encoded = EncodedSlide(folder.store, keep=True)
        self.fingerprint: str = self.encoded.provenance.slide["fingerprint"]
        self.cells_in_memory = 0
        self._pixels: Slide | None = None
        self._opening = Lock()
        self._scored = Memo["Scored"](2)  # before and after a change

    @property
    def pixels(self) -> Slide | None:
        """None while the slide file is gone."""
        with self._opening:
            self._pixels = self._pixels or self.encoded.open_slide()
            return self._pixels

    def scored(self, edition: Edition) -> "Scored":
        def score() -> Scored:
            if self.cells_in_memory > _MANY_CELLS:
                gc.collect()  # a Scored and its parts refer to each other, so earlier ones would linger
            # The threshold of the stored results, so that the counts agree with them.
            min_score = self.folder.summaries.get(edition.origin, {}).get("min_score")
            vocabulary = for_weights(edition, self.encoded.head.sha256).vocabulary
            findings = find(self.encoded, Scorer(self.encoded.head, vocabulary), min_score)
            self.cells_in_memory = len(findings.cells)
            return Scored(self, edition, findings)

        return self._scored.get(edition.key, score)

    def embeddings(self, table: str) -> list[str]:
        """Those by which its rows can be compared. The model's own has no name."""
        return [""] * (table != "patches") + list(self.encoded.store.embeddings(table))


@dataclass(frozen=True, eq=False)
class Scored:
    """One slide under one version of a vocabulary."""

    slide: OpenedSlide
    edition: Edition
    findings: Findings
    listings: Memo[Any] = field(default_factory=lambda: Memo(4))
    _reviews: Memo[Reviewed] = field(default_factory=lambda: Memo(1))

    @cached_property
    def summary(self) -> dict[str, Any]:
        """A study's prediction needs its head, so it is taken from the stored results."""
        summaries = self.slide.folder.summaries
        stored = (summaries.get(self.edition.origin, {}), *summaries.values())
        prediction = next((summary["prediction"] for summary in stored if summary.get("prediction")), None)
        return summarise(self.findings, uncropped=False) | {"prediction": prediction}

    @cached_property
    def normal(self) -> Normal | None:
        return Normal.of(self.findings)

    @property
    def revision(self) -> int:
        return self.slide.journal.revisions().get(self.slide.fingerprint, 0)

    @property
    def review(self) -> Reviewed:
        """Its conclusion may be out of date, since only a decision renews it."""
        return self._reviews.get(self.revision, lambda: reviewed(self.findings, self.slide.journal))

    @cached_property
    def parts(self) -> dict[str, "Part"]:
        """By table. Groups come first, as a cytologist would look at them."""
        kinds = ["groups", "cells"] if self.findings.has_groups else ["cells"]
        parts = {kind: Part(self, self.findings, kind) for kind in kinds}
        if self.slide.encoded.has("patches"):  # no class scores them, but they can be labelled
            patches = self.slide.encoded.rows("patches")
            unscored = patches.add(scores=np.zeros((len(patches), 1), np.float32))
            parts["patches"] = Part(self, replace(self.findings, cells=unscored, min_score=np.inf), "patches")
        return parts

    def ids_in(self, state: str) -> list[str]:
        """Those that are "confirmed", "rejected", or "decided" in any way that leaves no flag open."""
        ids = [mark.cell for mark in self.review.elsewhere] if state == "decided" else []
        for part in self.parts.values():
            if verdicts := part.verdicts:
                states = {CONFIRMED: verdicts.confirmed, REJECTED: np.array([*verdicts.rejected], int)}
                rows = states.get(state, verdicts.decided)
                ids += self.slide.encoded.ids(part.table[rows])
        return ids

    def named(self, ids: Sequence[str]) -> tuple["Part", np.ndarray]:
        """The table that holds all of these, and their rows there."""
        encoded, kind = self.slide.encoded, self.slide.encoded.table_of(ids[0])
        part = self.parts.get(kind or "", self.parts["cells"])
        if (rows := encoded.rows_of(part.table, ids)).min() >= 0:
            return part, rows
        if encoded.spec.is_dense:
            regions, rows = cells_named(encoded, ids)
        if rows.min() < 0:
            raise UsageError(f"{self.slide.name} has no cell {ids[int(rows.argmin())]}. Choose another.")
        held = regions[rows]
        if encoded.has("cells"):
            of_cells = encoded.rows_of(cells := encoded.rows(), ids)
            held = cells[of_cells] if of_cells.min() >= 0 else measured(held, cells)
        return self.holding(held, "cells"), np.arange(len(rows))

    def holding(self, cells: Table, kind: str) -> "Part":
        """For a search's rows. A dense model's differ with the question, and need scores of their own."""
        if kind != "cells" or not self.slide.encoded.spec.is_dense:
            if kind not in self.parts:
                raise UsageError(f"{self.findings.encoded.spec.name} classifies no {kind}. Ask for cells.")
            return self.parts[kind]
        scorer = self.findings.scorer
        scores = self.slide.encoded.per_cell(cells, scorer.scores, len(scorer.classes))
        return Part(self, replace(self.findings, cells=cells.add(scores=scores)), "cells")


@dataclass(frozen=True, eq=False)
class Part:
    """One table of a scored slide. A gallery may draw on several."""

    scored: Scored
    findings: Findings
    kind: str

    @property
    def table(self) -> Table:
        return self.findings.table(self.kind)

    @cached_property
    def classes(self) -> np.ndarray:
        """The model's class for each row, or -1."""
        return np.where(self.table.score >= self.findings.min_score, self.table.best, -1)

    @property
    def verdicts(self) -> Verdicts | None:
        review, is_reviewed = self.scored.review, self.findings is self.scored.findings
        return {"cells": review.cells, "groups": review.groups}.get(self.kind) if is_reviewed else None

    @property
    def reviewed_classes(self) -> np.ndarray:
        """With a person's word wherever there is one."""
        return verdicts.class_index if (verdicts := self.verdicts) else self.classes

    def rows_of(self, ids: Sequence[str]) -> np.ndarray:
        """Of those that it has."""
        rows = self.findings.encoded.rows_of(self.table, ids)
        return rows[rows >= 0]
