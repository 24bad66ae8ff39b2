"""Scanners and converters paint unscanned areas black. That is glass, and a black nucleus is not."""

import cv2
import numpy as np

from wsi_screen.slides.readers.base import GLASS

_BLACK = 3
_DARK = 40
"""JPEG rings about this far above black beside the edge of a scan."""
_NARROWEST_UM = 12
_LARGER_THAN_CELLS_UM2 = 200**2
_HALO_PX = 2


def without_black_fill(pixels: np.ndarray, mpp: float) -> np.ndarray:
    """Fill is pure black, and either has straight edges, as camera frames do, or is larger than any cell."""
    sample = pixels[::3, ::3]
    if not (sample[sample[..., 1] <= _BLACK] <= _BLACK).all(axis=1).any():
        return pixels
    black = cv2.inRange(pixels, (0, 0, 0), (_BLACK,) * 3)
    dark = cv2.inRange(pixels, (0, 0, 0), (_DARK,) * 3)
    # Opening lets go of any dark cell that touches the fill.
    wide = cv2.morphologyEx(dark, cv2.MORPH_OPEN, _square(max(3, round(_NARROWEST_UM / mpp) | 1)))
    if not cv2.countNonZero(wide & black):
        return pixels
    _, labels, boxes, _ = cv2.connectedComponentsWithStats(dark)
    fill = np.zeros_like(dark)
    for label in np.flatnonzero(np.bincount(labels[(wide & black) > 0])):
        left, top, width, height, area = boxes[label]
        where = np.s_[top : top + height, left : left + width]
        patch = (labels[where] == label).astype(np.uint8)
        is_pure = cv2.countNonZero(black[where] & patch) > 0.7 * area
        if is_pure and (area * mpp**2 > _LARGER_THAN_CELLS_UM2 or _straight_share(patch) > 0.8):
            fill[where] |= wide[where] & patch
    return np.where(cv2.dilate(fill, _square(2 * _HALO_PX + 1))[..., None] > 0, np.uint8(GLASS), pixels)


def _square(side: int) -> np.ndarray:
    return np.ones((side, side), np.uint8)


def _straight_share(patch: np.ndarray) -> float:
    """Of the outline, in long level or upright runs."""
    outlines, _ = cv2.findContours(patch, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    steps = np.abs(np.concatenate([(np.roll(line, 1, axis=0) - line)[:, 0] for line in outlines]))
    lengths = steps.sum(axis=1)
    return float(lengths[(steps.min(axis=1) == 0) & (lengths >= 8)].sum() / max(lengths.sum(), 1))
