"""TIFFs that OpenSlide cannot open or decode, or whose pyramid it does not see, through tiffslide."""

from pathlib import Path
from typing import Any

import numpy as np
from tiffslide import TiffSlide

from wsi_screen.remote import is_remote, open_binary
from wsi_screen.slides.readers.base import Level, Reader, Window, level_of, on_glass


class TiffSlideReader(Reader):
    def __init__(self, path: Path) -> None:
        source: Any = open_binary(path) if is_remote(path) else path
        self._slide = slide = TiffSlide(source)
        levels = [level_of(*size, *slide.dimensions, i) for i, size in enumerate(slide.level_dimensions)]
        super().__init__("tiffslide", slide.properties.get("tiffslide.vendor") or "unknown", levels)
        self.icc_profile = slide.ts_tifffile.pages.first.iccprofile

    def read(self, level: Level, window: Window, plane: int) -> np.ndarray:
        # tiffslide truncates the corner to the level's grid, so aim inside the pixel.
        (left, top, right, bottom), scale = window, self._slide.level_downsamples[level.index]
        corner, size = (int((left + 0.5) * scale), int((top + 0.5) * scale)), (right - left, bottom - top)
        return on_glass(self._slide.read_region(corner, level.index, size, as_array=True))

    def close(self) -> None:
        self._slide.close()
