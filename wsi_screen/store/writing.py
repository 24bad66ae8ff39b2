"""Create a store and append to it, so that a kill at any moment leaves it valid.

Every chunk belongs to one block and is replaced atomically. A block's rows are written first and its tile
records last, so a record never points at rows that are not there.
"""

import hashlib
import shutil
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

import numpy as np
import zarr
from filelock import FileLock, Timeout
from safetensors.numpy import save
from zarr.codecs import BloscCodec, Crc32cCodec

from wsi_screen.errors import StoreError
from wsi_screen.files import writing_to
from wsi_screen.store import layout
from wsi_screen.store.layout import Provenance, Status
from wsi_screen.store.reading import Store
from wsi_screen.store.regions import COLUMNS, Regions

FLUSH_EVERY_S = 4.0
_MAX_ROWS_PER_TILE = 2**20
"""More than a tile has locations. Rows that are never written cost nothing."""
_CHUNK_ROWS = 8400 * 2


def create_store(
    path: Path,
    provenance: Provenance,
    head: Mapping[str, np.ndarray],
    *,
    tile_count: int,
    channels: int,
    code_type: str,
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
    arrays = {
        "tiles": ((blocks, block_size, len(layout.TILE_COLUMNS)), block_size, "float64", layout.TILE_COLUMNS),
        "regions": ((blocks, rows, len(COLUMNS)), _CHUNK_ROWS, "float32", COLUMNS),
        "features": ((blocks, rows, channels), _CHUNK_ROWS, code_type, ()),
    }
    scratch, old = (path.with_name(f".{path.name}.{word}") for word in ("new", "old"))
    flat = {"name": "default", "separator": "."}
    with writing_to(path):
        for leftover in (scratch, old):
            shutil.rmtree(leftover, ignore_errors=True)
        group = zarr.create_group(scratch, zarr_format=3, attributes={layout.ATTRIBUTE: attributes})
        for name, (shape, chunk_rows, dtype, columns) in arrays.items():
            group.create_array(
                name,
                shape=shape,
                chunks=(1, chunk_rows, shape[2]),
                dtype=dtype,
                compressors=[BloscCodec(cname="zstd", clevel=1, shuffle="shuffle"), Crc32cCodec()],
                chunk_key_encoding=flat,
                attributes={"columns": list(columns)} if columns else {},
            )
        data = np.frombuffer(head_bytes, np.uint8)
        group.create_array("head", data=data, chunks=data.shape, chunk_key_encoding=flat)
        if path.exists():
            path.rename(old)
        scratch.rename(path)
        shutil.rmtree(old, ignore_errors=True)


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


def clear_block(store: Store, block: int) -> None:
    with writing_to(store.path):
        for name in ("tiles", "regions", "features"):  # the records first
            for chunk in (store.path / name).glob(f"c.{block}.*"):
                chunk.unlink()


def tidy_up(store: Store) -> None:
    """Remove what only mattered while the store was being written."""
    shutil.rmtree(store.path / ".locks", ignore_errors=True)
    for leftover in store.path.glob("*/*.partial"):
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
                self._stored_rows, self._waiting = span.stop, []
            if self._changed:
                store.tiles[block, : len(self._records)] = self._records[:, None].view(np.float64)
        self._changed, self._flushed_at = False, time.monotonic()
