"""One slide scored against one vocabulary. `run` and `requery` both come through here."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from wsi_screen.query.boxes import scored_by_boxes
from wsi_screen.query.coverage import Coverage, coverage_of
from wsi_screen.query.detect import score_cells
from wsi_screen.query.encoded import EncodedSlide
from wsi_screen.query.groups import score_groups
from wsi_screen.query.scoring import Scorer
from wsi_screen.store.table import Table


@dataclass(frozen=True)
class Findings:
    encoded: EncodedSlide
    scorer: Scorer
    coverage: Coverage
    cells: Table
    min_score: float

    @cached_property
    def classified(self) -> np.ndarray:
        return self.cells.score >= self.min_score

    @cached_property
    def counts(self) -> list[int]:
        return np.bincount(self.cells.best[self.classified], minlength=len(self.scorer.classes)).tolist()

    @cached_property
    def nuclei(self) -> Table:
        """The cells that groups are made of. A dense model's `cells` are boxes, which may hold many."""
        is_boxed = self.encoded.spec.is_dense and self.cells.kind == "cells" and self.encoded.has("cells")
        return scored_by_boxes(self.encoded.rows("cells"), self.cells) if is_boxed else self.cells

    @property
    def has_groups(self) -> bool:
        return "group" in self.nuclei

    @cached_property
    def groups(self) -> Table:
        """Scored like the nuclei, whose `group` is a row of this table. Empty, if the model finds none."""
        return score_groups(self.encoded, self.scorer, self.nuclei, self.min_score)

    def table(self, name: str) -> Table:
        return self.groups if name == "groups" else self.cells

    def members(self, class_index: int, table: str = "cells") -> np.ndarray:
        rows = self.table(table)
        return np.flatnonzero((rows.best == class_index) & (rows.score >= self.min_score))


def find(encoded: EncodedSlide, scorer: Scorer, min_score: float | None = None) -> Findings:
    coverage = coverage_of(encoded)
    threshold = encoded.spec.min_score if min_score is None else min_score
    return Findings(encoded, scorer, coverage, score_cells(encoded, scorer, threshold), threshold)
