"""What Stage I makes of a tile: boxes, features and any further columns."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

COLUMNS = ("x1", "y1", "x2", "y2", "objectness", "location", "level", "low", "step")
LARGEST_CODE = {"uint8": 255, "int16": 32767}
_CACHED_ROWS = 1600
"""So many decoded rows stay in a CPU's cache until they are multiplied."""


@dataclass(frozen=True)
class Regions:
    """Rows are ordered by level. A feature is `low + step * codes`."""

    table: np.ndarray
    codes: np.ndarray
    columns: Mapping[str, np.ndarray] = field(default_factory=dict)
    maps: dict[str, np.ndarray] = field(default_factory=dict)
    """uint8 rasters of the whole tile, which a tile without regions has too."""

    @classmethod
    def pack(
        cls,
        box: np.ndarray,
        objectness: np.ndarray,
        location: np.ndarray,
        features: np.ndarray,
        code_type: str,
        columns: Mapping[str, np.ndarray] | None = None,
    ) -> "Regions":
        """Regions of one level, with their features rounded to `code_type`."""
        low, step = np.zeros(len(box)), np.ones(len(box))
        if largest := LARGEST_CODE.get(code_type):
            low, step = features.min(axis=1), np.ptp(features, axis=1).clip(1e-6) / largest
            features = ((features - low[:, None]) / step[:, None]).round()
        table = np.column_stack([box, objectness, location, np.zeros(len(box)), low, step])
        named = {name: np.array(values, np.float32) for name, values in (columns or {}).items()}
        return cls(table.astype(np.float32), features.astype(code_type), named)

    @classmethod
    def none(cls, shapes: Mapping[str, tuple[int, ...]]) -> "Regions":
        columns = {name: np.empty((0, *shape), np.float32) for name, shape in shapes.items()}
        return cls(np.empty((0, len(COLUMNS)), np.float32), np.empty((0, 0)), columns)

    def __len__(self) -> int:
        return len(self.table)

    def __getitem__(self, rows: slice | np.ndarray) -> "Regions":
        columns = {name: values[rows] for name, values in self.columns.items()}
        return Regions(self.table[rows], self.codes[rows], columns, self.maps)

    @classmethod
    def join(cls, parts: Sequence["Regions"]) -> "Regions":
        columns = {name: np.concatenate([p.columns[name] for p in parts]) for name in parts[0].columns}
        table, codes = np.concatenate([p.table for p in parts]), np.concatenate([p.codes for p in parts])
        return cls(table, codes, columns)

    def move(self, origin: np.ndarray, scale: np.ndarray) -> None:
        """Take every coordinate to `origin + scale * point`, in place."""
        self.box[:] = self.box * np.tile(scale, 2) + np.tile(origin, 2)
        for name, values in self.columns.items():
            if name in ("x", "y") or values.ndim == 3:
                axis = {"x": np.s_[:1], "y": np.s_[1:]}.get(name, np.s_[:])
                values[:] = values * scale[axis] + origin[axis]

    @property
    def box(self) -> np.ndarray:
        return self.table[:, :4]

    @property
    def objectness(self) -> np.ndarray:
        return self.table[:, 4]

    @property
    def location(self) -> np.ndarray:
        return self.table[:, 5].astype(np.int64)

    @property
    def level(self) -> np.ndarray:
        return self.table[:, 6].astype(np.int64)

    @property
    def low(self) -> np.ndarray:
        return self.table[:, 7]

    @property
    def step(self) -> np.ndarray:
        return self.table[:, 8]

    def features(self) -> np.ndarray:
        features = self.codes * self.step[:, None]
        features += self.low[:, None]
        return features

    def similarity(self, weights: np.ndarray) -> np.ndarray:
        """`matrix @ features.T + offset` over the leading channels, given their `weights_for_codes`."""
        channels, count = weights.shape[1] - 2, len(self)
        result = np.empty((len(weights), count), np.float32)
        buffer = np.zeros((min(count, _CACHED_ROWS), channels + 2), np.float32)
        for start in range(0, count, _CACHED_ROWS):
            rows, inputs = slice(start, start + _CACHED_ROWS), buffer[: count - start]
            inputs[:, :channels] = self.codes[rows, :channels]
            inputs *= self.step[rows, None]
            inputs[:, channels], inputs[:, channels + 1] = self.low[rows], 1
            np.matmul(weights, inputs.T, out=result[:, rows])
        return result


PerRegion = Callable[[Regions], np.ndarray]
"""From one whole tile to a row of numbers for each of its regions."""


def weights_for_codes(matrix: np.ndarray, offset: np.ndarray) -> np.ndarray:
    """With a column for `low` and one for the offset, so that one product does all the sums."""
    return np.hstack([matrix, matrix.sum(axis=1, keepdims=True), offset])
