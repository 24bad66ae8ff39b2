"""Closed outlines."""

import numpy as np


def are_simple(rings: np.ndarray) -> np.ndarray:
    """Which of [rings, points, 2] neither cross nor touch themselves. Each ends with its first point.

    A ring that goes once round its middle, never turning back, cannot. That holds of nearly every cell,
    and is several times quicker to see than the general answer.
    """
    import shapely

    x, y = (axis - axis.mean(axis=1, keepdims=True) for axis in (rings[..., 0], rings[..., 1]))
    advances = (x[:, :-1] * y[:, 1:] - y[:, :-1] * x[:, 1:] > 1e-6).all(axis=1)
    laps = ((y[:, :-1] < 0) & (y[:, 1:] >= 0)).sum(axis=1)
    is_simple = advances & (laps == 1)
    is_simple[~is_simple] = shapely.is_valid(shapely.polygons(rings[~is_simple]))
    return is_simple
