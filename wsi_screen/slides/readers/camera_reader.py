"""A single camera field, PNG or JPEG."""

from pathlib import Path

import numpy as np
from PIL import Image

from wsi_screen.errors import SlideError
from wsi_screen.slides.readers.base import Level, Reader, on_glass


class CameraReader(Reader):
    """Reports no pixel size: a camera's dots per inch are those of a print, not of the specimen.

    Pixels stay as stored, with no EXIF rotation, since the coordinates must fit the stored image.
    """

    name = "pillow"
    vendor = "camera"

    def __init__(self, pixels: np.ndarray, icc_profile: bytes | None = None) -> None:
        self._pixels, self.icc_profile = pixels, icc_profile
        self.levels = [Level(1, pixels.shape[1], pixels.shape[0])]

    @classmethod
    def open(cls, path: Path) -> "CameraReader":
        with Image.open(path) as image:
            if Image.getmodebase(image.mode) == "L":
                raise SlideError(
                    f"{path}: this is a greyscale image. Only brightfield RGB scans can be screened."
                )
            profile = image.info.get("icc_profile") if image.mode != "CMYK" else None
            return cls(on_glass(np.asarray(image.convert("RGBA"))), profile)

    def read(self, level: int, x: int, y: int, width: int, height: int, plane: int) -> np.ndarray:
        return self._pixels[y : y + height, x : x + width]

    def close(self) -> None:
        """The file was closed once it had been decoded."""
