"""Fixed-radius neighbours. SciPy's k-d tree takes longer to import than a whole requery may spend here."""

from collections.abc import Iterator

import numpy as np

_POINTS_PER_BATCH = 20_000


def pairs_within(points: np.ndarray, radius: float) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Batches of two rows and their distance. Each pair that lies within `radius` comes once."""
    if not len(points):
        return
    column, row = ((points - points.min(axis=0)) // radius).astype(np.int64).T
    width = column.max() + 2
    order = np.argsort(row * width + column, kind="stable")
    square, (x, y) = (row * width + column)[order], points[order].T.copy()
    for start in range(0, len(points), _POINTS_PER_BATCH):
        here = np.arange(start, min(start + _POINTS_PER_BATCH, len(points)))
        # The rest of a point's square with the next one, and the three squares below, are each one run.
        starts = np.r_[here + 1, np.searchsorted(square, square[here] + width - 1)]
        counts = np.searchsorted(square, np.r_[square[here] + 2, square[here] + width + 2]) - starts
        first = np.repeat(np.r_[here, here], counts)
        second = np.arange(len(first)) + np.repeat(starts - counts.cumsum() + counts, counts)
        squared = (x[first] - x[second]) ** 2 + (y[first] - y[second]) ** 2
        near = np.flatnonzero(squared <= radius**2)
        yield order[first[near]], order[second[near]], np.sqrt(squared[near])
