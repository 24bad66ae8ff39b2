"""Vendor formats, through OpenSlide."""

from dataclasses import replace
from itertools import combinations
from pathlib import Path

import numpy as np
import openslide

from wsi_screen.sheets import parse_number
from wsi_screen.slides.pixel_size import PixelSize
from wsi_screen.slides.readers.base import Level, Reader, Window, level_of, on_glass
from wsi_screen.slides.readers.mosaic import overlap_share

_NEVER_CROPPED = ("generic-tiff", "philips", "aperio", "dicom")
"""Since 4.0.1, OpenSlide may report the extent of a sparse scan's stored tiles as its bounds. The file states
none, and OpenSlide 4.0.0 and Bio-Formats, through which QuPath reads it, show the whole image."""


class OpenSlideReader(Reader):
    def __init__(self, path: Path) -> None:
        self._path = path
        self._slide = slide = openslide.OpenSlide(path)
        self.properties = properties = dict(slide.properties)
        bounds = [properties.get(f"openslide.bounds-{key}") for key in ("x", "y", "width", "height")]
        vendor = properties.get("openslide.vendor", "unknown")
        self.is_cropped = all(bounds) and vendor not in _NEVER_CROPPED
        x, y, width, height = [int(v or 0) for v in bounds] if self.is_cropped else (0, 0, *slide.dimensions)
        self._downsamples = slide.level_downsamples
        uncropped = [level_of(*size, *slide.dimensions, i) for i, size in enumerate(slide.level_dimensions)]
        levels = [
            replace(
                level,
                width=max(1, int(width / level.downsample)),
                height=max(1, int(height / level.downsample)),
            )
            for level in uncropped
        ]
        super().__init__("openslide", vendor, levels)
        self.bounds_offset_px = (x, y)
        self.icc_profile = slide.color_profile.tobytes() if slide.color_profile else None
        mpp_x, mpp_y = (parse_number(properties.get(f"openslide.mpp-{axis}", "")) for axis in "xy")
        if mpp_x:
            self.pixel_sizes = [PixelSize(mpp_x, mpp_y or mpp_x, f"{self.vendor} metadata")]

    @property
    def says_fluorescence(self) -> bool:
        return any(
            "fluorescen" in value.lower() and ("SLIDE_TYPE" in key or "llumination" in key)
            for key, value in self.properties.items()
        )

    @property
    def planes_in_file(self) -> int:
        """OpenSlide reads only one of them."""
        keys = ["hamamatsu.NoLayers", "ventana.Z-layers", "zeiss.Information.Image.SizeZ"]
        keys += [
            key.removesuffix("NAME") + "COUNT"
            for key, value in self.properties.items()
            if key.startswith("mirax.HIERARCHICAL.") and value == "Microscope focus level"
        ]
        return max([1, *(int(count) for key in keys if (count := self.properties.get(key, "")).isdigit())])

    @property
    def hides_a_region(self) -> bool:
        """Whether OpenSlide paints one scanned region over most of another."""
        boxes: list[Window] = []
        while f"openslide.region[{len(boxes)}].x" in self.properties:
            keys = (f"openslide.region[{len(boxes)}].{key}" for key in ("x", "y", "width", "height"))
            x, y, width, height = (int(self.properties[key]) for key in keys)
            boxes.append((x, y, x + width, y + height))
        return any(overlap_share(a, b) > 0.5 for a, b in combinations(boxes, 2))

    def read(self, level: Level, window: Window, plane: int) -> np.ndarray:
        (x, y), (left, top, right, bottom) = self.bounds_offset_px, window
        scale, size = self._downsamples[level.index], (right - left, bottom - top)
        corner = (x + round(left * scale), y + round(top * scale))
        try:
            region = self._slide.read_region(corner, level.index, size)
        except openslide.OpenSlideError:
            # One bad tile ruins a handle for good, perhaps in another thread. Only a failure on a
            # handle of our own says that this rectangle is the bad one.
            self._slide = openslide.OpenSlide(self._path)
            with openslide.OpenSlide(self._path) as private:
                region = private.read_region(corner, level.index, size)
        return on_glass(np.asarray(region))

    def close(self) -> None:
        self._slide.close()
