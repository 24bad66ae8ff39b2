"""A user's decisions on cells, and the GeoJSON that carries them from the report, the viewer or QuPath."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from wsi_screen.errors import UsageError
from wsi_screen.qupath import FINGERPRINT_KEY, SLIDE_KEY, qupath_name, read_labels

if TYPE_CHECKING:
    from shapely import Geometry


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
    objects = [item for item in read_labels(path) if item.is_persons]
    if not objects:
        raise UsageError(
            f"{path}: it holds no cell that you classified. Set or lock some classes and export again."
        )
    return [
        Decision(str(o.label), o.id, o.metadata.get(FINGERPRINT_KEY), o.metadata.get(SLIDE_KEY), o.geometry)
        for o in objects
    ]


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
