"""Open a store, and read it with every tile checked."""

import hashlib
import math
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache, cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from safetensors.numpy import load

from wsi_screen.errors import RemoteError, StoreError, UsageError, WsiScreenError
from wsi_screen.geometry.grid import TileGrid
from wsi_screen.remote import advice, is_remote, kind_at
from wsi_screen.store import migrate
from wsi_screen.store.arrays import Array, attributes_of
from wsi_screen.store.layout import (
    ATTRIBUTE,
    CELL_STORE,
    FORMAT_VERSION,
    MAP_NAMES,
    MAX_UNREADABLE_SHARE,
    TILE,
    Provenance,
    Status,
    checksum,
)
from wsi_screen.store.parts import Column, Embedding, Maps
from wsi_screen.store.regions import Regions
from wsi_screen.store.table import Table
from wsi_screen.threads import prefetch

if TYPE_CHECKING:
    from shapely import Geometry

_ROWS_PER_READ, _READERS = 25_000, 2
_NOT_TABLES = {"tiles", "regions", "features", "extras", "head", "maps", "embeddings", CELL_STORE}


class Store:
    def __init__(self, path: Path) -> None:
        self.path = path
        if kind_at(path / "zarr.json") != "file":
            raise StoreError(f"{path}: not a feature store. Make one with `wsi-screen run`.")
        with self.undamaged(remedy="Make it again with `wsi-screen run --overwrite`."):
            attributes = attributes_of(path)[ATTRIBUTE]
            self.format: int = attributes.pop("format")
            if self.format > FORMAT_VERSION:
                raise StoreError(
                    f"{path}: its format is {self.format}, and this wsi-screen reads up to {FORMAT_VERSION}. "
                    "Upgrade wsi-screen."
                )
            self.tile_count: int = attributes.pop("tile_count")
            self.head_name, self._head_sha256 = attributes.pop("head", "head"), attributes.pop("head_sha256")
            self.provenance = Provenance(**migrate.upgraded(attributes))
            self._array = cache(lambda name: Array(path / name))
            self.block_count, self.block_size = self._array("tiles").shape[:2]
            self.grid = TileGrid(**self.provenance.grid)
            self.mpp = np.array(self.provenance.settings["mpp"])

    @cached_property
    def roi(self) -> "Geometry | None":
        if not (encoded := self.provenance.settings["roi_wkb"]):
            return None
        import shapely

        shapely.prepare(roi := shapely.from_wkb(encoded))
        return roi

    @property
    def remedy(self) -> str:
        """For a store that is unfinished or damaged."""
        current = "Repeat the `wsi-screen run` command to complete it."
        return current if self.format == FORMAT_VERSION else migrate.REMEDY

    @cached_property
    def cell_store(self) -> "Store | None":
        return Store(self.path / CELL_STORE) if self._has(CELL_STORE) else None

    @property
    def tiles_in_all(self) -> int:
        return self.tile_count + (self.cell_store.tile_count if self.cell_store else 0)

    @property
    def tables(self) -> list[str]:
        return [name for name in self.listing("") if name.partition("-")[0] not in _NOT_TABLES]

    def table(self, name: str) -> Table | None:
        """As it is stored, without what heads add. None until it has been written."""
        if name in _NOT_TABLES or not self._has(name):
            return None
        with self.undamaged():
            about = attributes_of(self.path / name)
            return Table(
                {
                    key: Column(self.path / name / key, about["count"], self.undamaged)
                    for key in about["columns"]
                },
                name,
            )

    def made_by(self, table: str, column: str | None = None) -> dict[str, Any]:
        with self.undamaged():
            about = attributes_of(self.path / table)
            return about.get("added", {}).get(column) or about.get("made_by", {})

    def embeddings(self, table: str = "cells") -> dict[str, Embedding]:
        """The finished ones that were added to the table. The model's own is not among them."""
        found = (Embedding(self, table, name) for name in self.listing(f"embeddings/{table}"))
        return {embedding.name: embedding for embedding in found if not embedding.missing_chunks()}

    def embedding(self, table: str, name: str) -> Embedding:
        if name not in (names := self.listing(f"embeddings/{table}")):
            raise UsageError(
                f"{self.path}: its {table} have no embedding {name!r}. "
                + (f"Use {' or '.join(names)}, or add" if names else "Add")
                + " it with `wsi-screen embed`."
            )
        if (embedding := Embedding(self, table, name)).missing_chunks():
            raise StoreError(
                f"{self.path}: the embedding {name!r} is unfinished. Repeat the `wsi-screen embed` command."
            )
        return embedding

    @cached_property
    def maps(self) -> Mapping[int, Mapping[str, np.ndarray]]:
        """By screened tile, then by name."""
        with self.undamaged():
            arrays = {name: self._array(f"maps/{name}") for name in MAP_NAMES if self.listing(f"maps/{name}")}
        screened = np.flatnonzero(self.records()["status"] == Status.SCREENED)
        return Maps(arrays, screened.tolist(), self.undamaged) if arrays else {}

    def listing(self, part: str) -> list[str]:
        """What a folder of the store holds, without scratch files."""
        with self.undamaged():
            folder = self.path / part if part else self.path
            names = [path.name for path in folder.iterdir()] if not part or self._has(part) else []
        return sorted(n for n in names if n != "zarr.json" and n[0] != "." and not n.endswith(".partial"))

    def too_much_is_unreadable(self, records: np.ndarray) -> bool:
        cores = self.grid.core_px(np.arange(self.tile_count))
        areas = np.prod(cores[:, 2:] - cores[:, :2], axis=1) * (records["status"] == Status.SCREENED)
        return bool(areas @ records["unreadable_share"] > MAX_UNREADABLE_SHARE * areas.sum())

    def verify(self, *, regions: bool = True) -> int:
        """Read the cell table, and the regions if asked or if there is no table. Returns their number."""
        if self.cell_store:
            self.cell_store.verify(regions=regions)
        has_cells = self.verify_table("cells")
        tiles = self.read(extras=not has_cells) if regions or not has_cells else ()
        return sum(len(found) for _, found in tiles)

    def verify_table(self, name: str) -> bool:
        """Read all of it. False if there is no such table."""
        table = self.table(name)
        for column in table.columns.values() if table is not None else ():
            column.verify()
        return table is not None

    def head_tensors(self) -> dict[str, np.ndarray]:
        with self.undamaged(remedy="Make it again with `wsi-screen run --overwrite`."):
            data = Array(self.path / self.head_name)[:].tobytes()
            if hashlib.sha256(data).hexdigest() != self._head_sha256:
                raise ValueError("its scoring head fails its checksum")
            return load(data)

    def block_tiles(self, block: int) -> range:
        return range(block * self.block_size, min((block + 1) * self.block_size, self.tile_count))

    def block_records(self, block: int) -> np.ndarray:
        with self.undamaged():
            tiles, count = self._array("tiles"), len(self.block_tiles(block))
            return (
                tiles.chunk(block, 0).view(TILE)[:count, 0]
                if tiles.has_chunk(block)
                else np.zeros(count, TILE)
            )

    def records(self) -> np.ndarray:
        """One record per tile."""
        with ThreadPoolExecutor(16) as pool:  # for storage that is slow to answer
            each = pool.map if is_remote(self.path) else map
            return np.concatenate(list(each(self.block_records, range(self.block_count))))

    def finished_records(self) -> np.ndarray:
        records = self.records()
        if pending := int((records["status"] == Status.PENDING).sum()):
            raise StoreError(
                f"{self.path}: unfinished, with {pending:,} of {len(records):,} tiles still to do. "
                + self.remedy
            )
        return records

    def read(
        self, tiles: Iterable[int] | None = None, *, extras: bool = False
    ) -> Iterator[tuple[int, Regions]]:
        """Each tile that has regions, in order, in full-resolution slide pixels.

        `extras` adds the model's own columns, from which the cell table is made.
        """
        wanted = np.arange(self.tile_count) if tiles is None else np.unique(np.fromiter(tiles, int))
        read_run = partial(self._read_run, extras=extras)
        for run in prefetch(read_run, self._runs(wanted), threads=_READERS, ahead=_READERS):
            yield from run

    def _runs(self, tiles: np.ndarray) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
        """Tiles to be read at once: their block, its records, and their slots in it."""
        for block in np.unique(tiles // self.block_size).tolist():
            records = self.block_records(block)
            slots = tiles[tiles // self.block_size == block] % self.block_size
            slots = slots[records["rows"][slots] > 0]
            reads = (records["rows"].cumsum() - records["rows"])[slots] // _ROWS_PER_READ
            yield from ((block, records, slots[reads == read]) for read in np.unique(reads))

    def _read_run(self, run: tuple[int, np.ndarray, np.ndarray], extras: bool) -> list[tuple[int, Regions]]:
        block, records, slots = run
        edges = np.concatenate([[0], records["rows"].cumsum()]).astype(int)
        span = slice(edges[slots[0]], edges[slots[-1] + 1])
        with self.undamaged():
            table, codes = (self._array(name).rows(span, block) for name in ("regions", "features"))
            rows, edges = (
                Regions(table, codes, self._extras(span, block) if extras else {}),
                edges - span.start,
            )
            tiles = {slot: rows[edges[slot] : edges[slot + 1]] for slot in slots.tolist()}
            if any(checksum(regions) != records["crc32"][slot] for slot, regions in tiles.items()):
                raise ValueError("a tile fails its checksum")
        return [(block * self.block_size + slot, regions) for slot, regions in tiles.items()]

    @cached_property
    def extra_shapes(self) -> dict[str, tuple[int, ...]]:
        with self.undamaged():
            return self._array("extras").attrs["shapes"] if self._has("extras") else {}

    def _extras(self, span: slice, block: int) -> dict[str, np.ndarray]:
        if not (shapes := self.extra_shapes):
            return {}
        packed = self._array("extras").rows(span, block)
        parts = np.hsplit(packed, np.cumsum([math.prod(shape) for shape in shapes.values()]))
        return {name: part.reshape(-1, *shapes[name]) for name, part in zip(shapes, parts, strict=False)}

    def _has(self, part: str) -> bool:
        # A folder that has lost its zarr.json is damage, but object storage has no folders to ask about.
        return (
            kind_at(self.path / part / "zarr.json" if is_remote(self.path) else self.path / part) is not None
        )

    @contextmanager
    def undamaged(self, remedy: str | None = None) -> Iterator[None]:
        try:
            yield
        except (WsiScreenError, MemoryError):
            raise
        except Exception as cause:  # each codec has its own errors
            if is_remote(self.path) and not isinstance(cause, ValueError | LookupError | RuntimeError):
                raise RemoteError(advice(self.path, cause)) from None
            raise StoreError(
                f"{self.path}: the store is damaged ({cause}). {remedy or self.remedy}"
            ) from None
