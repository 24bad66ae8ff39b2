"""The cell table: one row per cell, in named columns that are read only when asked for."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, overload

import numpy as np

from wsi_screen.store.regions import Regions

BOX = ("x1", "y1", "x2", "y2")


@dataclass(frozen=True)
class _Selection:
    column: Any
    rows: np.ndarray

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, rows: slice | np.ndarray) -> np.ndarray:
        return self.column[self.rows[rows]]


class Cells:
    """`cells["x"]` is a column and `cells[rows]` a smaller table. docs/store.md lists the columns."""

    def __init__(self, columns: Mapping[str, Any]) -> None:
        """A column is an array, or anything else that has a length and gives an array when indexed."""
        self._columns = columns
        self.names = list(columns)

    @classmethod
    def of(cls, regions: Regions, tile: int = 0) -> "Cells":
        """Every region of one tile, unmerged."""
        place = {"tile": np.full(len(regions), tile), "row": np.arange(len(regions))}
        box = dict(zip(BOX, regions.box.T, strict=True))
        place |= {"location": regions.location, **box}
        return cls({**place, "cell_score": regions.objectness, **regions.columns})

    def __len__(self) -> int:
        return len(self._columns["tile"])

    def __contains__(self, name: str) -> bool:
        return name in self._columns

    @overload
    def __getitem__(self, key: str) -> np.ndarray: ...
    @overload
    def __getitem__(self, key: slice | np.ndarray) -> "Cells": ...
    def __getitem__(self, key: str | slice | np.ndarray) -> "np.ndarray | Cells":
        if isinstance(key, str):
            return self._columns[key][:]
        rows = np.arange(len(self))[key]
        return Cells({name: _Selection(column, rows) for name, column in self._columns.items()})

    def add(self, **columns: np.ndarray) -> "Cells":
        return Cells({**self._columns, **columns})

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
        """[cells, classes], once the table has been scored."""
        return self["scores"]

    @cached_property
    def best(self) -> np.ndarray:
        """Each cell's class: its highest score, unless a `best` column says otherwise."""
        return self["best"] if "best" in self else self.scores.argmax(axis=1)

    @cached_property
    def score(self) -> np.ndarray:
        return self.scores[np.arange(len(self)), self.best]
