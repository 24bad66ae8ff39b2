"""Cells as QuPath GeoJSON and as CSV, streamed a slice at a time."""

import csv
import gzip
import io
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import geojson
import numpy as np

from wsi_screen.query.findings import Findings
from wsi_screen.qupath import PREDICTED_KEY, qupath_name
from wsi_screen.sheets import as_text_cell
from wsi_screen.store.cells import Cells
from wsi_screen.vocabulary.schema import CellClass

_CELLS_PER_SLICE = 20_000
_RING = "[[[{1},{2}],[{3},{2}],[{3},{4}],[{1},{4}],[{1},{2}]]]"


def feature(
    cell_id: str, box_px: Sequence[float], cell_class: CellClass, measurements: Mapping[str, float], name: str
) -> geojson.Feature:
    x1, y1, x2, y2 = (float(edge) for edge in box_px)
    outline = geojson.Polygon([[(x1, y1), (x2, y1), (x2, y2), (x1, y2), (x1, y1)]], precision=1)
    numbers = {key: round(float(value), 4) for key, value in measurements.items()}
    return geojson.Feature(
        cell_id, outline, _properties(cell_class) | {"name": name, "measurements": numbers}
    )


def write_features(path: Path, features: Iterable[geojson.Feature]) -> None:
    path.write_text(geojson.dumps(geojson.FeatureCollection(list(features))), encoding="utf-8")


def write_geojson(path: Path, findings: Findings, offset_px: np.ndarray, *, compress: bool) -> None:
    """Fills in a template per class: building an object per cell would take most of a requery."""
    templates = [_template(c, "cell_score" in findings.cells) for c in findings.scorer.classes]
    with gzip.open(path, "wt", 3, encoding="ascii") if compress else path.open("w", encoding="ascii") as file:
        file.write('{"type":"FeatureCollection","features":[')
        separator = "\n"
        for cells, ids, boxes in _slices(findings, offset_px):
            rows = zip(
                cells.best.tolist(), ids, boxes, cells.score.tolist(), cells.objectness.tolist(), strict=True
            )
            file.write(
                separator + ",\n".join([templates[k].format(i, *box, s, o) for k, i, box, s, o in rows])
            )
            separator = ",\n"
        file.write("\n]}\n")


def write_csv(path: Path, findings: Findings, offset_px: np.ndarray) -> None:
    classes = findings.scorer.classes
    names = [csv_line([as_text_cell(c.name)]).rstrip("\n") for c in classes]
    cell_score = "%.4f" if "cell_score" in findings.cells else "%.0s"
    template = f"%s,%s,%s,%s,%s,%s,%.4f,{cell_score}" + ",%.4f" * len(classes) + "\n"
    header = [
        "id",
        "x1",
        "y1",
        "x2",
        "y2",
        "class",
        "score",
        "cell_score",
        *(f"score:{c.name}" for c in classes),
    ]
    with path.open("w", encoding=csv_encoding(header), newline="") as file:
        file.write(csv_line(header))
        for cells, ids, boxes in _slices(findings, offset_px):
            numbers = np.column_stack([cells.score, cells.objectness, cells.scores]).tolist()
            rows = zip(ids, boxes, cells.best.tolist(), numbers, strict=True)
            file.writelines([template % (i, *box, names[k], *values) for i, box, k, values in rows])


def csv_line(cells: Sequence[object]) -> str:
    """Semicolons are quoted too, since half the world's spreadsheets split on them."""
    needs_care = any(isinstance(cell, str) and (";" in cell or "\t" in cell) for cell in cells)
    line = io.StringIO()
    csv.writer(
        line, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC if needs_care else csv.QUOTE_MINIMAL
    ).writerow(cells)
    return line.getvalue()


def csv_encoding(texts: Iterable[str]) -> str:
    """Excel takes a file for UTF-8 only if it starts with a byte-order mark, which ASCII can do without."""
    return "utf-8" if all(text.isascii() for text in texts) else "utf-8-sig"


def write_table(path: Path, rows: Sequence[Sequence[object]]) -> None:
    lines = [
        csv_line([as_text_cell(cell) if isinstance(cell, str) else cell for cell in row]) for row in rows
    ]
    path.write_text("".join(lines), encoding=csv_encoding(lines), errors="replace", newline="")


def _properties(cell_class: CellClass) -> dict[str, Any]:
    name = qupath_name(cell_class.name)
    classification = {"name": name, "color": cell_class.rgb}
    return {"objectType": "detection", "classification": classification, "metadata": {PREDICTED_KEY: name}}


def _template(cell_class: CellClass, has_cell_score: bool) -> str:
    """One feature, to be formatted with its id, four edges, score and objectness."""
    measurements = {"Score": "<5:.4f>"} | ({"Cell score": "<6:.4f>"} if has_cell_score else {})
    shape = {"type": "Feature", "id": "<id>", "geometry": {"type": "Polygon", "coordinates": "<ring>"}}
    head, properties, tail = (
        json.dumps(part, separators=(",", ":")).replace("{", "{{").replace("}", "}}")
        for part in (shape, _properties(cell_class), measurements)
    )
    head = head.replace("<id>", "{0}").replace('"<ring>"', _RING)
    tail = tail.replace('"<', "{").replace('>"', "}")
    return f'{head[:-2]},"properties":{properties[:-2]},"measurements":{tail}' + "}}" * 2


def _slices(findings: Findings, offset_px: np.ndarray) -> Iterator[tuple[Cells, list[str], list[list[str]]]]:
    rows = np.flatnonzero(findings.classified)
    for start in range(0, len(rows), _CELLS_PER_SLICE):
        cells = findings.cells[rows[start : start + _CELLS_PER_SLICE]]
        boxes = (cells.box_px.astype(np.float64) + np.tile(offset_px, 2)).tolist()
        ids = findings.encoded.cell_ids(cells.tile, cells.location)
        yield cells, ids, [("%.1f %.1f %.1f %.1f" % (*box,)).split() for box in boxes]  # noqa: UP031
