"""Cells and groups as CSV, and other tables in the same dialect."""

import csv
import io
import math
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from wsi_screen.geometry.group_measurements import GROUP_MEASUREMENTS
from wsi_screen.outputs.numbers import UNKNOWN, rows_as_text
from wsi_screen.query.findings import Findings
from wsi_screen.sheets import as_text_cell
from wsi_screen.store.table import BOX, Table

_CELLS_PER_SLICE = 20_000


def write_csv(path: Path, findings: Findings, offset_px: np.ndarray) -> None:
    classes = findings.scorer.classes
    names = [csv_line([as_text_cell(c.name)]).rstrip("\n") for c in classes]
    # A class that is not screened for has no score. 0 would say that it was looked for and not found.
    is_empty = [False, "cell_score" not in findings.cells, *map(bool, findings.scorer.not_screened)]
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
            numbers = np.where(
                is_empty, np.nan, np.column_stack([cells.score, cells.objectness, cells.scores])
            )
            rows = zip(ids, boxes, cells.best.tolist(), rows_as_text(numbers, 4), strict=True)
            file.writelines(f"{i},{box},{names[k]},{text.replace(UNKNOWN, '')}\n" for i, box, k, text in rows)


def write_groups_csv(path: Path, findings: Findings, offset_px: np.ndarray) -> None:
    """Every group, with or without a class."""
    groups, classes = findings.groups, findings.scorer.classes
    names = np.array([c.name for c in classes], object)
    boxes = (groups.box_px.astype(np.float64) + np.tile(offset_px, 2)).round(1)
    scores = np.where([bool(obstacle) for obstacle in findings.scorer.not_screened], np.nan, groups.scores)
    columns = {
        "id": findings.encoded.ids(groups),
        "group": range(len(groups)),
        **dict(zip(BOX, boxes.T.tolist(), strict=True)),
        "class": np.where(groups.score >= findings.min_score, names[groups.best], ""),
        "score": _rounded(groups.score),
        **{name: _rounded(groups[name]) for name in ("flagged_cells", *GROUP_MEASUREMENTS)},
        **{f"score:{name}": _rounded(values) for name, values in zip(names, scores.T, strict=True)},
    }
    write_table(path, [list(columns), *zip(*columns.values(), strict=True)])


def _rounded(values: np.ndarray) -> list[float | None]:
    return [None if math.isnan(value) else round(value, 4) for value in values.tolist()]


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


def _slices(findings: Findings, offset_px: np.ndarray) -> Iterator[tuple[Table, list[str], list[str]]]:
    rows = np.flatnonzero(findings.classified)
    for start in range(0, len(rows), _CELLS_PER_SLICE):
        cells = findings.cells[rows[start : start + _CELLS_PER_SLICE]]
        boxes = rows_as_text(cells.box_px.astype(np.float64) + np.tile(offset_px, 2), 1)
        ids = findings.encoded.ids(cells)
        yield cells, ids, boxes
