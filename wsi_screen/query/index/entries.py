"""One file for each store: its cells sorted into clusters of like ones, with all that scoring them needs.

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

from wsi_screen import __version__
from wsi_screen.remote import is_remote
from wsi_screen.store.cells import Cells
from wsi_screen.store.layout import checksum
from wsi_screen.store.regions import Regions

FOLDER, SUFFIX = "search.index", ".safetensors"

_FORMAT = 2
_MAX_HEADER_BYTES = 2**20


def entry_name(store: Path) -> str:
    """zarr writes a chunk by renaming it into place, so every write shows in its folder's time."""
    if is_remote(store):  # which is uploaded whole, with this file last
        times = [(str(store), (store / "zarr.json").stat().st_mtime_ns)]
    else:
        with os.scandir(store) as parts:
            times = sorted(
                (part.name, part.stat().st_mtime_ns) for part in parts if not part.name.startswith(".")
            )
    state = repr((_FORMAT, __version__, times)).encode() + (store / "zarr.json").read_bytes()
    return hashlib.sha256(state).hexdigest()[:32] + SUFFIX


@dataclass(frozen=True)
class Entry:
    path: Path
    about: dict[str, Any]
    layout: dict[str, Any]
    start: int

    @classmethod
    def find(cls, folder: Path, store: Path) -> "Entry | None":
        """None unless the index has this store, whole and as it is now."""
        try:
            with (path := folder / entry_name(store)).open("rb") as file:
                size = os.fstat(file.fileno()).st_size
                layout = json.loads(file.read(min(int.from_bytes(file.read(8), "little"), _MAX_HEADER_BYTES)))
                about, start = json.loads(layout.pop("__metadata__")["about"]), file.tell()
            end = start + max((own["data_offsets"][1] for own in layout.values()), default=0)
        except (OSError, ValueError, LookupError, TypeError, AttributeError):
            return None
        return cls(path, about, layout, start) if end == size else None

    def cell_ids(self, cells: Cells) -> list[str]:
        return [f"{self.about['id_prefix']}{number:012x}" for number in cells["number"].tolist()]

    def open(self) -> "Mapped":
        return Mapped(self)


class Mapped:
    """An entry's arrays, mapped, since safetensors cannot read scattered rows. Keep it only briefly."""

    def __init__(self, entry: Entry) -> None:
        with entry.path.open("rb") as file:
            self._entry, self._data = entry, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)

    def __getitem__(self, name: str) -> np.ndarray:
        own = self._entry.layout[name]
        kind, bits = own["dtype"][0].lower(), int(own["dtype"][1:])  # safetensors calls "<f4" F32
        offset = self._entry.start + own["data_offsets"][0]
        return np.ndarray(own["shape"], f"<{kind}{bits // 8}", self._data, offset)

    def regions(self, rows: np.ndarray) -> Regions:
        return Regions(self["table"].take(rows, axis=0), self["codes"].take(rows, axis=0))

    def tile(self, tile: int) -> Regions:
        """As the store holds it, which the store's own checksum confirms."""
        edges = self["tile_edges"]
        regions = self.regions(self["by_tile"][edges[tile] : edges[tile + 1]])
        if checksum(regions) != self["tile_checksums"][tile]:
            raise ValueError("a tile fails its checksum")
        return regions

    def columns(self, prefix: str, rows: np.ndarray, names: Iterable[str] = ()) -> dict[str, np.ndarray]:
        """Those of `names` that the entry has, or else all."""
        layout = self._entry.layout
        keys = [prefix + name for name in names] or [key for key in layout if key.startswith(prefix)]
        return {key.removeprefix(prefix): self[key][rows] for key in keys if key in layout}
