"""The one reader of QuPath's GeoJSON: regions of interest, decisions and training labels."""

import gzip
import json
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from wsi_screen.errors import UsageError
from wsi_screen.files import read_text, tidy

if TYPE_CHECKING:
    from shapely import Geometry

PREDICTED_MEASUREMENT = "Predicted class code"
"""On our own objects, so that an untouched one can be told from a corrected one. It is a measurement, since
QuPath 0.5 drops a detection's metadata."""
PREDICTED_KEY = "predicted"
"""The metadata in which version 0.1 said the same."""
SLIDE_KEY, FINGERPRINT_KEY = "slide", "slide_fingerprint"
"""Metadata on a decision, which says what slide it is of."""

_MAX_MB = 1000
_RATIO_SIGN = "\u2236"
_WHERE_TO_LOOK = "region*"
"""QuPath's class for the area that is being worked in, which says nothing of the cells there."""


def qupath_name(class_name: str) -> str:
    """QuPath splits a class at a colon, so write the ratio sign, which looks the same."""
    return class_name.replace(":", _RATIO_SIGN)


def class_key(name: str) -> str:
    """What two spellings of one class share, including QuPath's `High N: C ratio`."""
    return ":".join(part.strip() for part in tidy(name).replace(_RATIO_SIGN, ":").casefold().split(":"))


def class_code(name: str) -> int:
    """Small enough to survive QuPath's 32-bit measurements."""
    return zlib.crc32(class_key(name).encode()) % 1_000_000


def parents_of(label: str) -> list[str]:
    """Of a derived class such as `Tumor: Positive: 3+`, the nearest first."""
    parts = label.split(":")
    return [":".join(parts[:count]).strip() for count in range(len(parts) - 1, 0, -1)]


def is_ignored(label: str) -> bool:
    """QuPath leaves out of its analyses any class that ends in a star, as `Ignore*` does."""
    parts = class_key(label).split(":")
    return parts[0] != _WHERE_TO_LOOK and any(part.endswith("*") for part in parts)


@dataclass(frozen=True)
class QuPathObject:
    geometry: "Geometry"
    label: str | None
    id: str | None
    is_detection: bool
    is_locked: bool
    metadata: Mapping[str, str]
    measurements: Mapping[str, Any]

    @property
    def is_region(self) -> bool:
        return class_key(self.label or "").split(":")[0] == _WHERE_TO_LOOK

    @property
    def is_persons(self) -> bool | None:
        """Whether a person drew, changed or locked it. None for a detection that does not tell."""
        if self.is_locked:
            return True
        if PREDICTED_MEASUREMENT in self.measurements:
            return self.measurements[PREDICTED_MEASUREMENT] != class_code(self.label or "")
        if PREDICTED_KEY in self.metadata:
            return class_key(self.metadata[PREDICTED_KEY]) != class_key(self.label or "")
        return None if self.is_detection and self.measurements else True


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


def read_labels(path: Path) -> list[QuPathObject]:
    """The classified objects, without `Region*` and without our own predictions that nobody touched."""
    return [
        item
        for item in read_objects(path)
        if item.label and not item.is_region and item.is_persons is not False
    ]


def read_region(path: Path, whole: "Geometry") -> "Geometry":
    """The annotated part of `whole`, less the ignored areas. With only those, the rest of `whole`."""
    import shapely

    wanted: list[Geometry] = []
    ignored: list[Geometry] = []
    for item in read_objects(path):
        if not item.is_detection:
            areas = [part for part in shapely.get_parts(item.geometry) if part.area > 0]
            (ignored if is_ignored(item.label or "") else wanted).extend(areas)
    if not wanted and not ignored:
        raise UsageError(f"{path}: it holds no annotation with an area. Draw one and export it.")
    return shapely.union_all(wanted or [whole]).difference(shapely.union_all(ignored)).intersection(whole)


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
        measurements = properties.get("measurements") or {}
        if isinstance(measurements, list):  # before QuPath 0.4
            measurements = {entry["name"]: entry["value"] for entry in measurements}
        if outline is not None:
            yield QuPathObject(
                geometry=shapely.make_valid(shapely.geometry.shape(outline)),
                label=_label(properties.get("classification")),
                id=str(node["id"]) if node.get("id") else None,
                is_detection=properties.get("objectType") in ("detection", "cell", "tile"),
                is_locked=properties.get("isLocked") is True,
                metadata={key: str(text) for key, text in (properties.get("metadata") or {}).items() if text},
                measurements=dict(measurements),
            )
    except (AttributeError, KeyError, TypeError, IndexError, shapely.errors.ShapelyError) as cause:
        raise ValueError(f"an object is malformed: {cause!r}") from None
    yield from _objects(properties.get("childObjects") or [])


def _label(classification: Any) -> str | None:
    if not classification:
        return None
    names = [classification]
    if isinstance(classification, dict):
        names = classification.get("names") or [classification.get("name")]
    if not isinstance(names, list) or not all(isinstance(name, str) and tidy(name) for name in names):
        raise ValueError(f"the class {json.dumps(classification)[:80]} has no name that can be read")
    return ":".join(map(tidy, names)).replace(_RATIO_SIGN, ":")
