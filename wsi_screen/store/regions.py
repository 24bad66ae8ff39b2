"""What Stage I makes of a tile: the currency between detector, store and scoring."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

COLUMNS = ("x1", "y1", "x2", "y2", "objectness", "location", "level", "low", "step")
_CACHED_ROWS = 1600
"""So many decoded rows stay in a CPU's cache until they are multiplied."""


@dataclass(frozen=True)
class Regions:
    """Rows are ordered by level. A feature is `low + step * codes`."""

    table: np.ndarray
    codes: np.ndarray

    def __len__(self) -> int:
        return len(self.table)

    def __getitem__(self, rows: slice | np.ndarray) -> "Regions":
        return Regions(self.table[rows], self.codes[rows])

    @classmethod
    def join(cls, parts: Sequence["Regions"]) -> "Regions":
        return cls(np.concatenate([p.table for p in parts]), np.concatenate([p.codes for p in parts]))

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

    def features(self) -> np.ndarray:
        features = self.codes * self.table[:, 8:9]
        features += self.table[:, 7:8]
        return features

    def similarity(self, matrix: np.ndarray, offset: np.ndarray) -> np.ndarray:
        """`matrix @ features.T + offset` over the leading channels, with the sums folded into the product."""
        channels, weights = matrix.shape[1], np.hstack([matrix, matrix.sum(axis=1, keepdims=True), offset])
        result = np.empty((len(matrix), len(self)), np.float32)
        buffer = np.zeros((min(len(self), _CACHED_ROWS), channels + 2), np.float32)
        for start in range(0, len(self), _CACHED_ROWS):
            part = self[start : start + _CACHED_ROWS]
            inputs = buffer[: len(part)]
            inputs[:, :channels] = part.codes[:, :channels]
            inputs *= part.table[:, 8:9]
            inputs[:, channels], inputs[:, channels + 1] = part.table[:, 7], 1
            np.matmul(weights, inputs.T, out=result[:, start : start + len(part)])
        return result
