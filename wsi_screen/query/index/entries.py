"""One file for each store and embedding: its rows sorted into clusters, with all that scoring them needs.

A file's name is a digest of the state of its store. So it is either current or not found.
"""

import hashlib
import json
import mmap
import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from wsi_screen import __version__, vocabulary
from wsi_screen.files import sha256_of
from wsi_screen.remote import as_text, is_remote
from wsi_screen.store.regions import Regions
from wsi_screen.store.table import Table

FOLDER, SUFFIX = "search.index", ".safetensors"

Added = tuple[str, str]
"""The table and the identity of an embedding that `embed` added."""

_FORMAT = 3
_MAX_HEADER_BYTES = 2**20
_LEXICON_SHA256 = sha256_of(Path(vocabulary.__file__).with_name("lexicon.yaml"))
"""An entry holds the evidence for each of its features."""


def entry_name(store: Path, added: Added | None = None) -> str:
    """zarr writes a chunk by renaming it into place, so every write shows in its folder's time."""
    if is_remote(store):  # which is uploaded whole, with this file last
        times = [(as_text(store), (store / "zarr.json").stat().st_mtime_ns)]
    else:
        with os.scandir(store) as parts:
            others = (".", "embeddings", "patches")
            times = sorted((p.name, p.stat().st_mtime_ns) for p in parts if not p.name.startswith(others))
        times += [(added[1], (store / "embeddings" / added[0]).stat().st_mtime_ns)] if added else []
    state = (
        repr((_FORMAT, __version__, _LEXICON_SHA256, added, times)).encode()
        + (store / "zarr.json").read_bytes()
    )
    return hashlib.sha256(state).hexdigest()[:32] + SUFFIX


def row_sums(arrays: Iterable[np.ndarray]) -> np.ndarray:
    """A checksum of each row, since a search reads too little of an entry to check all of it."""
    as_bytes = (np.ascontiguousarray(array).reshape(len(array), -1).view(np.uint8) for array in arrays)
    return np.asarray(1 + sum(rows.sum(axis=1, dtype=np.uint32) for rows in as_bytes), np.uint32)


@dataclass(frozen=True)
class Entry:
    path: Path
    about: dict[str, Any]
    layout: dict[str, Any]
    start: int

    @classmethod
    def find(cls, folder: Path, store: Path, added: Added | None = None) -> "Entry | None":
        """None unless the index has this store, whole and as it is now."""
        try:
            with (path := folder / entry_name(store, added)).open("rb") as file:
                size = os.fstat(file.fileno()).st_size
                layout = json.loads(file.read(min(int.from_bytes(file.read(8), "little"), _MAX_HEADER_BYTES)))
                about, start = json.loads(layout.pop("__metadata__")["about"]), file.tell()
            end = start + max((array["data_offsets"][1] for array in layout.values()), default=0)
        except (OSError, ValueError, LookupError, TypeError, AttributeError):
            return None
        return cls(path, about, layout, start) if end == size else None

    @property
    def columns(self) -> list[str]:
        return [key.removeprefix("row.") for key in self.layout if key.startswith("row.")]

    def cell_ids(self, rows: Table) -> list[str]:
        return [f"{self.about['id_prefix']}{number:012x}" for number in rows.numbers.tolist()]

    def open(self) -> "Mapped":
        return Mapped(self)


class Mapped:
    """An entry's arrays, mapped, since safetensors cannot read scattered rows. Keep it only briefly."""

    def __init__(self, entry: Entry) -> None:
        with entry.path.open("rb") as file:
            self.entry, self._data = entry, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)

    def __getitem__(self, name: str) -> np.ndarray:
        array = self.entry.layout[name]
        kind, bits = array["dtype"][0].lower(), int(array["dtype"][1:])  # safetensors calls "<f4" F32
        offset = self.entry.start + array["data_offsets"][0]
        return np.ndarray(array["shape"], f"<{kind}{bits // 8}", self._data, offset)

    def regions(self, rows: np.ndarray) -> Regions:
        return Regions(self["table"].take(rows, axis=0), self["codes"].take(rows, axis=0))

    def checked_regions(self, rows: np.ndarray) -> Regions:
        regions = self.regions(rows)
        self._check("region_sums", rows, [regions.table, regions.codes])
        return regions

    def checked_rows(self, rows: np.ndarray) -> Table:
        columns = {name: self[f"row.{name}"][rows] for name in self.entry.columns}
        self._check("row_sums", rows, columns.values())
        return Table(columns, self.entry.about["table"])

    def _check(self, sums: str, rows: np.ndarray, arrays: Iterable[np.ndarray]) -> None:
        if not np.array_equal(row_sums(arrays), self[sums][rows]):
            raise ValueError("a row fails its checksum")
