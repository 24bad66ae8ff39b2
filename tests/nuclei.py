"""Cell tables built in memory, on a slide 1 mm square."""

import numpy as np

from wsi_screen.geometry.grid import TileGrid
from wsi_screen.store.table import Table

MPP = np.array([0.25, 0.25])
GRID = TileGrid(4000, 4000, 2, 2, 1024, 48)


def nuclei(points_um, **columns):
    points = np.reshape(points_um, (-1, 2)) / MPP
    (x, y), count = points.T, len(points)
    columns = {"nucleus_area_um2": 40, "cell_area_um2": np.nan, "cell_score": 0.9} | columns
    return Table(
        {"tile": GRID.tile_at(points), "location": np.arange(count), "plane": np.zeros(count, np.int16)}
        | {"x": x, "y": y, "x1": x - 14, "y1": y - 14, "x2": x + 14, "y2": y + 14}
        | {name: np.broadcast_to(values, count).astype(np.float32) for name, values in columns.items()}
    )


def honeycomb(centre_um, radius_um, spacing_um=12):
    row, column = np.mgrid[-20:21, -20:21].reshape(2, -1)
    points = spacing_um * np.column_stack([column + row % 2 / 2, row * np.sqrt(3) / 2])
    return points[np.hypot(*points.T) <= radius_um] + centre_um
