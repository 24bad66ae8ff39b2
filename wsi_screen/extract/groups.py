"""Groups: sheets and clusters of epithelial cells, from nuclei that touch and from the detector's sheets."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from wsi_screen.geometry.grid import TileGrid
from wsi_screen.geometry.group_measurements import GROUP_MEASUREMENTS, Observed, measure
from wsi_screen.geometry.groups import NO_GROUP, members, pooled, touching, touching_pairs
from wsi_screen.geometry.maps import (
    DENSITY_STEP,
    blobs,
    empty_map,
    map_step_px,
    mean_inside,
    ragged,
    scaled,
)
from wsi_screen.store.table import BOX, Table

if TYPE_CHECKING:
    from shapely import Geometry

VERSION = 1
_NUCLEUS_CELL_SCORE = 0.3
_SURE_CELL_SCORE = 0.8
"""Nearly all real nuclei reach it, and fewer of the red cells that pass for one."""
_FEWEST_NUCLEI = 3
_FEWEST_LOOSE_NUCLEI, _FAINTEST_SHEET = 5, 0.25
"""Where the detector sees no sheet, three or four nuclei mostly touch by chance."""
_SMALLEST_NUCLEUS_UM2 = 22
"""Smaller ones are mostly the lobes of leukocytes, which would chain an inflamed smear together."""
_RIM_UM = 4.0
"""The cytoplasm assumed round a nucleus where a crowd hides the cell's edge."""
_NUCLEUS_RADIUS_UM = 4.0
_LONGEST_REACH_UM = 15.0
"""Broad squamous cells overlap by chance, and at their full width would chain a whole slide together."""
_SURE_SHEET = 128
_SMALLEST_SHEET_UM2 = 600
"""The size of about eight crowded nuclei. A smaller sheet is a group only if its nuclei were found."""
_LEAST_EPITHELIAL, _ROOM_FOR_A_NUCLEUS_UM2 = 0.45, 200
_SMALLEST_MASS_UM2, _DARK_DENSITY = 1000, 0.5
_SMALLEST_HOLE_PX = 6
_OUTLINE_TOLERANCE_UM = 2.0


def find_groups(
    cells: Table,
    epithelial: np.ndarray,
    maps: Mapping[str, np.ndarray],
    grid: TileGrid,
    mpp: np.ndarray,
    roi: "Geometry | None" = None,
) -> tuple[dict[str, np.ndarray], Table]:
    """The cells' columns `group` and `group_size`, and the group table.

    `epithelial` is each cell's probability of being neither a leukocyte nor blood nor debris.
    """
    import shapely

    step_px, sheet = map_step_px(grid), maps.get("sheet")
    points_px, reach_um = np.column_stack([cells["x"], cells["y"]]), _reach_um(cells)
    mask = empty_map(grid) if sheet is None else (sheet >= _SURE_SHEET).view(np.uint8)
    columns, rows = (points_px / step_px).astype(int).clip(0, np.subtract(mask.shape[::-1], 1)).T
    # In a crowd one nucleus says little of what it is, and the sheet that it lies in says more.
    is_eligible = (cells["cell_score"] >= _NUCLEUS_CELL_SCORE) & (mask[rows, columns] > 0)
    is_sure = cells["cell_score"] >= (_NUCLEUS_CELL_SCORE if sheet is None else _SURE_CELL_SCORE)
    is_sure &= ~(cells["nucleus_area_um2"] < _SMALLEST_NUCLEUS_UM2)
    is_eligible[is_sure] |= (
        _in_context(epithelial[is_sure], points_px[is_sure] * mpp, reach_um[is_sure]) >= 0.5
    )

    eligible = np.flatnonzero(is_eligible)
    chain = touching(points_px[eligible] * mpp, reach_um[eligible])
    linked = eligible[np.bincount(chain)[chain] >= _FEWEST_NUCLEI]
    mask = _painted(mask, points_px[linked] / step_px, reach_um[linked] / (step_px * mpp).mean())
    shapes, first_pixels = blobs(mask, _SMALLEST_HOLE_PX)

    group = np.full(len(cells), NO_GROUP, np.int32)
    inside, nuclei = shapely.STRtree(shapely.points(points_px[eligible] / step_px)).query(
        shapes, "intersects"
    )
    group[eligible[nuclei]] = inside
    unknown, density = np.full(len(shapes), np.nan, np.float32), maps.get("density")
    sheet_mean = unknown if sheet is None else mean_inside(sheet, shapes) / 255
    fewest = np.where(sheet_mean < _FAINTEST_SHEET, _FEWEST_LOOSE_NUCLEI, _FEWEST_NUCLEI)
    is_group = np.bincount(group + 1, minlength=len(shapes) + 1)[1:] >= fewest
    area_um2 = shapely.area(shapes) * (step_px * mpp).prod()
    is_sheet = (area_um2 >= _SMALLEST_SHEET_UM2) & (sheet_mean >= _FAINTEST_SHEET)
    if roi is not None:
        is_sheet &= shapely.intersects(roi, shapely.point_on_surface(scaled(shapes, step_px)))
    thickness = unknown if density is None else mean_inside(density, shapes) * DENSITY_STEP
    is_group = (is_group | is_sheet) & ~_is_pus(epithelial, group, area_um2, thickness)
    group = np.append(np.where(is_group, np.cumsum(is_group) - 1, NO_GROUP), NO_GROUP)[group].astype(np.int32)
    shapes, first_pixels = shapes[is_group], first_pixels[is_group]

    groups = _table(
        scaled(shapes, step_px),
        cells.add(group=group),
        mpp,
        density=thickness[is_group],
        sheet=sheet_mean[is_group],
    ).add(**_places(first_pixels, grid))
    return {"group": group, "group_size": np.append(groups["nuclei"], 1)[group].astype(np.int32)}, groups


def groups_of_members(cells: Table, mpp: np.ndarray) -> Table:
    """The group table of a store that kept only each cell's `group`. Its outlines are convex hulls."""
    import shapely

    rows = members(cells["group"])
    corners_px = cells.box_px[:, [0, 1, 2, 1, 2, 3, 0, 3]] if rows else np.empty((0, 8))
    paths = np.array([shapely.linestrings(corners_px[group].reshape(-1, 2)) for group in rows], object)
    first, unknown = np.array([group[0] for group in rows], int), np.full(len(rows), np.nan, np.float32)
    table = _table(shapely.convex_hull(paths), cells, mpp, density=unknown, sheet=unknown)
    return table.add(tile=cells.tile[first], location=cells.location[first])


def no_groups() -> Table:
    nothing = np.empty(0, np.float32)
    columns = dict.fromkeys(("x", "y", *BOX, "sheet", *GROUP_MEASUREMENTS), nothing)
    columns |= dict.fromkeys(("tile", "location", "plane"), nothing.astype(int))
    return Table(columns | {"outline": ragged([])}, "groups")


def _reach_um(cells: Table) -> np.ndarray:
    nucleus_um, cell_um = (np.sqrt(cells[name] / np.pi) for name in ("nucleus_area_um2", "cell_area_um2"))
    rim_um = np.nan_to_num(nucleus_um, nan=_NUCLEUS_RADIUS_UM) + _RIM_UM
    return np.asarray(np.fmax(cell_um, rim_um).clip(max=_LONGEST_REACH_UM))


def _in_context(epithelial: np.ndarray, points_um: np.ndarray, reach_um: np.ndarray) -> np.ndarray:
    """Averaged with the cells that each touches, so that stray mistakes in pus form no group."""
    pairs = touching_pairs(points_um, reach_um)
    cell, other = np.hstack([pairs, pairs[::-1]])
    sums = 2 * epithelial + np.bincount(cell, epithelial[other], len(epithelial))
    return np.asarray(sums / (2 + np.bincount(cell, minlength=len(epithelial))))


def _is_pus(
    epithelial: np.ndarray, group: np.ndarray, area_um2: np.ndarray, density: np.ndarray
) -> np.ndarray:
    """Which crowds are of leukocytes or red cells, by their members. The detector maps those as sheets too.

    The nuclei that a crowd has room for, and does not show, count as epithelial. A large dark crowd is always
    kept, since whatever shows of its nuclei passes for leukocytes.
    """
    seen, of_seen = (np.bincount(group + 1, weights, len(area_um2) + 1)[1:] for weights in (None, epithelial))
    hidden = (area_um2 / _ROOM_FOR_A_NUCLEUS_UM2 - seen).clip(0)
    is_mass = (area_um2 >= _SMALLEST_MASS_UM2) & (density >= _DARK_DENSITY)
    return np.asarray((of_seen + hidden < _LEAST_EPITHELIAL * (seen + hidden)) & ~is_mass)


def _painted(mask: np.ndarray, centres: np.ndarray, radii: np.ndarray) -> np.ndarray:
    """The mask with these discs added, and the chinks between them closed."""
    import cv2

    bits = 4  # of a pixel's fraction
    discs = np.column_stack([centres - 0.5, radii]) * 2**bits
    for x, y, radius in discs.round().astype(int).tolist():
        cv2.circle(mask, (x, y), radius, 1, cv2.FILLED, shift=bits)
    return cv2.morphologyEx(mask, cv2.MORPH_CLOSE, cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3)), mask)


def _table(
    shapes_px: np.ndarray, cells: Table, mpp: np.ndarray, density: np.ndarray, sheet: np.ndarray
) -> Table:
    import shapely

    nuclei = cells[cells["group"] != NO_GROUP]
    centres_um = np.column_stack([nuclei["x"], nuclei["y"]]) * mpp
    observed = Observed(
        scaled(shapes_px, mpp), density, nuclei["group"], centres_um, nuclei["nucleus_area_um2"]
    )
    x, y = shapely.get_coordinates(shapely.point_on_surface(shapes_px)).astype(np.float32).T
    shells = shapely.simplify(
        shapely.polygons(shapely.get_exterior_ring(shapes_px)), _OUTLINE_TOLERANCE_UM / mpp.mean()
    )
    outline = ragged([shapely.get_coordinates(shell).astype(np.float32) for shell in shells])
    box = shapely.bounds(shells).astype(np.float32)
    plane = pooled(nuclei["plane"], nuclei["group"], len(shapes_px)).round().astype(np.int16)
    place = {"x": x, "y": y, **dict(zip(BOX, box.T, strict=True)), "plane": plane, "outline": outline}
    return Table({**place, "sheet": sheet, **measure(observed)}, "groups")


def _places(pixels: np.ndarray, grid: TileGrid) -> dict[str, np.ndarray]:
    """What ids are made of: the tile of each group's first pixel, and that pixel's number in the tile."""
    step_px = map_step_px(grid)
    tile = grid.tile_at((pixels + 0.5) * step_px)
    column, row = (pixels + 0.5 - grid.core_px(tile)[:, :2] / step_px).astype(int).T
    return {"tile": tile, "location": row * grid.core + column}
