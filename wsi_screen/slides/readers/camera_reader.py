"""A plain picture, such as a single camera field."""

from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL import BmpImagePlugin, Image, JpegImagePlugin, PngImagePlugin

from wsi_screen.errors import SlideError
from wsi_screen.remote import open_binary
from wsi_screen.slides.colour import not_brightfield, spare_bits, to_8_bits
from wsi_screen.slides.formats import WITH_VIPS, first_bytes
from wsi_screen.slides.readers.base import Level, Reader, Window, on_glass
from wsi_screen.slides.scenes import only_the_first

MAX_MEGAPIXELS = 400
"""A picture is decoded whole, which takes about ten bytes a pixel."""

_OPENERS: dict[bytes, Callable[[BinaryIO], Image.Image]] = {
    b"\x89PNG": PngImagePlugin.PngImageFile,
    b"\xff\xd8": JpegImagePlugin.JpegImageFile,
    b"BM": BmpImagePlugin.BmpImageFile,
}
"""`Image.open` takes a stitched field of ordinary size for a decompression bomb. These apply no limit."""
_PNG_BIT_DEPTH = 24


class CameraReader(Reader):
    """Reports no pixel size: a camera's dots per inch are those of a print, not of the specimen.

    Pixels stay as stored, with no EXIF rotation, since the coordinates must fit the stored image.
    """

    def __init__(self, pixels: np.ndarray, icc_profile: bytes | None = None) -> None:
        super().__init__("pillow", "camera", [Level(1, pixels.shape[1], pixels.shape[0])])
        self._pixels, self.icc_profile = pixels, icc_profile

    @classmethod
    def open(cls, path: Path) -> "CameraReader":
        start = first_bytes(path)
        opener = next((opener for mark, opener in _OPENERS.items() if start.startswith(mark)), Image.open)
        with open_binary(path) as file, opener(file) as image:
            if image.width * image.height > MAX_MEGAPIXELS * 1e6:
                raise SlideError(
                    f"{path}: at {image.width:,} x {image.height:,} px it is past the limit of "
                    f"{MAX_MEGAPIXELS} megapixels for a picture without tiles. {WITH_VIPS}"
                )
            if Image.getmodebase(image.mode) == "L":
                raise not_brightfield(path, "a greyscale image")
            profile = image.info.get("icc_profile") if image.mode != "CMYK" else None
            if image.format == "PNG" and image.mode == "RGB" and start[_PNG_BIT_DEPTH] == 16:
                import imagecodecs

                file.seek(0)
                deep = imagecodecs.png_decode(file.read())  # Pillow would keep only the top byte
                return cls(on_glass(to_8_bits(deep, spare_bits([deep[::4, ::4]]))), profile)
            mode = "RGBA" if image.has_transparency_data else "RGB"
            reader = cls(on_glass(np.asarray(image if image.mode == mode else image.convert(mode))), profile)
            reader.warnings += only_the_first(getattr(image, "n_frames", 1), "frames")
            return reader

    def read(self, level: Level, window: Window, plane: int) -> np.ndarray:
        left, top, right, bottom = window
        return self._pixels[top:bottom, left:right]

    def close(self) -> None:
        """The file was closed once it had been decoded."""
