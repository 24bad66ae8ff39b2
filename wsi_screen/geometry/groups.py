"""Groups of touching cells: sheets, follicles and clusters."""

from typing import Any

import numpy as np

NO_GROUP = -1
_SMALLEST_GROUP = 3
_SURE_CELL_SCORE = 0.3
_SMALLEST_NUCLEUS_UM2 = 26
"""Smaller ones are mostly leukocytes', which would chain an inflamed smear together."""
_RIM_UM = 4.0
"""The cytoplasm assumed round a nucleus where a crowd hides the cell's edge."""
_NUCLEUS_RADIUS_UM = 4.0
_LONGEST_REACH_UM = 15.0
"""Broad squamous cells overlap by chance, and at their full width would chain a whole slide together."""


def group_columns(cells: Any, mpp: np.ndarray) -> dict[str, np.ndarray]:
    """`group` and `group_size` for a table with nuclear and whole-cell areas, which may be NaN."""
    nucleus_um, cell_um = (np.sqrt(cells[name] / np.pi) for name in ("nucleus_area_um2", "cell_area_um2"))
    reach_um = np.fmax(cell_um, np.nan_to_num(nucleus_um, nan=_NUCLEUS_RADIUS_UM) + _RIM_UM)
    sure = (cells["cell_score"] >= _SURE_CELL_SCORE) & ~(cells["nucleus_area_um2"] < _SMALLEST_NUCLEUS_UM2)
    points_um = np.column_stack([cells["x"], cells["y"]]) * mpp
    label = touching(points_um[sure], reach_um[sure].clip(max=_LONGEST_REACH_UM))
    sizes = np.bincount(label)
    is_group = sizes >= _SMALLEST_GROUP
    group, size = np.full(len(sure), NO_GROUP, np.int32), np.ones(len(sure), np.int32)
    group[sure] = np.where(is_group, np.cumsum(is_group) - 1, NO_GROUP)[label]
    size[sure] = np.where(is_group, sizes, 1)[label]
    return {"group": group, "group_size": size}


def touching_pairs(points: np.ndarray, radii: np.ndarray) -> np.ndarray:
    """[2, pairs] of the discs that touch or overlap."""
    from scipy.spatial import KDTree

    first, second = pairs = KDTree(points).query_pairs(2 * radii.max(initial=0), output_type="ndarray").T
    return np.asarray(pairs[:, np.hypot(*(points[first] - points[second]).T) <= radii[first] + radii[second]])


def touching(points: np.ndarray, radii: np.ndarray) -> np.ndarray:
    """A label for each disc, from 0, shared with every disc that it touches, directly or through others."""
    if len(points) < 2:
        return np.arange(len(points))
    from scipy.sparse import coo_array, csgraph

    first, second = touching_pairs(points, radii)
    graph = coo_array((np.ones(len(first), bool), (first, second)), shape=(len(points),) * 2)
    return csgraph.connected_components(graph, directed=False)[1]


def members(group: np.ndarray, count: int | None = None) -> list[np.ndarray]:
    """The rows of the cells in each of `count` groups. A dark group may have none."""
    rows = np.flatnonzero(group != NO_GROUP)
    sizes = np.bincount(group[rows], minlength=count or 0)
    return np.split(rows[np.argsort(group[rows], kind="stable")], sizes.cumsum())[:-1]


def pooled(values: np.ndarray, group: np.ndarray, count: int) -> np.ndarray:
    """The mean of `values` [cells, ...] over each group's members, or 0 where it has none."""
    sums = np.zeros((count, *values.shape[1:]), np.float32)
    rows = np.flatnonzero(group != NO_GROUP)
    rows = rows[np.argsort(group[rows], kind="stable")]
    filled, starts, sizes = np.unique(group[rows], return_index=True, return_counts=True)
    sums[filled] = (np.add.reduceat(values[rows], starts, dtype=np.float32).T / sizes).T
    return sums
