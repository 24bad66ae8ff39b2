"""A tile of dusty glass is run as a few small windows, whose regions are put back in the tile."""

from collections.abc import Callable, Sequence

import numpy as np

from wsi_screen.geometry.boxes import centres
from wsi_screen.geometry.windows import REACH, SIDE, Window
from wsi_screen.networks.architecture import Frame
from wsi_screen.store.regions import COLUMNS, Regions


def whole_or_in_windows(
    run: Callable[[list[np.ndarray]], list[Regions]],
    tiles: list[np.ndarray],
    frames: Sequence[Frame],
    stride: int | None,
) -> list[Regions]:
    """`run` takes images of one size."""
    if stride is None or not frames:
        return run(tiles)
    framed = list(zip(tiles, frames, strict=True))
    whole = iter(run([tile for tile, frame in framed if not frame.windows]))
    parts = iter(run([window.of(tile) for tile, frame in framed for window in frame.windows]))
    return [
        _as_one_tile([(window, next(parts)) for window in frame.windows], tile.shape[1], stride)
        if frame.windows
        else next(whole)
        for tile, frame in framed
    ]


def _as_one_tile(found: list[tuple[Window, Regions]], width: int, stride: int) -> Regions:
    """In the tile's pixels and locations, so that a cell has the id that it would have had."""
    off_mark = []
    for window, regions in found:
        regions.move(np.array([window.left, window.top]), np.ones(2))
        row, column = np.divmod(regions.location, SIDE // stride)
        row, column = row + window.top // stride, column + window.left // stride
        regions.table[:, COLUMNS.index("location")] = row * (width // stride) + column
        off_mark.append(np.abs(centres(regions.box) - window.mark).max(axis=1))
    # Where windows overlap, a region is taken from the one that shows most of its surroundings.
    distances = np.concatenate(off_mark)
    nearest_first = np.argsort(distances, kind="stable")[: np.count_nonzero(distances <= REACH)]
    regions = Regions.join([regions for _, regions in found])[nearest_first]
    return regions[np.unique(regions.location, return_index=True)[1]]
