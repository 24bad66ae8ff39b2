"""The report of one slide: one file, to share and to print."""

from collections.abc import Mapping
from contextlib import nullcontext
from typing import Any

import numpy as np

from wsi_screen.outputs.files import ResultFiles
from wsi_screen.outputs.report import pictures, places
from wsi_screen.outputs.report.alerts import alert, alerts_of, cellularity
from wsi_screen.outputs.report.cards import Card, cards_of, group_box_px, thumbnail_um
from wsi_screen.outputs.report.classes import class_entries
from wsi_screen.outputs.report.measures import Normal
from wsi_screen.outputs.report.pages import render
from wsi_screen.outputs.report.reasons import explain
from wsi_screen.outputs.shortlist import Pick
from wsi_screen.query.findings import Findings
from wsi_screen.query.teach.placing import cells_named
from wsi_screen.qupath import FINGERPRINT_KEY, SLIDE_KEY
from wsi_screen.slides.slide import Slide
from wsi_screen.vocabulary.lessons import labels_by_cell

_THUMBNAIL_PX = 112
_CONTEXT_PX = 288
_LARGEST_CONTEXT_PX = 640
"""A picture grows, at the same scale, to show its cell's group whole, if that takes no more than this."""
_PICTURE_BYTES = 8_000_000
"""For all cell pictures together. Base64 adds a third, and the page must stay under 15 MB."""
_DENSITY_BINS = 48
_DENSITY_SPOTS = 50_000
_NO_PICTURES = "The slide file is gone or has changed, so there are no cell pictures. The rest is complete."


def slide_page(
    findings: Findings,
    summary: dict[str, Any],
    picks: list[Pick],
    offset_px: np.ndarray,
    files: ResultFiles,
    decided: Mapping[str, str | None] | None = None,
) -> tuple[str, bool]:
    """The page, and whether the slide was there to give it pictures. `decided` has labels by cell id."""
    encoded, name, normal = findings.encoded, files.folder.name, Normal.of(findings)
    rows = [pick.row for pick in picks] + ([normal.typical_row] if normal else [])
    shown_for = [pick.class_index for pick in picks] + findings.cells.best[rows[len(picks) :]].tolist()
    cards = cards_of(findings, name, np.array(rows, int), shown_for)
    with encoded.open_slide() or nullcontext() as slide:
        overview = slide and pictures.data_uri(pictures.overview(slide))
        areas = places.areas(findings, slide)
        for card, row, index in zip(cards, rows, shown_for, strict=True):
            card |= explain(findings, row, index, normal) | _picture(findings, slide, card, row, len(cards))
            card |= {"x": card["x"] + offset_px[0].item(), "y": card["y"] + offset_px[1].item()}
            card["box"] = _moved(card["box"], offset_px)
    classes = class_entries(findings, summary)
    data = {
        "idPrefix": encoded.id_prefix,
        "fileName": f"{name}.{files.name}.decisions.geojson",
        "decisionMetadata": {SLIDE_KEY: name, FINGERPRINT_KEY: encoded.provenance.slide["fingerprint"]},
        "earlier": _earlier(findings, decided or {}, offset_px),
        "size": [encoded.grid.width_px, encoded.grid.height_px],
        "offset": offset_px.tolist(),
        "mpp": encoded.mpp.tolist(),
        "overview": overview,
        "areas": areas,
        "classes": [entry | {"density": _density(findings, entry["index"])} for entry in classes],
        "cells": cards[: len(picks)],
        "normal": cards[-1] if normal else None,
    }
    page = render(
        "slide.html",
        title=name,
        summary=summary,
        alerts=alerts_of(summary) + ([] if overview else [alert(_NO_PICTURES)]),
        cellularity=cellularity(summary),
        area_table=places.area_table(summary),
        thumbnail_um=thumbnail_um(findings),
        data=data,
    )
    return page, overview is not None


def _picture(findings: Findings, slide: Slide | None, card: Card, row: int, count: int) -> dict[str, Any]:
    mpp, centre = findings.encoded.mpp, [card["x"], card["y"]]
    um_per_px, side = thumbnail_um(findings) / _THUMBNAIL_PX, _CONTEXT_PX
    if (group := group_box_px(findings, row)) is not None:
        reach_um = (np.abs(group.reshape(2, 2) - centre) * mpp).max()
        if side < (needed := int(2.2 * reach_um / um_per_px)) <= _LARGEST_CONTEXT_PX:
            side = needed
    if slide is None:
        return {"pictureUm": side * um_per_px}
    pixels = pictures.square(slide, mpp, centre, side * um_per_px, side, card["plane"])
    picture = pictures.data_uri(pictures.jpeg(pixels, _PICTURE_BYTES / count))
    return {"picture": picture, "pictureUm": side * um_per_px}


def _earlier(findings: Findings, decided: Mapping[str, str | None], offset_px: np.ndarray) -> dict[str, Any]:
    """The decisions on this slide that the vocabulary has learned from, and those given."""
    encoded, lessons = findings.encoded, labels_by_cell(findings.scorer.vocabulary.lessons)
    labels = {**{cell_id: own[-1] for cell_id, own in lessons.items()}, **decided}
    if not (ids := [cell_id for cell_id in labels if encoded.locate(cell_id)]):
        return {}
    cells, rows = cells_named(encoded, ids)
    return {
        cell_id: {"label": labels[cell_id], "box": _moved(cells.box_px[row].tolist(), offset_px)}
        for cell_id, row in zip(ids, rows, strict=True)
        if row >= 0
    }


def _moved(box_px: list[float], offset_px: np.ndarray) -> list[float]:
    return (box_px + np.tile(offset_px, 2)).round(1).tolist()


def _density(findings: Findings, index: int) -> dict[str, Any]:
    grid, cells = findings.encoded.grid, findings.cells[findings.members(index)]
    bins = min(_DENSITY_BINS, (_DENSITY_SPOTS / len(findings.scorer.classes)) ** 0.5)
    bin_px = max(grid.width_px, grid.height_px) / bins
    return places.density(cells["x"], cells["y"], np.full(len(cells), index), bin_px)
