"""The review page for one slide."""

import base64
from contextlib import nullcontext
from typing import Any

import numpy as np

from wsi_screen.geometry.boxes import centres
from wsi_screen.outputs.files import ResultFiles
from wsi_screen.outputs.report import pictures
from wsi_screen.outputs.report.pages import render
from wsi_screen.outputs.shortlist import Pick, review_order
from wsi_screen.query.findings import Findings
from wsi_screen.qupath import qupath_name
from wsi_screen.store.layout import Status
from wsi_screen.vocabulary.schema import REJECTED_PREFIX

_DENSITY_BINS = 48


def slide_page(
    findings: Findings, summary: dict[str, Any], picks: list[Pick], offset_px: np.ndarray, files: ResultFiles
) -> tuple[str, bool]:
    """The page, and whether the slide was there to give it pictures."""
    encoded, grid = findings.encoded, findings.encoded.grid
    mpp = pictures.CELL_MPP * (1 if "cell_score" in findings.cells else 2)  # such a box may be a whole group
    cells = _cells(findings, picks, offset_px)
    overview = None
    with encoded.open_slide() or nullcontext() as slide:
        if slide:
            overview = pictures.overview(slide)
            boxes = findings.cells.box_px[[pick.row for pick in picks]]
            for cell, image in zip(
                cells, pictures.cell_pictures(slide, encoded, boxes, pictures.CONTEXT_PX, mpp), strict=True
            ):
                cell["picture"] = image
    order = review_order(findings)
    data = {
        "key": f"{encoded.id_prefix}{files.name}",
        "fileName": f"{files.folder.name}.{files.name}.decisions.geojson",
        "rejectedPrefix": REJECTED_PREFIX,
        "size": [grid.width_px, grid.height_px],
        "offset": offset_px.tolist(),
        "mpp": encoded.mpp.tolist(),
        "contextUm": pictures.CONTEXT_PX * mpp,
        "thumbnailUm": pictures.THUMBNAIL_PX * mpp,
        "overview": overview,
        "tiles": {
            "columns": grid.columns,
            "step": [grid.core * grid.downsample_x, grid.core * grid.downsample_y],
            "states": _tile_states(findings),
        },
        "roi": _roi_rings(findings),
        "order": order,
        "classes": [
            {
                "name": c.name,
                "qupathName": qupath_name(c.name),
                "color": c.hex_color,
                "rgb": c.rgb,
                "role": c.role,
            }
            | {"trust": findings.scorer.trust[index], "density": _density(findings, index)}
            for index, c in enumerate(findings.scorer.classes)
        ],
        "bins": _DENSITY_BINS,
        "cells": cells,
    }
    classes = [
        entry | {"index": index, "color": findings.scorer.classes[index].hex_color}
        for entry, index in zip(summary["classes"], order, strict=True)
    ]
    page = render("slide.html", title=files.folder.name, summary=summary, classes=classes, data=data)
    return page, overview is not None


def _cells(findings: Findings, picks: list[Pick], offset_px: np.ndarray) -> list[dict[str, Any]]:
    cells = findings.cells[np.array([pick.row for pick in picks], int)]
    ids = findings.encoded.cell_ids(cells.tile, cells.location)
    reasons = findings.scorer.explain(findings.encoded, cells, np.array([p.class_index for p in picks], int))
    entries = []
    for row, pick in enumerate(picks):
        scores = cells.scores[row]
        rival = next((int(k) for k in np.argsort(-scores) if k != pick.class_index), None)
        entries.append(
            {
                "id": ids[row],
                "class": pick.class_index,
                "nearMiss": pick.is_near_miss,
                "score": round(float(scores[pick.class_index]), 3),
                "objectness": round(float(cells.objectness[row]), 3) if "cell_score" in cells else None,
                "box": (cells.box_px[row].astype(float) + np.tile(offset_px, 2)).round(1).tolist(),
                "rival": None if rival is None else [rival, round(float(scores[rival]), 3)],
                "terms": [[name, round(value, 2)] for name, value in reasons[row].terms.items()],
                "prompts": [prompt[:200] for prompt in reasons[row].prompts],
            }
        )
    return entries


def _density(findings: Findings, index: int) -> dict[str, Any] | None:
    grid, points = findings.encoded.grid, centres(findings.cells.box_px[findings.members(index)])
    if not len(points):
        return None
    extent = [(0, max(grid.width_px, grid.height_px))] * 2
    counts = np.histogram2d(points[:, 1], points[:, 0], _DENSITY_BINS, extent)[0]
    levels = np.ceil(counts / counts.max() * 255).astype(np.uint8)
    return {"peak": int(counts.max()), "levels": base64.b64encode(levels.tobytes()).decode()}


def _tile_states(findings: Findings) -> str:
    """A letter per tile: screened, blank, outside the ROI, fuzzy or unreadable."""
    records = findings.coverage.records
    conditions = {
        "u": records["unreadable_share"] > 0,
        "f": findings.coverage.blurred,
        "b": records["status"] == Status.BLANK,
        "o": records["status"] == Status.OUTSIDE_ROI,
    }
    return "".join(np.select(list(conditions.values()), list(conditions), "s"))


def _roi_rings(findings: Findings) -> list[list[list[int]]]:
    if (roi := findings.encoded.roi) is None:
        return []
    import shapely

    outline = roi.simplify(findings.encoded.grid.width_px / 1000)
    rings = shapely.get_rings(shapely.get_parts(outline))
    return [shapely.get_coordinates(ring).round().astype(int).tolist() for ring in rings]
