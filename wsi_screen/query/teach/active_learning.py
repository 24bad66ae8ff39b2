"""Active learning: the cells whose labels would teach most."""

from collections.abc import Iterable

import numpy as np

from wsi_screen.query.findings import Findings
from wsi_screen.query.teach.correction import KERNEL_WIDTH, Space, distances
from wsi_screen.query.teach.lessons import probability_of
from wsi_screen.store.table import Table
from wsi_screen.vocabulary.lessons import labels_by_cell

_CANDIDATES = 1000
_LABEL_PRECISION = 2.0
"""What the label of the least certain cell tells, against a prior variance of 1."""


def offer(
    findings: Findings,
    count: int = 30,
    class_index: int | None = None,
    exclude: Iterable[int] = (),
    cells: Table | None = None,
) -> np.ndarray:
    """Rows of a scored table, the findings' cells by default, for one class or all. The most useful lead."""
    cells, encoded = findings.cells if cells is None else cells, findings.encoded
    decided = encoded.rows_of(cells, list(labels_by_cell(findings.scorer.vocabulary.lessons)))
    uncertainty = uncertainty_of(
        cells.scores if class_index is None else cells.scores[:, [class_index]], cells.objectness
    )
    uncertainty[[*decided[decided >= 0], *exclude]] = 0
    rows = np.flatnonzero(uncertainty > 0)
    if len(rows) > _CANDIDATES:  # drawn by their uncertainty: the very least certain may all be of one kind
        share = np.square(uncertainty[rows], dtype=np.float64)
        rows = np.sort(
            np.random.default_rng(0).choice(rows, _CANDIDATES, replace=False, p=share / share.sum())
        )
    if not len(rows):
        return rows
    embedding = findings.scorer.lessons.embedding(encoded, cells[rows])
    return rows[most_informative(embedding, uncertainty[rows], count)]


def uncertainty_of(scores: np.ndarray, cell_score: np.ndarray) -> np.ndarray:
    """Highest for a sure cell that several classes half claim."""
    probability = probability_of(scores, cell_score)
    return (probability * (1 - probability)).sum(axis=1) * cell_score


def most_informative(embedding: np.ndarray, uncertainty: np.ndarray, count: int) -> np.ndarray:
    """Picks, in turn, the cell whose label would settle most of the uncertainty that earlier picks leave.

    So a pick is uncertain, has many uncertain cells like it, and is unlike those before.
    """
    points = Space(embedding.mean(axis=0)[None], embedding.var(axis=0)[None])(embedding)
    covariance = np.exp(-distances(points, points) / KERNEL_WIDTH)
    uncertainty = np.maximum(uncertainty / uncertainty.max(), 1e-9).astype(np.float32)
    noise = 1 / (_LABEL_PRECISION * uncertainty)
    picks: list[int] = []
    for _ in range(min(count, len(uncertainty))):
        settled = np.square(covariance) @ uncertainty / (covariance.diagonal() + noise)
        settled[picks] = -np.inf
        picks.append(pick := int(settled.argmax()))
        covariance -= np.outer(covariance[pick], covariance[pick] / (covariance[pick, pick] + noise[pick]))
    return np.array(picks, int)
