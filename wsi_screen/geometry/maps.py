"""Coarse rasters of tiles, joined into one of the slide, and the outlines of what they show."""

from collections.abc import Mapping, Sequence

import numpy as np

from wsi_screen.geometry.grid import TileGrid

MAP_STRIDE = 8
"""The network's pixels in one pixel of a map, which makes that 4 µm wide."""
DENSITY_STEP = 0.01
"""The optical density that one level of the `density` map stands for."""
_ENOUGH_SAMPLES = 2000

TileMaps = Mapping[int, Mapping[str, np.ndarray]]
"""By tile and then by name. A map covers its whole tile, with the margins."""


def map_step_px(grid: TileGrid) -> np.ndarray:
    """The width and height of a map's pixel, in the slide's."""
    return MAP_STRIDE * np.array([grid.downsample_x, grid.downsample_y])


def empty_map(grid: TileGrid) -> np.ndarray:
    width, height = np.ceil((grid.width_px, grid.height_px) / map_step_px(grid)).astype(int)
    return np.zeros((height, width), np.uint8)


def mosaic(maps: TileMaps, name: str, grid: TileGrid) -> np.ndarray | None:
    """The tiles' cores side by side, with 0 where a tile has no such map. None if none has."""
    whole, margin = None, round(grid.margin / MAP_STRIDE)
    for tile, rasters in maps.items():
        if name in rasters:
            whole = empty_map(grid) if whole is None else whole
            place = np.array(divmod(tile, grid.columns))
            top, left = np.round(place * grid.core / MAP_STRIDE).astype(int)
            bottom, right = np.round((place + 1) * grid.core / MAP_STRIDE).astype(int)
            target = whole[top:bottom, left:right]
            core = rasters[name][margin:, margin:][: target.shape[0], : target.shape[1]]
            target[: core.shape[0], : core.shape[1]] = core
    return whole


def blobs(mask: np.ndarray, smallest: float = 0) -> tuple[np.ndarray, np.ndarray]:
    """The connected parts of a mask as polygons, and the x and y of each one's first pixel.

    Pixel (0, 0) spans 0 to 1. Parts and holes of fewer than `smallest` pixels are passed over.
    """
    import cv2
    import shapely

    contours, hierarchy = cv2.findContours(mask, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    shells = {}
    holes: dict[int, list[np.ndarray]] = {}
    for number, contour in enumerate(contours):
        if cv2.contourArea(contour) >= max(smallest, 1):
            if (parent := hierarchy[0, number, 3]) < 0:
                shells[number] = contour[:, 0]
            else:
                holes.setdefault(parent, []).append(contour[:, 0] + 0.5)
    order = sorted(shells, key=lambda number: tuple(shells[number][0, ::-1]))
    traced = np.array([shapely.Polygon(shells[n] + 0.5, holes.get(n)) for n in order], object)
    # A contour runs through the centres of pixels, and so touches itself where a part is one pixel wide.
    polygons = shapely.buffer(shapely.make_valid(traced), 0.5, quad_segs=1)
    return polygons, np.array([shells[number][0] for number in order], int).reshape(-1, 2)


def mean_inside(raster: np.ndarray, polygons: np.ndarray) -> np.ndarray:
    import shapely

    means = np.empty(len(polygons), np.float32)
    shapely.prepare(polygons)
    for row, (left, top, right, bottom) in enumerate(shapely.bounds(polygons).round().astype(int).tolist()):
        step = 1 + int(np.sqrt(polygons[row].area / _ENOUGH_SAMPLES))
        y, x = np.mgrid[top:bottom:step, left:right:step]
        means[row] = raster[y, x][shapely.contains_xy(polygons[row], x + 0.5, y + 0.5)].mean()
    return means


def scaled(polygons: np.ndarray, scale: np.ndarray) -> np.ndarray:
    import shapely

    return np.asarray(shapely.transform(polygons, lambda points: points * scale))


def ragged(arrays: Sequence[np.ndarray]) -> np.ndarray:
    """A column whose rows differ in length."""
    return np.fromiter(arrays, object, len(arrays))
