"""One tile of a slide, ready for the network."""

from dataclasses import dataclass

import cv2
import numpy as np

from wsi_screen.geometry.grid import TileGrid
from wsi_screen.slides.quality import BLANK_TEST_MPP, edge_width_px, is_blank, sharpness
from wsi_screen.slides.readers.base import Box
from wsi_screen.slides.slide import Slide


@dataclass(frozen=True)
class Tile:
    index: int
    pixels: np.ndarray | None
    """None if the tile is certainly blank."""
    plane: int = 0
    blur_um: float = 0.0
    unreadable_share: float = 0.0
    """Of the core."""


@dataclass(frozen=True)
class TileReader:
    slide: Slide
    grid: TileGrid
    size: tuple[int, int]
    plane: int | None = None
    """None takes the sharpest plane of each tile."""

    def is_blank(self, index: int) -> bool:
        return all(self._is_blank(self._box(index), plane) for plane in self._planes())

    def read(self, index: int) -> Tile:
        if self.is_blank(index):
            return Tile(index, None)
        box, planes = self._box(index), self._planes()
        readings = ((plane, *self.slide.read(box, self.size, plane)) for plane in planes)
        if len(planes) > 1:
            plane, pixels, lost = max(readings, key=lambda reading: (not reading[2], sharpness(reading[1])))
        else:
            plane, pixels, lost = next(readings)
        core = self.grid.core_px(index)
        return Tile(index, pixels, plane, self._blur_um(pixels, core), _share_covered(core, lost))

    def _box(self, index: int) -> Box:
        left, top, right, bottom = self.grid.to_slide_px(index, np.array([0, 0, *self.size])).tolist()
        return left, top, right, bottom

    def _planes(self) -> list[int]:
        return list(range(self.slide.reader.planes)) if self.plane is None else [self.plane]

    def _is_blank(self, box: Box, plane: int) -> bool:
        slide = self.slide
        inside = (max(box[0], 0), max(box[1], 0), min(box[2], slide.width_px), min(box[3], slide.height_px))
        # Keep a coarse pixel clear of the edge, where the level's rounded size would bring in padding.
        step = BLANK_TEST_MPP / slide.pixel_size.x_um
        inside = (*inside[:2], inside[2] - step, inside[3] - step)
        width = int((inside[2] - inside[0]) / step)
        height = int((inside[3] - inside[1]) * slide.pixel_size.y_um / BLANK_TEST_MPP)
        if width < 2 or height < 2:
            return False
        pixels, lost = slide.read(inside, (width, height), plane)
        return not lost and is_blank(pixels)

    def _blur_um(self, pixels: np.ndarray, core_px: np.ndarray) -> float:
        """Measured on the core alone, since the padding past the slide's edge is always sharp."""
        grid = self.grid
        width = int((core_px[2] - core_px[0]) / grid.downsample_x) - 2
        height = int((core_px[3] - core_px[1]) / grid.downsample_y) - 2
        if min(width, height) < 16:
            return 0.0
        core = pixels[grid.margin : grid.margin + height, grid.margin : grid.margin + width]
        mpp = grid.downsample_x * self.slide.pixel_size.x_um
        if mpp < 0.75:  # a quarter of the work, and still fine enough
            core = cv2.resize(core[: height // 2 * 2, : width // 2 * 2], (width // 2, height // 2))
            mpp *= 2
        return edge_width_px(core) * mpp


def _share_covered(core: np.ndarray, boxes: list[Box]) -> float:
    if not boxes:
        return 0.0
    clipped = np.clip(boxes, np.tile(core[:2], 2), np.tile(core[2:], 2))
    return float(np.prod(clipped[:, 2:] - clipped[:, :2], axis=1).sum() / np.prod(core[2:] - core[:2]))
