"""Which cells of one store are exported, and their columns, a few thousand rows at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from wsi_screen.errors import UsageError, suggestion
from wsi_screen.geometry.groups import NO_GROUP
from wsi_screen.query.encoded import EncodedSlide
from wsi_screen.query.findings import find
from wsi_screen.query.scoring import Scorer
from wsi_screen.store.cells import Cells
from wsi_screen.vocabulary.criteria import MEASUREMENTS, meets, parse_criterion

Part = dict[str, np.ndarray]
"""Columns of equal length. Text is an array of objects; an empty value is None or NaN."""

_ROWS_PER_PART = 16_384
_PLACE = ("x", "y", "x1", "y1", "x2", "y2")
_INTERNAL = ("tile", "row", "location", "scores", "best")


@dataclass(frozen=True)
class Selection:
    slide: str
    encoded: EncodedSlide
    cells: Cells
    offset_px: np.ndarray

    @property
    def names(self) -> list[str]:
        first = ["slide", "id", *_PLACE, "plane", "cell_score"]
        return [*first, *(n for n in self.cells.names if n not in (*first, *_INTERNAL)), "embedding"]

    @property
    def flat_names(self) -> list[str]:
        """Those that hold one value for a cell."""
        return [name for name, values in self._part(self.cells[:0], self.names).items() if values.ndim == 1]

    def parts(self, names: Sequence[str] | None = None) -> Iterator[Part]:
        """At least one, so that an export without cells still has its columns."""
        for name in names or ():
            if name not in self.names:
                raise UsageError(f"{self.slide} has no column {name!r}. {suggestion(name, self.names)}")
        for start in range(0, max(len(self.cells), 1), _ROWS_PER_PART):
            yield self._part(self.cells[start : start + _ROWS_PER_PART], names or self.names)

    def column(self, cells: Cells, name: str) -> np.ndarray:
        if name == "slide":
            return np.full(len(cells), self.slide, object)
        if name == "id":
            return np.array(self.encoded.cell_ids(cells.tile, cells.location), object)
        if name == "embedding":
            return self.encoded.embedding(cells)
        values = cells[name] if name in cells else np.full(len(cells), np.nan, np.float32)
        if name == "group":
            return np.ma.masked_equal(values, NO_GROUP)
        if name in _PLACE:
            return values + np.float32(self.offset_px["xy".index(name[0])])
        return values + self.offset_px.astype(np.float32) if values.ndim == 3 else values

    def _part(self, cells: Cells, names: Sequence[str]) -> Part:
        return {name: self.column(cells, name) for name in names}


def select(
    slide: str,
    encoded: EncodedSlide,
    scorer: Scorer | None,
    where: Sequence[str],
    min_score: float | None,
    uncropped: bool,
) -> Selection:
    cells = _scored(encoded, scorer, min_score) if scorer else encoded.table
    if cells is None:
        raise UsageError(
            f"{slide}: {encoded.spec.name} has no cells until it has a vocabulary. Give --domain or --vocab."
        )
    everything = Selection(slide, encoded, cells, encoded.offset_px(uncropped))
    if not where:
        return everything
    numbers = [name for name in everything.flat_names if name in cells and name != "class"]
    criteria = [parse_criterion(text, dict.fromkeys([*numbers, *MEASUREMENTS, "score"])) for text in where]
    for criterion in criteria:
        if criterion.column not in numbers:
            remedy = (
                "Give --domain or --vocab" if criterion.column == "score" else "Screen it with --model morph"
            )
            raise UsageError(f"'{criterion}': {slide} has no {criterion.column}. {remedy}.")
    chosen = meets(
        criteria, {c.column: np.asarray(everything.column(cells, c.column)) for c in criteria}, len(cells)
    )
    return Selection(slide, encoded, cells[chosen], everything.offset_px)


def _scored(encoded: EncodedSlide, scorer: Scorer, min_score: float | None) -> Cells:
    findings = find(encoded, scorer, min_score)
    cells, names = findings.cells, [c.name for c in findings.scorer.classes]
    labels = np.array([*names, None], object)[np.where(findings.classified, cells.best, -1)]
    per_class = {f"score:{name}": cells.scores[:, index] for index, name in enumerate(names)}
    return cells.add(**{"class": labels, "score": cells.score, **per_class})
