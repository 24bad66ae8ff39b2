"""Zeiss CZI, through Zeiss's own library, which is the optional extra `czi`."""

from contextlib import suppress
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import cv2
import numpy as np
import shapely
from pylibCZIrw import czi

from wsi_screen.errors import SlideError
from wsi_screen.slides.colour import not_brightfield, spare_bits, to_8_bits
from wsi_screen.slides.levels import keep_true_levels
from wsi_screen.slides.pixel_size import PixelSize
from wsi_screen.slides.readers.base import GLASS, Level, Reader, Window
from wsi_screen.slides.readers.mosaic import Part, joined, overlap_share
from wsi_screen.slides.scenes import only_the_first
from wsi_screen.slides.survey import survey

_CACHE_BYTES = 256 * 2**20
_FURTHER_AXES = {"T": "time points", "C": "channels", "R": "rotations", "I": "illuminations"}
_FURTHER_AXES |= {"H": "phases", "V": "views", "B": "blocks"}


@dataclass(frozen=True)
class _Block:
    """One stored frame."""

    box_px: Window
    downsample: int
    place: dict[str, int]
    """Its scene, focal plane and so on, by letter."""


def open_czi(path: Path) -> Reader:
    """Label and preview are attachments in a CZI, which are never opened."""
    if any("\ud800" <= letter <= "\udfff" for letter in str(path)):
        raise SlideError(f"{path}: the CZI library cannot open a path that is not UTF-8. Rename it.")
    file = czi.CziReader(str(path), cache_options=czi.CacheOptions(max_memory_usage=_CACHE_BYTES))
    blocks = []

    def note(_: int, block: Any) -> bool:
        box = block.logicalRect
        corners = (box.x, box.y, box.x + box.w, box.y + box.h)
        blocks.append(_Block(corners, round(box.w / block.physicalSize.w), block.coordinate.to_dict()))
        return True

    file.enumerate_subblocks(note)
    scenes: dict[int | None, list[_Block]] = {}
    for block in blocks:
        scenes.setdefault(block.place.get("S"), []).append(block)
    # The library lays scenes where they were scanned, so that those with one place would hide each other.
    if not any(overlap_share(_bounds(a), _bounds(b)) > 0.5 for a, b in combinations(scenes.values(), 2)):
        scenes = {None: blocks}
    return joined([Part(CziReader(path, file, scene, members)) for scene, members in scenes.items()])


class CziReader(Reader):
    def __init__(self, path: Path, file: czi.CziReader, scene: int | None, blocks: list[_Block]) -> None:
        self._file, self._scene = file, scene
        in_colour = [channel for channel, kind in file.pixel_types.items() if kind in ("Bgr24", "Bgr48")]
        if not in_colour:
            raise not_brightfield(path, "a greyscale, fluorescence or multichannel CZI")
        steps = {
            axis: sorted({block.place.get(axis, 0) for block in blocks}) for axis in ("Z", *_FURTHER_AXES)
        }
        self._depths = steps["Z"]
        self._place = {axis: steps[axis][0] for axis in _FURTHER_AXES} | {"C": in_colour[0]}
        self._left, self._top, right, bottom = _bounds(blocks)
        levels = [
            Level(
                scale,
                max(1, (right - self._left) // scale),
                max(1, (bottom - self._top) // scale),
                is_whole=scale == 1 or self._covers(blocks, scale),
            )
            for scale in sorted({block.downsample for block in blocks})
        ]
        super().__init__("pylibCZIrw", "zeiss", levels, len(self._depths))
        for axis, what in _FURTHER_AXES.items():
            self.warnings += only_the_first(len(steps[axis]), what)
        metadata = ElementTree.fromstring(file.raw_metadata)
        x_m, y_m = (
            float(metadata.findtext(f".//Scaling//Distance[@Id='{axis}']/Value") or 0) for axis in "XY"
        )
        self.pixel_sizes = [PixelSize(x_m * 1e6, (y_m or x_m) * 1e6, "zeiss metadata")] if x_m else []
        self._spare_bits, self._background, self._blocks = 0, 0.0, blocks
        is_16_bit = file.pixel_types[in_colour[0]] == "Bgr48"
        if is_16_bit:
            self._spare_bits = spare_bits(patch.pixels for patch in survey(self, self._read_as_stored))
        self._background = ((GLASS << self._spare_bits) + 0.25) / (65535 if is_16_bit else 255)
        keep_true_levels(self)

    def read(self, level: Level, window: Window, plane: int) -> np.ndarray:
        return to_8_bits(self._read_as_stored(level, window, plane), self._spare_bits)

    def close(self) -> None:
        with suppress(RuntimeError):  # another scene of the file has closed it
            self._file.close()

    def busiest_px(self) -> list[Window]:
        """The middles of a few frames, so as not to look only between the scenes."""
        frames = [block.box_px for block in self._blocks if block.downsample == 1]
        chosen = np.array(frames[len(frames) // 8 :: -(-len(frames) // 4)]) - (self._left, self._top) * 2
        corners = np.maximum((chosen[:, :2] + chosen[:, 2:]) // 2 - 256, chosen[:, :2])
        return [(x, y, x + 512, y + 512) for x, y in corners.tolist()]

    def _read_as_stored(self, level: Level, window: Window, plane: int) -> np.ndarray:
        (left, top, right, bottom), scale = window, level.downsample
        size = (right - left, bottom - top)
        area = (self._left + left * scale, self._top + top * scale, size[0] * scale, size[1] * scale)
        pixels = self._file.read(
            roi=tuple(map(round, area)),
            plane=self._place | {"Z": self._depths[plane]},
            scene=self._scene,
            zoom=1 / scale,
            background_pixel=(self._background,) * 3,
        )
        return cv2.cvtColor(
            pixels if pixels.shape[1::-1] == size else cv2.resize(pixels, size), cv2.COLOR_BGR2RGB
        )

    def _covers(self, blocks: list[_Block], scale: int) -> bool:
        """Whether a level has something over the middle of every full-resolution frame."""
        for depth in self._depths:
            full, lower = (
                np.array([b.box_px for b in blocks if (b.downsample, b.place.get("Z", 0)) == (wanted, depth)])
                for wanted in (1, scale)
            )
            middles = shapely.centroid(shapely.box(*full.reshape(-1, 4).T))
            covered, _ = shapely.STRtree(shapely.box(*lower.reshape(-1, 4).T)).query(middles)
            if len(set(covered)) < len(full):
                return False
        return True


def _bounds(blocks: list[_Block]) -> Window:
    left, top, right, bottom = zip(*(block.box_px for block in blocks if block.downsample == 1), strict=True)
    return min(left), min(top), max(right), max(bottom)
