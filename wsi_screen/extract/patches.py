"""The `patches` table: a grid of squares over all of a slide that is not blank."""

import math

import numpy as np
import shapely

from wsi_screen.geometry.grid import TileGrid
from wsi_screen.slides.crops import Squares, read_crops
from wsi_screen.slides.quality import BLANK_TEST_MPP, is_blank
from wsi_screen.slides.slide import Slide
from wsi_screen.store.layout import Status
from wsi_screen.store.reading import Store
from wsi_screen.store.table import Table

VERSION = 1

_MOST_TINT = 20
"""Between the channels of glass. Thin colloid can be as even as glass, but it is stained."""
_PLACES = 2**10
"""Along a tile's side. A patch's id tells its centre, so no id comes to mean another place on a new grid."""
_PIXELS_PER_READ = 2**22


def find_patches(slide: Slide, store: Store, side_um: float) -> Table:
    grid, records, side_px = store.grid, store.finished_records(), side_um / store.mpp
    xs, ys = map(grid_centres, (grid.width_px, grid.height_px), side_px)
    centres = np.stack(np.meshgrid(xs, ys), axis=-1).reshape(-1, 2)
    boxes = np.hstack([centres - side_px / 2, centres + side_px / 2])
    wanted = _touches(boxes, grid, records["status"] == Status.SCREENED)
    if store.roi is not None:
        wanted[wanted] = shapely.intersects(store.roi, shapely.box(*boxes[wanted].T))
    tiles = grid.tile_at(centres)
    planes = _planes(records)[tiles]
    rows = np.flatnonzero(wanted)
    rows = rows[np.argsort(tiles[rows], kind="stable")]
    rows = rows[_show_something(slide, Squares(centres[rows], np.full(len(rows), side_um), planes[rows]))]

    cores = grid.core_px(tiles[rows])
    places = ((centres[rows] - cores[:, :2]) / (cores[:, 2:] - cores[:, :2]) * _PLACES).clip(0, _PLACES - 1)
    where = np.hstack([centres[rows], boxes[rows]]).astype(np.float32).T
    columns = {"tile": tiles[rows], "location": places.astype(np.int64) @ (1, _PLACES), "plane": planes[rows]}
    return Table(columns | dict(zip(("x", "y", "x1", "y1", "x2", "y2"), where, strict=True)), "patches")


def grid_centres(length: float, side: float) -> np.ndarray:
    """As few squares as cover `length`. They overlap a little rather than reach past the picture's edge."""
    count = math.ceil((length - 1) / side)
    return np.linspace(side / 2, length - side / 2, count) if count > 1 else np.array([length / 2])


def _touches(boxes_px: np.ndarray, grid: TileGrid, is_chosen: np.ndarray) -> np.ndarray:
    """Which boxes reach into a chosen tile, by a summed-area table."""
    sums = np.pad(is_chosen.reshape(grid.rows, grid.columns).cumsum(0).cumsum(1), ((1, 0), (1, 0)))
    top, left = np.divmod(grid.tile_at(boxes_px[:, :2]), grid.columns)
    bottom, right = np.add(np.divmod(grid.tile_at(boxes_px[:, 2:]), grid.columns), 1)
    return sums[bottom, right] - sums[top, right] - sums[bottom, left] + sums[top, left] > 0


def _planes(records: np.ndarray) -> np.ndarray:
    """A tile that was not screened chose no focal plane, and takes the slide's commonest."""
    is_screened, planes = records["status"] == Status.SCREENED, records["plane"].astype(np.int16)
    return np.where(is_screened, planes, np.bincount(planes[is_screened], minlength=1).argmax()).astype(
        np.int16
    )


def _show_something(slide: Slide, squares: Squares) -> np.ndarray:
    """Only what is certainly glass is left out, and what cannot be read, which `run` has reported."""
    shown: list[bool] = []
    while len(shown) < len(squares):
        side_px = math.ceil(squares.side_um[0] / BLANK_TEST_MPP)
        part = squares[len(shown) : len(shown) + max(1, _PIXELS_PER_READ // side_px**2)]
        crops, is_lost = read_crops(slide, part, side_px)
        is_tinted = np.ptp(crops[:, ::4, ::4].mean(axis=(1, 2)), axis=1) > _MOST_TINT
        shown += ((is_tinted | [not is_blank(crop) for crop in crops]) & ~is_lost).tolist()
    return np.array(shown, bool)
