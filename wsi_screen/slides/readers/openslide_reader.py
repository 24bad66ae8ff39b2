"""Vendor formats and DICOM, through OpenSlide."""

from pathlib import Path

import numpy as np
import openslide

from wsi_screen.sheets import parse_number
from wsi_screen.slides.readers.base import Level, Reader, level_of, on_glass


class OpenSlideReader(Reader):
    name = "openslide"

    def __init__(self, path: Path) -> None:
        self._path = path
        self._slide = slide = openslide.OpenSlide(path)
        self.properties = properties = dict(slide.properties)
        self.vendor = properties.get("openslide.vendor", "unknown")
        self.icc_profile = slide.color_profile.tobytes() if slide.color_profile else None
        mpp_x, mpp_y = (parse_number(properties.get(f"openslide.mpp-{axis}", "")) for axis in "xy")
        self.mpp = (mpp_x, mpp_y or mpp_x) if mpp_x else None

        bounds = [properties.get(f"openslide.bounds-{key}") for key in ("x", "y", "width", "height")]
        x, y, width, height = [int(v or 0) for v in bounds] if all(bounds) else (0, 0, *slide.dimensions)
        self.bounds_offset_px = (x, y)
        self._downsamples = slide.level_downsamples
        scales = [level_of(*size, *slide.dimensions).downsample for size in slide.level_dimensions]
        self.levels = [
            Level(scale, max(1, int(width / scale)), max(1, int(height / scale))) for scale in scales
        ]

    def read(self, level: int, x: int, y: int, width: int, height: int, plane: int) -> np.ndarray:
        left, top = self.bounds_offset_px
        corner = (left + round(x * self._downsamples[level]), top + round(y * self._downsamples[level]))
        try:
            region = self._slide.read_region(corner, level, (width, height))
        except openslide.OpenSlideError:
            # One bad tile ruins a handle for good, perhaps in another thread. Only a failure on a
            # handle of our own says that this rectangle is the bad one.
            self._slide = openslide.OpenSlide(self._path)
            with openslide.OpenSlide(self._path) as private:
                region = private.read_region(corner, level, (width, height))
        return on_glass(np.asarray(region))

    def close(self) -> None:
        self._slide.close()
