"""What a map draws over a slide: the areas that were not screened, and where cells are dense."""

from typing import Any

import numpy as np
import shapely

from wsi_screen.outputs.report.alerts import square_mm
from wsi_screen.query.coverage import CAUSES
from wsi_screen.query.findings import Findings
from wsi_screen.slides.slide import Slide
from wsi_screen.store.layout import Status

_AREA_NAMES = {
    "screened": "Screened",
    "blank": "Blank, skipped",
    **{cause: f"{label}, not screened" for cause, label in CAUSES.items()},
    "outside_roi": "Outside the region, not screened",
}


def area_table(summary: dict[str, Any]) -> list[dict[str, str]]:
    area = summary["area_mm2"]
    return [
        {"kind": kind, "name": name, "size": square_mm(area[kind])}
        for kind, name in _AREA_NAMES.items()
        if area.get(kind) or kind == "screened"
    ]


def areas(findings: Findings, slide: Slide | None) -> list[dict[str, Any]]:
    """SVG paths in slide pixels. One that is not exact outlines tiles of which only a part is unreadable."""
    grid, roi, records = findings.encoded.grid, findings.encoded.roi, findings.coverage.records
    whole = shapely.box(0, 0, grid.width_px, grid.height_px)
    cores = shapely.box(*grid.core_px(np.arange(len(grid))).T)
    lost, partly_lost = _unreadable(findings, cores, slide)
    shapes = [
        ("blank", shapely.coverage_union_all(cores[records["status"] == Status.BLANK]), True),
        *(
            (cause, shape, True)
            for cause, shape in findings.coverage.shapes_px.items()
            if cause != "unreadable"
        ),
        ("unreadable", lost, True),
        ("unreadable", partly_lost, False),
    ]
    if roi is not None:
        shapes = [(kind, shape & roi, is_exact) for kind, shape, is_exact in shapes]
        shapes.append(("outside_roi", whole - roi, True))
    return [
        {"kind": kind, "path": _svg_path(shape), "isExact": is_exact}
        for kind, shape, is_exact in shapes
        if shape.area
    ]


def _unreadable(
    findings: Findings, cores: np.ndarray, slide: Slide | None
) -> tuple[shapely.Geometry, shapely.Geometry]:
    """A store says how much of each tile was lost, and reading the tile again says which part."""
    grid, records = findings.encoded.grid, findings.coverage.records
    exact, partly = [], []
    for tile in np.flatnonzero(records["unreadable_share"]).tolist():
        core, share, lost = cores[tile], records["unreadable_share"][tile], cores[tile]
        if slide and share < 1:
            left, top, right, bottom = grid.to_slide_px(tile, np.array([0, 0, grid.tile, grid.tile]))
            _, boxes = slide.read((left, top, right, bottom), (grid.tile,) * 2, int(records["plane"][tile]))
            lost = core & shapely.union_all([shapely.box(*box) for box in boxes])
        if np.isclose(lost.area / core.area, share, rtol=0.02):
            exact.append(lost)
        else:
            partly.append(core)
    return shapely.union_all(exact), shapely.union_all(partly)


def _svg_path(shape: shapely.Geometry) -> str:
    rings = shapely.get_rings(shapely.get_parts(shape.simplify(0.5)))
    return "".join(
        "M" + " ".join(map(str, shapely.get_coordinates(ring).round().astype(int).ravel())) + "Z"
        for ring in rings
    )


def density(x_px: np.ndarray, y_px: np.ndarray, classes: np.ndarray, bin_px: float) -> dict[str, Any]:
    """For each square that has cells: their middle, their number, and the class of the first of them."""
    if not len(x_px):
        return {"spots": [], "binPx": bin_px, "peak": 0}
    column, row = ((values / bin_px).astype(int) for values in (x_px, y_px))
    column, row = column - column.min(), row - row.min()
    squares = row * (column.max() + 1) + column
    counts = np.bincount(squares)
    first_class = np.empty(len(counts), int)
    first_class[squares[::-1]] = classes[::-1]
    held = np.flatnonzero(counts)
    middles = [np.bincount(squares, values)[held] / counts[held] for values in (x_px, y_px)]
    spots = np.column_stack([*middles, counts[held], first_class[held]]).round().astype(int)
    return {"spots": spots.tolist(), "binPx": bin_px, "peak": int(counts.max())}
