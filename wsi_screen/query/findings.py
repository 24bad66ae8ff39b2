"""One slide scored against one vocabulary. `run` and `requery` both come through here."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from wsi_screen.geometry import groups
from wsi_screen.query.coverage import Coverage, coverage_of
from wsi_screen.query.detect import score_cells
from wsi_screen.query.encoded import EncodedSlide
from wsi_screen.query.scoring import Scorer
from wsi_screen.store.cells import Cells


@dataclass(frozen=True)
class Findings:
    encoded: EncodedSlide
    scorer: Scorer
    coverage: Coverage
    cells: Cells
    min_score: float

    @cached_property
    def classified(self) -> np.ndarray:
        return self.cells.score >= self.min_score

    @cached_property
    def counts(self) -> list[int]:
        return np.bincount(self.cells.best[self.classified], minlength=len(self.scorer.classes)).tolist()

    @cached_property
    def groups(self) -> list[np.ndarray]:
        """The rows of each group of touching cells. Empty, unless the model finds groups."""
        return groups.members(self.cells["group"]) if "group" in self.cells else []

    def members(self, class_index: int) -> np.ndarray:
        return np.flatnonzero(self.classified & (self.cells.best == class_index))


def find(encoded: EncodedSlide, scorer: Scorer, min_score: float | None = None) -> Findings:
    coverage = coverage_of(encoded)
    threshold = encoded.spec.min_score if min_score is None else min_score
    return Findings(encoded, scorer, coverage, score_cells(encoded, scorer, threshold), threshold)
