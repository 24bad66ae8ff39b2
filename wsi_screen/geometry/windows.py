"""Small windows round the few marks on a tile of glass. Lengths are in the pixels that the network is fed."""

from dataclasses import dataclass

import numpy as np

SIDE = 192
_COVERED = 48
"""A mark this near to a window's own needs no other window. The rest of a window is context."""
REACH = _COVERED + 16
"""A window answers for the regions that are centred this near to its mark."""
_STEP = 32
"""Windows start on the network's coarsest stride, so that it pools their pixels as it would in the tile."""
_MOST_WINDOWS = 8
"""More are seldom dust."""


@dataclass(frozen=True)
class Window:
    left: int
    top: int
    mark: np.ndarray
    """The x and y of what it is there to show."""

    @property
    def box(self) -> tuple[int, int, int, int]:
        return self.left, self.top, self.left + SIDE, self.top + SIDE

    def of(self, tile: np.ndarray) -> np.ndarray:
        return tile[self.top : self.top + SIDE, self.left : self.left + SIDE]


def windows_round(marks: np.ndarray, size: tuple[int, int]) -> tuple[Window, ...]:
    """For points in a tile of `size`, the first of which get the best view. Empty if it takes too many."""
    windows: list[Window] = []
    while len(marks):
        if len(windows) == _MOST_WINDOWS or min(size) <= SIDE:
            return ()
        corner = (np.round((marks[0] - SIDE / 2) / _STEP) * _STEP).clip(0, np.subtract(size, SIDE))
        windows.append(Window(int(corner[0]), int(corner[1]), marks[0]))
        marks = marks[np.abs(marks - marks[0]).max(axis=1) > _COVERED]
    return tuple(windows)
