"""What a lesson needs to know of a decided cell and its slide, taken while the store is at hand."""

from collections.abc import Mapping, Sequence

import numpy as np

from wsi_screen.query.detect import detect, finished, score_cells
from wsi_screen.query.encoded import EncodedSlide
from wsi_screen.query.scoring import Scorer
from wsi_screen.query.teach.correction import Space, distances
from wsi_screen.query.teach.placing import cells_named, regions_of
from wsi_screen.store.cells import Cells
from wsi_screen.vocabulary.lessons import Example, packed

SAMPLE = 2000
NEIGHBOURS = 10
"""How many cells of the sample a decision may reach."""
_SHARE_AT_STAKE = 0.1
"""And at most this share of any class that it speaks against."""
_SAMPLE_OF_CLASS = 300
_SAMPLE_TILES = 12
_SURE_CELL_SCORE = 0.3
_LEAST_SCORE = 0.0005


class Study:
    """One slide, matched once against a vocabulary's words, and then scored under different lessons."""

    def __init__(self, encoded: EncodedSlide, untaught: Scorer, min_score: float) -> None:
        self.encoded, self._untaught, self._min_score = encoded, untaught, min_score
        self._matched = None if encoded.table is None else detect(encoded, untaught.match, untaught.width)
        self._plain = self.scored(untaught)
        sample = self._ordinary_cells()
        self._sample_ids = np.array(encoded.cell_ids(sample.tile, sample.location))
        embedding = encoded.embedding(sample)
        self.mean, self.variance = embedding.mean(axis=0), embedding.var(axis=0)
        self._space = Space(self.mean[None], self.variance[None])
        self._sample = self._space(embedding)

    def scored(self, scorer: Scorer) -> Cells:
        if self._matched is None:
            return score_cells(self.encoded, scorer, self._min_score)
        return finished(self.encoded, scorer, self._matched, self._min_score)

    def classes_of(self, cells: Cells) -> np.ndarray:
        """Each cell's class, or -1."""
        return np.where(cells.score >= self._min_score, cells.best, -1)

    def examples(self, against: Mapping[str, np.ndarray]) -> list[Example]:
        """For each cell id that the store has. `against` masks the classes that its decision denies."""
        cells, rows = cells_named(self.encoded, list(against))
        ids, cells = (
            [cell for cell, row in zip(against, rows, strict=True) if row >= 0],
            cells[rows[rows >= 0]],
        )
        if not ids:
            return []
        if self._matched is None:
            matched = self.encoded.per_cell(cells, self._untaught.match, self._untaught.width)
            cells = cells.add(scores=self._untaught.conclude(matched, cells))
        else:
            cells = self._plain[rows[rows >= 0]]
        embedding = self.encoded.embedding(cells)
        reach = np.minimum(
            _kth_nearest(self._space(embedding), ids, self._sample, self._sample_ids, NEIGHBOURS - 1),
            self.safe_reach(embedding, {cell: against[cell] for cell in ids}, self._plain),
        )
        names = [c.name for c in self._untaught.classes]
        return [
            Example(
                cell,
                packed(embedding[row]),
                {
                    n: round(s, 4)
                    for n, s in zip(names, cells.scores[row].tolist(), strict=True)
                    if s > _LEAST_SCORE
                },
                round(float(cells.objectness[row]), 4),
                names[was] if was >= 0 else None,
                round(float(reach[row]), 5) if np.isfinite(reach[row]) else 0.0,
            )
            for row, (cell, was) in enumerate(zip(ids, self.classes_of(cells), strict=True))
        ]

    def safe_reach(
        self, embedding: np.ndarray, against: Mapping[str, np.ndarray], scored: Cells
    ) -> np.ndarray:
        """How far each decision can reach before too much of a class that it denies lies within."""
        ids, denied = np.array(list(against)), np.stack(list(against.values()))
        points, classes, reach = self._space(embedding), self.classes_of(scored), np.full(len(ids), np.inf)
        chosen = [
            _some(np.flatnonzero(classes == k), _SAMPLE_OF_CLASS) for k in np.flatnonzero(denied.any(axis=0))
        ]
        rows = np.concatenate([np.empty(0, int), *chosen])
        members = self._space(self.encoded.embedding(scored[rows]))
        member_ids = np.array(self.encoded.cell_ids(scored.tile[rows], scored.location[rows]))
        for index in np.unique(classes[rows]):
            own, at_stake = denied[:, index], classes[rows] == index
            allowed = int(_SHARE_AT_STAKE * (at_stake.sum() - 1))
            limit = _kth_nearest(points[own], ids[own], members[at_stake], member_ids[at_stake], allowed)
            reach[own] = np.minimum(reach[own], limit)
        return reach

    def _ordinary_cells(self) -> Cells:
        if (cells := self.encoded.table) is None:
            tiles = _some(np.flatnonzero(self.encoded.store.records()["rows"]), _SAMPLE_TILES)
            cells = regions_of(self.encoded, set(tiles.tolist()))
        sure = np.flatnonzero(cells.objectness >= _SURE_CELL_SCORE)
        return cells[_some(sure if len(sure) > NEIGHBOURS else np.arange(len(cells)), SAMPLE)]


def _some(rows: np.ndarray, count: int) -> np.ndarray:
    return np.sort(np.random.default_rng(0).choice(rows, min(count, len(rows)), replace=False))


def _kth_nearest(
    points: np.ndarray, ids: Sequence[str] | np.ndarray, others: np.ndarray, other_ids: np.ndarray, k: int
) -> np.ndarray:
    """Counting from 0, and never the point itself. With fewer than `k` others, the furthest."""
    apart = distances(points, others)
    _, own, same = np.intersect1d(ids, other_ids, return_indices=True)
    apart[own, same] = np.inf
    k = max(0, min(k, len(others) - 2))
    return np.partition(apart, k, axis=1)[:, k]
