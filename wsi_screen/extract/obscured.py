"""Areas where no cell could be seen: too thick, or no specimen at all, like ink or an eyepiece's rim."""

from collections.abc import Mapping

import numpy as np

from wsi_screen.geometry.grid import TileGrid
from wsi_screen.geometry.maps import DENSITY_STEP, blobs, map_step_px, ragged, scaled
from wsi_screen.store.table import BOX, Table

VERSION = 1
_OPAQUE_DENSITY = 0.85
"""A seventh of the light comes through. Nuclei are hardly darker than that, and so no longer stand out."""
_INK_DENSITY = 0.5
_WINDOW_PX = 9
"""Several nuclei wide, so that a dark cell or a small cluster is no obscured area."""
_SMALLEST_UM2 = 5000


def find_obscured(maps: Mapping[str, np.ndarray], grid: TileGrid, mpp: np.ndarray) -> Table:
    """A row for each area: its polygon as `wkb`, and `is_specimen`, which tells thick from not specimen."""
    import shapely

    step_px, (thick, foreign) = map_step_px(grid), _masks(maps)
    parts = [blobs(mask, _SMALLEST_UM2 / (step_px * mpp).prod())[0] for mask in (thick, foreign)]
    shapes = scaled(shapely.simplify(np.concatenate(parts), 0.5), step_px)
    points = shapely.get_coordinates(shapely.point_on_surface(shapes))
    return Table(
        {
            "tile": grid.tile_at(points),
            "location": np.arange(len(shapes)),
            **dict(zip(("x", "y", *BOX), np.hstack([points, shapely.bounds(shapes)]).T, strict=True)),
            "is_specimen": np.arange(len(shapes)) < len(parts[0]),
            "wkb": ragged([np.frombuffer(data, np.uint8) for data in shapely.to_wkb(shapes)]),
        }
    )


def _masks(maps: Mapping[str, np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Where it is too thick, and where it is no specimen. Stained material has colour, however dark it is."""
    import cv2

    if "density" not in maps:
        return np.zeros((1, 1), np.uint8), np.zeros((1, 1), np.uint8)
    density, saturation = maps["density"], maps["saturation"]
    # A tint shows more in a darker ink, so the limit on saturation rises with the density.
    foreign = ((density >= round(_INK_DENSITY / DENSITY_STEP)) & (saturation < density)).view(np.uint8)
    window = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (_WINDOW_PX, _WINDOW_PX))
    foreign = cv2.morphologyEx(foreign, cv2.MORPH_OPEN, window)
    opaque = (density >= round(_OPAQUE_DENSITY / DENSITY_STEP)).view(np.uint8)
    return cv2.medianBlur(opaque, _WINDOW_PX) & (1 - foreign), foreign
