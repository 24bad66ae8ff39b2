"""Cells as CSV, streamed a slice at a time, and other tables in the same dialect."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from wsi_screen.query.findings import Findings
from wsi_screen.sheets import as_text_cell
from wsi_screen.store.cells import Cells

_CELLS_PER_SLICE = 20_000


def write_csv(path: Path, findings: Findings, offset_px: np.ndarray) -> None:
    classes = findings.scorer.classes
    names = [csv_line([as_text_cell(c.name)]).rstrip("\n") for c in classes]
    cell_score = "%.4f" if "cell_score" in findings.cells else "%.0s"
    template = f"%s,%.1f,%.1f,%.1f,%.1f,%s,%.4f,{cell_score}" + ",%.4f" * len(classes) + "\n"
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


def _slices(
    findings: Findings, offset_px: np.ndarray
) -> Iterator[tuple[Cells, list[str], list[list[float]]]]:
    rows = np.flatnonzero(findings.classified)
    for start in range(0, len(rows), _CELLS_PER_SLICE):
        cells = findings.cells[rows[start : start + _CELLS_PER_SLICE]]
        boxes = (cells.box_px.astype(np.float64) + np.tile(offset_px, 2)).tolist()
        ids = findings.encoded.cell_ids(cells.tile, cells.location)
        yield cells, ids, boxes
