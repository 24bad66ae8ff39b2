"""A user's decisions on cells, and the GeoJSON that carries them from the report, the viewer or QuPath."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from wsi_screen.errors import UsageError
from wsi_screen.qupath import FINGERPRINT_KEY, SLIDE_KEY, QuPathObject, class_key, qupath_name, read_objects

if TYPE_CHECKING:
    from shapely import Geometry

log = logging.getLogger(__name__)

_MAX_UNTOUCHED = 200
"""Beyond this, detections that still have their predicted class were exported wholesale, not confirmed."""
_WHERE_TO_LOOK = "region*"
"""QuPath's class for the area that is being worked in, which says nothing of the cells there."""


@dataclass(frozen=True)
class Decision:
    label: str
    """A class, `Not CLASS`, or the name of a new class."""
    cell_id: str | None = None
    fingerprint: str | None = None
    """Of the slide's pixels, so it holds when the slide is renamed or screened with another model."""
    slide: str | None = None
    """The slide's name, for messages."""
    shape: "Geometry | None" = None
    """In slide pixels. It counts only on the decision's own slide, and only if the id finds no cell there."""


def read_decisions(path: Path) -> list[Decision]:
    objects = [item for item in read_objects(path) if item.label and class_key(item.label) != _WHERE_TO_LOOK]
    if (untouched := sum(map(_is_untouched, objects))) > _MAX_UNTOUCHED:
        log.warning(
            "%s: %d detections still have their predicted class and are not taken as examples.",
            path.name,
            untouched,
        )
        objects = [item for item in objects if not _is_untouched(item)]
    if not objects:
        raise UsageError(
            f"{path}: it holds no cell that you classified. Set or lock some classes and export again."
        )
    return [Decision(str(o.label), o.id, o.fingerprint, o.slide, o.geometry) for o in objects]


def decision_feature(
    label: str | None,
    cell_id: str,
    box_px: Sequence[float],
    slide: str,
    fingerprint: str,
    rgb: Sequence[int] = (96, 96, 96),
) -> dict[str, Any]:
    """Each feature names its slide, since QuPath keeps nothing that stands outside the features."""
    x1, y1, x2, y2 = map(float, box_px)
    decided = {"isLocked": True, "classification": {"name": qupath_name(label or ""), "color": list(rgb)}}
    return {
        "type": "Feature",
        "id": cell_id,
        "geometry": {"type": "Polygon", "coordinates": [[[x1, y1], [x2, y1], [x2, y2], [x1, y2], [x1, y1]]]},
        "properties": {
            "objectType": "detection",
            **(decided if label else {}),
            "metadata": {SLIDE_KEY: slide, FINGERPRINT_KEY: fingerprint},
        },
    }


def _is_untouched(item: QuPathObject) -> bool:
    return not item.is_locked and class_key(item.predicted or "") == class_key(item.label or "")
