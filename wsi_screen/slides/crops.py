"""Square crops round many points of a slide, decoded at no more than the resolution that they need."""

from dataclasses import dataclass

import cv2
import numpy as np

from wsi_screen.slides.readers.base import Box, level_for
from wsi_screen.slides.slide import Slide

_REGION_PX = 1024
"""Of the level. Crops centred in one such square may be cut from a single read."""
_MOST_WASTE = 3
"""They are, unless that read would be more than so many times their own area."""


@dataclass(frozen=True)
class Squares:
    centre_px: np.ndarray
    side_um: np.ndarray
    plane: np.ndarray

    def __len__(self) -> int:
        return len(self.plane)

    def __getitem__(self, rows: slice | np.ndarray) -> "Squares":
        return Squares(self.centre_px[rows], self.side_um[rows], self.plane[rows])


def side_to_read(slide: Slide, side_um: float, most_px: int) -> int:
    """A crop is never enlarged on reading: that adds nothing, and costs less where the network runs."""
    return max(1, min(most_px, round(side_um / min(slide.pixel_size.x_um, slide.pixel_size.y_um))))


def read_crops(slide: Slide, squares: Squares, side_px: int) -> tuple[np.ndarray, np.ndarray]:
    """RGB [N, side_px, side_px, 3], and which crops have a centre that could not be decoded.

    A crop's pixels do not depend on which others are read with it.
    """
    crops, is_lost = np.empty((len(squares), side_px, side_px, 3), np.uint8), np.zeros(len(squares), bool)
    sizes_px = squares.side_um[:, None] / (slide.pixel_size.x_um, slide.pixel_size.y_um)
    scales = np.array([level_for(slide.reader.levels, size / side_px).downsample for size in sizes_px.min(1)])
    sizes = (sizes_px / scales[:, None]).round().clip(min=1).astype(int)
    corners = (squares.centre_px / scales[:, None] - sizes / 2).round().astype(int)
    windows = np.hstack([corners, corners + sizes])  # in whole pixels of each one's level
    for rows in _neighbourhoods(windows, scales, squares.plane):
        (left, top), (right, bottom) = windows[rows, :2].min(axis=0), windows[rows, 2:].max(axis=0)
        box_px = tuple((np.array([left, top, right, bottom]) * scales[rows[0]]).tolist())
        size = (side_px, side_px) if len(rows) == 1 else (int(right - left), int(bottom - top))
        region, lost = slide.read(box_px, size, int(squares.plane[rows[0]]))
        is_lost[rows] = _inside(squares.centre_px[rows], lost)
        for row, (x1, y1, x2, y2) in zip(rows, windows[rows] - (left, top, left, top), strict=True):
            crops[row] = region if len(rows) == 1 else _resized(region[y1:y2, x1:x2], side_px)
    return crops, is_lost


def _neighbourhoods(windows: np.ndarray, scales: np.ndarray, planes: np.ndarray) -> list[np.ndarray]:
    """The rows of each read."""
    regions = (windows[:, :2] + windows[:, 2:]) // (2 * _REGION_PX)
    labels = np.unique(np.column_stack([planes, scales, regions[:, ::-1]]), axis=0, return_inverse=True)[1]
    reads: list[np.ndarray] = []
    for rows in (np.flatnonzero(labels == label) for label in np.unique(labels)):
        span = windows[rows, 2:].max(axis=0) - windows[rows, :2].min(axis=0)
        area = np.prod(windows[rows, 2:] - windows[rows, :2], axis=1).sum()
        is_compact = span.prod() <= _MOST_WASTE * area and span.max() <= 2 * _REGION_PX
        reads += [rows] if is_compact else list(rows[:, None])
    return reads


def _resized(pixels: np.ndarray, side_px: int) -> np.ndarray:
    """As `Slide.read` would."""
    if pixels.shape[:2] == (side_px, side_px):
        return pixels
    interpolation = cv2.INTER_AREA if pixels.shape[1] > side_px else cv2.INTER_CUBIC
    return cv2.resize(pixels, (side_px, side_px), interpolation=interpolation)


def _inside(points: np.ndarray, boxes: list[Box]) -> np.ndarray:
    edges = np.reshape(boxes, (-1, 1, 4))
    return np.asarray(((points >= edges[..., :2]) & (points < edges[..., 2:])).all(axis=2)).sum(axis=0) > 0
