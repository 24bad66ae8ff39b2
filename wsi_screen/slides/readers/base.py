"""The interface that every reader offers."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

GLASS = 242
"""The grey that stands for transparent, unscanned and unreadable areas."""


@dataclass(frozen=True)
class Level:
    downsample: float
    width: int
    height: int


class Reader(ABC):
    """Pixels in QuPath's frame, where (0, 0) is the corner of the scanned bounds. Safe across threads."""

    name: str
    levels: list[Level]
    vendor: str = "unknown"
    planes: int = 1
    icc_profile: bytes | None = None
    bounds_offset_px: tuple[int, int] = (0, 0)
    mpp: tuple[float, float] | None = None
    """The pixel size as this reader's library reports it, unchecked."""

    @abstractmethod
    def read(self, level: int, x: int, y: int, width: int, height: int, plane: int) -> np.ndarray:
        """RGB uint8 of a rectangle that lies inside the level, in that level's pixels."""

    @abstractmethod
    def close(self) -> None: ...


def level_of(width: int, height: int, full_width: int, full_height: int) -> Level:
    """Pyramids round their sizes, so a ratio within a pixel of a whole number is that number."""
    ratio = (full_width / width + full_height / height) / 2
    whole = max(1, round(ratio))
    exact = abs(full_width / whole - width) <= 1 and abs(full_height / whole - height) <= 1
    return Level(whole if exact else ratio, width, height)


def on_glass(pixels: np.ndarray) -> np.ndarray:
    """RGB from RGB or RGBA, with glass showing through whatever is transparent."""
    if pixels.shape[2] == 3:
        return pixels
    import cv2

    colour = cv2.cvtColor(pixels, cv2.COLOR_RGBA2RGB)
    if pixels[..., 3].min() == 255:
        return colour
    alpha = pixels[..., 3:].astype(np.float32) / 255
    return (colour * alpha + GLASS * (1 - alpha) + 0.5).astype(np.uint8)
