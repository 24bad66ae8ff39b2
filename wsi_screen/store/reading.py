"""Open a store, and read it with every tile checked."""

import hashlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import zarr
from safetensors.numpy import load

from wsi_screen.errors import StoreError
from wsi_screen.store.layout import ATTRIBUTE, FORMAT_VERSION, TILE, Provenance, Status, checksum
from wsi_screen.store.regions import Regions

_ROWS_PER_READ = 50_000


class Store:
    def __init__(self, path: Path, *, writable: bool = False) -> None:
        self.path = path
        if not (path / "zarr.json").is_file():
            raise StoreError(f"{path}: not a feature store. Make one with `wsi-screen run`.")
        with self._undamaged(remedy="Make it again with `wsi-screen run --overwrite`."):
            self.group = zarr.open_group(path, mode="r+" if writable else "r", zarr_format=3)
            attributes = dict(self.group.attrs[ATTRIBUTE])
            if (version := attributes.pop("format")) > FORMAT_VERSION:
                raise StoreError(
                    f"{path}: its format is {version}, and this wsi-screen reads up to {FORMAT_VERSION}. "
                    "Upgrade wsi-screen."
                )
            self.tile_count: int = attributes.pop("tile_count")
            self._head_sha256 = attributes.pop("head_sha256")
            self.provenance = Provenance(**attributes)
            self.tiles, self.regions, self.features = (
                self.group[n] for n in ("tiles", "regions", "features")
            )
        self.block_count, self.block_size = self.tiles.shape[:2]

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

    def read(self, tiles: Iterable[int] | None = None) -> Iterator[tuple[int, Regions]]:
        """Each tile that has regions, in order. Boxes are in full-resolution slide pixels."""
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
                    rows = Regions(self.regions[block, first:last], self.features[block, first:last])
                for slot in group.tolist():
                    regions = rows[edges[slot] - first : edges[slot + 1] - first]
                    with self._undamaged():
                        if checksum(regions) != records["crc32"][slot]:
                            raise ValueError("a tile fails its checksum")
                    yield block * self.block_size + slot, regions

    @contextmanager
    def _undamaged(self, remedy: str = "Repeat the `wsi-screen run` command to repair it.") -> Iterator[None]:
        try:
            yield
        except (StoreError, MemoryError):
            raise
        except Exception as cause:  # each codec has its own errors
            raise StoreError(f"{self.path}: the store is damaged ({cause}). {remedy}") from None
