"""From scored tiles to one detection per cell."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from wsi_screen.geometry.boxes import centres
from wsi_screen.geometry.grid import TileGrid
from wsi_screen.geometry.merge import suppress
from wsi_screen.models.head import ModelSpec
from wsi_screen.store.regions import Regions

if TYPE_CHECKING:
    from shapely import Geometry

SEAM_SLACK = 6
"""Network pixels by which two tiles may disagree about a cell's centre without losing it."""
_LOWEST_CANDIDATE = 0.001


@dataclass(frozen=True)
class Cells:
    box_px: np.ndarray
    tile: np.ndarray
    location: np.ndarray
    objectness: np.ndarray
    scores: np.ndarray
    """[cells, classes]."""

    def __len__(self) -> int:
        return len(self.tile)

    def __getitem__(self, rows: slice | np.ndarray) -> "Cells":
        return Cells(*(getattr(self, field.name)[rows] for field in fields(self)))

    @cached_property
    def best(self) -> np.ndarray:
        return self.scores.argmax(axis=1)

    @cached_property
    def score(self) -> np.ndarray:
        return self.scores.max(axis=1)


def detect(
    tiles: Iterable[tuple[int, Regions]],
    score: Callable[[Regions], np.ndarray],
    class_count: int,
    *,
    grid: TileGrid,
    spec: ModelSpec,
    min_score: float,
    roi: "Geometry | None" = None,
) -> Cells:
    """Cells in tile order, including those that score below `min_score`.

    With objectness, which cells exist does not depend on the vocabulary. Without it every location is a
    candidate, and those above half of `min_score` are kept, as near misses.
    """
    empty = np.empty(0, np.int64)
    parts = [
        Cells(
            np.empty((0, 4), np.float32),
            empty,
            empty,
            np.empty(0, np.float32),
            np.empty((0, class_count), np.float32),
        )
    ]
    for tile, regions in tiles:
        if not len(regions):
            continue
        cells = Cells(
            regions.box, np.full(len(regions), tile), regions.location, regions.objectness, score(regions)
        )
        keep = grid.owns(tile, cells.box_px, SEAM_SLACK)
        if not spec.has_objectness:
            keep &= cells.score >= max(min_score / 2, _LOWEST_CANDIDATE)
            keep[keep] = suppress(cells.box_px[keep], cells.score[keep], spec.nms_iou)
        parts.append(cells[keep])
    cells = Cells(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(Cells)))
    del parts
    keep = suppress(cells.box_px, cells.objectness if spec.has_objectness else cells.score, spec.nms_iou)
    if roi is not None:
        import shapely

        keep &= shapely.intersects_xy(roi, *centres(cells.box_px).T)
    np.clip(cells.box_px, 0, [grid.width_px, grid.height_px] * 2, out=cells.box_px, casting="unsafe")
    return cells[keep & (cells.box_px[:, 2:] - cells.box_px[:, :2] >= 0.5).all(axis=1)]
