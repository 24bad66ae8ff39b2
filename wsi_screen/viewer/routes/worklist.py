"""Every case of the folder, ranked, with how far its review has come, and where the reviewer left off."""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Body, Response

from wsi_screen.api.tables import member_of
from wsi_screen.cohort.folders import SlideFolder
from wsi_screen.errors import OutputError, WsiScreenError
from wsi_screen.files import file_name
from wsi_screen.outputs.cases import Member, cases_of
from wsi_screen.outputs.cohort import rank
from wsi_screen.outputs.report.alerts import alert, alerts_of, cellularity, square_mm
from wsi_screen.outputs.report.classes import FLAGGED_ROLES
from wsi_screen.outputs.results import SlideResult
from wsi_screen.viewer.case import pooled_counts, standing_of
from wsi_screen.viewer.routes.shared import Progress, TheWorkspace, answer, answer_slowly
from wsi_screen.viewer.vocabularies import screened_with
from wsi_screen.viewer.workspace import Workspace, last_changed

router = APIRouter()


@router.get("/place")
def place(workspace: TheWorkspace) -> Response:
    with suppress(OutputError):  # the screen that opens instead says what is wrong with the journal
        return answer({"address": workspace.journal.recall("address")})
    return answer({})


@router.post("/place")
def remember(
    workspace: TheWorkspace, address: Annotated[str, Body(embed=True, pattern="^(#|$)")]
) -> Response:
    """Only once a review has begun, since looking at results writes nothing."""
    if workspace.journal.path.is_file():
        with suppress(OutputError):
            workspace.journal.remember("address", address)
    return answer({})


@router.get("/cohort")
def cohort(workspace: TheWorkspace, vocab: str | None = None, tallies: bool = True) -> Response:
    """Without `tallies`, slides are not scored just to count what was decided on them."""

    def work(progress: Progress) -> dict[str, Any]:
        folders, members = workspace.list_slides(), []
        revisions = workspace.journal.revisions() if tallies else {}
        for name, folder in folders.items():
            revision = revisions.get(folder.fingerprint or "", 0) if revisions else 0
            key = (name, last_changed(folder), vocab, _version(workspace, folder, vocab), revision)
            members.append(workspace.cohort_rows.get(key, partial(_member, workspace, folder, *key[2:])))
            progress(len(members), len(folders))
        cases = rank(cases_of(members))
        return {
            "folder": workspace.out.name,
            "rankedBy": "priority" if any("priority" in m.result.summary for m in members) else "top_score",
            "cases": [_row(workspace, case) for case in cases],
        }

    return answer_slowly(work)


def _version(workspace: Workspace, folder: SlideFolder, vocab: str | None) -> str | None:
    """The key of the slide's vocabulary, if that is no longer as it was at first."""
    with suppress(WsiScreenError):
        if workspace.desk.current(vocab or screened_with(folder)):
            source = workspace.source(folder, vocab)
            key = workspace.vocabularies.current(source).key
            return None if key == source.edition.key else key
    return None


def _member(
    workspace: Workspace, folder: SlideFolder, vocab: str | None, version: str | None, revision: int
) -> Member:
    """Its stored results serve where they can."""

    def failed(cause: object) -> Member:
        return Member(SlideResult(folder.name, folder.path, str(cause)), case=folder.record.case)

    if folder.lack:  # its results may remain, but there is nothing to open
        return failed(folder.lack)
    try:
        member = member_of(folder, file_name(vocab or screened_with(folder)))
        if member.was_asked and (member.result.error or not (version or revision)):
            return member
        scored = workspace.scored(folder.name, workspace.edition(folder.name, vocab))
        summary = scored.summary | {"review": scored.review.summary()}
    except WsiScreenError as error:
        return failed(error)
    return replace(member, result=SlideResult(folder.name, folder.path, None, summary), was_asked=True)


def _unreviewed(summary: dict[str, Any]) -> dict[str, Any]:
    """For results from before summaries had a review."""
    classes = [entry | {"count": entry["count"] or 0, "confirmed": 0} for entry in summary["classes"]]
    flagged = sum(entry["count"] for entry in classes if entry["role"] in FLAGGED_ROLES)
    return {"cells": {"undecided": flagged}, "groups": None, "classes": classes}


def _row(workspace: Workspace, case: dict[str, Any]) -> dict[str, Any]:
    member, summary = case["member"], case["result"].summary
    slides = [slide.result for slide in member.slides or [member]]
    done = [result for result in slides if not result.error]
    row = {"name": member.result.name, "slides": [result.name for result in slides]}
    if not done:
        return row | {"alerts": [alert(member.result.error, "Not screened.", is_grave=True)]}
    if not summary:  # its slides cannot be pooled, but they can be reviewed
        summary, case = done[0].summary, case | {"notes": [member.result.error]}
    reviews = [result.summary.get("review") or _unreviewed(result.summary) for result in done]
    tally, counts = pooled_counts(reviews)
    roles = {entry["name"]: entry["role"] for review in reviews for entry in review["classes"]}
    trust = {entry["name"]: entry["trust"] for entry in summary["classes"]}
    alerts, adequacy = alerts_of(summary, case["notes"]), cellularity(summary)
    is_said = any(adequacy in item["words"] for item in alerts)
    top = (
        {"name": case["top"]["name"], "trust": case["top"]["trust"], "score": case["top"]["top_score"]}
        if case["top"]
        else None
    )
    return row | {
        "opens": max(done, key=lambda result: result.summary.get("priority") or 0).name,
        "model": case["model"],
        "vocabulary": summary["vocabulary"]["name"],
        "cellCount": summary["cells"] + summary["unclassified"],
        "priority": case["priority"],
        "top": None if "priority" in summary else top,
        "flagged": [
            {"name": name, "trust": trust.get(name), **count}
            for name, count in counts.items()
            if roles[name] in FLAGGED_ROLES and count["count"] + count["groups"]
        ],
        "notScreenedFor": [entry["name"] for entry in summary["classes"] if entry["count"] is None],
        "prediction": summary.get("prediction"),
        "alerts": alerts,
        "coverage": f"{square_mm(summary['area_mm2']['screened'])} screened. {'' if is_said else adequacy}",
        "review": standing_of(workspace.journal, member.fingerprints) | tally,
    }
