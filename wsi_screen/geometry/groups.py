"""Groups of touching cells: sheets, follicles and clusters."""

import numpy as np

NO_GROUP = -1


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
    filled = np.flatnonzero(sizes := np.bincount(group[rows], minlength=count))
    totals = np.add.reduceat(values.take(rows, axis=0), (sizes.cumsum() - sizes)[filled], dtype=np.float32)
    sums[filled] = (totals.T / sizes[filled]).T
    return sums
