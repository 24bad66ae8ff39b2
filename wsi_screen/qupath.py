"""QuPath's GeoJSON as input: regions of interest, examples and training labels."""

import gzip
import json
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from wsi_screen.errors import UsageError
from wsi_screen.files import read_text, tidy

if TYPE_CHECKING:
    from shapely import Geometry

PREDICTED_KEY = "predicted"
"""Metadata on our detections, by which an untouched one is told from a corrected one."""
SLIDE_KEY, FINGERPRINT_KEY = "slide", "slide_fingerprint"
"""Metadata on a decision, which says what slide it is of."""

_MAX_MB = 1000
_RATIO_SIGN = "\u2236"


def qupath_name(class_name: str) -> str:
    """QuPath splits a class at a colon, so write the ratio sign, which looks the same."""
    return class_name.replace(":", _RATIO_SIGN)


def class_key(name: str) -> str:
    """What two spellings of one class share, including QuPath's `High N: C ratio`."""
    return ":".join(part.strip() for part in tidy(name).replace(_RATIO_SIGN, ":").casefold().split(":"))


@dataclass(frozen=True)
class QuPathObject:
    geometry: "Geometry"
    label: str | None
    id: str | None
    is_detection: bool
    is_locked: bool
    predicted: str | None
    slide: str | None
    fingerprint: str | None


def read_objects(path: Path) -> list[QuPathObject]:
    """Every object of a collection, a bare list, one feature or one geometry, gzipped or not."""
    try:
        if path.suffix.lower() == ".gz":
            with gzip.open(path) as file:
                document = json.loads(file.read(_MAX_MB * 2**20))
        else:
            document = json.loads(read_text(path, max_mb=_MAX_MB))
        return list(_objects(document))
    except (OSError, EOFError, zlib.error, ValueError, RecursionError) as cause:
        raise UsageError(
            f"{path}: not readable as GeoJSON ({cause}). In QuPath use File > Export objects as GeoJSON."
        ) from None


def _objects(node: Any) -> Iterator[QuPathObject]:
    import shapely

    if isinstance(node, dict) and node.get("type") == "FeatureCollection":
        node = node.get("features") or []
    if isinstance(node, list):
        for item in node:
            yield from _objects(item)
        return
    try:
        properties = node.get("properties") or {}
        outline = node.get("geometry") if node["type"] == "Feature" else node
        metadata = {key: str(value) for key, value in (properties.get("metadata") or {}).items() if value}
        if outline is not None:
            yield QuPathObject(
                geometry=shapely.make_valid(shapely.geometry.shape(outline)),
                label=_label(properties.get("classification")),
                id=str(node["id"]) if node.get("id") else None,
                is_detection=properties.get("objectType") in ("detection", "cell"),
                is_locked=properties.get("isLocked") is True,
                predicted=metadata.get(PREDICTED_KEY),
                slide=metadata.get(SLIDE_KEY),
                fingerprint=metadata.get(FINGERPRINT_KEY),
            )
    except (AttributeError, KeyError, TypeError, IndexError, shapely.errors.ShapelyError) as cause:
        raise ValueError(f"an object is malformed: {cause!r}") from None
    yield from _objects(properties.get("childObjects") or [])


def _label(classification: Any) -> str | None:
    if isinstance(classification, dict):
        classification = ":".join(classification.get("names") or []) or classification.get("name")
    return tidy(str(classification)).replace(_RATIO_SIGN, ":") if classification else None
