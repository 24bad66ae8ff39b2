"""Open a store, and read it with every tile checked."""

import hashlib
import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import zarr
from safetensors.numpy import load

from wsi_screen.errors import RemoteError, StoreError, WsiScreenError
from wsi_screen.geometry.grid import TileGrid
from wsi_screen.remote import advice, is_remote, kind_at
from wsi_screen.store.cells import Cells
from wsi_screen.store.layout import (
    ATTRIBUTE,
    FORMAT_VERSION,
    MAX_UNREADABLE_SHARE,
    TILE,
    Provenance,
    Status,
    checksum,
)
from wsi_screen.store.regions import Regions

if TYPE_CHECKING:
    from shapely import Geometry

_ROWS_PER_READ = 50_000


class Store:
    def __init__(self, path: Path, *, writable: bool = False) -> None:
        self.path = path
        if kind_at(path / "zarr.json") != "file":
            raise StoreError(f"{path}: not a feature store. Make one with `wsi-screen run`.")
        with self._undamaged(remedy="Make it again with `wsi-screen run --overwrite`."):
            self.group = zarr.open_group(_for_zarr(path), mode="r+" if writable else "r", zarr_format=3)
            attributes = dict(self.group.attrs[ATTRIBUTE])
            self.format: int = attributes.pop("format")
            if self.format > FORMAT_VERSION:
                raise StoreError(
                    f"{path}: its format is {self.format}, and this wsi-screen reads up to {FORMAT_VERSION}. "
                    "Upgrade wsi-screen."
                )
            self.tile_count: int = attributes.pop("tile_count")
            self._head_sha256 = attributes.pop("head_sha256")
            self.provenance = Provenance(**attributes)
            self.tiles, self.regions = self.group["tiles"], self.group["regions"]
            self.features = self.group["features"]
            self.grid = TileGrid(**self.provenance.grid)
            self.mpp = np.array(self.provenance.settings["mpp"])
        self.block_count, self.block_size = self.tiles.shape[:2]

    @cached_property
    def roi(self) -> "Geometry | None":
        if not (encoded := self.provenance.settings["roi_wkb"]):
            return None
        import shapely

        shapely.prepare(roi := shapely.from_wkb(encoded))
        return roi

    def cells(self) -> Cells | None:
        """None in format 1, for a dense model, and until the last tile has been encoded."""
        if not self._has("cells"):
            return None
        with self._undamaged():
            about = self.group["cells"].attrs
            return Cells({name: _Column(self, name, about["count"]) for name in about["columns"]})

    def too_much_is_unreadable(self, records: np.ndarray) -> bool:
        cores = self.grid.core_px(np.arange(self.tile_count))
        areas = np.prod(cores[:, 2:] - cores[:, :2], axis=1) * (records["status"] == Status.SCREENED)
        return bool(areas @ records["unreadable_share"] > MAX_UNREADABLE_SHARE * areas.sum())

    def verify(self, *, regions: bool = True) -> int:
        """Read the cell table, and the regions if asked or if there is no table. Returns their number."""
        cells = self.cells()
        for name in cells.names if cells is not None else ():
            _Column(self, name, 0).verify()
        tiles = self.read(extras=cells is None) if regions or cells is None else ()
        return sum(len(found) for _, found in tiles)

    def head_tensors(self) -> dict[str, np.ndarray]:
        with self._undamaged(remedy="Make it again with `wsi-screen run --overwrite`."):
            data = self.group["head"][:].tobytes()
            if hashlib.sha256(data).hexdigest() != self._head_sha256:
                raise ValueError("its scoring head fails its checksum")
            return load(data)

    def block_tiles(self, block: int) -> range:
        return range(block * self.block_size, min((block + 1) * self.block_size, self.tile_count))

    def block_records(self, block: int) -> np.ndarray:
        with self._undamaged():
            return self.tiles[block].view(TILE)[: len(self.block_tiles(block)), 0]

    def records(self) -> np.ndarray:
        """One record per tile."""
        with self._undamaged():
            return self.tiles[:].view(TILE).ravel()[: self.tile_count]

    def finished_records(self) -> np.ndarray:
        records = self.records()
        if pending := int((records["status"] == Status.PENDING).sum()):
            raise StoreError(
                f"{self.path}: unfinished, with {pending:,} of {len(records):,} tiles still to do. Repeat "
                "the `wsi-screen run` command to finish it."
            )
        return records

    def read(
        self, tiles: Iterable[int] | None = None, *, extras: bool = False
    ) -> Iterator[tuple[int, Regions]]:
        """Each tile that has regions, in order, in full-resolution slide pixels.

        `extras` adds the model's own columns, which are here only until they move to the cell table.
        """
        wanted = np.arange(self.tile_count) if tiles is None else np.unique(np.fromiter(tiles, int))
        for block in np.unique(wanted // self.block_size).tolist():
            records = self.block_records(block)
            edges = np.concatenate([[0], records["rows"].cumsum()]).astype(int)
            slots = wanted[wanted // self.block_size == block] % self.block_size
            slots = slots[records["rows"][slots] > 0]
            reads = edges[slots] // _ROWS_PER_READ
            for group in (slots[reads == read] for read in np.unique(reads)):
                first, last = edges[group[0]], edges[group[-1] + 1]
                with self._undamaged():
                    span = np.s_[block, first:last]
                    columns = self._extras(span) if extras else {}
                    rows = Regions(self.regions[span], self.features[span], columns)
                for slot in group.tolist():
                    regions = rows[edges[slot] - first : edges[slot + 1] - first]
                    with self._undamaged():
                        if checksum(regions) != records["crc32"][slot]:
                            raise ValueError("a tile fails its checksum")
                    yield block * self.block_size + slot, regions

    def _extras(self, span: tuple[int, slice]) -> dict[str, np.ndarray]:
        if not self._has("extras"):
            return {}
        packed, shapes = (array := self.group["extras"])[span], array.attrs["shapes"]
        if np.isposinf(packed).all(axis=1).any():  # the fill value, which stands in for a missing chunk
            raise ValueError("some of its measurements are missing")
        parts = np.hsplit(packed, np.cumsum([math.prod(shape) for shape in shapes.values()]))
        return {name: part.reshape(-1, *shapes[name]) for name, part in zip(shapes, parts, strict=False)}

    def _has(self, part: str) -> bool:
        # A folder that has lost its zarr.json is damage, but object storage has no folders to ask about.
        return (
            kind_at(self.path / part / "zarr.json" if is_remote(self.path) else self.path / part) is not None
        )

    @contextmanager
    def _undamaged(self, remedy: str = "Repeat the `wsi-screen run` command to repair it.") -> Iterator[None]:
        try:
            yield
        except (WsiScreenError, MemoryError):
            raise
        except Exception as cause:  # each codec has its own errors
            if is_remote(self.path) and not isinstance(cause, ValueError | LookupError | RuntimeError):
                raise RemoteError(advice(self.path, cause)) from None
            raise StoreError(f"{self.path}: the store is damaged ({cause}). {remedy}") from None


def _for_zarr(path: Path) -> "Path | zarr.storage.FsspecStore":
    return zarr.storage.FsspecStore.from_url(str(path), read_only=True) if is_remote(path) else path


class _Column:
    """A column of numbers is read whole and kept. Outlines are large, so they are read by the row."""

    def __init__(self, store: Store, name: str, count: int) -> None:
        self._store, self._name, self._count = store, name, count

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, rows: slice | np.ndarray) -> np.ndarray:
        with self._store._undamaged():
            values = self._values
            return values[rows] if isinstance(values, np.ndarray) else values.oindex[rows]

    def verify(self) -> None:
        with self._store._undamaged():
            for start in range(0, self._values.shape[0], _ROWS_PER_READ):
                self._values[start : start + _ROWS_PER_READ]

    @cached_property
    def _values(self) -> "np.ndarray | zarr.Array":
        array = self._store.group[f"cells/{self._name}"]
        chunks = sum(file.name.startswith("c.") for file in (self._store.path / array.path).iterdir())
        if chunks < array.nchunks:  # zarr would give zeros
            raise ValueError(f"part of the column {self._name} is missing")
        return array if array.ndim > 1 else array[:]
