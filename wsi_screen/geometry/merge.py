"""Greedy non-maximum suppression over a whole slide, comparing only neighbours. Pure arithmetic."""

from collections.abc import Iterator

import numpy as np

from wsi_screen.geometry.boxes import centres, iou

_BOXES_PER_PASS = 20_000
_PAIRS_PER_PASS = 500_000


def suppress(boxes: np.ndarray, priority: np.ndarray, max_iou: float) -> np.ndarray:
    """Which boxes stay.

    Of two that overlap by more than `max_iou`, the higher priority wins, then the earlier.
    """
    rank = np.empty(len(boxes), np.int64)
    rank[np.argsort(-priority, kind="stable")] = np.arange(len(boxes))
    winners, losers = [np.empty(0, np.int64)], [np.empty(0, np.int64)]
    for first, second in _neighbours(boxes, max_iou):
        ahead = rank[first] < rank[second]
        first, second = first[ahead], second[ahead]
        overlapping = iou(boxes[first], boxes[second]) > max_iou
        winners.append(first[overlapping])
        losers.append(second[overlapping])
    winner, loser = np.concatenate(winners), np.concatenate(losers)
    order = np.argsort(rank[winner], kind="stable")
    winner, loser = winner[order], loser[order]
    starts = np.flatnonzero(np.diff(winner, prepend=-1)).tolist()
    keep = np.ones(len(boxes), bool)
    for start, stop in zip(starts, [*starts[1:], len(winner)], strict=False):
        if keep[winner[start]]:  # a suppressed box suppresses nothing
            keep[loser[start:stop]] = False
    return keep


def _neighbours(boxes: np.ndarray, max_iou: float) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Batches of ordered pairs, among which is every pair that overlaps enough.

    Centres are sorted by horizontal band and then by x, so each box finds its neighbours by bisection in
    the few bands within its reach.
    """
    if len(boxes) < 2:
        return
    middle = centres(boxes).astype(np.float64)
    middle -= middle.min(axis=0)
    # With IoU above t, two centres differ by at most this share of either box's side.
    reach = (boxes[:, 2:] - boxes[:, :2]) * max((1 - max_iou) / (2 * max_iou), 0.5) + 1e-3
    band_height, span = max(2 * float(np.median(reach[:, 1])), 1.0), middle[:, 0].max() + 1
    keys = middle[:, 1] // band_height * span + middle[:, 0]
    order = np.argsort(keys)
    keys = keys[order]
    for chunk in np.array_split(order, len(order) // _BOXES_PER_PASS + 1):
        low, high = (middle[chunk] - reach[chunk]).clip(0), middle[chunk] + reach[chunk]
        query, band = _ranges(
            (low[:, 1] // band_height).astype(int), (high[:, 1] // band_height).astype(int) + 1
        )
        start = np.searchsorted(keys, band * span + low[query, 0])
        stop = np.searchsorted(keys, band * span + np.minimum(high[query, 0], span - 0.5), side="right")
        batch = np.cumsum(stop - start) // _PAIRS_PER_PASS
        for part in np.split(np.arange(len(query)), np.flatnonzero(np.diff(batch)) + 1):
            which, position = _ranges(start[part], stop[part])
            yield chunk[query[part][which]], order[position]


def _ranges(start: np.ndarray, stop: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Every value of every range, and the range that each came from."""
    counts = stop - start
    which = np.repeat(np.arange(len(start)), counts)
    return which, np.arange(len(which)) + (start - (np.cumsum(counts) - counts))[which]
