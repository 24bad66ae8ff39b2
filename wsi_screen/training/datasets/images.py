"""One labelled image, whichever format described it."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from wsi_screen.errors import UsageError


@dataclass(frozen=True)
class LabelledImage:
    path: Path
    boxes: np.ndarray
    """[N, 4] in the image's pixels. A point is a box of no size."""
    labels: tuple[str, ...]
    mpp: float | None = None
    region_px: tuple[int, int, int, int] | None = None
    """The part of the slide at `path` that this image is."""
    crowd: tuple[int, ...] = ()
    """Which boxes mark a crowd instead of one object."""

    @property
    def centres(self) -> np.ndarray:
        return (self.boxes[:, :2] + self.boxes[:, 2:]) / 2

    def pixels(self, zoom: float = 1.0) -> np.ndarray:
        if self.region_px:
            from wsi_screen.slides.opening import open_slide

            left, top, right, bottom = self.region_px
            with open_slide(self.path, mpp=self.mpp) as slide:
                size = (round((right - left) * zoom), round((bottom - top) * zoom))
                return slide.read(self.region_px, size)[0]
        try:
            with Image.open(self.path) as image:
                return zoomed(np.array(image.convert("RGB")), zoom)
        except OSError as cause:
            raise UsageError(f"{self.path}: cannot be read as an image ({cause}). Check the path.") from None

    def zoom_to(self, mpp: float) -> float:
        if self.mpp is None:
            raise UsageError(f"{self.path}: its pixel size is not known. Give `mpp` for this data set.")
        return self.mpp / mpp


def zoomed(pixels: np.ndarray, zoom: float) -> np.ndarray:
    size = (max(1, round(pixels.shape[1] * zoom)), max(1, round(pixels.shape[0] * zoom)))
    return cv2.resize(pixels, size, interpolation=cv2.INTER_AREA if zoom < 1 else cv2.INTER_LINEAR)


def letterbox(pixels: np.ndarray, side: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The paper's input: the square image, and the scale and shift that take boxes into it."""
    height, width = pixels.shape[:2]
    ratio = side / max(width, height)
    new_w, new_h = max(1, int(width * ratio)), max(1, int(height * ratio))
    interpolation = cv2.INTER_AREA if ratio < 1 else cv2.INTER_LINEAR
    resized = cv2.resize(pixels, (new_w, new_h), interpolation=interpolation)
    left, top = (side - new_w) // 2, (side - new_h) // 2
    square = np.full((side, side, 3), 114, np.uint8)
    square[top : top + new_h, left : left + new_w] = resized
    return square, np.array([new_w / width, new_h / height] * 2), np.array([left, top] * 2)
