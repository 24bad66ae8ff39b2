"""Create a store and append to it, so that a kill at any moment leaves it valid.

Every chunk belongs to one block and is replaced atomically. A block's rows are written first and its tile
records last, so a record never points at rows that are not there.
"""

import hashlib
import math
import shutil
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import zarr
from filelock import Timeout
from safetensors.numpy import save
from zarr.codecs import BloscCodec, Crc32cCodec

from wsi_screen.errors import ModelError, StoreError, UsageError
from wsi_screen.files import file_name, locked, writing_to
from wsi_screen.geometry.maps import MAP_STRIDE
from wsi_screen.store import layout
from wsi_screen.store.arrays import FLAT_KEYS, attributes_of, write_array
from wsi_screen.store.layout import Provenance, Status
from wsi_screen.store.parts import Embedding, embedding_identity
from wsi_screen.store.reading import Store
from wsi_screen.store.regions import COLUMNS, Regions
from wsi_screen.store.table import Table

FLUSH_EVERY_S = 4.0
_MAX_ROWS_PER_TILE = 2**20
"""More than a tile has locations. Rows that are never written cost nothing."""
_EVERY_CHUNK: Any = {"write_empty_chunks": True}
"""Even one of zeros is written, so that a missing file always means damage."""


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
    tile_size: tuple[int, int] | None = None,
) -> None:
    """Replaces whatever is at `path`. It has room for maps if `tile_size`, a width and a height, is given."""
    block_size = layout.tiles_per_block(tile_count)
    blocks, rows = -(-tile_count // block_size), block_size * _MAX_ROWS_PER_TILE
    head_bytes = _packed(head)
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
    with _new_group(path, {layout.ATTRIBUTE: attributes}) as group:
        for name, (width, dtype, about) in arrays.items():
            length, chunk = (block_size, block_size) if name == "tiles" else (rows, chunk_rows)
            shapes = {"shape": (blocks, length, width), "chunks": (1, chunk, width)}
            if width:
                _create_array(group, name, **shapes, dtype=dtype, attributes=about)
        if tile_size:
            width, height = (math.ceil(side / MAP_STRIDE) for side in tile_size)
            chunks = (1, min(block_size, layout.MAPS_PER_CHUNK), height, width)
            for name in layout.MAP_NAMES:
                shape = (blocks, block_size, height, width)
                _create_array(group, f"maps/{name}", shape=shape, chunks=chunks, dtype="uint8")
        write_array(_folder(group) / "head", np.frombuffer(head_bytes, np.uint8))


def replace_head(store: Store, model: Mapping[str, Any], head: Mapping[str, np.ndarray]) -> None:
    """The new one has a name of its own, so that the root's attributes switch to it in one step."""
    attributes, old, data = attributes_of(store.path)[layout.ATTRIBUTE], store.head_name, _packed(head)
    sha256 = hashlib.sha256(data).hexdigest()
    name = old if sha256 == attributes["head_sha256"] else f"head-{sha256[:12]}"
    with writing_to(store.path):
        if name != old:
            _remove(store.path / name)
            write_array(store.path / name, np.frombuffer(data, np.uint8))
        _opened(store.path).attrs[layout.ATTRIBUTE] = attributes | {
            "model": model,
            "head": name,
            "head_sha256": sha256,
        }
    if name != old:
        _remove(store.path / old)


def _packed(tensors: Mapping[str, np.ndarray]) -> bytes:
    return save({name: np.array(tensor, order="C") for name, tensor in tensors.items()})


def _folder(group: zarr.Group) -> Path:
    return Path(group.store.root)


def _opened(path: Path) -> zarr.Group:
    return zarr.open_group(path, mode="r+", zarr_format=3)


def write_table(store: Store, table: Table, made_by: Mapping[str, Any]) -> None:
    """The table appears whole or not at all. If something else made the last one, its embeddings go."""
    if table.kind in store.tables and layout.digest(store.made_by(table.kind)) != layout.digest(made_by):
        _remove(store.path / "embeddings" / table.kind)
    about = {"count": len(table), "columns": table.all_names, "made_by": made_by}
    with _new_group(store.path / table.kind, about) as group:
        for name in table.all_names:
            _write_column(group, name, table[name])


def add_columns(
    store: Store, table: str, columns: Mapping[str, np.ndarray], made_by: Mapping[str, Any]
) -> None:
    """They show only once all are written. Columns that were added before can be replaced."""
    with writing_to(store.path):
        group = _opened(store.path / table)
        names, added = group.attrs["columns"], dict(group.attrs.get("added", {}))
        for name, values in columns.items():
            if len(values) != group.attrs["count"] or (name in names and name not in added):
                raise UsageError(f"{name!r} must be a new column, with a value for each of the {table}.")
        group.attrs["columns"] = others = [name for name in names if name not in columns]
        for name, values in columns.items():
            _remove(store.path / table / _checked(name))
            _write_column(group, name, values)
        group.attrs.update(columns=[*others, *columns], added=added | dict.fromkeys(columns, made_by))


def create_embedding(
    store: Store,
    rows: Table,
    name: str,
    channels: int,
    made_by: Mapping[str, Any],
    *,
    dtype: str = "float16",
    chunk_rows: int = 1024,
    overwrite: bool = False,
) -> list[slice]:
    """Begin or resume an embedding, and return the chunks of `rows` that are still to be written."""
    part = f"embeddings/{rows.kind}"
    if _checked(name) in store.listing(part) and not overwrite:
        old = Embedding(store, rows.kind, name)
        if old.identity != embedding_identity(made_by):
            raise StoreError(
                f"{store.path}: its embedding {name!r} was made by another encoder or with other settings. "
                "Use another --name to keep it, or --overwrite to replace it."
            )
        if np.array_equal(old.numbers, rows.numbers):
            if old.made_by.get("source") != made_by.get("source"):
                with writing_to(store.path):
                    zarr.open_array(store.path / part / name / "values", mode="r+").attrs["made_by"] = dict(
                        made_by
                    )
            return old.missing_chunks()
    with writing_to(store.path):
        zarr.open_group(store.path / "embeddings", mode="a").require_group(rows.kind)
    with _new_group(store.path / part / name, {}) as group:
        _write_column(group, "numbers", rows.numbers)
        shapes = {"shape": (len(rows), channels), "chunks": (chunk_rows, channels)}
        _create_array(
            group, "values", **shapes, dtype=dtype, fill_value=np.nan, attributes={"made_by": made_by}
        )
    return Embedding(store, rows.kind, name).missing_chunks()


def write_embedding(store: Store, table: str, name: str, chunk: slice, values: np.ndarray) -> None:
    """One of the chunks that `create_embedding` gave. Any process may write it, with no lock."""
    with writing_to(store.path), np.errstate(over="ignore"):
        array = zarr.open_array(store.path / "embeddings" / table / name / "values", mode="r+")
        if not np.isfinite(values := values.astype(array.dtype)).all():
            raise ModelError(f"The encoder of {name!r} gave values that are not finite. Try --device cpu.")
        array[chunk] = values


def drop_table(store: Store, name: str, *, keep_embeddings: bool = False) -> None:
    if not keep_embeddings:
        _remove(store.path / "embeddings" / name)
    _remove(store.path / name)


def _checked(name: str) -> str:
    if file_name(name) != name or name == "zarr.json" or name.endswith(".partial"):
        raise UsageError(f"{name!r} cannot name a part of a store. Use letters, digits, - and _.")
    return name


@contextmanager
def _new_group(path: Path, attributes: Mapping[str, Any]) -> Iterator[zarr.Group]:
    """It is written beside `path`, and takes its place once whole."""
    scratch = path.with_name(f".{path.name}.new")
    with writing_to(path):
        yield zarr.create_group(scratch, zarr_format=3, overwrite=True, attributes=dict(attributes))
        _remove(path)
        scratch.rename(path)


def _remove(path: Path) -> None:
    """By way of a hidden name, so that a kill never leaves half of it in view."""
    old = path.with_name(f".{path.name}.old")
    with writing_to(path):
        shutil.rmtree(old, ignore_errors=True)
        if path.exists():
            shutil.rmtree(path.rename(old), ignore_errors=True)


def _write_column(group: zarr.Group, name: str, values: np.ndarray) -> None:
    about = {}
    if values.dtype == object:  # an array of its own length in each row
        about = {"ends": np.cumsum([len(row) for row in values], dtype=int).tolist()}
        values = np.concatenate(list(values) or [np.empty(0, np.float32)])
    write_array(_folder(group) / name, values, about)


def _create_array(group: zarr.Group, name: str, **settings: Any) -> None:
    codecs = [BloscCodec(cname="zstd", clevel=1, shuffle="shuffle"), Crc32cCodec()]
    group.create_array(name, compressors=codecs, chunk_key_encoding=FLAT_KEYS, **settings)


@contextmanager
def exclusive(path: Path) -> Iterator[None]:
    """One writer per store."""
    with ExitStack() as stack:
        with writing_to(path.parent):
            try:
                stack.enter_context(locked(path.with_name(f".{path.name}.lock"), wait=False))
            except Timeout:
                raise StoreError(
                    f"{path}: another process is writing it. Wait for that, or use another --out."
                ) from None
        yield


def update_slide(store: Store, slide: Mapping[str, object]) -> None:
    """Record where the same slide now is."""
    with writing_to(store.path):
        _opened(store.path).attrs[layout.ATTRIBUTE] = {
            **attributes_of(store.path)[layout.ATTRIBUTE],
            "slide": dict(slide),
        }


def drop_cells(store: Store) -> None:
    """So that the finishing step runs again. Embeddings stay."""
    for name in ("cells", "groups", "obscured"):
        _remove(store.path / name)


def clear_block(store: Store, block: int) -> None:
    drop_cells(store)
    with writing_to(store.path):
        for name in ("tiles", "regions", "features", "extras", "maps/*"):  # the records first
            for chunk in store.path.glob(f"{name}/c.{block}.*"):
                chunk.unlink()


def tidy_up(store: Store) -> None:
    """Remove what only mattered while the store was being written."""
    shutil.rmtree(store.path / ".locks", ignore_errors=True)
    for leftover in (*store.path.glob("*/*.partial"), *store.path.glob("maps/*/*.partial")):
        leftover.unlink(missing_ok=True)


class BlockWriter:
    """Appends one block's tiles in order, taking up after those already there."""

    def __init__(self, store: Store, block: int) -> None:
        self._store, self._block = store, block
        # A worker that was given up for lost may still be at this block.
        self._lock = ExitStack()
        with writing_to(store.path):
            self._lock.enter_context(locked(store.path / ".locks" / str(block)))
        self._records = store.block_records(block).copy()
        self._stored_rows = int(self._records["rows"].sum())
        self._waiting: list[Regions] = []
        self._maps: dict[int, Mapping[str, np.ndarray]] = {}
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
        if regions is not None and regions.maps:
            self._maps[slot] = regions.maps
        self._records[slot] = (status, rows, crc, plane, blur_um, unreadable_share)
        self._changed = True
        if time.monotonic() - self._flushed_at > FLUSH_EVERY_S:
            self._flush()

    def close(self) -> None:
        with self._lock:
            self._flush()

    def _array(self, name: str) -> zarr.Array:
        return zarr.open_array(self._store.path / name, mode="r+", zarr_format=3).with_config(_EVERY_CHUNK)

    def _flush(self) -> None:
        store, block = self._store, self._block
        with writing_to(store.path):
            if self._waiting:
                rows = Regions.join(self._waiting)
                span = slice(self._stored_rows, self._stored_rows + len(rows))
                self._array("regions")[block, span], self._array("features")[block, span] = (
                    rows.table,
                    rows.codes,
                )
                if rows.columns:
                    extras = self._array("extras")
                    parts = [rows.columns[name].reshape(len(rows), -1) for name in extras.attrs["shapes"]]
                    extras[block, span] = np.hstack(parts)
                self._stored_rows, self._waiting = span.stop, []
            for name in {name for maps in self._maps.values() for name in maps}:
                slots = [slot for slot, maps in self._maps.items() if name in maps]
                array = self._array(f"maps/{name}")
                span = slice(min(slots), max(slots) + 1)
                rasters = np.zeros((span.stop - span.start, *array.shape[2:]), np.uint8)
                rasters[np.subtract(slots, span.start)] = [self._maps[slot][name] for slot in slots]
                array[block, span] = rasters
            self._maps = {}
            if self._changed:
                self._array("tiles")[block, : len(self._records)] = self._records[:, None].view(np.float64)
        self._changed, self._flushed_at = False, time.monotonic()
