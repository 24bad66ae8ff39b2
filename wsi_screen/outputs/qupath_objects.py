"""Cells and their groups as GeoJSON that QuPath imports. One faulty object would fail the whole file."""

import gzip
import json
import uuid
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import geojson
import numpy as np
import orjson

from wsi_screen.geometry.rings import are_simple
from wsi_screen.query.findings import Findings
from wsi_screen.qupath import PREDICTED_KEY, qupath_name
from wsi_screen.store.cells import Cells
from wsi_screen.vocabulary.criteria import MEASUREMENTS
from wsi_screen.vocabulary.schema import CellClass

_CELLS_PER_SLICE = 10_000
_BOX_RING = [0, 1, 2, 1, 2, 3, 0, 3, 0, 1]


def feature(
    cell_id: str,
    box_px: Sequence[float],
    cell_class: CellClass,
    measurements: Mapping[str, float],
    name: str,
    plane: int = 0,
) -> geojson.Feature:
    ring = np.array(box_px, float)[_BOX_RING].reshape(-1, 2).tolist()
    numbers = {key: round(float(value), 4) for key, value in measurements.items()}
    properties = {"objectType": "detection", **_labels(cell_class), "name": name, "measurements": numbers}
    return geojson.Feature(cell_id, geojson.Polygon([ring], precision=1, **_plane(plane)), properties)


def write_features(path: Path, features: Iterable[geojson.Feature]) -> None:
    path.write_text(geojson.dumps(geojson.FeatureCollection(list(features))), encoding="utf-8")


def write_cells(
    path: Path,
    findings: Findings,
    rows: np.ndarray,
    offset_px: np.ndarray,
    *,
    ranked: bool = False,
    compress: bool = False,
) -> None:
    """`ranked` numbers the cells of each class in the order of `rows`.

    The text is put together directly: building an object per cell would take most of a requery.
    """
    labels = [_compact(_labels(c))[1:-1] for c in findings.scorer.classes]
    ranks: Counter[int] = Counter()
    with gzip.open(path, "wt", 3, encoding="ascii") if compress else path.open("w", encoding="ascii") as file:
        file.write('{"type":"FeatureCollection","features":[')
        for start in range(0, len(rows), _CELLS_PER_SLICE):
            cells, lines = findings.cells[rows[start : start + _CELLS_PER_SLICE]], []
            ids = findings.encoded.cell_ids(cells.tile, cells.location)
            parts = zip(
                ids, cells.best.tolist(), _shapes(cells, offset_px), _measurements(cells), strict=True
            )
            for cell_id, index, (kind, shape), numbers in parts:
                ranks[index] += 1
                name, rank = (f'"name":"#{ranks[index]}",', f',"Rank":{ranks[index]}') if ranked else ("", "")
                lines.append(
                    f'{{"type":"Feature","id":"{cell_id}",{shape},"properties":{{"objectType":"{kind}",'
                    f'{labels[index]},{name}"measurements":{{{numbers}{rank}}}}}}}'
                )
            file.write((",\n" if start else "\n") + ",\n".join(lines))
        file.write("\n]}\n")


def write_groups(path: Path, findings: Findings, offset_px: np.ndarray) -> None:
    """Groups have no class, so that they teach nothing when they come back from QuPath with some examples."""
    import shapely

    cells, classes, features = findings.cells, findings.scorer.classes, []
    is_flagged = findings.classified & np.array([c.role == "abnormal" for c in classes])[cells.best]
    corners_px = cells.box_px[:, _BOX_RING[:8]].reshape(-1, 4, 2)
    planes, numbers = cells["plane"], cells["group"]
    for rows in findings.groups:
        hull = shapely.convex_hull(shapely.linestrings((corners_px[rows].reshape(-1, 2) + offset_px).round()))
        [first_id] = findings.encoded.cell_ids(cells.tile[rows[:1]], cells.location[rows[:1]])
        flagged = int(is_flagged[rows].sum())
        properties = {
            "objectType": "annotation",
            "name": f"{len(rows)} nuclei" + (f", {flagged} flagged" if flagged else ""),
            "color": [178, 24, 43] if flagged else [127, 127, 127],
            "measurements": {"Group": int(numbers[rows[0]]), "Nuclei": len(rows), "Flagged": flagged},
        }
        outline = {"type": "Polygon", "coordinates": [shapely.get_coordinates(hull).tolist()]}
        outline |= _plane(int(np.bincount(planes[rows]).argmax()))
        group_id = uuid.uuid5(uuid.UUID(first_id), "group")
        features.append({"type": "Feature", "id": group_id, "geometry": outline, "properties": properties})
    path.write_bytes(orjson.dumps({"type": "FeatureCollection", "features": features}))


def _shapes(cells: Cells, offset_px: np.ndarray) -> Iterator[tuple[str, str]]:
    """Each cell's kind of object, and its geometry. Without an outline of its own, it ends at its nucleus."""
    planes = {z: "," + _compact(_plane(z))[1:-1] if z else "" for z in np.unique(cells["plane"]).tolist()}
    boxes = _rings(cells.box_px[:, _BOX_RING].reshape(-1, 5, 2) + offset_px)
    nuclei, bodies = (_outlines(cells, name, offset_px) for name in ("nucleus", "cytoplasm"))
    for z, box, nucleus, body in zip(cells["plane"].tolist(), boxes, nuclei, bodies, strict=True):
        shape = f'"geometry":{{"type":"Polygon","coordinates":{body or nucleus or box}{planes[z]}}}'
        if nucleus:
            yield "cell", f'{shape},"nucleusGeometry":{{"type":"Polygon","coordinates":{nucleus}{planes[z]}}}'
        else:
            yield "detection", shape


def _outlines(cells: Cells, name: str, offset_px: np.ndarray) -> list[str]:
    """Empty where there is none, or where rounding would make it cross itself."""
    rings = np.full(len(cells), "", object)
    if name in cells:
        points = (cells[name] + offset_px).round(1)
        points = np.concatenate([points, points[:, :1]], axis=1)
        sound = np.isfinite(points).all(axis=(1, 2))
        sound[sound] = are_simple(points[sound])
        rings[sound] = _rings(points[sound])
    return rings.tolist()


def _rings(points: np.ndarray) -> list[str]:
    rings = np.ascontiguousarray(points[:, None], float).round(1)
    return [orjson.dumps(ring, option=orjson.OPT_SERIALIZE_NUMPY).decode() for ring in rings]


def _measurements(cells: Cells) -> list[str]:
    """One that could not be made is left out, since older versions of QuPath refuse NaN and null."""
    texts = [f'"Score":{score:.4f}' for score in cells.score.tolist()]
    for name in (name for name in MEASUREMENTS if name in cells):
        label, values = "Cell score" if name == "cell_score" else name, cells[name]
        made = zip(texts, values.tolist(), np.isfinite(values).tolist(), strict=True)
        texts = [f'{text},"{label}":{value:.4f}' if is_made else text for text, value, is_made in made]
    return texts


def _labels(cell_class: CellClass) -> dict[str, Any]:
    name = qupath_name(cell_class.name)
    return {"classification": {"name": name, "color": cell_class.rgb}, "metadata": {PREDICTED_KEY: name}}


def _plane(z: int) -> dict[str, Any]:
    return {"plane": {"c": -1, "z": z, "t": 0}} if z else {}


def _compact(value: object) -> str:
    return json.dumps(value, separators=(",", ":"))
