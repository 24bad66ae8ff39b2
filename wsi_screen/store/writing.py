"""Create a store and append to it, so that a kill at any moment leaves it valid.

Every chunk belongs to one block and is replaced atomically. A block's rows are written first and its tile
records last, so a record never points at rows that are not there.
"""

import hashlib
import math
import shutil
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import zarr
from filelock import FileLock, Timeout
from safetensors.numpy import save
from zarr.codecs import BloscCodec, Crc32cCodec

from wsi_screen.errors import StoreError
from wsi_screen.files import writing_to
from wsi_screen.store import layout
from wsi_screen.store.cells import Cells
from wsi_screen.store.layout import Provenance, Status
from wsi_screen.store.reading import Store
from wsi_screen.store.regions import COLUMNS, Regions

FLUSH_EVERY_S = 4.0
_MAX_ROWS_PER_TILE = 2**20
"""More than a tile has locations. Rows that are never written cost nothing."""
_BYTES_PER_COLUMN_CHUNK = 2**21
_FLAT_KEYS = {"name": "default", "separator": "."}


def create_store(
    path: Path,
    provenance: Provenance,
    head: Mapping[str, np.ndarray],
    *,
    tile_count: int,
    channels: int,
    code_type: str,
    chunk_rows: int,
    extras: Mapping[str, tuple[int, ...]],
) -> None:
    """Replaces whatever is at `path`."""
    block_size = layout.tiles_per_block(tile_count)
    blocks, rows = -(-tile_count // block_size), block_size * _MAX_ROWS_PER_TILE
    head_bytes = save({name: np.array(tensor, order="C") for name, tensor in head.items()})
    attributes = {
        "format": layout.FORMAT_VERSION,
        "tile_count": tile_count,
        "head_sha256": hashlib.sha256(head_bytes).hexdigest(),
        **asdict(provenance),
    }
    arrays: dict[str, tuple[int, str, dict[str, Any]]] = {
        "tiles": (len(layout.TILE_COLUMNS), "float64", {"columns": layout.TILE_COLUMNS}),
        "regions": (len(COLUMNS), "float32", {"columns": COLUMNS}),
        "features": (channels, code_type, {}),
        "extras": (sum(map(math.prod, extras.values())), "float32", {"shapes": dict(extras)}),
    }
    scratch, old = (path.with_name(f".{path.name}.{word}") for word in ("new", "old"))
    with writing_to(path):
        for leftover in (scratch, old):
            shutil.rmtree(leftover, ignore_errors=True)
        group = zarr.create_group(scratch, zarr_format=3, attributes={layout.ATTRIBUTE: attributes})
        for name, (width, dtype, about) in arrays.items():
            length, chunk = (block_size, block_size) if name == "tiles" else (rows, chunk_rows)
            shapes = {"shape": (blocks, length, width), "chunks": (1, chunk, width)}
            fill = np.inf if name == "extras" else 0
            if width:
                _create_array(group, name, **shapes, dtype=dtype, fill_value=fill, attributes=about)
        data = np.frombuffer(head_bytes, np.uint8)
        group.create_array("head", data=data, chunks=data.shape, chunk_key_encoding=_FLAT_KEYS)
        if path.exists():
            path.rename(old)
        scratch.rename(path)
        shutil.rmtree(old, ignore_errors=True)


def write_cells(store: Store, cells: Cells) -> None:
    """The table appears whole or not at all."""
    scratch = store.path / ".cells.new"
    with writing_to(store.path):
        about = {"count": len(cells), "columns": cells.names}
        group = zarr.create_group(scratch, zarr_format=3, overwrite=True, attributes=about)
        for name in cells.names:
            values = cells[name]
            rows = _BYTES_PER_COLUMN_CHUNK // (values.itemsize * math.prod(values.shape[1:]))
            chunks = (max(1, min(rows, len(values))), *values.shape[1:])
            _create_array(group, name, data=values, chunks=chunks, config={"write_empty_chunks": True})
        scratch.rename(store.path / "cells")


def _create_array(group: zarr.Group, name: str, **settings: Any) -> None:
    codecs = [BloscCodec(cname="zstd", clevel=1, shuffle="shuffle"), Crc32cCodec()]
    group.create_array(name, compressors=codecs, chunk_key_encoding=_FLAT_KEYS, **settings)


@contextmanager
def exclusive(path: Path) -> Iterator[None]:
    """One run per store. The system releases the lock when its holder dies, so it is never stale."""
    lock = FileLock(path.with_name(f".{path.name}.lock"), timeout=0)
    with writing_to(path.parent):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire()
        except Timeout:
            raise StoreError(
                f"{path}: another process is writing it. Wait for that, or use another --out."
            ) from None
    try:
        yield
    finally:
        lock.release()


def update_slide(store: Store, slide: Mapping[str, object]) -> None:
    """Record where the same slide now is."""
    with writing_to(store.path):
        store.group.attrs[layout.ATTRIBUTE] = {**store.group.attrs[layout.ATTRIBUTE], "slide": dict(slide)}


def drop_cells(store: Store) -> None:
    with writing_to(store.path):
        if (store.path / "cells").exists():
            shutil.rmtree(store.path / "cells")


def clear_block(store: Store, block: int) -> None:
    drop_cells(store)
    with writing_to(store.path):
        for name in ("tiles", "regions", "features", "extras"):  # the records first
            for chunk in (store.path / name).glob(f"c.{block}.*"):
                chunk.unlink()


def tidy_up(store: Store) -> None:
    """Remove what only mattered while the store was being written."""
    shutil.rmtree(store.path / ".locks", ignore_errors=True)
    moved_to_cells = store.path.glob("extras/c.*") if (store.path / "cells").exists() else ()
    for leftover in (*store.path.glob("*/*.partial"), *moved_to_cells):
        leftover.unlink(missing_ok=True)


class BlockWriter:
    """Appends one block's tiles in order, taking up after those already there."""

    def __init__(self, store: Store, block: int) -> None:
        self._store, self._block = store, block
        # A worker that was given up for lost may still be at this block.
        self._lock = FileLock(store.path / ".locks" / str(block))
        with writing_to(store.path):
            self._lock.acquire()
        self._records = store.block_records(block).copy()
        self._stored_rows = int(self._records["rows"].sum())
        self._waiting: list[Regions] = []
        self._changed, self._flushed_at = False, time.monotonic()

    def add(
        self,
        tile: int,
        status: Status,
        regions: Regions | None = None,
        *,
        plane: int = 0,
        blur_um: float = 0.0,
        unreadable_share: float = 0.0,
    ) -> None:
        slot = tile % self._store.block_size
        if self._records["status"][slot] != Status.PENDING:
            return
        rows, crc = (len(regions), layout.checksum(regions)) if regions else (0, 0)
        self._waiting += [regions] if regions else []
        self._records[slot] = (status, rows, crc, plane, blur_um, unreadable_share)
        self._changed = True
        if time.monotonic() - self._flushed_at > FLUSH_EVERY_S:
            self._flush()

    def close(self) -> None:
        try:
            self._flush()
        finally:
            self._lock.release()

    def _flush(self) -> None:
        store, block = self._store, self._block
        with writing_to(store.path):
            if self._waiting:
                rows = Regions.join(self._waiting)
                span = slice(self._stored_rows, self._stored_rows + len(rows))
                store.regions[block, span], store.features[block, span] = rows.table, rows.codes
                if rows.columns:
                    extras = store.group["extras"]
                    parts = [rows.columns[name].reshape(len(rows), -1) for name in extras.attrs["shapes"]]
                    extras[block, span] = np.hstack(parts)
                self._stored_rows, self._waiting = span.stop, []
            if self._changed:
                store.tiles[block, : len(self._records)] = self._records[:, None].view(np.float64)
        self._changed, self._flushed_at = False, time.monotonic()
