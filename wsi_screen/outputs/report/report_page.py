"""The report of a slide, or of a case's slides together: one read-only file, to share and to print."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any

import numpy as np

from wsi_screen.outputs.report import pictures, places
from wsi_screen.outputs.report.alerts import alert, alerts_of, cellularity, square_mm
from wsi_screen.outputs.report.classes import class_entries
from wsi_screen.outputs.report.figures import (
    Figure,
    ReportedSlide,
    add_pictures,
    choose_figures,
    figure_of_box,
)
from wsi_screen.outputs.report.pages import render
from wsi_screen.query.adequacy import NOT_MET, WAIVED
from wsi_screen.query.teach.rows import places_of
from wsi_screen.review.conclusions import Conclusion
from wsi_screen.review.result import STATES
from wsi_screen.slides.slide import Slide
from wsi_screen.vocabulary.schema import ROLES

_PICTURE_BYTES = 6_000_000
"""For all figures together. Base64 adds a third, and the page must stay under 15 MB."""
_MAPS = 4
_MAP_BINS = 48
_GAPS_SHOWN = 6
_NO_PICTURES = "The slide file is gone or has changed, so there are no cell pictures. The rest is complete."


def slide_report(slide: ReportedSlide) -> tuple[str, bool]:
    """The page, and whether the slide file was there to give it pictures."""
    return _report(slide.name, [slide], slide.summary, slide.result.conclusion, slide.summary["warnings"])


def case_report_page(
    name: str,
    slides: Sequence[ReportedSlide],
    summary: dict[str, Any],
    conclusion: Conclusion | None,
    remarks: Sequence[str] = (),
) -> str:
    """`summary` is pooled from the slides'. `remarks` name those of the case's slides that are missing."""
    return _report(name, slides, summary, conclusion, [*remarks, *summary["warnings"]], is_case=True)[0]


def _report(
    title: str,
    slides: Sequence[ReportedSlide],
    summary: dict[str, Any],
    conclusion: Conclusion | None,
    warnings: Sequence[str],
    *,
    is_case: bool = False,
) -> tuple[str, bool]:
    galleries, evidence, gaps = choose_figures(slides), _evidence(slides, summary), _gaps(slides)
    figures = [*(figure for gallery in galleries.values() for figure in gallery), *evidence, *gaps]
    by_slide, maps, missing = defaultdict(list), [], []
    for number, figure in enumerate(figures):
        by_slide[figure["slide"]].append(figure)
        figure["number"] = number
    mapped = sorted(slides, key=_interest, reverse=True)[:_MAPS]
    for slide in slides:
        encoded = slide.findings.encoded
        offset_px = encoded.offset_px(slide.summary["slide"]["frame"] == "uncropped")
        with encoded.open_slide() or nullcontext() as pixels:
            missing += [slide.name] * (pixels is None)
            maps += [_map(slide, pixels)] if slide in mapped else []
            add_pictures(by_slide[slide.name], pixels, encoded.mpp, _PICTURE_BYTES / max(len(figures), 1))
        for figure in by_slide[slide.name]:
            figure["at"] = np.add([figure["x"], figure["y"]], offset_px).round().astype(int).tolist()
    classes, adequacy = _classes(slides), summary["adequacy"]
    has_atypia = any(c["role"] == "abnormal" and c["cells"]["count"] + c["groups"]["count"] for c in classes)
    if adequacy and adequacy["status"] == WAIVED and not has_atypia:  # the reviewer rejected it all
        summary = summary | {"adequacy": adequacy | {"status": NOT_MET}}
    alerts = alerts_of(summary, warnings)
    if elsewhere := sum(len(slide.result.elsewhere) for slide in slides):
        words = "on a patch, or where this model found nothing. Findings there are shown, not counted."
        alerts.append(alert(f"{elsewhere:,} of the reviewer's decisions lie {words}"))
    if missing:
        alerts.append(alert(f"{', '.join(missing)}: {_NO_PICTURES}" if is_case else _NO_PICTURES))
    page = render(
        "report.html",
        title=title,
        is_case=is_case,
        slides=slides,
        summary=summary,
        conclusion=conclusion,
        is_reviewed=any(slide.result.is_reviewed for slide in slides),
        alerts=alerts,
        classes=classes,
        totals={table: _totals(slides, table) for table in ("cells", "groups")},
        galleries=galleries,
        evidence=evidence,
        gaps=gaps,
        maps=maps,
        cellularity=cellularity(summary),
        area_table=places.area_table(summary),
    )
    return page, not missing


def _classes(slides: Sequence[ReportedSlide]) -> list[dict[str, Any]]:
    """In the order of review, with the counts of all the slides. A reviewer's own label has no `trust`."""
    first, classes = slides[0], dict[str, dict[str, Any]]()
    described = {entry["name"]: entry for entry in class_entries(first.findings, first.summary)}
    for slide in slides:
        colours = {c.name: c.hex_color for c in slide.result.classes}
        for entry in slide.result.summary()["classes"]:
            name, known = (
                entry["name"],
                described.get(entry["name"], {"trust": None, "meaning": "", "count": 0}),
            )
            blank = {"role": entry["role"], "color": colours[name], "cells": Counter(), "groups": Counter()}
            total = classes.setdefault(name, known | blank | {"name": name})
            total["cells"].update({key: entry[key] for key in ("count", *STATES)})
            total["groups"].update(entry.get("groups", {}))
    return sorted(classes.values(), key=lambda entry: ROLES.index(entry["role"]))


def _totals(slides: Sequence[ReportedSlide], table: str) -> Counter[str]:
    tallies = (verdicts.tally() for slide in slides for name, verdicts in slide.tables() if name == table)
    return sum(map(Counter, tallies), Counter())


def _evidence(slides: Sequence[ReportedSlide], summary: dict[str, Any]) -> list[Figure]:
    """What drove a study head's prediction, with the reviewer's word on each where there is one."""
    prediction, by_name = summary.get("prediction") or {}, {slide.name: slide for slide in slides}
    figures = []
    for item in prediction.get("evidence", ()):
        if slide := by_name.get(item["slide"], slides[0] if len(slides) == 1 else None):
            figure = figure_of_box(
                slide, item["box_px"], item["plane"], is_cell=prediction["table"] == "cells"
            )
            label = slide.result.labels.get(item["id"], [""])[-1]
            figures.append(figure | {"caption": label and f"Reviewer: {label}"})
    return figures


def _gaps(slides: Sequence[ReportedSlide]) -> list[Figure]:
    """The largest places that were not screened, and that a person could still look at."""
    areas = [(a, s) for s in slides for a in s.findings.coverage.unscreened if a.cause != "unreadable"]
    figures = []
    for area, slide in sorted(areas, key=lambda pair: -pair[0].area_mm2)[:_GAPS_SHOWN]:
        inside = area.shape_px.representative_point()
        figure = figure_of_box(slide, area.shape_px.bounds, 0, is_cell=False) | {"x": inside.x, "y": inside.y}
        figures.append(figure | {"caption": f"{area.label}, {square_mm(area.area_mm2)}"})
    return figures


def _interest(slide: ReportedSlide) -> tuple[bool, int]:
    flagged = sum(len(verdicts.confirmed) + len(verdicts.undecided) for _, verdicts in slide.tables())
    return bool(slide.findings.coverage.shapes_px), flagged


def _map(slide: ReportedSlide, pixels: Slide | None) -> dict[str, Any]:
    encoded = slide.findings.encoded
    size = encoded.grid.width_px, encoded.grid.height_px
    layers = {}
    for state in ("undecided", "confirmed"):
        found = [(slide.findings.table(name), getattr(verdicts, state)) for name, verdicts in slide.tables()]
        x, y = np.vstack([places_of(table[rows]) for table, rows in found]).T
        layers[state] = places.density(x, y, np.zeros(len(x), int), max(size) / _MAP_BINS)
    return {
        "name": slide.name,
        "size": size,
        "width_mm": size[0] * encoded.mpp[0] / 1000,
        "overview": pixels and pictures.data_uri(pictures.overview(pixels)),
        "areas": places.areas(slide.findings, pixels),
        "layers": layers,
    }
