"""Every slide of the folder, ranked, with how far its review has come."""

from dataclasses import replace
from functools import partial
from typing import Any

from fastapi import APIRouter, Response

from wsi_screen.api.tables import member_of
from wsi_screen.cohort.folders import SlideFolder
from wsi_screen.errors import UsageError, WsiScreenError
from wsi_screen.files import file_name
from wsi_screen.outputs.cohort import Member, rank
from wsi_screen.outputs.report.alerts import alerts_of, cellularity, square_mm
from wsi_screen.outputs.report.classes import FLAGGED_ROLES
from wsi_screen.outputs.results import SlideResult
from wsi_screen.viewer.routes.shared import Progress, TheWorkspace, answer_slowly
from wsi_screen.viewer.vocabularies import screened_with
from wsi_screen.viewer.workspace import Workspace, last_changed

router = APIRouter()


@router.get("/cohort")
def cohort(workspace: TheWorkspace, vocab: str | None = None, reviews: bool = True) -> Response:
    """Without `reviews`, slides are not scored just to count their decided cells."""

    def work(progress: Progress) -> dict[str, Any]:
        folders, revisions = workspace.list_slides(), workspace.journal.revisions() if reviews else {}
        found = {}
        for name, folder in folders.items():
            revision = revisions.get(folder.fingerprint or "", 0) if revisions else 0
            key = (name, last_changed(folder), vocab, revision)
            found[name] = workspace.cohort_rows.get(key, partial(_member, workspace, folder, vocab, revision))
            progress(len(found), len(folders))
        slides = rank([member for member, _ in found.values()])
        return {
            "folder": workspace.out.name,
            "rankedBy": "priority" if any(s["priority"] is not None for s in slides) else "top_score",
            "slides": [_row(slide, found[slide["result"].name][1]) for slide in slides],
        }

    return answer_slowly(work)


def _member(
    workspace: Workspace, folder: SlideFolder, vocab: str | None, revision: int
) -> tuple[Member, int]:
    """The slide, and how many of its flagged cells are decided. Its stored results serve where they can."""
    try:
        member = member_of(folder, file_name(vocab or screened_with(folder)))
    except UsageError as no_results:
        return Member(SlideResult(folder.name, folder.path, folder.lack or str(no_results))), 0
    if folder.lack:  # its results may remain, but there is nothing to open
        return Member(SlideResult(folder.name, folder.path, folder.lack)), 0
    if member.was_asked and (member.result.error or not revision):
        return member, 0
    try:
        scored = workspace.scored(folder.name, vocab)
    except WsiScreenError as error:
        return Member(SlideResult(folder.name, folder.path, str(error))), 0
    result = SlideResult(folder.name, folder.path, None, scored.summary)
    done = scored.progress(workspace.labels(folder.name, vocab))["done"]
    return replace(member, result=result, was_asked=True), done


def _row(slide: dict[str, Any], decided: int) -> dict[str, Any]:
    result, summary = slide["result"], slide["result"].summary
    row = {"name": result.name, "status": slide["status"], "error": result.error}
    if result.error:
        return row
    flagged = [entry for entry in summary["classes"] if entry["role"] in FLAGGED_ROLES and entry["count"]]
    alerts, adequacy = alerts_of(summary, slide["notes"]), cellularity(summary)
    is_said = any(alert["words"] == adequacy for alert in alerts)
    return row | {
        "model": slide["model"],
        "vocabulary": summary["vocabulary"]["name"],
        "cellCount": summary["cells"] + summary["unclassified"],
        "rank": slide["top"].get("top_score", 0) if slide["priority"] is None else slide["priority"],
        "top": {key: slide["top"].get(key) for key in ("name", "trust")},
        "hasPriority": slide["priority"] is not None,
        "flagged": [{key: entry[key] for key in ("name", "count", "trust")} for entry in flagged],
        "notScreenedFor": [entry["name"] for entry in summary["classes"] if entry["count"] is None],
        "alerts": alerts,
        "coverage": f"{square_mm(summary['area_mm2']['screened'])} screened. {'' if is_said else adequacy}",
        "review": {"done": decided, "of": sum(entry["count"] for entry in flagged)},
    }
