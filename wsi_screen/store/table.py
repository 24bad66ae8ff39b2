"""A table of cells, groups or patches, in named columns that are read only when asked for."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, overload

import numpy as np

from wsi_screen.store.regions import Regions

BOX = ("x1", "y1", "x2", "y2")
LOCATION_BITS, TILE_BITS = 20, 24
ID_KINDS = ("cells", "groups", "patches")
"""The last 48 bits of an id are the index of its table here, its tile and its location."""


@dataclass(frozen=True)
class _Selection:
    column: Any
    rows: np.ndarray

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, rows: slice | np.ndarray) -> np.ndarray:
        return self.column[self.rows[rows]]


@dataclass(frozen=True)
class _Span:
    column: Any
    span: slice

    def __len__(self) -> int:
        return len(self[:])

    def __getitem__(self, rows: slice | np.ndarray) -> np.ndarray:
        return self.column[self.span][rows]


@dataclass
class Lazy:
    """A column that is computed when it is first read, and then kept."""

    compute: Callable[[], np.ndarray]

    @cached_property
    def values(self) -> np.ndarray:
        return self.compute()

    def __getitem__(self, rows: slice | np.ndarray) -> np.ndarray:
        return self.values[rows]


class Table:
    """`table["x"]` is a column and `table[rows]` a smaller table. docs/store.md lists the columns."""

    def __init__(self, columns: Mapping[str, Any], kind: str = "cells") -> None:
        """A column is an array, or anything else that gives an array when indexed."""
        self.columns, self.kind = columns, kind
        self.all_names = list(columns)
        self.names = [name for name in columns if not name.startswith(("trait.", "head."))]
        """Without the columns that only heads read."""
        self.kept: dict[Hashable, np.ndarray] = {}
        """What words have scored on these rows, so that an edit of one class does not score them all."""

    @classmethod
    def of(cls, regions: Regions, tile: int = 0) -> "Table":
        """Every region of one tile, unmerged."""
        place = {"tile": np.full(len(regions), tile), "row": np.arange(len(regions))}
        place |= {"location": regions.location, **dict(zip(BOX, regions.box.T, strict=True))}
        return cls({**place, "cell_score": regions.objectness, **regions.columns})

    def __len__(self) -> int:
        return len(self.columns["tile"])

    def __contains__(self, name: str) -> bool:
        return name in self.columns

    @overload
    def __getitem__(self, key: str) -> np.ndarray: ...
    @overload
    def __getitem__(self, key: slice | np.ndarray) -> "Table": ...
    def __getitem__(self, key: "str | slice | np.ndarray") -> "np.ndarray | Table":
        if isinstance(key, str):
            return self.columns[key][:]
        rows = np.arange(*key.indices(len(self))) if isinstance(key, slice) else np.asarray(key)
        rows = np.flatnonzero(rows) if rows.dtype == bool else rows.astype(np.int64)
        return Table({name: _Selection(column, rows) for name, column in self.columns.items()}, self.kind)

    def parts(self, size: int) -> list["Table"]:
        """Runs of `size` rows, whose columns are views of this table's. There is at least one."""
        spans = (slice(start, start + size) for start in range(0, max(len(self), 1), size))
        return [
            Table({name: _Span(c, span) for name, c in self.columns.items()}, self.kind) for span in spans
        ]

    def add(self, **columns: Any) -> "Table":
        return Table({**self.columns, **columns}, self.kind)

    @cached_property
    def numbers(self) -> np.ndarray:
        """The last 48 bits of each row's id."""
        kind = ID_KINDS.index(self.kind) if self.kind in ID_KINDS else 0
        return (self.tile.astype(np.int64) | kind << TILE_BITS) << LOCATION_BITS | self.location

    @cached_property
    def rows_numbered(self) -> Callable[[np.ndarray], np.ndarray]:
        return row_finder(self.numbers)

    @cached_property
    def box_px(self) -> np.ndarray:
        return np.column_stack([self[name] for name in BOX])

    @cached_property
    def tile(self) -> np.ndarray:
        return self["tile"]

    @cached_property
    def location(self) -> np.ndarray:
        return self["location"]

    @cached_property
    def objectness(self) -> np.ndarray:
        return self["cell_score"] if "cell_score" in self else np.ones(len(self), np.float32)

    @cached_property
    def scores(self) -> np.ndarray:
        """[rows, classes], once the table has been scored."""
        return self["scores"]

    @cached_property
    def best(self) -> np.ndarray:
        """Each row's class: its highest score, unless a `best` column says otherwise."""
        return self["best"] if "best" in self else self.scores.argmax(axis=1)

    @cached_property
    def score(self) -> np.ndarray:
        return self.scores[np.arange(len(self)), self.best]


def row_finder(numbers: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """A function from some numbers to their places in `numbers`, or -1."""
    order = np.argsort(numbers, kind="stable")
    known, rows = np.append(numbers[order], np.iinfo(np.int64).max), np.append(order, -1)

    def find(wanted: np.ndarray) -> np.ndarray:
        places = np.searchsorted(known, wanted)
        return np.where(known[places] == wanted, rows[places], -1)

    return find
