"""What a lesson needs to know of a decided row and its slide, taken while the store is at hand."""

from collections.abc import Mapping, Sequence

import numpy as np

from wsi_screen.errors import UsageError
from wsi_screen.query.detect import detect, finished, score_cells
from wsi_screen.query.encoded import EncodedSlide
from wsi_screen.query.findings import find
from wsi_screen.query.scoring import Scorer
from wsi_screen.query.teach.correction import Space, distances
from wsi_screen.query.teach.rows import regions_of
from wsi_screen.store.table import Table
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


def score_patches(encoded: EncodedSlide, scorer: Scorer) -> Table:
    """A patch has no nucleus for the model to judge, so its scores come from lessons alone."""
    patches = encoded.rows("patches")
    scores = np.zeros((len(patches), len(scorer.classes)), np.float32)
    scorer.lessons.correct(scores, encoded, patches)
    scorer.lessons.enforce(scores, encoded, patches)
    return patches.add(scores=scores)


class TaughtTable:
    """One table of one slide, matched once against a vocabulary's words, and scored under several lessons."""

    def __init__(
        self, encoded: EncodedSlide, table: str, embedding: str | None, untaught: Scorer, min_score: float
    ) -> None:
        self.encoded, self.table, self._embedding = encoded, table, embedding
        self._untaught, self._min_score = untaught, min_score
        self._is_dense = table == "cells" and encoded.spec.is_dense
        if self._is_dense and embedding:
            raise UsageError(
                f"{encoded.spec.name} is taught on its boxes, and {embedding!r} is of single cells. "
                "Leave out --embedding, or screen the slide with --model morph."
            )
        self._matched, self._kept = None, {} if encoded.kept is None else encoded.kept
        if table == "cells" and not self._is_dense:
            self._matched = detect(encoded, untaught.match, untaught.width)
        self._plain = self.scored(untaught)
        sample = self._ordinary_rows()
        self._sample_ids, vectors = np.array(encoded.ids(sample)), self._vectors(sample)
        self.mean, self.variance = vectors.mean(axis=0), vectors.var(axis=0)
        self._space = Space(self.mean[None], self.variance[None])
        self._sample = self._space(vectors)

    def scored(self, scorer: Scorer) -> Table:
        if self._matched is not None:
            return finished(self.encoded, scorer, self._matched, self._min_score, self._kept)
        if self._is_dense:
            return score_cells(self.encoded, scorer, self._min_score)
        if self.table == "groups":
            return find(self.encoded, scorer, self._min_score).groups
        return score_patches(self.encoded, scorer)

    def classes_of(self, rows: Table) -> np.ndarray:
        """Each row's class, or -1."""
        return np.where(rows.score >= self._min_score, rows.best, -1)

    def examples(self, against: Mapping[str, np.ndarray]) -> list[Example]:
        """For each id that the store has. `against` masks the classes that its decision denies."""
        rows = self.encoded.among(list(against)) if self._is_dense else self._plain
        found = self.encoded.rows_of(rows, list(against))
        if not (ids := self.encoded.ids(rows := rows[found[found >= 0]])):
            return []
        if self._is_dense:
            matched = self.encoded.per_cell(rows, self._untaught.match, self._untaught.width)
            rows = rows.add(scores=self._untaught.conclude(matched, rows))
        vectors = self._vectors(rows)
        reach = np.minimum(
            _kth_nearest(self._space(vectors), ids, self._sample, self._sample_ids, NEIGHBOURS - 1),
            self.safe_reach(vectors, {row_id: against[row_id] for row_id in ids}, self._plain),
        )
        atypia = rows["atypia"] if self.table == "cells" and "atypia" in rows else np.full(len(rows), np.nan)
        names = [c.name for c in self._untaught.classes]
        return [
            Example(
                row_id,
                packed(vectors[n]),
                {
                    k: round(s, 4)
                    for k, s in zip(names, rows.scores[n].tolist(), strict=True)
                    if s > _LEAST_SCORE
                },
                round(float(rows.objectness[n]), 4),
                names[was] if was >= 0 else None,
                round(float(reach[n]), 5) if np.isfinite(reach[n]) else 0.0,
                None if np.isnan(atypia[n]) else round(float(atypia[n]), 4),
            )
            for n, (row_id, was) in enumerate(zip(ids, self.classes_of(rows), strict=True))
        ]

    def safe_reach(self, vectors: np.ndarray, against: Mapping[str, np.ndarray], scored: Table) -> np.ndarray:
        """How far each decision can reach before too much of a class that it denies lies within."""
        ids, denied = np.array(list(against)), np.stack(list(against.values()))
        points, classes, reach = self._space(vectors), self.classes_of(scored), np.full(len(ids), np.inf)
        chosen = [
            _some(np.flatnonzero(classes == k), _SAMPLE_OF_CLASS) for k in np.flatnonzero(denied.any(axis=0))
        ]
        rows = np.concatenate([np.empty(0, int), *chosen])
        members, member_ids = (
            self._space(self._vectors(scored[rows])),
            np.array(self.encoded.ids(scored[rows])),
        )
        for index in np.unique(classes[rows]):
            denies, at_stake = denied[:, index], classes[rows] == index
            allowed = int(_SHARE_AT_STAKE * (at_stake.sum() - 1))
            limit = _kth_nearest(
                points[denies], ids[denies], members[at_stake], member_ids[at_stake], allowed
            )
            reach[denies] = np.minimum(reach[denies], limit)
        return reach

    def _vectors(self, rows: Table) -> np.ndarray:
        return self.encoded.embedding(rows, self._embedding)

    def _ordinary_rows(self) -> Table:
        rows = self._plain
        if self._is_dense:
            tiles = _some(np.flatnonzero(self.encoded.store.records()["rows"]), _SAMPLE_TILES)
            rows = regions_of(self.encoded, set(tiles.tolist()))
        sure = np.flatnonzero(rows.objectness >= _SURE_CELL_SCORE)
        return rows[_some(sure if len(sure) > NEIGHBOURS else np.arange(len(rows)), SAMPLE)]


def _some(rows: np.ndarray, count: int) -> np.ndarray:
    return np.sort(np.random.default_rng(0).choice(rows, min(count, len(rows)), replace=False))


def _kth_nearest(
    points: np.ndarray, ids: Sequence[str] | np.ndarray, others: np.ndarray, other_ids: np.ndarray, k: int
) -> np.ndarray:
    """Counting from 0, and never the point itself. With fewer than `k` others, the furthest."""
    apart = distances(points, others)
    _, rows, same = np.intersect1d(ids, other_ids, return_indices=True)
    apart[rows, same] = np.inf
    k = max(0, min(k, len(others) - 2))
    return np.partition(apart, k, axis=1)[:, k]
