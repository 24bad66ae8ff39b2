"""A dense model's boxes, and the cells that morph found on the same slide."""

import numpy as np

from wsi_screen.geometry.grid import TileGrid
from wsi_screen.heads.head import BOX_MEASUREMENTS
from wsi_screen.store.table import Table

_FINEST_STRIDE = 8
_REGION_BITS = 14
"""Enough for a tile's 8,400 locations. The bits above tell a cell from a region, and from others there."""


def on_dense_grid(cells: Table, grid: TileGrid) -> Table:
    """Each cell takes the tile and the embedding of the finest region that holds its centre."""
    points_px = np.column_stack([cells["x"], cells["y"]])
    tile = grid.tile_at(points_px)
    in_tile = (points_px - grid.core_px(tile)[:, :2]) / (grid.downsample_x, grid.downsample_y) + grid.margin
    across, down = (in_tile // _FINEST_STRIDE).astype(np.int64).T
    row = down * (grid.tile // _FINEST_STRIDE) + across
    order = np.argsort(region := tile << _REGION_BITS | row, kind="stable")
    rank = np.empty_like(row)
    rank[order] = np.arange(len(row)) - np.searchsorted(region[order], region[order])
    return cells.add(tile=tile, row=row, location=rank + 1 << _REGION_BITS | row)


def is_cell(location: int) -> bool:
    return location >= 1 << _REGION_BITS


def measured(boxes: Table, cells: Table) -> Table:
    """With the number of `nuclei` centred in each box, their highest atypia and their median measurements."""
    cells = cells[(cells.objectness >= 0.3) & (cells["head.not_a_cell"] < 0.5)]
    box, cell = _holding(boxes, cells)
    columns = {
        name: _quantile(cells[name][cell], box, len(boxes), 1 if name == "atypia" else 0.5)
        for name in BOX_MEASUREMENTS
    }
    return boxes.add(nuclei=np.bincount(box, minlength=len(boxes)), **columns)


def scored_by_boxes(cells: Table, boxes: Table) -> Table:
    """Each cell with the best scores of the boxes round it, so that its group is judged as morph's are."""
    box, cell = _holding(boxes, cells)
    scores = np.zeros((len(cells), boxes.scores.shape[1]), np.float32)
    np.maximum.at(scores, cell, boxes.scores[box])
    return cells.add(scores=scores)


def _holding(boxes: Table, cells: Table) -> np.ndarray:
    """[2, pairs] of a box, and a cell that is centred in it."""
    import shapely

    return shapely.STRtree(shapely.points(cells["x"], cells["y"])).query(shapely.box(*boxes.box_px.T))


def _quantile(values: np.ndarray, owner: np.ndarray, count: int, share: float) -> np.ndarray:
    """Of each owner's values that are not NaN."""
    values, owner = values[known := ~np.isnan(values)], owner[known]
    ordered, sizes = (
        np.append(values[np.lexsort((values, owner))], np.nan),
        np.bincount(owner, minlength=count),
    )
    place = np.where(sizes > 0, sizes.cumsum() - sizes + share * (sizes - 1), -1)
    return ((ordered[np.floor(place).astype(int)] + ordered[np.ceil(place).astype(int)]) / 2).astype(
        np.float32
    )
