"""A pyramid whose tiles we fetch ourselves, from TIFF, DICOM or Zarr."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, lru_cache
from itertools import product
from typing import Any, Self

import numpy as np

from wsi_screen.slides.colour import spare_bits, to_8_bits
from wsi_screen.slides.levels import keep_true_levels
from wsi_screen.slides.readers.base import Level, Reader, Window, glass, level_of, on_glass, paste
from wsi_screen.slides.survey import patches_at, planes_show_one_field, survey

_CACHE_BYTES = 256 * 2**20
"""If every tile were at full size. Screening mostly reads them halved, which takes a quarter."""
_LARGEST_PATCH_PX = 512
_GAPS_EXAMINED = 256
_SPECIMEN_CONTRAST = 24


class Tiles(ABC):
    """One stored level."""

    width: int
    height: int
    tile_width: int
    tile_height: int
    planes: int
    is_16_bit = False
    downsample: float | None = None
    """If the file states it."""
    stored_bytes: np.ndarray | None = None
    """By plane, row and column, and zero where no tile is stored."""
    can_shrink = False
    quirk: str | None = None

    @abstractmethod
    def decode(self, plane: int, row: int, column: int, shrink: int) -> np.ndarray | None:
        """RGB or RGBA of 8 or 16 bits, or None if the tile is not stored."""

    def close(self) -> None:  # noqa: B027
        """Not every kind holds a file open."""

    @property
    def grid(self) -> tuple[int, int]:
        """Rows and columns."""
        return -(-self.height // self.tile_height), -(-self.width // self.tile_width)

    def window(self, row: int, column: int) -> Window:
        left, top = int(column) * self.tile_width, int(row) * self.tile_height
        return left, top, min(left + self.tile_width, self.width), min(top + self.tile_height, self.height)

    def telling_tiles(self) -> list[tuple[int, ...]]:
        """Plane, row and column of two busy tiles, and of a middling one, which will show some glass."""
        assert self.stored_bytes is not None
        sizes = self.stored_bytes.ravel()
        stored = np.argsort(sizes, kind="stable")[-np.count_nonzero(sizes) :]
        chosen = dict.fromkeys([*stored[-2:], stored[len(stored) // 2]] if sizes.any() else [])
        return [tuple(map(int, np.unravel_index(index, self.stored_bytes.shape))) for index in chosen]


class ArrayTiles(Tiles):
    """An array with named axes, of which `fixed` pins all but X, Y, the colour and the focal plane."""

    def __init__(
        self,
        array: Any,
        axes: str,
        *,
        colour_axis: str,
        channels: list[int],
        plane_axis: str | None,
        fixed: dict[int, int],
        tile_size: tuple[int, int],
    ) -> None:
        self._array, self._axes, self._fixed, self._channels = array, axes, fixed, channels
        self._colour_axis, self._plane_axis = colour_axis, plane_axis
        self.width, self.height = (array.shape[axes.index(axis)] for axis in "XY")
        self.planes = array.shape[axes.index(plane_axis)] if plane_axis else 1
        self.tile_width, self.tile_height = tile_size
        self.is_16_bit = array.dtype.itemsize == 2

    def decode(self, plane: int, row: int, column: int, shrink: int) -> np.ndarray | None:
        if self.stored_bytes is not None and not self.stored_bytes[plane, row, column]:
            return None
        left, top, right, bottom = self.window(row, column)
        kept = {"Y": slice(top, bottom), "X": slice(left, right), self._colour_axis: slice(None)}
        index = tuple(
            kept.get(axis, self._fixed.get(place, plane if axis == self._plane_axis else 0))
            for place, axis in enumerate(self._axes)
        )
        order = [axis for axis in self._axes if axis in kept]
        pixels = np.asarray(self._array[index]).transpose([order.index(axis) for axis in kept])
        return pixels[..., self._channels]


class TiledReader(Reader):
    def __init__(self, name: str, vendor: str, pyramid: Sequence[Tiles]) -> None:
        self._pyramid, self._first_plane = pyramid, 0
        full = pyramid[0]
        levels = [self._level(index) for index in range(len(pyramid))]
        super().__init__(name, vendor, levels, full.planes)
        self.quirks += dict.fromkeys(tiles.quirk for tiles in pyramid if tiles.quirk)
        self._lost: set[tuple[int, int]] = set()
        tile_bytes = full.tile_width * full.tile_height * 3
        self._tile = lru_cache(max(full.planes + 1, _CACHE_BYTES // tile_bytes))(self._decode)
        self.is_16_bit, self._spare_bits = full.is_16_bit, 0
        self.has_gaps = any(
            tiles.stored_bytes is not None and not tiles.stored_bytes.all() for tiles in pyramid
        )
        if full.is_16_bit:
            self._spare_bits = spare_bits(patch.pixels for patch in survey(self, self._read_as_stored))

    def read(self, level: Level, window: Window, plane: int) -> np.ndarray:
        left, top, right, bottom = window
        pixels = glass(right - left, bottom - top)
        plane = min(self._first_plane + plane, self._pyramid[level.index].planes - 1)
        for row, column, x, y in self._tiles_under(level, window):
            if level.index == 0 and (row, column) in self._lost:
                raise ValueError("a tile is missing")
            if (tile := self._tile(level.index, plane, row, column, level.shrink)) is not None:
                paste(pixels, tile, x - left, y - top)
        return pixels

    def close(self) -> None:
        self._tile.cache_clear()
        for tiles in self._pyramid:
            tiles.close()

    def busiest_px(self) -> list[Window]:
        """The largest stored tile of each quarter of the slide."""
        sizes = self._sizes
        if sizes is None or np.ptp(sizes) == 0 or self._pyramid[0].tile_width > 4 * _LARGEST_PATCH_PX:
            return []
        found = []
        for rows, columns in product(*(np.array_split(np.arange(count), 2) for count in sizes.shape)):
            if (quarter := sizes[np.ix_(rows, columns)]).any():
                row, column = np.unravel_index(quarter.argmax(), quarter.shape)
                found.append(self._middle_of(rows[row], columns[column]))
        return found

    def suspects_px(self, level: Level) -> list[Window]:
        """The tile that takes most room compared with the one above it, as if that had been painted over."""
        if self._sizes is None or (above := self._sizes_above(level)) is None:
            return []
        ratios = self._sizes / np.maximum(above.max(axis=0), 1) * above.any(axis=0)
        return [self._middle_of(*np.unravel_index(ratios.argmax(), ratios.shape))] if ratios.any() else []

    def make_ready(self, *, fast: bool) -> None:
        """Check the pyramid against itself. That costs a few dozen tiles, so it waits until we want it."""
        self._find_lost_tiles()
        keep_true_levels(self)
        if fast:
            self.add_reduced_levels()

    def _find_lost_tiles(self) -> None:
        """A tile that is not stored was not scanned, unless a lower level shows specimen there."""
        if self._sizes is None or len(self.levels) == 1:
            return
        lower = self.levels[1]
        if (above := self._sizes_above(lower)) is None:
            return
        promise = above.max(axis=0) * (self._sizes == 0)
        for index in np.argsort(-promise, axis=None)[: min(_GAPS_EXAMINED, np.count_nonzero(promise))]:
            row, column = divmod(int(index), promise.shape[1])
            left, top, right, bottom = (
                int(edge / lower.downsample) for edge in self._pyramid[0].window(row, column)
            )
            inner = (left + 3, top + 3, max(left + 3, right - 3), max(top + 3, bottom - 3))
            for patch in patches_at(self.read, lower, [inner], self.planes // 2):
                if np.ptp(patch.pixels[..., 1]) > _SPECIMEN_CONTRAST:
                    self._lost.add((row, column))
        if self._lost:
            self.quirks.append("full resolution lacks tiles")

    def add_reduced_levels(self) -> bool:
        """The fast path: offer each JPEG level at a half, a quarter and an eighth too. False if none is."""
        levels = {}
        for level in self.levels:
            for shrink in (1, 2, 4, 8) if self._pyramid[level.index].can_shrink else (1,):
                width, height = max(1, level.width // shrink), max(1, level.height // shrink)
                scale = level.downsample * shrink
                levels[scale] = replace(level, downsample=scale, width=width, height=height, shrink=shrink)
        self.levels = [levels[scale] for scale in sorted(levels)]
        return self._pyramid[0].can_shrink

    def scenes(self) -> list[Self]:
        """For a run of images that the file does not call focal planes: itself if they are, else each."""
        if self.planes == 1 or planes_show_one_field(self):
            return [self]
        scenes = [copy.copy(self) for _ in range(self.planes)]
        for plane, scene in enumerate(scenes):
            scene.planes, scene._first_plane, scene._lost = 1, plane, set()
            scene.warnings, scene.quirks = list(self.warnings), list(self.quirks)
            scene.__dict__.pop("_sizes", None)
        return scenes

    @cached_property
    def _sizes(self) -> np.ndarray | None:
        """The bytes of each full-resolution tile, by row and column."""
        stored = self._pyramid[0].stored_bytes
        return None if stored is None else stored[self._first_plane :][: self.planes].sum(axis=0)

    def _sizes_above(self, level: Level) -> np.ndarray | None:
        """For each plane and full-resolution tile, the bytes of the level's tile over its middle."""
        full, lower = self._pyramid[0], self._pyramid[level.index]
        if lower.stored_bytes is None:
            return None
        rows, columns = (
            ((np.arange(count) + 0.5) * fine / level.downsample / coarse).astype(int).clip(max=last - 1)
            for count, fine, coarse, last in zip(
                full.grid,
                (full.tile_height, full.tile_width),
                (lower.tile_height, lower.tile_width),
                lower.grid,
                strict=True,
            )
        )
        return lower.stored_bytes[:, rows][:, :, columns]

    def _level(self, index: int) -> Level:
        full, tiles = self._pyramid[0], self._pyramid[index]
        level = level_of(tiles.width, tiles.height, full.width, full.height, index)
        if stated := tiles.downsample:
            # Pixel sizes are written with few digits.
            level = replace(
                level, downsample=round(stated) if abs(stated / round(stated) - 1) < 0.01 else stated
            )
        if tiles.planes != full.planes:
            return replace(level, is_whole=False)
        if full.stored_bytes is None or (above := self._sizes_above(level)) is None:
            return level
        return replace(level, is_whole=not ((full.stored_bytes > 0) & (above == 0)).any())

    def _middle_of(self, row: int, column: int) -> Window:
        left, top, right, bottom = self._pyramid[0].window(row, column)
        x, y = (max(0, side - _LARGEST_PATCH_PX) // 2 for side in (right - left, bottom - top))
        return left + x, top + y, right - x, bottom - y

    def _tiles_under(self, level: Level, window: Window) -> list[tuple[int, int, int, int]]:
        """Each one's row and column, and the x and y of its corner."""
        tiles, (left, top, right, bottom) = self._pyramid[level.index], window
        width, height = tiles.tile_width // level.shrink, tiles.tile_height // level.shrink
        rows, columns = range(top // height, -(-bottom // height)), range(left // width, -(-right // width))
        return [(row, column, column * width, row * height) for row, column in product(rows, columns)]

    def _decode(self, index: int, plane: int, row: int, column: int, shrink: int) -> np.ndarray | None:
        tile = self._pyramid[index].decode(plane, row, column, shrink)
        return None if tile is None else on_glass(np.ascontiguousarray(to_8_bits(tile, self._spare_bits)))

    def _read_as_stored(self, level: Level, window: Window, plane: int) -> np.ndarray:
        left, top, right, bottom = window
        pixels = np.zeros((bottom - top, right - left, 3), np.uint16)
        for row, column, x, y in self._tiles_under(level, window):
            if (tile := self._pyramid[level.index].decode(plane, row, column, 1)) is not None:
                paste(pixels, tile[..., :3], x - left, y - top)
        return pixels
