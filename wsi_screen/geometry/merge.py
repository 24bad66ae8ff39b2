"""Greedy non-maximum suppression over a whole slide, comparing only neighbours. Pure arithmetic."""

from collections.abc import Iterator

import numpy as np

from wsi_screen.geometry.boxes import centres, iou

_BOXES_PER_PASS = 500


def suppress(boxes: np.ndarray, priority: np.ndarray, max_iou: float) -> np.ndarray:
    """Which boxes stay.

    Of two that overlap by more than `max_iou`, the higher priority wins, then the earlier.
    """
    rank = np.empty(len(boxes), np.int64)
    rank[np.argsort(-priority, kind="stable")] = np.arange(len(boxes))
    winners, losers = [np.empty(0, np.int64)], [np.empty(0, np.int64)]
    for first, second in _neighbours(boxes, boxes, max_iou):
        ahead = rank[first] < rank[second]
        first, second = first[ahead], second[ahead]
        clash = iou(boxes[first], boxes[second]) > max_iou
        winners.append(first[clash])
        losers.append(second[clash])
    winner, loser = np.concatenate(winners), np.concatenate(losers)
    order = np.argsort(rank[winner], kind="stable")
    winner, loser = winner[order], loser[order]
    starts = np.flatnonzero(np.diff(winner, prepend=-1)).tolist()
    keep = np.ones(len(boxes), bool)
    for start, stop in zip(starts, [*starts[1:], len(winner)], strict=False):
        if keep[winner[start]]:  # a suppressed box suppresses nothing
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
