"""The interface that every reader offers."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from wsi_screen.slides.pixel_size import PixelSize

GLASS = 242
"""The grey that stands for transparent, unscanned and unreadable areas."""

Box = tuple[float, float, float, float]
"""Left, top, right and bottom."""
Window = tuple[int, int, int, int]
"""A box of whole pixels of one level."""

_LEVEL_TOLERANCE = 1.02
_MAX_PIXELS_PER_READ = 4096**2


@dataclass(frozen=True)
class Level:
    downsample: float
    width: int
    height: int
    index: int = 0
    """Of the stored image that it is read from."""
    shrink: int = 1
    """How far the decoder reduces that image."""
    is_whole: bool = True
    """False if it lacks a tile or a focal plane that full resolution has."""


class Reader(ABC):
    """Pixels in QuPath's frame, where (0, 0) is the corner of the scanned bounds. Safe across threads."""

    def __init__(self, name: str, vendor: str, levels: list[Level], planes: int = 1) -> None:
        self.name, self.vendor, self.levels, self.planes = name, vendor, levels, planes
        self.icc_profile: bytes | None = None
        self.bounds_offset_px = (0, 0)
        self.pixel_sizes: list[PixelSize] = []
        """As the file states them, unchecked, the most trustworthy first."""
        self.warnings: list[str] = []
        self.quirks: list[str] = []
        """Where taking the file at face value would have given other pixels than this reader does."""

    @abstractmethod
    def read(self, level: Level, window: Window, plane: int) -> np.ndarray:
        """RGB uint8 of a window that lies inside the level."""

    @abstractmethod
    def close(self) -> None: ...

    def busiest_px(self) -> list[Window]:
        """A few parts of the full-resolution image that are known to hold detail, if the format tells."""
        return []

    def suspects_px(self, level: Level) -> list[Window]:
        """The parts of the full-resolution image that `level` is likeliest to have lost."""
        return []


def level_of(width: int, height: int, full_width: int, full_height: int, index: int) -> Level:
    """Pyramids round their sizes, so a ratio within a pixel of a whole number is that number."""
    ratio = (full_width / width + full_height / height) / 2
    whole = max(1, round(ratio))
    exact = abs(full_width / whole - width) <= 1 and abs(full_height / whole - height) <= 1
    return Level(whole if exact else ratio, width, height, index)


def level_for(levels: list[Level], downsample: float) -> Level:
    """The coarsest level that is sharp enough."""
    sharp_enough = (level for level in reversed(levels) if level.downsample <= downsample * _LEVEL_TOLERANCE)
    return next(sharp_enough, levels[0])


def resample(
    level: Level, box_px: Box, size: tuple[int, int], read: Callable[[Window], np.ndarray]
) -> np.ndarray:
    """`box_px` at `size` (width, height), from what `read` gives of the level. Past its edge is glass."""
    x1, y1, x2, y2 = (round(edge / level.downsample) for edge in box_px)
    inside = (max(x1, 0), max(y1, 0), min(x2, level.width), min(y2, level.height))
    if inside[0] >= inside[2] or inside[1] >= inside[3]:
        return glass(*size)
    if (x2 - x1) * (y2 - y1) > max(_MAX_PIXELS_PER_READ, 4 * size[0] * size[1]) and max(size) > 1:
        return _resample_by_halves(level, box_px, size, read)
    pixels = read(inside)
    borders = (inside[1] - y1, y2 - inside[3], inside[0] - x1, x2 - inside[2])
    if any(borders):
        pixels = cv2.copyMakeBorder(pixels, *borders, cv2.BORDER_CONSTANT, value=(GLASS,) * 3)
    if pixels.shape[1::-1] == size:
        return pixels
    shrinking = pixels.shape[1] > size[0]
    return cv2.resize(pixels, size, interpolation=cv2.INTER_AREA if shrinking else cv2.INTER_CUBIC)


def _resample_by_halves(
    level: Level, box_px: Box, size: tuple[int, int], read: Callable[[Window], np.ndarray]
) -> np.ndarray:
    """A slide without a pyramid does not fit in memory, even to be shrunk."""
    (left, top, right, bottom), (width, height) = box_px, size
    if width > height:
        half = width // 2
        cut = left + (right - left) * half / width
        first = resample(level, (left, top, cut, bottom), (half, height), read)
        return np.hstack([first, resample(level, (cut, top, right, bottom), (width - half, height), read)])
    half = height // 2
    cut = top + (bottom - top) * half / height
    first = resample(level, (left, top, right, cut), (width, half), read)
    return np.vstack([first, resample(level, (left, cut, right, bottom), (width, height - half), read)])


def read_scaled(
    reader: Reader, box_px: Box, size: tuple[int, int], plane: int, level: Level | None = None
) -> np.ndarray:
    source = level or level_for(reader.levels, (box_px[2] - box_px[0]) / size[0])
    return resample(source, box_px, size, lambda window: reader.read(source, window, plane))


def glass(width: int, height: int) -> np.ndarray:
    return np.full((height, width, 3), GLASS, np.uint8)


def on_glass(pixels: np.ndarray) -> np.ndarray:
    """RGB from RGB or RGBA, with glass showing through whatever is transparent."""
    if pixels.shape[2] == 3:
        return pixels
    colour = cv2.cvtColor(pixels, cv2.COLOR_RGBA2RGB)
    if pixels[..., 3].min() == 255:
        return colour
    alpha = pixels[..., 3:].astype(np.float32) / 255
    return (colour * alpha + GLASS * (1 - alpha) + 0.5).astype(np.uint8)


def paste(canvas: np.ndarray, pixels: np.ndarray, x: int, y: int) -> None:
    """Lay `pixels` with their corner at (x, y), which may be off the canvas."""
    piece = pixels[max(-y, 0) : canvas.shape[0] - y, max(-x, 0) : canvas.shape[1] - x]
    top, left = max(y, 0), max(x, 0)
    canvas[top : top + piece.shape[0], left : left + piece.shape[1]] = piece
