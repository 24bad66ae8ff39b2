"""A cell's measurements, set against those of its slide's normal cells."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from wsi_screen.geometry.group_measurements import GROUP_MEASUREMENTS
from wsi_screen.query.findings import Findings
from wsi_screen.query.trust import TEXT_ONLY
from wsi_screen.store.table import Table
from wsi_screen.vocabulary.criteria import Criterion

BOX_SIDE = "box_side_um"
"""Not a stored column: all that can be said of a cell's size where the model measures nothing."""
_FEWEST_NORMAL_CELLS = 5
_MOST_NORMAL_CELLS = 20_000
_LEAST_DIFFERENCE = 0.1


@dataclass(frozen=True)
class Measure:
    name: str
    format: str
    above: str = ""
    below: str = ""
    """How to say that a cell lies beyond the normal ones."""

    def text(self, value: float) -> str:
        return "not measured" if np.isnan(value) else self.format.format(value)

    def difference(self, value: float, usual: Sequence[float]) -> str:
        """In words, if it lies outside the usual range and far enough from its median for an eye to tell."""
        low, median, high = usual
        if abs(value - median) < _LEAST_DIFFERENCE * median:
            return ""
        return self.above if value > high else self.below if value < low else ""


MEASURES = {
    "nucleus_area_um2": Measure("Nuclear area", "{:.0f} µm²", "a larger nucleus", "a smaller nucleus"),
    "nc_ratio": Measure("N:C ratio", "{:.2f}", "a higher N:C ratio"),
    "nucleus_darkness": Measure("Darkness", "{:.2f}", "darker chromatin", "paler chromatin"),
    "nucleus_irregularity": Measure("Irregularity", "{:.2f}", "a more irregular contour"),
    "nucleus_elongation": Measure("Elongation", "{:.2f}", "a more elongated nucleus"),
    "cell_area_um2": Measure("Cell area", "{:,.0f} µm²"),
    "atypia": Measure("Atypia", "{:.2f}"),
    "group_size": Measure("Nuclei in group", "{:.0f}"),
    BOX_SIDE: Measure("Box side", "{:.0f} µm", "a larger box", "a smaller box"),
}
GROUP_MEASURES = {
    name: Measure(m.label, f"{{:,.0f}} {m.unit}".strip() if m.unit or name == "nuclei" else "{:.2f}")
    for name, m in GROUP_MEASUREMENTS.items()
} | {"atypia": MEASURES["atypia"], BOX_SIDE: MEASURES[BOX_SIDE]}


def measures_of(rows: Table) -> dict[str, Measure]:
    return GROUP_MEASURES if rows.kind == "groups" else MEASURES


def criterion_in_words(criterion: Criterion) -> str:
    measure = (GROUP_MEASURES | MEASURES).get(
        criterion.column, Measure(criterion.column.replace("_", " "), "")
    )
    operator, unit = (
        {">=": "≥", "<=": "≤"}.get(criterion.operator, criterion.operator),
        measure.format.partition("}")[2],
    )
    return f"{measure.name} {operator} {criterion.number:g}{unit}"


def measured(rows: Table) -> list[str]:
    return [column for column in measures_of(rows) if column in rows] or [BOX_SIDE]


def values_of(cells: Table, column: str, mpp: np.ndarray) -> np.ndarray:
    if column == BOX_SIDE:
        return ((cells["x2"] - cells["x1"]) * mpp[0] + (cells["y2"] - cells["y1"]) * mpp[1]) / 2
    return cells[column]


@dataclass(frozen=True)
class Normal:
    """The cells that a slide's others are judged against."""

    name: str
    trust: str
    typical_row: int
    ranges: dict[str, list[float]]
    """The 5th, 50th and 95th percentile of each measurement."""

    @classmethod
    def of(cls, findings: Findings) -> "Normal | None":
        """The commonest benign class: by choice one that adequacy counts, so epithelium, not leukocytes."""
        classes, trust, counts = findings.scorer.classes, findings.scorer.trust, findings.counts
        counted = rule.classes if (rule := findings.scorer.vocabulary.adequacy) else ()
        benign = [
            k for k, c in enumerate(classes) if c.role == "benign" and counts[k] >= _FEWEST_NORMAL_CELLS
        ]
        if not benign:
            return None
        index = max(benign, key=lambda k: (classes[k].name in counted, counts[k]))
        rows = findings.members(index)[:: 1 + counts[index] // _MOST_NORMAL_CELLS]
        cells, ranges, oddness = findings.cells[rows], {}, 1 - findings.cells.score[rows]
        for column in set(measured(cells)) - {"group_size"}:
            values = values_of(cells, column, findings.encoded.mpp)
            if np.isfinite(values).sum() >= _FEWEST_NORMAL_CELLS:
                low, median, high = ranges[column] = np.nanpercentile(values, [5, 50, 95]).tolist()
                oddness += np.nan_to_num(np.abs(values - median) / max(high - low, 1e-6), nan=1)
        return cls(classes[index].name, trust[index], int(rows[oddness.argmin()]), ranges)

    def __str__(self) -> str:
        doubt = ", a text-only class" * (self.trust == TEXT_ONLY)
        return f"this slide's normal cells ({self.name}{doubt})"


def measure_entry(measure: Measure, column: str, value: float, normal: Normal | None) -> dict[str, Any]:
    usual = normal.ranges.get(column) if normal else None
    entry: dict[str, Any] = {
        "name": measure.name,
        "text": measure.text(value),
        "value": None if np.isnan(value) else round(value, 3),
    }
    if normal and usual:
        low, median, high = map(measure.text, usual)
        entry["usual"] = [round(usual[0], 3), round(usual[2], 3)]
        entry["isUnusual"] = bool(measure.difference(value, usual))
        entry["comparison"] = f"Of {normal}, the median is {median}, and 90% lie from {low} to {high}"
    return entry
