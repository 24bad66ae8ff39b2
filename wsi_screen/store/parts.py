"""The parts of a store that are read only when asked for: columns, embeddings and maps."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from wsi_screen.store.arrays import Array
from wsi_screen.store.layout import MAPS_PER_CHUNK, digest
from wsi_screen.store.table import Table, row_finder

Guard = Callable[..., AbstractContextManager[None]]
"""Turns whatever goes wrong in reading into a message about the store, with any remedy that it is given."""

_ROWS_PER_CHECK = 50_000


class Guarded(Protocol):
    path: Path

    def undamaged(self, remedy: str | None = None) -> AbstractContextManager[None]: ...


class Column:
    """A column of numbers is read whole and kept. Outlines are large, so they are read by the row."""

    def __init__(self, path: Path, count: int, guard: Guard) -> None:
        self._path, self._count, self._guard = path, count, guard

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, rows: slice | np.ndarray) -> np.ndarray:
        with self._guard():
            return self._values[rows]

    def verify(self) -> None:
        for start in range(0, self._count, _ROWS_PER_CHECK):
            self[start : start + _ROWS_PER_CHECK]

    @cached_property
    def _values(self) -> np.ndarray | Array:
        array = Array(self._path)
        if "ends" in array.attrs:
            return np.fromiter(np.split(array[:], array.attrs["ends"])[:-1], object, self._count)
        return array if len(array.shape) > 1 else array[:]


def embedding_identity(made_by: Mapping[str, Any]) -> str:
    """Equal for embeddings whose vectors can be compared. `source` only says where the weights lay."""
    return digest({key: value for key, value in made_by.items() if key != "source"})


class Embedding:
    """Vectors for the rows of a table. They are kept by id, and so outlast the table's repair."""

    def __init__(self, store: Guarded, table: str, name: str) -> None:
        self._path, self._guard, self.name = store.path / "embeddings" / table / name, store.undamaged, name
        self._remedy = f"Make {self.name!r} again with `wsi-screen embed --overwrite`."
        with self._guard(self._remedy):
            self._values = Array(self._path / "values")
            self.made_by: dict[str, Any] = self._values.attrs["made_by"]
        self.channels: int = self._values.shape[1]
        self.identity = embedding_identity(self.made_by)

    @cached_property
    def numbers(self) -> np.ndarray:
        with self._guard(self._remedy):
            return Array(self._path / "numbers")[:]

    def missing_chunks(self) -> list[slice]:
        there = {file.name for file in (self._path / "values").iterdir()}
        count, size = self._values.shape[0], self._values.chunks[0]
        starts = (start for start in range(0, count, size) if f"c.{start // size}.0" not in there)
        return [slice(start, min(start + size, count)) for start in starts]

    def of(self, rows: Table) -> np.ndarray:
        with self._guard(self._remedy):
            if ((places := self._find(rows.numbers)) < 0).any():
                raise ValueError(f"{self.name!r} lacks some of its {rows.kind}")
            return self._values[places].astype(np.float32)

    @cached_property
    def _find(self) -> Callable[[np.ndarray], np.ndarray]:
        return row_finder(self.numbers)


class Maps(Mapping[int, Mapping[str, np.ndarray]]):
    """A slide's maps can take a gigabyte, so only the chunks that were last used stay in memory."""

    def __init__(self, arrays: Mapping[str, Array], tiles: list[int], guard: Guard) -> None:
        self._arrays, self._tiles, self._guard = arrays, dict.fromkeys(tiles), guard
        self._chunk = lru_cache(4 * len(arrays))(Array.chunk)

    def __len__(self) -> int:
        return len(self._tiles)

    def __iter__(self) -> Iterator[int]:
        return iter(self._tiles)

    def __getitem__(self, tile: int) -> Mapping[str, np.ndarray]:
        if tile not in self._tiles:
            raise KeyError(tile)
        block, slot = divmod(tile, next(iter(self._arrays.values())).shape[1])
        chunk, slot = divmod(slot, MAPS_PER_CHUNK)
        with self._guard():
            return {name: self._chunk(array, block, chunk)[slot] for name, array in self._arrays.items()}
