"""One labelled image, whichever format described it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageOps

from wsi_screen.errors import SlideError, UsageError
from wsi_screen.files import tidy
from wsi_screen.slides.opening import open_slide
from wsi_screen.slides.pixel_size import MAX_MPP, MIN_MPP

Mark = tuple[list[float], str]
"""A box and its label."""


@dataclass(frozen=True)
class LabelledImage:
    path: Path
    boxes: np.ndarray = field(default_factory=lambda: np.empty((0, 4)))
    """[N, 4] in the image's pixels. A point is a box of no size."""
    labels: tuple[str, ...] = ()
    mpp: float | None = None
    region_px: tuple[int, int, int, int] | None = None
    """The part of the slide at `path` that this image is."""
    crowd: tuple[int, ...] = ()
    """Which boxes mark a crowd instead of one object."""
    size_px: tuple[int, int] | None = None
    """Width and height as the labels give them, which tells whether they were drawn on a turned picture."""
    complete: bool = False
    """Whether every cell is labelled. If not, nothing is known of the others."""
    slide: str = ""
    is_negative: bool | None = None
    """Its slide's diagnosis, if that is all that is known."""

    @property
    def centres(self) -> np.ndarray:
        return (self.boxes[:, :2] + self.boxes[:, 2:]) / 2

    def share_inside(self, width: int, height: int) -> float:
        inside = ((self.centres >= 0) & (self.centres <= (width, height))).all(axis=1)
        return float(inside.mean()) if inside.size else 1.0

    def pixels(self, zoom: float = 1.0) -> np.ndarray:
        """As `run` reads them, and then in the frame of the labels."""
        try:
            with open_slide(self.path, mpp=float(np.clip(self.mpp or 1, MIN_MPP, MAX_MPP))) as slide:
                left, top, right, bottom = box = self.region_px or (0, 0, slide.width_px, slide.height_px)
                size = (max(1, round((right - left) * zoom)), max(1, round((bottom - top) * zoom)))
                pixels = np.array(slide.read(box, size)[0])
        except SlideError as error:
            raise UsageError(str(error)) from None
        if self.region_px or (orientation := self._orientation_of_labels(right, bottom)) == 1:
            return pixels
        picture = Image.fromarray(pixels)
        picture.getexif()[ExifTags.Base.Orientation] = orientation
        return np.array(ImageOps.exif_transpose(picture))

    def _orientation_of_labels(self, width: int, height: int) -> int:
        """Labelling tools turn a photograph by its EXIF tag. ImageJ, QuPath and `run` do not."""
        tag = orientation_of(self.path)
        frames = {tag: upright_size((width, height), tag), 1: (width, height)}
        if self.size_px:
            fitting = [orientation for orientation, size in frames.items() if size == self.size_px]
            if not fitting:
                raise UsageError(
                    f"{self.path}: it is {width} x {height} px, but its labels are for {self.size_px[0]} x "
                    f"{self.size_px[1]}. Give the picture that was labelled."
                )
            return fitting[0]
        shares = {orientation: self.share_inside(*size) for orientation, size in frames.items()}
        if max(shares.values()) < 0.5:
            raise UsageError(f"{self.path}: most of its labels lie outside it. Check that they are its own.")
        if tag != 1 and self.labels and shares[tag] == shares[1]:
            raise UsageError(
                f"{self.path}: its EXIF tag turns it, and its labels do not tell whether they were drawn "
                "before or after. Save the picture as it looked when it was labelled, without the tag."
            )
        return tag if shares[tag] > shares[1] else 1

    def zoom_to(self, mpp: float) -> float:
        if self.mpp is None:
            raise UsageError(f"{self.path}: its pixel size is not known. Give `mpp` for this data set.")
        return self.mpp / mpp


def marked(path: Path, marks: Sequence[Mark]) -> LabelledImage:
    boxes = np.array([box for box, _ in marks], np.float64).reshape(-1, 4)
    return LabelledImage(path, boxes, tuple(tidy(label) for _, label in marks))


def orientation_of(path: Path) -> int:
    """As EXIF numbers them: 1 is upright, and from 5 to 8 the picture lies on its side."""
    with suppress(OSError, Image.DecompressionBombError), Image.open(path) as picture:
        if (tag := picture.getexif().get(ExifTags.Base.Orientation)) in range(1, 9):
            return tag or 1
    return 1


def upright_size(size: tuple[int, int], orientation: int) -> tuple[int, int]:
    return size[::-1] if orientation >= 5 else size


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
