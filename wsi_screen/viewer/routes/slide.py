"""One slide: its classes and coverage, one cell of it, and its report."""

from typing import Annotated, Any

import numpy as np
from fastapi import APIRouter, Query, Response

from wsi_screen.outputs.files import ResultFiles
from wsi_screen.outputs.report import places
from wsi_screen.outputs.report.alerts import alert, alerts_of, cellularity
from wsi_screen.outputs.report.cards import group_box_px
from wsi_screen.outputs.report.classes import class_entries
from wsi_screen.outputs.report.reasons import explain
from wsi_screen.outputs.report.slide_page import slide_page
from wsi_screen.outputs.shortlist import shortlist
from wsi_screen.query.findings import Findings
from wsi_screen.viewer.listing import columns_of
from wsi_screen.viewer.routes.shared import TheSlide, TheWorkspace, answer, download, pictured_cards

router = APIRouter()

_NO_PIXELS = "The slide file is gone or has changed, so there are no pictures. Everything else works."


@router.get("/slide")
def slide(scored: TheSlide) -> Response:
    opened, findings, summary, normal = scored.slide, scored.findings, scored.summary, scored.normal
    notices = [scored.edition.notice, "" if opened.pixels else _NO_PIXELS]
    return answer(
        {
            "name": opened.name,
            "vocabulary": scored.edition.vocabulary.name,
            "size": summary["slide"]["size_px"],
            "mpp": summary["slide"]["mpp"],
            "planes": summary["slide"]["planes"],
            "hasPixels": opened.pixels is not None,
            "alerts": alerts_of(summary) + [alert(notice) for notice in notices if notice],
            "areas": places.areas(findings, opened.pixels),
            "areaTable": places.area_table(summary),
            "cellularity": cellularity(summary),
            "classes": [
                entry | _wording(findings, entry["index"]) for entry in class_entries(findings, summary)
            ],
            "cellCount": len(findings.cells),
            "flagged": int(scored.flagged.sum()),
            "unclassified": summary["unclassified"],
            "columns": columns_of(findings),
            "isMeasured": "nucleus" in findings.cells,
            "normal": normal and pictured_cards(opened, findings, np.array([normal.typical_row]))[0],
        }
    )


def _wording(findings: Findings, index: int) -> dict[str, Any]:
    """For the editor. The class of unexplained cells goes by atypia alone, and has nothing to edit."""
    own, is_editable = findings.scorer.classes[index], index != findings.scorer.rules.unexplained
    return {"isEditable": is_editable, "prompts": own.prompts, "where": list(map(str, own.where))}


@router.get("/cell")
def cell(scored: TheSlide, id: str, near: Annotated[str | None, Query(alias="class")] = None) -> Response:
    """`near` is the class that the cell is being shown as a near miss of."""
    findings, rows = scored.named([id])
    shown_for = scored.class_index(near) if near else None
    [card] = pictured_cards(scored.slide, findings, rows, shown_for)
    group = group_box_px(findings, rows[0])
    card["groupBox"] = None if group is None else group.tolist()
    return answer(card | explain(findings, rows[0], shown_for, scored.normal))


@router.get("/report.html")
def report(workspace: TheWorkspace, scored: TheSlide) -> Response:
    """For the vocabulary on screen, with the decisions so far."""
    findings, opened = scored.findings, scored.slide
    files = ResultFiles(opened.folder.path, scored.edition.vocabulary.name)
    decided = {cell: labels[-1] if labels else None for cell, labels in workspace.histories(opened).items()}
    page, _ = slide_page(findings, scored.summary, shortlist(findings), np.zeros(2), files, decided)
    return download(f"{opened.name}.{files.name}.html", page, "text/html")
