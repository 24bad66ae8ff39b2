"""One slide, with what it shares with the others of its case: classes, coverage, one cell, and the report."""

from dataclasses import replace
from typing import Annotated, Any

import numpy as np
from fastapi import APIRouter, Query, Response

from wsi_screen.errors import UsageError
from wsi_screen.outputs.report import places
from wsi_screen.outputs.report.alerts import alert, cellularity, square_mm
from wsi_screen.outputs.report.classes import class_entries
from wsi_screen.outputs.report.figures import ReportedSlide
from wsi_screen.outputs.report.report_page import case_report_page, slide_report
from wsi_screen.query.findings import Findings
from wsi_screen.viewer import cards
from wsi_screen.viewer.case import Case
from wsi_screen.viewer.routes.shared import TheCase, TheWorkspace, answer, download

router = APIRouter()

_NO_PIXELS = "The slide file is gone or has changed, so there are no pictures. Everything else works."
_OTHER_WEIGHTS = (
    "This vocabulary was taught on another model, so only its words apply. Learn teaches it again."
)


@router.get("/slide")
def slide(workspace: TheWorkspace, case: TheCase, vocab: str | None = None) -> Response:
    scored = case.shown
    opened, findings, about, normal = scored.slide, scored.findings, scored.summary["slide"], scored.normal
    is_untaught = scored.edition.vocabulary.lessons and not findings.scorer.vocabulary.lessons
    notices = [
        workspace.source(opened.folder, vocab).notice,
        _OTHER_WEIGHTS if is_untaught else "",
        "" if opened.pixels else _NO_PIXELS,
    ]
    slides = [{"name": other.slide.name} for other in case.slides]
    return answer(
        {
            "name": opened.name,
            "case": case.name,
            "slides": slides + [{"name": result.name, "error": result.error} for result in case.failed],
            "vocabulary": scored.edition.vocabulary.name,
            "origin": scored.edition.origin,
            "version": scored.edition.key,
            "size": about["size_px"],
            "mpp": about["mpp"],
            "planes": about["planes"],
            "hasPixels": opened.pixels is not None,
            "alerts": case.alerts + [alert(notice) for notice in notices if notice],
            "areas": places.areas(findings, opened.pixels),
            "areaTable": places.area_table(scored.summary),
            "unscreened": [
                {"kind": a.cause, "name": a.label, "size": square_mm(a.area_mm2), "box": a.shape_px.bounds}
                for a in findings.coverage.unscreened
            ],
            "cellularity": cellularity(case.summary),
            "classes": [
                entry | _wording(findings, entry["index"])
                for entry in class_entries(findings, scored.summary)
            ],
            "sets": _sets(case),
            "prediction": case.summary.get("prediction"),
            "isMeasured": "nc_ratio" in findings.cells,
            "normal": normal and cards.pictured(scored.parts["cells"], np.array([normal.typical_row]))[0],
        }
    )


def _sets(case: Case) -> dict[str, int | None]:
    """The lists that the case has, and their lengths."""
    tables = {"groups": case.parts("groups"), "all": case.parts("cells"), "patches": case.parts("patches")}
    lengths = {name: sum(len(part.table) for part in parts) for name, parts in tables.items() if parts}
    return {**lengths, "unclassified": sum(s.summary["unclassified"] for s in case.slides), "offered": None}


def _wording(findings: Findings, index: int) -> dict[str, Any]:
    """For the editor. The class of unexplained cells goes by atypia alone, and has nothing to edit."""
    cell_class, is_editable = findings.scorer.classes[index], index != findings.scorer.rules.unexplained
    return {
        "isEditable": is_editable,
        "prompts": cell_class.prompts,
        "where": list(map(str, cell_class.where)),
    }


@router.get("/cell")
def cell(case: TheCase, id: str, near: Annotated[str | None, Query(alias="class")] = None) -> Response:
    """Or a group or patch. `near` is the class that it is being shown as a near miss of."""
    part, [row] = case.shown.named([id])
    names = [c.name for c in part.findings.scorer.classes]
    return answer(cards.explained(part, row, names.index(near) if near in names else None))


@router.get("/report.html")
def report(workspace: TheWorkspace, case: TheCase) -> Response:
    """For the vocabulary on screen, with the review so far."""
    slides = [ReportedSlide(s.slide.name, s.findings, s.summary, s.review) for s in case.slides]
    conclusion = workspace.journal.conclusion(case.fingerprints)
    if not case.member.slides:
        page, _ = slide_report(replace(slides[0], result=replace(slides[0].result, conclusion=conclusion)))
    elif error := case.member.result.error:
        raise UsageError(error)
    else:
        page = case_report_page(case.name, slides, case.summary, conclusion, case.member.remarks)
    return download(f"{case.name}.{case.shown.edition.vocabulary.name}.html", page, "text/html")
