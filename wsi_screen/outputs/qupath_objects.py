"""Cells and their groups as GeoJSON that QuPath imports. One faulty object would fail the whole file."""

import gzip
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import geojson
import numpy as np
import orjson

from wsi_screen.geometry.group_measurements import GROUP_MEASUREMENTS
from wsi_screen.geometry.rings import are_simple
from wsi_screen.outputs.numbers import UNKNOWN, rings_as_text, rows_as_text
from wsi_screen.query.findings import Findings
from wsi_screen.qupath import PREDICTED_MEASUREMENT, class_code, class_key, qupath_name
from wsi_screen.store.table import Table
from wsi_screen.vocabulary.criteria import MEASUREMENTS
from wsi_screen.vocabulary.schema import CellClass

if TYPE_CHECKING:
    from wsi_screen.review.result import Reviewed

_ROWS_PER_SLICE = 8192
_RINGS_IN_CACHE = 512
"""So few that their points stay in the CPU's cache."""
_OF_CELLS = {name: name for name in MEASUREMENTS} | {"cell_score": "Cell score"}
_OF_GROUPS = {name: name for name in GROUP_MEASUREMENTS}
_OF_GROUPS |= {"group": "Group", "nuclei": "Nuclei", "flagged_cells": "Flagged"}
_UNMADE = re.compile(f',"[^"]*+":{UNKNOWN}')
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
    properties = {"objectType": "detection", **_classification(cell_class), "name": name}
    properties["measurements"] = numbers | _prediction(cell_class)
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
    """The model's result. `ranked` numbers the cells of each class in the order of `rows`."""
    labels = [_Label.predicted(c) for c in findings.scorer.classes]
    lines = _lines(findings, findings.cells, rows, findings.cells.best, labels, offset_px, ranked)
    _write(path, "model", lines, compress)


def write_groups(path: Path, findings: Findings, offset_px: np.ndarray) -> None:
    """The model's result: every group, with or without a class."""
    groups = findings.groups
    labels = [*map(_Label.predicted, findings.scorer.classes), _Label()]
    chosen = np.where(groups.score >= findings.min_score, groups.best, -1)
    _write(path, "model", _lines(findings, groups, np.arange(len(groups)), chosen, labels, offset_px))


def write_reviewed(path: Path, findings: Findings, reviewed: "Reviewed", offset_px: np.ndarray) -> None:
    """The reviewed result: the cells and groups that are flagged or decided. Those decided are locked."""
    labels, parts = [*map(_Label.predicted, reviewed.classes)], []
    known = {class_key(c.name): c for c in reviewed.classes}
    for table, verdicts in ((findings.cells, reviewed.cells), (findings.groups, reviewed.groups)):
        if verdicts is not None:
            chosen = verdicts.class_index.copy()
            for row in verdicts.decided.tolist():
                name, chosen[row] = verdicts.labels[row], len(labels)
                # A rejection is a label, and no class.
                labels.append(_Label.decided(known.get(class_key(name), CellClass(name, "background"))))
            parts.append((table, np.union1d(verdicts.rows, verdicts.undecided), chosen))
    _write(path, "reviewed", chain(*(_lines(findings, *part, labels, offset_px) for part in parts)))


@dataclass(frozen=True)
class _Label:
    """What an object's class adds to its properties and to its measurements, as JSON."""

    properties: str = ""
    measurements: str = ""

    @classmethod
    def predicted(cls, cell_class: CellClass) -> "_Label":
        return cls(f"{_members(_classification(cell_class))},", f",{_members(_prediction(cell_class))}")

    @classmethod
    def decided(cls, cell_class: CellClass) -> "_Label":
        return cls(f"{_members(_classification(cell_class) | {'isLocked': True})},")


def _write(path: Path, shows: str, lines: Iterable[str], compress: bool = False) -> None:
    with gzip.open(path, "wt", 3, encoding="ascii") if compress else path.open("w", encoding="ascii") as file:
        file.write(f'{{"type":"FeatureCollection","shows":"{shows}","features":[')
        file.writelines((",\n" if number else "\n") + line for number, line in enumerate(lines))
        file.write("\n]}\n")


def _lines(
    findings: Findings,
    table: Table,
    rows: np.ndarray,
    chosen: np.ndarray,
    labels: Sequence[_Label],
    offset_px: np.ndarray,
    ranked: bool = False,
) -> Iterator[str]:
    """A feature for each of `rows`. `chosen` gives every row of the table its place in `labels`.

    The text is put together directly: building an object per cell would take most of a requery.
    """
    ranks: Counter[int] = Counter()
    for start in range(0, len(rows), _ROWS_PER_SLICE):
        part = table[(some := rows[start : start + _ROWS_PER_SLICE])]
        if table.kind == "groups":
            shapes, measured = _group_shapes(part, offset_px), _measurements(part.add(group=some), _OF_GROUPS)
        else:
            shapes, measured = _cell_shapes(part, offset_px), _measurements(part, _OF_CELLS)
        parts = zip(findings.encoded.ids(part), chosen[some].tolist(), shapes, measured, strict=True)
        for object_id, index, (kind, shape), numbers in parts:
            ranks[index] += 1
            name, rank = (f'"name":"#{ranks[index]}",', f',"Rank":{ranks[index]}') if ranked else ("", "")
            label = labels[index]
            yield (
                f'{{"type":"Feature","id":"{object_id}",{shape},"properties":{{"objectType":"{kind}",'
                f'{label.properties}{name}"measurements":{{{numbers}{rank}{label.measurements}}}}}}}'
            )


def _group_shapes(groups: Table, offset_px: np.ndarray) -> Iterator[tuple[str, str]]:
    import shapely

    outlines = [(outline + offset_px.astype(float)).round(1) for outline in groups["outline"]]
    owners = np.repeat(np.arange(len(outlines)), list(map(len, outlines)))
    is_valid = shapely.is_valid(
        shapely.polygons(shapely.linearrings(np.concatenate(outlines), indices=owners))
    )
    for outline, is_sound, z in zip(outlines, is_valid, groups["plane"].tolist(), strict=True):
        ring = outline if is_sound else shapely.get_coordinates(shapely.polygons(outline).convex_hull)
        text = orjson.dumps(ring[None], option=orjson.OPT_SERIALIZE_NUMPY).decode()
        yield "annotation", _geometry("geometry", text, z)


def _cell_shapes(cells: Table, offset_px: np.ndarray) -> Iterator[tuple[str, str]]:
    """Each cell's kind of object, and its geometry. Without an outline of its own, it ends at its nucleus."""
    boxes = rings_as_text(cells.box_px[:, _BOX_RING].reshape(-1, 5, 2).astype(float) + offset_px)
    nuclei, bodies = (_outlines(cells, name, offset_px) for name in ("nucleus", "cytoplasm"))
    for z, box, nucleus, body in zip(cells["plane"].tolist(), boxes, nuclei, bodies, strict=True):
        shape = _geometry("geometry", body or nucleus or box, z)
        yield (
            ("cell", f"{shape},{_geometry('nucleusGeometry', nucleus, z)}")
            if nucleus
            else ("detection", shape)
        )


def _geometry(member: str, ring: str, z: int) -> str:
    plane = f",{_members(_plane(z))}" if z else ""
    return f'"{member}":{{"type":"Polygon","coordinates":{ring}{plane}}}'


def _outlines(cells: Table, name: str, offset_px: np.ndarray) -> list[str]:
    """Empty where there is none, or where rounding would make it cross itself."""
    rings = np.full(len(cells), "", object)
    if name in cells:
        drawn = np.flatnonzero(np.isfinite((outlines := cells[name]).sum(axis=(1, 2))))
        for rows in np.array_split(drawn, 1 + len(drawn) // _RINGS_IN_CACHE):
            points = np.concatenate([outlines[rows], outlines[rows, :1]], axis=1, dtype=float)
            points = (points + np.tile(offset_px, (points.shape[1], 1))).round(1)
            sound = are_simple(points)
            rings[rows[sound]] = rings_as_text(points[sound])
    return rings.tolist()


def _measurements(rows: Table, labels: Mapping[str, str]) -> list[str]:
    """One that could not be made is left out, since older versions of QuPath refuse NaN and null."""
    columns = {"Score": rows.score} | {label: rows[name] for name, label in labels.items() if name in rows}
    template = ",".join(f'"{label}":%s' for label in columns)
    [numbers] = rows_as_text(np.column_stack(list(columns.values())).reshape(1, -1), 4)
    return _UNMADE.sub("", "\n".join([template] * len(rows)) % tuple(numbers.split(","))).split("\n")


def _classification(cell_class: CellClass) -> dict[str, Any]:
    return {"classification": {"name": qupath_name(cell_class.name), "color": cell_class.rgb}}


def _prediction(cell_class: CellClass) -> dict[str, int]:
    return {PREDICTED_MEASUREMENT: class_code(cell_class.name)}


def _plane(z: int) -> dict[str, Any]:
    return {"plane": {"c": -1, "z": z, "t": 0}} if z else {}


def _members(values: Mapping[str, Any]) -> str:
    """An object's JSON without its braces."""
    return json.dumps(values, separators=(",", ":"))[1:-1]
