"""Tile geometry. Pure arithmetic.

Tiles overlap. Each has a core, and the cores cover the slide exactly once. Names ending in `_px` are in
full-resolution slide pixels; other lengths are in the pixels that the network is fed.
"""

import math
from dataclasses import dataclass

import numpy as np

_NATIVE_TOLERANCE = 0.03
_SIZE_MULTIPLE = 32


def downsample_for(slide_mpp: float, model_mpp: float) -> float:
    """Slide pixels per network pixel. Within 3% of a power of two it is that power: no resampling blur."""
    exact = model_mpp / slide_mpp
    native = 2.0 ** round(math.log2(exact))
    return native if abs(exact / native - 1) <= _NATIVE_TOLERANCE else exact


@dataclass(frozen=True)
class TileGrid:
    width_px: int
    height_px: int
    downsample_x: float
    downsample_y: float
    tile: int
    margin: int
    """The overlap on each side of a core."""

    @property
    def core(self) -> int:
        return self.tile - 2 * self.margin

    @property
    def columns(self) -> int:
        return math.ceil(self.width_px / (self.core * self.downsample_x))

    @property
    def rows(self) -> int:
        return math.ceil(self.height_px / (self.core * self.downsample_y))

    def __len__(self) -> int:
        return self.rows * self.columns

    @property
    def _scale(self) -> np.ndarray:
        return np.array([self.downsample_x, self.downsample_y] * 2)

    def core_px(self, index: int | np.ndarray) -> np.ndarray:
        """Left, top, right and bottom of the part of the slide that each tile answers for."""
        row, column = np.divmod(index, self.columns)
        edges = np.stack([column, row, column + 1, row + 1], axis=-1) * self.core * self._scale
        return np.minimum(edges, [self.width_px, self.height_px] * 2)

    def tile_at(self, points_px: np.ndarray) -> np.ndarray:
        column, row = (points_px / (self.core * self._scale[:2])).astype(int).T
        return row.clip(0, self.rows - 1) * self.columns + column.clip(0, self.columns - 1)

    def snug_size(self) -> tuple[int, int]:
        """The tile's width and height, cut down where the whole slide is smaller than a core."""
        spans = (self.width_px / self.downsample_x, self.height_px / self.downsample_y)
        width, height = (
            min(self.tile, math.ceil((span + 2 * self.margin) / _SIZE_MULTIPLE) * _SIZE_MULTIPLE)
            for span in spans
        )
        return width, height

    def to_slide_px(self, index: int, boxes: np.ndarray) -> np.ndarray:
        """Boxes in a tile's own pixels, moved to the slide."""
        row, column = divmod(index, self.columns)
        return (boxes + np.array([column, row] * 2) * self.core - self.margin) * self._scale

    def owns(self, index: int, boxes_px: np.ndarray, slack: float) -> np.ndarray:
        """Which boxes are centred in the tile's core, widened by `slack`.

        Without slack, a cell on a seam is lost when each tile places it a hair into the other's core.
        With it both keep the cell, and suppression then leaves one.
        """
        core = self.core_px(index) + np.array([-slack, -slack, slack, slack]) * self._scale
        centres = (boxes_px[:, :2] + boxes_px[:, 2:]) / 2
        return ((centres >= core[:2]) & (centres < core[2:])).all(axis=1)
