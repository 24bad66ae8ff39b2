"""The query step: every cell of a slide, with its scores."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
from threadpoolctl import threadpool_limits

from wsi_screen.paths import usable_cores
from wsi_screen.query.encoded import Encoded, Kept
from wsi_screen.query.scoring import Scorer
from wsi_screen.store.regions import PerRegion
from wsi_screen.store.table import Table

_ROWS_PER_PART = 32_768


def detect(encoded: Encoded, score: PerRegion, width: int, min_score: float = 0) -> Table:
    """The cells, including those below `min_score`, with the `width` values of `score` as `scores`."""
    if (table := encoded.table) is not None:
        return table.add(scores=encoded.per_cell(table, score, width))
    return encoded.merge(score, width, min_score)


def score_cells(
    encoded: Encoded, scorer: Scorer, min_score: float = 0, allowed: np.ndarray | bool = True
) -> Table:
    """`allowed` says which classes may score at all."""
    if encoded.spec.is_dense:
        cells = detect(encoded, lambda tile: scorer.scores(tile) * allowed, len(scorer.classes), min_score)
        scorer.rules.gated(cells.scores, cells)
        if scorer.rules.by_criteria.any():
            cells = _with_cells_by_criteria(cells, encoded.rows(), scorer)
        scorer.lessons.enforce(cells.scores, encoded, cells)
        return cells.add(scores=cells.scores)
    cells = finished(encoded, scorer, detect(encoded, scorer.match, scorer.width), min_score, encoded.kept)
    return cells if allowed is True else cells.add(scores=cells.scores * allowed)


def _with_cells_by_criteria(boxes: Table, cells: Table, scorer: Scorer) -> Table:
    """A class that measurements alone define takes cells, whether or not the model drew a box round them."""
    scores = scorer.rules.applied(np.zeros((len(cells), len(scorer.classes)), np.float32), cells)
    cells = cells.add(scores=scores, nuclei=np.ones(len(cells), int))[np.flatnonzero(scores.any(axis=1))]
    return Table({name: np.concatenate([boxes[name], cells[name]]) for name in boxes.names}, boxes.kind)


def _concluded(scorer: Scorer, matched: Table, kept: Kept | None) -> np.ndarray:
    """In parts that stay in a CPU's cache, on every core. The first goes alone, to fill lazy columns."""
    parts, scores = matched.parts(_ROWS_PER_PART), np.empty((len(matched), len(scorer.classes)), np.float32)

    def conclude(number: int) -> None:
        part = parts[number]
        part.kept = {} if kept is None else kept.setdefault(number, {})
        scores[number * _ROWS_PER_PART :][: len(part)] = scorer.conclude(part.scores, part)

    conclude(0)
    if parts[1:]:  # BLAS's own threads would only compete with these
        with threadpool_limits(1, "blas"), ThreadPoolExecutor(min(usable_cores(), 8)) as pool:
            list(pool.map(conclude, range(1, len(parts))))
    return scores


def finished(
    encoded: Encoded, scorer: Scorer, matched: Table, min_score: float = 0, kept: Kept | None = None
) -> Table:
    """The cells with their final scores, from what `scorer.match` gave for them."""
    scores = _concluded(scorer, matched, kept)
    scorer.lessons.correct(scores, encoded, matched)
    scorer.lessons.enforce(scorer.rules.gated(scores, matched), encoded, matched)
    return scorer.rules.settled(matched.add(scores=scores), min_score, has_decisions=bool(scorer.lessons))
