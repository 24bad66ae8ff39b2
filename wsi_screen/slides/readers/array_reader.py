"""TIFFs as plain arrays, for what neither slide library handles: focal planes, planar or 16-bit RGB, gaps."""

from pathlib import Path

import numpy as np
import tifffile
import zarr

from wsi_screen.slides.readers.base import GLASS, Reader, level_of, on_glass

PLANE_AXES = "ZQI"
"""tifffile's letters for depth, and for a run of same-sized pages with no stated meaning."""


class ArrayReader(Reader):
    name = "tifffile"

    def __init__(self, path: Path, series_index: int) -> None:
        self._file = tifffile.TiffFile(path)
        series = self._file.series[series_index]
        self._axes = series.axes
        sizes = [dict(zip(level.axes, level.shape, strict=True)) for level in series.levels]
        self._colour_axis = "S" if "S" in self._axes else "C"
        self._plane_axis = next((axis for axis in PLANE_AXES if axis in self._axes), None)
        self.planes = sizes[0][self._plane_axis] if self._plane_axis else 1
        self.levels = [level_of(size["X"], size["Y"], sizes[0]["X"], sizes[0]["Y"]) for size in sizes]
        self.vendor = {"svs": "aperio", "ndpi": "hamamatsu"}.get(series.kind, series.kind)
        self.icc_profile = series.keyframe.iccprofile
        self._shift = self._spare_bits(series)
        self._arrays = [
            zarr.open_array(series.aszarr(level=index, fillvalue=GLASS << self._shift), mode="r")
            for index in range(len(sizes))
        ]

    @staticmethod
    def _spare_bits(series: tifffile.TiffPageSeries) -> int:
        """Cameras keep 8 to 16 bits in a 16-bit sample. Glass is near the top, which shows how many."""
        if series.dtype == np.uint8:
            return 0
        smallest = zarr.open_array(series.aszarr(level=len(series.levels) - 1), mode="r")
        middle = tuple(slice(max(0, size // 2 - 1024), size // 2 + 1024) for size in smallest.shape)
        return max(0, int(smallest[middle].max()).bit_length() - 8)

    def read(self, level: int, x: int, y: int, width: int, height: int, plane: int) -> np.ndarray:
        window = {"Y": slice(y, y + height), "X": slice(x, x + width), self._colour_axis: slice(4)}
        index = tuple(window.get(axis, plane if axis == self._plane_axis else 0) for axis in self._axes)
        kept = [axis for axis in self._axes if axis in window]
        pixels = self._arrays[level][index].transpose([kept.index(a) for a in "YX" + self._colour_axis])
        return on_glass(np.ascontiguousarray(np.minimum(pixels >> self._shift, 255), dtype=np.uint8))

    def close(self) -> None:
        self._file.close()
