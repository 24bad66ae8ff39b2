"""From the regions of overlapping tiles to a table with each cell once."""

from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING

import numpy as np

from wsi_screen.geometry.boxes import centres
from wsi_screen.geometry.grid import TileGrid
from wsi_screen.geometry.merge import suppress, suppress_outlines
from wsi_screen.networks.spec import ModelSpec
from wsi_screen.store.regions import PerRegion, Regions
from wsi_screen.store.table import BOX, Table

if TYPE_CHECKING:
    from shapely import Geometry

VERSION = 1
SEAM_SLACK = 6
"""Network pixels by which two tiles may disagree about a cell's centre without losing it."""
_LOWEST_CANDIDATE = 0.001
_MAX_SHARED = 0.5
"""Of the smaller of two nuclei. If they share more, they are one nucleus that was found twice."""


def merge(
    tiles: Iterable[tuple[int, Regions]],
    spec: ModelSpec,
    shapes: Mapping[str, tuple[int, ...]],
    grid: TileGrid,
    roi: "Geometry | None",
    planes_at: Callable[[np.ndarray], np.ndarray],
    score: PerRegion | None = None,
    width: int = 0,
    min_score: float = 0,
) -> Table:
    """Cells in tile order, with the `width` values of `score`, if it is given, as `scores`.

    Only a dense model needs them. Its cells are the locations that score best, down to half of `min_score`
    so that there are near misses to show.
    """
    max_iou = spec.nms_iou
    nothing = Table.of(Regions.none(shapes)).add(scores=np.empty((0, width), np.float32))
    parts = {name: [nothing[name]] for name in nothing.all_names if score or name != "scores"}
    for tile, regions in tiles:
        if not len(regions):
            continue
        cells, keep = Table.of(regions, tile), grid.owns(tile, regions.box, SEAM_SLACK)
        if score:
            cells = cells.add(scores=score(regions))
        if spec.is_dense:
            keep &= cells.score >= max(min_score / 2, _LOWEST_CANDIDATE)
            keep[keep] = suppress(regions.box[keep], cells.score[keep], max_iou)
        for name, column in parts.items():
            column.append(cells[name][keep])
    columns = {name: np.concatenate(parts.pop(name)) for name in list(parts)}
    if spec.is_dense:
        del columns["cell_score"]
    cells, size_px = Table(columns), np.array([grid.width_px, grid.height_px], np.float32)
    keep = suppress(cells.box_px, cells.score if spec.is_dense else cells.objectness, max_iou)
    if roi is not None:
        import shapely

        keep &= shapely.intersects_xy(roi, *centres(cells.box_px).T)
    box_px = cells.box_px.clip(0, np.tile(size_px, 2))
    keep &= (box_px[:, 2:] - box_px[:, :2] >= 0.5).all(axis=1)
    if "nucleus" in cells:
        keep[keep] = suppress_outlines(cells["nucleus"][keep], cells.objectness[keep], _MAX_SHARED)
    x, y = centres(cells.box_px).clip(0, size_px).T
    box = dict(zip(BOX, box_px.T, strict=True))
    columns = {"x": x, "y": y, **columns, **box, "plane": planes_at(np.column_stack([x, y]))}
    return Table({name: columns.pop(name)[keep] for name in list(columns)})
