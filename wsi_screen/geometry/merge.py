"""Greedy non-maximum suppression over a whole slide, comparing only neighbours. Pure arithmetic."""

from collections.abc import Iterator

import numpy as np

from wsi_screen.geometry.boxes import centres, iou

_BOXES_PER_PASS = 500


def suppress(boxes: np.ndarray, priority: np.ndarray, max_iou: float) -> np.ndarray:
    """Which boxes stay.

    Of two that overlap by more than `max_iou`, the higher priority wins, then the earlier.
    """
    clashes = [np.empty((2, 0), np.int64)]
    for pairs in _neighbours(boxes, boxes, max_iou):
        pairs = pairs[:, pairs[0] < pairs[1]]
        clashes.append(pairs[:, iou(*boxes[pairs]) > max_iou])
    return _greedy(np.hstack(clashes), priority)


def suppress_outlines(rings: np.ndarray, priority: np.ndarray, max_shared: float) -> np.ndarray:
    """As `suppress`, where more than `max_shared` of the smaller outline lies in the other. NaN stays."""
    import shapely

    drawn = np.flatnonzero(~np.isnan(rings).any(axis=(1, 2)))
    bounds = shapely.box(*np.hstack([rings.min(axis=1), rings.max(axis=1)])[drawn].T)
    tree, clashes = shapely.STRtree(bounds), [np.empty((2, 0), np.int64)]
    for start in range(0, len(drawn), _BOXES_PER_PASS):
        pairs = drawn[tree.query(bounds[start : start + _BOXES_PER_PASS]) + np.array([[start], [0]])]
        pairs = pairs[:, pairs[0] < pairs[1]]
        shapes = shapely.polygons(rings[pairs])
        invalid = ~shapely.is_valid(shapes)
        shapes[invalid] = shapely.make_valid(shapes[invalid])
        shared = shapely.area(shapely.intersection(*shapes))
        clashes.append(pairs[:, shared > max_shared * shapely.area(shapes).min(axis=0)])
    return _greedy(np.hstack(clashes), priority)


def _greedy(clashes: np.ndarray, priority: np.ndarray) -> np.ndarray:
    """Which rows stay, given the pairs [2, N] that cannot both."""
    rank = np.argsort(np.argsort(-priority, kind="stable"))
    winner, loser = np.where(rank[clashes[0]] < rank[clashes[1]], clashes, clashes[::-1])
    order = np.argsort(rank[winner], kind="stable")
    winner, loser = winner[order], loser[order]
    starts = np.flatnonzero(np.diff(winner, prepend=-1)).tolist()
    keep = np.ones(len(priority), bool)
    for start, stop in zip(starts, [*starts[1:], len(winner)], strict=False):
        if keep[winner[start]]:  # what is suppressed suppresses nothing
            keep[loser[start:stop]] = False
    return keep


def overlapping(boxes: np.ndarray, others: np.ndarray, max_iou: float) -> np.ndarray:
    """Which of `others` would suppress one of `boxes`, or be suppressed by it."""
    found = np.zeros(len(others), bool)
    for first, second in _neighbours(boxes, others, max_iou):
        found[second[iou(boxes[first], others[second]) > max_iou]] = True
    return found


def _neighbours(boxes: np.ndarray, others: np.ndarray, max_iou: float) -> Iterator[np.ndarray]:
    """Batches of pairs [2, N] of a box and another, among which is every pair that overlaps enough."""
    import shapely

    middle = centres(boxes).astype(np.float64)
    # With IoU above t, two centres differ by at most this share of either box's side.
    reach = (boxes[:, 2:] - boxes[:, :2]) * max((1 - max_iou) / (2 * max_iou), 0.5) + 1e-3
    tree = shapely.STRtree(shapely.points(centres(others)))
    windows = np.hstack([middle - reach, middle + reach])
    for start in range(0, len(boxes), _BOXES_PER_PASS):
        pairs = tree.query(shapely.box(*windows[start : start + _BOXES_PER_PASS].T))
        yield pairs + np.array([[start], [0]])
