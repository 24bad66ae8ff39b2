"""Several scanned regions or scenes as one slide, with glass between them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from wsi_screen.slides.readers.base import GLASS, Box, Level, Reader, Window, glass, read_scaled

_OVERVIEW_PX = 2048
_GAP_PX = 256
"""Between scenes that are laid side by side. It is wider than a cell, and keeps every level aligned."""


@dataclass(frozen=True)
class Part:
    reader: Reader
    x_px: int = 0
    y_px: int = 0
    scale: float = 1.0
    """The slide's pixels to one of its own."""

    @property
    def box_px(self) -> Window:
        full = self.reader.levels[0]
        width, height = round(full.width * self.scale), round(full.height * self.scale)
        return self.x_px, self.y_px, self.x_px + width, self.y_px + height


class MosaicReader(Reader):
    """Shows `bounds_px` of its parts. The first part gives the scale, the colour profile and the names."""

    def __init__(self, parts: Sequence[Part], bounds_px: Window) -> None:
        self._parts, first = parts, parts[0].reader
        left, top, right, bottom = self._bounds_px = bounds_px
        scales = {level.downsample for level in first.levels}
        while max(right - left, bottom - top) / max(scales) > _OVERVIEW_PX:
            scales.add(2 * max(scales))
        levels = [
            Level(scale, max(1, int((right - left) / scale)), max(1, int((bottom - top) / scale)))
            for scale in sorted(scales)
        ]
        super().__init__(first.name, first.vendor, levels, max(part.reader.planes for part in parts))
        self.icc_profile, self.pixel_sizes = first.icc_profile, first.pixel_sizes
        self.warnings += dict.fromkeys(warning for part in parts for warning in part.reader.warnings)
        self.quirks += dict.fromkeys(quirk for part in parts for quirk in part.reader.quirks)

    def read(self, level: Level, window: Window, plane: int) -> np.ndarray:
        pixels, is_bare = glass(window[2] - window[0], window[3] - window[1]), True
        for part in self._parts:
            placed = np.subtract(part.box_px, self._bounds_px[:2] * 2) / level.downsample
            corner = np.tile(placed[:2].round(), 2)
            shared = np.clip(placed.round(), window[:2] * 2, window[2:] * 2).astype(int)
            left, top, right, bottom = shared - window[:2] * 2
            if left == right or top == bottom:
                continue
            own_px = tuple((shared - corner) * level.downsample / part.scale)
            size = (int(right - left), int(bottom - top))
            piece = read_scaled(part.reader, own_px, size, min(plane, part.reader.planes - 1))
            # Where two regions overlap, the unscanned corner of one must not hide the other.
            scanned = True if is_bare else (piece != GLASS).any(axis=2, keepdims=True)
            np.copyto(pixels[top:bottom, left:right], piece, where=scanned)
            is_bare = False
        return pixels

    def close(self) -> None:
        for part in self._parts:
            part.reader.close()

    def busiest_px(self) -> list[Window]:
        first, found = self._parts[0], []
        x, y = first.x_px - self._bounds_px[0], first.y_px - self._bounds_px[1]
        for left, top, right, bottom in first.reader.busiest_px():
            found.append((max(0, left + x), max(0, top + y), right + x, bottom + y))
        return found


def joined(parts: Sequence[Part]) -> Reader:
    """The parts where the file places them. If it gives them no places of their own, side by side."""
    if len(parts) == 1:
        return parts[0].reader
    if not any(overlap_share(a.box_px, b.box_px) > 0.5 for a, b in combinations(parts, 2)):
        return MosaicReader(parts, bounds_of(parts))
    row, x_px = [], 0
    for part in parts:
        row.append(Part(part.reader, x_px, 0, part.scale))
        x_px = (math.ceil(row[-1].box_px[2] / _GAP_PX) + 1) * _GAP_PX
    reader = MosaicReader(row, bounds_of(row))
    starts = ", ".join(str(part.x_px) for part in row)
    reader.warnings.append(
        f"The file holds {len(row)} scenes with no places of their own. All were screened, side by side, "
        f"starting at x = {starts} px. QuPath opens each alone, so only the first one's cells will lie on it."
    )
    return reader


def bounds_of(parts: Sequence[Part]) -> Window:
    left, top, right, bottom = zip(*(part.box_px for part in parts), strict=True)
    return min(left), min(top), max(right), max(bottom)


def overlap_share(a: Box, b: Box) -> float:
    """Of the smaller box."""
    width, height = min(a[2], b[2]) - max(a[0], b[0]), min(a[3], b[3]) - max(a[1], b[1])
    return max(width, 0) * max(height, 0) / min((box[2] - box[0]) * (box[3] - box[1]) for box in (a, b))
