"""Learn from the decisions, and list or withdraw what has been learned."""

from collections.abc import Sequence

from fastapi import APIRouter, Response

from wsi_screen.errors import WsiScreenError
from wsi_screen.query.teach.learning import ClassReport
from wsi_screen.review.editions import Edition, lessons_of
from wsi_screen.viewer.case import Case
from wsi_screen.viewer.lists import moved
from wsi_screen.viewer.routes.shared import Here, TheWorkspace, answer, case_of
from wsi_screen.viewer.workspace import Workspace

router = APIRouter()


class Withdrawal(Here):
    label: str


@router.post("/learn")
def learn(workspace: TheWorkspace, here: Here) -> Response:
    """From the decisions on every slide."""
    before, revisions = case_of(workspace, here.slide, here.vocab), workspace.journal.revisions()
    slides, notes = {here.slide: before.shown.slide.encoded}, []
    for name in [name for name, folder in workspace.folders.items() if folder.fingerprint in revisions]:
        try:
            slides[name] = workspace.slide(name).encoded
        except WsiScreenError as error:
            notes.append(f"The decisions on {name} are left out. {error}")
    edition, taught = workspace.desk.learn(before.shown.edition, slides, before.shown.findings.min_score)
    return _outcome(workspace, before, edition, taught.classes, notes + taught.notices)


@router.post("/withdraw")
def withdraw(workspace: TheWorkspace, given: Withdrawal) -> Response:
    before = case_of(workspace, given.slide, given.vocab)
    note = "Your decisions still stand in the result. Learn will not teach them again."
    return _outcome(workspace, before, workspace.desk.withdraw(before.shown.edition, given.label), [], [note])


@router.get("/lessons")
def lessons(workspace: TheWorkspace, slide: str, vocab: str | None = None) -> Response:
    return answer(lessons_of(workspace.edition(slide, vocab)))


def _outcome(
    workspace: Workspace, before: Case, edition: Edition, reports: Sequence[ClassReport], notes: list[str]
) -> Response:
    after = workspace.change(before.shown.slide.name, edition)
    old, new, left_out = before.counts, after.counts, {report.name: _left_out(report) for report in reports}
    classes = [
        {
            "name": name,
            "before": old.get(name, 0),
            "after": new.get(name, 0),
            "leftOut": left_out.get(name, ""),
        }
        for name in new | old
        if left_out.get(name) or old.get(name, 0) != new.get(name, 0)
    ]
    since = before.shown.edition.key
    return answer({"since": since, "moved": len(moved(before, after)), "classes": classes, "notes": notes})


def _left_out(report: ClassReport) -> str:
    found = [f"finds {report.members_found} of {report.members}"] * bool(report.members)
    refused = [f"refuses {report.others_refused} of {report.others} others"] * bool(report.others)
    return ", ".join(found + refused)
