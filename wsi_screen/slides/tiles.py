"""One tile of a slide, ready for the network."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import cv2
import numpy as np

from wsi_screen.geometry.grid import TileGrid
from wsi_screen.geometry.windows import SIDE, Window, windows_round
from wsi_screen.slides.focus import stacked
from wsi_screen.slides.quality import BLANK_TEST_MPP, edge_width_px, is_blank, marks_on
from wsi_screen.slides.readers.base import Box, glass
from wsi_screen.slides.slide import Slide


@dataclass(frozen=True)
class Tile:
    index: int
    pixels: np.ndarray | None
    """None if the tile is certainly blank."""
    plane: int = 0
    """The sharpest overall."""
    blur_um: float = 0.0
    unreadable_share: float = 0.0
    """Of the core."""
    windows: tuple[Window, ...] = ()
    """If there are any, the tile is certainly blank outside them."""
    maps: Mapping[str, np.ndarray] = field(default_factory=dict)
    """Of a stack, the `plane` that each place was taken from."""


@dataclass(frozen=True)
class TileReader:
    slide: Slide
    grid: TileGrid
    size: tuple[int, int]
    plane: int | None = None
    """None takes each place from the plane in which it is sharpest."""
    in_windows: bool = False
    """Whether to find `windows` for a tile that is glass but for a few specks."""
    between_windows: bool = True
    """Whether to decode the rest of such a tile. If not, it is an even grey."""

    def is_blank(self, index: int) -> bool:
        marks = self._marks(index)
        return marks is not None and not len(marks)

    def read(self, index: int) -> Tile:
        marks = self._marks(index)
        if marks is not None and not len(marks):
            return Tile(index, None)
        planes, windows = self._planes(), () if marks is None else windows_round(marks, self.size)
        readings = {plane: self._pixels(index, plane, windows) for plane in planes}
        whole = [plane for plane in planes if not readings[plane][1]] or planes
        (pixels, lost), plane, maps = readings[whole[0]], whole[0], {}
        if planes[1:]:
            pixels, usual, chosen = stacked([readings[plane][0] for plane in whole])
            plane, lost, maps = (
                whole[usual],
                readings[whole[usual]][1],
                {"plane": np.array(whole, np.uint8)[chosen]},
            )
        core = self.grid.core_px(index)
        blur_um = self._blur_um(pixels, core, windows)
        return Tile(index, pixels, plane, blur_um, _share_covered(core, lost), windows, maps)

    def _pixels(self, index: int, plane: int, windows: Sequence[Window]) -> tuple[np.ndarray, list[Box]]:
        if windows and not self.between_windows:
            pixels = glass(*self.size)
            for window in windows:
                box = self._box(index, window.box)
                window.of(pixels)[:], lost = self.slide.read(box, (SIDE, SIDE), plane)
                if lost:  # windows overlap, so damage is measured on the whole tile
                    break
            else:
                return pixels, []
        return self.slide.read(self._box(index), self.size, plane)

    def _box(self, index: int, part: Box | None = None) -> Box:
        left, top, right, bottom = self.grid.to_slide_px(index, np.array(part or (0, 0, *self.size))).tolist()
        return left, top, right, bottom

    def _planes(self) -> list[int]:
        return list(range(self.slide.reader.planes)) if self.plane is None else [self.plane]

    def _marks(self, index: int) -> np.ndarray | None:
        """Points in the tile's pixels on all that keeps it from being blank. None if that is too much."""
        slide, box = self.slide, self._box(index)
        inside = (max(box[0], 0), max(box[1], 0), min(box[2], slide.width_px), min(box[3], slide.height_px))
        # Keep a coarse pixel clear of the edge, where the level's rounded size would bring in padding.
        step = BLANK_TEST_MPP / slide.pixel_size.x_um
        inside = (*inside[:2], inside[2] - step, inside[3] - step)
        width = int((inside[2] - inside[0]) / step)
        height = int((inside[3] - inside[1]) * slide.pixel_size.y_um / BLANK_TEST_MPP)
        if width < 2 or height < 2:
            return None
        found = [np.empty((0, 2))]
        for plane in self._planes():
            pixels, lost = slide.read(inside, (width, height), plane)
            if not lost and is_blank(pixels):
                continue
            marks = marks_on(pixels) if self.in_windows and not lost else None
            if marks is None or not len(marks):
                return None
            found.append(marks)
        scale = np.subtract(inside[2:], inside[:2]) / (width, height)
        marks_px = np.concatenate(found) * scale + np.subtract(inside[:2], box[:2])
        return marks_px / (self.grid.downsample_x, self.grid.downsample_y)

    def _blur_um(self, pixels: np.ndarray, core_px: np.ndarray, windows: Sequence[Window]) -> float:
        """Measured on the core alone, since the padding past the slide's edge is always sharp."""
        grid = self.grid
        width = int((core_px[2] - core_px[0]) / grid.downsample_x) - 2
        height = int((core_px[3] - core_px[1]) / grid.downsample_y) - 2
        core = (grid.margin, grid.margin, grid.margin + width, grid.margin + height)
        boxes = np.clip([window.box for window in windows] or [core], core[:2] * 2, core[2:] * 2).tolist()
        greens = [
            cv2.extractChannel(pixels[top:bottom, left:right], 1)
            for left, top, right, bottom in boxes
            if min(right - left, bottom - top) >= 16
        ]
        if not greens:
            return 0.0
        mpp = grid.downsample_x * self.slide.pixel_size.x_um
        if mpp < 0.75:  # a quarter of the work, and still fine enough
            greens, mpp = list(map(_halved, greens)), 2 * mpp
        return edge_width_px(greens) * mpp


def _halved(image: np.ndarray) -> np.ndarray:
    height, width = (side // 2 for side in image.shape)
    return cv2.resize(image[: 2 * height, : 2 * width], (width, height))


def _share_covered(core: np.ndarray, boxes: list[Box]) -> float:
    if not boxes:
        return 0.0
    clipped = np.clip(boxes, np.tile(core[:2], 2), np.tile(core[2:], 2))
    return float(np.prod(clipped[:, 2:] - clipped[:, :2], axis=1).sum() / np.prod(core[2:] - core[:2]))
