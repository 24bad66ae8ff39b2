"""TIFFs that OpenSlide cannot open or decode, or whose pyramid it does not see, through tiffslide."""

from pathlib import Path

import numpy as np
from tiffslide import TiffSlide

from wsi_screen.slides.readers.base import Reader, level_of, on_glass


class TiffSlideReader(Reader):
    name = "tiffslide"

    def __init__(self, path: Path) -> None:
        self._slide = slide = TiffSlide(path)
        properties = slide.properties
        if properties.get("tiffslide.series-composition") or properties.get("tiffslide.bounds-x"):
            raise ValueError("tiffslide paints the unscanned parts of this slide black")
        self.vendor = properties.get("tiffslide.vendor") or "unknown"
        self.levels = [level_of(*size, *slide.dimensions) for size in slide.level_dimensions]
        self.icc_profile = slide.ts_tifffile.pages.first.iccprofile
        mpp_x, mpp_y = properties.get("tiffslide.mpp-x"), properties.get("tiffslide.mpp-y")
        self.mpp = (float(mpp_x), float(mpp_y or mpp_x)) if mpp_x else None

    def read(self, level: int, x: int, y: int, width: int, height: int, plane: int) -> np.ndarray:
        # tiffslide truncates the corner to the level's grid, so aim inside the pixel.
        scale = self._slide.level_downsamples[level]
        corner = (int((x + 0.5) * scale), int((y + 0.5) * scale))
        return on_glass(self._slide.read_region(corner, level, (width, height), as_array=True))

    def close(self) -> None:
        self._slide.close()
