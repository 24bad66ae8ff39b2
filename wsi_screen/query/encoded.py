"""An encoded slide: its regions, its cells and their embeddings, read with the model that wrote them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from wsi_screen.errors import WsiScreenError
from wsi_screen.extract.merging import PerRegion, merge
from wsi_screen.geometry.grid import TileGrid
from wsi_screen.heads.head import Head
from wsi_screen.remote import as_path, kind_at, size_and_mtime
from wsi_screen.store.cells import Cells
from wsi_screen.store.reading import Store
from wsi_screen.store.regions import Regions

if TYPE_CHECKING:
    from shapely import Geometry

    from wsi_screen.slides.slide import Slide

_LOCATION_BITS = 20


class Encoded:
    """An image whose regions are in memory."""

    roi: "Geometry | None" = None
    keeps_table = False
    """If not, each query merges the regions as it scores them, which takes one pass instead of two."""

    def __init__(self, head: Head, grid: TileGrid, mpp: np.ndarray, regions: Mapping[int, Regions]) -> None:
        self.head, self.spec, self.grid, self.mpp, self._regions = head, head.spec, grid, mpp, regions

    @cached_property
    def table(self) -> Cells | None:
        """None for a dense model, which has no cells until it has a vocabulary."""
        return None if self.spec.kind.is_dense else self.merge()

    def tiles(self, wanted: Iterable[int] | None = None) -> Iterator[tuple[int, Regions]]:
        chosen = self._regions if wanted is None else sorted(self._regions.keys() & wanted)
        return ((tile, self._regions[tile]) for tile in chosen)

    def merge(self, score: PerRegion | None = None, width: int = 0, min_score: float = 0) -> Cells:
        tiles, planes = self._unmerged()
        return merge(tiles, self.head, self.grid, self.mpp, self.roi, planes, score, width, min_score)

    def by_tile(self, cells: Cells) -> Iterator[tuple[np.ndarray, Regions, np.ndarray]]:
        """For each tile: which of `cells` lie in it, all of its regions, and those cells' rows among them."""
        order, rows = np.argsort(cells.tile, kind="stable"), cells["row"]
        tiles, starts = np.unique(cells.tile[order], return_index=True)
        places = dict(zip(tiles.tolist(), np.split(order, starts[1:]), strict=False))
        for tile, regions in self.tiles(places):
            yield places[tile], regions, rows[places[tile]]

    def per_cell(self, cells: Cells, function: PerRegion, width: int) -> np.ndarray:
        values = np.empty((len(cells), width), np.float32)
        for places, regions, rows in self.by_tile(cells):
            values[places] = function(regions)[rows]
        return values

    def embedding(self, cells: Cells) -> np.ndarray:
        values = np.empty((len(cells), self.spec.embedding_channels), np.float32)
        for places, regions, rows in self.by_tile(cells):
            values[places] = self.head.embedding((own := regions[rows]).features(), own.level)
        return values

    def _unmerged(self) -> tuple[Iterator[tuple[int, Regions]], np.ndarray]:
        """The regions with all their columns, and each tile's focal plane."""
        return self.tiles(), np.zeros(len(self.grid), np.int16)


class EncodedSlide(Encoded):
    def __init__(self, path: Path, *, keep: bool = False) -> None:
        """With `keep`, features stay in memory once read, unless they are a dense model's gigabytes."""
        self.store = store = Store(path)
        super().__init__(Head.of(store), store.grid, store.mpp, {})
        self.provenance, self.roi, self.id_prefix = store.provenance, store.roi, store.provenance.id_prefix
        self._keep = keep and not self.spec.kind.is_dense
        if (cells := store.cells()) is not None:
            self.table = cells
        self.keeps_table = keep or cells is not None

    def tiles(self, wanted: Iterable[int] | None = None) -> Iterator[tuple[int, Regions]]:
        if not self._regions:
            self.store.finished_records()
            if not self._keep:
                return self.store.read(wanted)
            self._regions = dict(self.store.read())
        return super().tiles(wanted)

    def _unmerged(self) -> tuple[Iterator[tuple[int, Regions]], np.ndarray]:
        return self.store.read(extras=True), self.store.finished_records()["plane"].astype(np.int16)

    def rows_of(self, cells: Cells, ids: Sequence[str]) -> np.ndarray:
        """Where each id is in `cells`, or -1."""
        places = [self.locate(cell_id) for cell_id in ids]
        wanted = [-1 if place is None else place[0] << _LOCATION_BITS | place[1] for place in places]
        numbers = cells.tile << _LOCATION_BITS | cells.location
        rows = np.flatnonzero(np.isin(numbers, wanted))
        found = dict(zip(numbers[rows].tolist(), rows.tolist(), strict=True))
        return np.array([found.get(number, -1) for number in wanted], int)

    def cell_ids(self, tile: np.ndarray, location: np.ndarray) -> list[str]:
        return [f"{self.id_prefix}{number:012x}" for number in (tile << _LOCATION_BITS | location).tolist()]

    def locate(self, cell_id: str) -> tuple[int, int] | None:
        """The tile and location that an id names, if it is one of this store's."""
        digits = cell_id.strip().lower().removeprefix(self.id_prefix)
        if len(digits) != 12 or not cell_id.strip().lower().startswith(self.id_prefix):
            return None
        try:
            tile, location = divmod(int(digits, 16), 1 << _LOCATION_BITS)
        except ValueError:
            return None
        return (tile, location) if 0 <= tile < len(self.grid) else None

    def offset_px(self, uncropped: bool) -> np.ndarray:
        """What to add to a stored point for QuPath opened with or without its cropping to the bounds."""
        return np.array(self.provenance.slide["bounds_offset_px"]) * uncropped

    def open_slide(self) -> "Slide | None":
        """None if the slide is gone or out of reach, or if another has taken its place."""
        known, settings = self.provenance.slide, self.provenance.settings
        try:
            if not kind_at(path := as_path(known["path"])):
                return None
            from wsi_screen.slides.opening import open_slide

            slide = open_slide(path, mpp=known["mpp_override"], icc=settings["icc"])
            is_same = (
                size_and_mtime(path) == known["size_and_mtime"] or slide.fingerprint() == known["fingerprint"]
            )
        except WsiScreenError:
            return None
        if is_same:
            return slide.in_frame(known["bounds_offset_px"], (self.grid.width_px, self.grid.height_px))
        slide.reader.close()
        return None
