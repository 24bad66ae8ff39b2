"""An encoded slide: its regions, its cells and their embeddings, read with the model that wrote them."""

import re
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from threadpoolctl import threadpool_limits

from wsi_screen.errors import StoreError, UsageError, WsiScreenError
from wsi_screen.extract.groups import find_groups, groups_of_members
from wsi_screen.extract.merging import merge
from wsi_screen.extract.obscured import find_obscured
from wsi_screen.geometry.boxes import centres
from wsi_screen.geometry.grid import TileGrid
from wsi_screen.geometry.maps import map_step_px, mosaic
from wsi_screen.heads.cells import with_heads
from wsi_screen.heads.head import Head
from wsi_screen.heads.traits import with_architecture
from wsi_screen.networks.catalog import architecture_of, features_id
from wsi_screen.networks.model import Model
from wsi_screen.query.boxes import is_cell, measured, on_dense_grid
from wsi_screen.remote import as_path, kind_at, size_and_mtime
from wsi_screen.store.layout import MAP_NAMES
from wsi_screen.store.parts import Embedding
from wsi_screen.store.reading import Store
from wsi_screen.store.regions import PerRegion, Regions
from wsi_screen.store.table import BOX, ID_KINDS, LOCATION_BITS, TILE_BITS, Table
from wsi_screen.threads import prefetch

if TYPE_CHECKING:
    from shapely import Geometry

    from wsi_screen.slides.slide import Slide

Kept = dict[int, dict[Hashable, np.ndarray]]
"""For each part of the cell table, its `kept`."""

_FINISHED = ("cells", "groups", "obscured")
_REMEDIES = {
    "cells": "Give --domain or --vocab, or screen the slide again with --overwrite.",
    "groups": "Screen the slide again with --model morph.",
    "patches": "Make them with `wsi-screen embed --table patches`.",
}


class Encoded:
    """An image whose regions are in memory."""

    name = "The image"
    roi: "Geometry | None" = None
    kept: Kept | None = None

    def __init__(self, head: Head, grid: TileGrid, mpp: np.ndarray, regions: Mapping[int, Regions]) -> None:
        self.head, self.spec, self.grid, self.mpp, self._regions = head, head.spec, grid, mpp, regions

    @cached_property
    def table(self) -> Table | None:
        """None for a dense model, which has no cells until it has a vocabulary."""
        return None if (cells := self.observed("cells")) is None else self._judged(cells)

    def observed(self, name: str) -> Table | None:
        """A table as it is stored or would be, without what heads add."""
        if name == "obscured":
            maps = self._whole_maps
            return Table(find_obscured(maps, self.grid, self.mpp).columns, name) if maps else None
        return None if self.spec.is_dense else self._merged.get(name)

    @cached_property
    def _merged(self) -> dict[str, Table]:
        if "nucleus_area_um2" not in (cells := self.merge()):
            return {"cells": cells}
        judged = self._judged(cells)
        epithelial = judged["head.epithelial"] if self.head.has_heads else np.ones(len(cells))
        columns, groups = find_groups(judged, epithelial, self._whole_maps, self.grid, self.mpp, self.roi)
        return {"cells": cells.add(**columns), "groups": Table(groups.columns, "groups")}

    @cached_property
    def _whole_maps(self) -> dict[str, np.ndarray]:
        joined = {name: mosaic(self.maps, name, self.grid) for name in MAP_NAMES}
        return {name: raster for name, raster in joined.items() if raster is not None}

    def _judged(self, cells: Table) -> Table:
        judged = with_heads(cells, self.head, self.mpp, partial(self.per_cell, cells))
        is_grouped = self.head.has_heads and "group" in cells
        return with_architecture(judged, lambda: self.rows("groups")) if is_grouped else judged

    @property
    def maps(self) -> Mapping[int, Mapping[str, np.ndarray]]:
        return {tile: regions.maps for tile, regions in self._regions.items() if regions.maps}

    def has(self, table: str) -> bool:
        return self._table(table) is not None

    def rows(self, table: str = "cells") -> Table:
        if (rows := self._table(table)) is None:
            remedy = _REMEDIES.get(table, f"Use one of: {', '.join(_REMEDIES)}.")
            raise UsageError(f"{self.name} has no table of {table}. {remedy}")
        return rows

    def _table(self, name: str) -> Table | None:
        return self.table if name == "cells" else self.observed(name)

    def tiles(self, wanted: Iterable[int] | None = None) -> Iterator[tuple[int, Regions]]:
        chosen = self._regions if wanted is None else sorted(self._regions.keys() & wanted)
        return ((tile, self._regions[tile]) for tile in chosen)

    def merge(self, score: PerRegion | None = None, width: int = 0, min_score: float = 0) -> Table:
        tiles, shapes = self._unmerged(), self._column_shapes()
        return merge(tiles, self.spec, shapes, self.grid, self.roi, self.planes_at, score, width, min_score)

    def planes_at(self, points_px: np.ndarray) -> np.ndarray:
        """The focal plane in which each point was screened."""
        return np.zeros(len(points_px), np.int16)

    def by_tile(self, cells: Table) -> Iterator[tuple[np.ndarray, Regions, np.ndarray]]:
        """For each tile: which of `cells` lie in it, all of its regions, and those cells' rows among them."""
        order, rows = np.argsort(cells.tile, kind="stable"), cells["row"]
        tiles, starts = np.unique(cells.tile[order], return_index=True)
        places = dict(zip(tiles.tolist(), np.split(order, starts[1:]), strict=False))
        for tile, regions in self.tiles(places):
            yield places[tile], regions, rows[places[tile]]

    def per_cell(self, cells: Table, function: PerRegion, width: int) -> np.ndarray:
        values = np.empty((len(cells), width), np.float32)

        def fill(places: np.ndarray, regions: Regions, rows: np.ndarray) -> None:
            values[places] = function(regions)[rows]

        if width:
            # A tile's product is so small that threads only wait for each other, for long if a core is busy.
            with threadpool_limits(1, "blas"):
                list(prefetch(lambda tile: fill(*tile), self.by_tile(cells), threads=1, ahead=8))
        return values

    def embedding(self, rows: Table) -> np.ndarray:
        """The model's own. That of a group is the mean of its members'."""
        if rows.kind == "groups":
            return self._pooled(rows)
        values = np.zeros((len(rows), self.spec.embedding_channels), np.float32)
        for places, regions, chosen in self.by_tile(rows):
            values[places] = self.head.embedding((found := regions[chosen]).features(), found.level)
        return values

    def _pooled(self, groups: Table) -> np.ndarray:
        cells = self.rows("cells")
        wanted, places = np.unique(self.rows("groups").rows_numbered(groups.numbers), return_inverse=True)
        members = cells[np.isin(cells["group"], wanted[wanted >= 0])]
        owner = np.searchsorted(wanted, members["group"])
        sums = np.zeros((len(wanted), self.spec.embedding_channels), np.float32)
        for rows, regions, chosen in self.by_tile(members):
            np.add.at(
                sums, owner[rows], self.head.embedding((found := regions[chosen]).features(), found.level)
            )
        return (sums / np.bincount(owner, minlength=len(wanted)).clip(1)[:, None])[places].astype(np.float32)

    def _unmerged(self) -> Iterator[tuple[int, Regions]]:
        """The regions with all their columns."""
        return self.tiles()

    def _column_shapes(self) -> Mapping[str, tuple[int, ...]]:
        return architecture_of(self.spec).columns


class EncodedSlide(Encoded):
    def __init__(self, path: Path, *, keep: bool = False, model: Model | None = None) -> None:
        """With `keep`, features stay in memory once read, unless they are a dense model's gigabytes.

        The heads of `model`, which must have the same networks, then stand in for the store's own.
        """
        self.store = store = Store(path)
        if model and features_id(model) != store.provenance.model.get("features"):
            raise StoreError(
                f"{path} was encoded by other networks than those of {model.spec.name}, or by an earlier "
                "release, so its heads do not fit. Screen the slide with that model."
            )
        head = replace(Head.of(model or store), has_cells=bool(store.cell_store))
        super().__init__(head, store.grid, store.mpp, {})
        self.provenance, self.roi, self.id_prefix = store.provenance, store.roi, store.provenance.id_prefix
        self.name = str(path)
        self._tables: dict[str, Table | None] = {}
        self._embeddings = cache(store.embedding)
        self._keep, self.kept = keep and not self.spec.is_dense, {} if keep else None

    def tiles(self, wanted: Iterable[int] | None = None) -> Iterator[tuple[int, Regions]]:
        if not self._regions:
            self.store.finished_records()
            if not self._keep:
                return self.store.read(wanted)
            self._regions = dict(self.store.read())
        return super().tiles(wanted)

    def _unmerged(self) -> Iterator[tuple[int, Regions]]:
        self.store.finished_records()
        return self.store.read(extras=True)

    def planes_at(self, points_px: np.ndarray) -> np.ndarray:
        if self.provenance.slide["planes"] == 1 or (raster := self._whole_maps.get("plane")) is None:
            return self.store.records()["plane"][self.grid.tile_at(points_px)].astype(np.int16)
        x, y = (points_px / map_step_px(self.grid)).astype(int).clip(0, np.subtract(raster.shape[::-1], 1)).T
        return raster[y, x].astype(np.int16)

    def _column_shapes(self) -> Mapping[str, tuple[int, ...]]:
        return self.store.extra_shapes

    @property
    def maps(self) -> Mapping[int, Mapping[str, np.ndarray]]:
        return self.store.maps

    @cached_property
    def _of_morph(self) -> "EncodedSlide | None":
        return EncodedSlide(self.store.cell_store.path) if self.store.cell_store else None

    @cached_property
    def _cells_of_morph(self) -> Table | None:
        return on_dense_grid(self._of_morph.rows(), self.grid) if self._of_morph else None

    def _table(self, name: str) -> Table | None:
        if self._of_morph and name in _FINISHED:
            return self._cells_of_morph if name == "cells" else self._of_morph.observed(name)
        return super()._table(name)

    def merge(self, score: PerRegion | None = None, width: int = 0, min_score: float = 0) -> Table:
        merged = super().merge(score, width, min_score)
        return measured(merged, self.rows()) if self._of_morph else merged

    def observed(self, name: str) -> Table | None:
        if name not in self._tables:
            stored = self.store.table(name)
            if stored is None and name == "groups" and "cells" in self.store.tables:
                stored = self._groups_of_members()
            elif stored is None and name in _FINISHED:  # never written, or not yet
                stored = super().observed(name)
            self._tables[name] = stored
        return self._tables[name]

    def _groups_of_members(self) -> Table | None:
        cells = self.rows("cells")
        return Table(groups_of_members(cells, self.mpp).columns, "groups") if "group" in cells else None

    def embedding(self, rows: Table, name: str | None = None) -> np.ndarray:
        """Without a name, the model's own. Patches have none of those, and get their only one."""
        added = self._added(rows.kind, name)
        return added.of(rows) if added else super().embedding(rows)

    def embedding_id(self, name: str | None = None, table: str = "cells") -> str:
        """Vectors can be compared, and lessons applied to them, only if this is equal."""
        added = self._added(table, name)
        return added.identity if added else self.head.sha256

    def _added(self, table: str, name: str | None) -> Embedding | None:
        if name is None and table == "patches":
            if len(names := list(self.store.embeddings(table))) != 1:
                remedy = f"Give --embedding {' or '.join(names)}." if names else _REMEDIES[table]
                raise UsageError(f"{self.name}: its patches have {len(names)} embeddings. {remedy}")
            [name] = names
        return None if name is None else self._embeddings(table, name)

    def ids(self, rows: Table) -> list[str]:
        return [f"{self.id_prefix}{number:012x}" for number in rows.numbers.tolist()]

    def rows_of(self, rows: Table, ids: Sequence[str]) -> np.ndarray:
        """Where each id is in `rows`, or -1."""
        numbers = np.array([self._number(text) for text in ids], np.int64)
        return rows.rows_numbered(numbers) if len(numbers) else numbers

    def among(self, ids: Sequence[str]) -> Table:
        """Cells or regions that include those of `ids`. Any region of a dense model may be pointed at."""
        if not self.spec.is_dense:
            return self.rows()
        tiles = {tile for tile, _ in filter(None, map(self.locate, ids))}
        parts = [Table.of(regions, tile) for tile, regions in self.tiles(tiles)]
        parts += [self.rows()[np.isin(self.rows().tile, list(tiles))]] if self.has("cells") else []
        names = ("tile", "row", "location", *BOX)
        rows = Table({name: np.concatenate([np.empty(0, int), *(p[name] for p in parts)]) for name in names})
        return rows.add(**dict(zip("xy", centres(rows.box_px).T, strict=True)))

    def table_of(self, row_id: str) -> str | None:
        """The table that an id would be in, or None if it is not one of this store's."""
        kind = self._number(row_id) >> LOCATION_BITS + TILE_BITS
        if kind == 0 and self.spec.is_dense and not is_cell(self._number(row_id) % (1 << LOCATION_BITS)):
            return "regions"
        return ID_KINDS[kind] if 0 <= kind < len(ID_KINDS) else None

    def locate(self, cell_id: str) -> tuple[int, int] | None:
        """The tile and location that an id names, if it is that of a cell or region of this store."""
        tile, location = divmod(self._number(cell_id), 1 << LOCATION_BITS)
        return (tile, location) if 0 <= tile < len(self.grid) else None

    def _number(self, row_id: str) -> int:
        ours = re.fullmatch(self.id_prefix + "([0-9a-f]{12})", row_id.strip().lower())
        return int(ours[1], 16) if ours else -1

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
