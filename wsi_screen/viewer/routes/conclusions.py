"""Record the conclusion of a slide or case, and list those that it has had."""

from contextlib import suppress

from fastapi import APIRouter, Response

from wsi_screen.api.tables import renew_tables
from wsi_screen.errors import OutputError
from wsi_screen.review.conclusions import ADEQUACY
from wsi_screen.review.desk import categories_of
from wsi_screen.viewer.case import as_json
from wsi_screen.viewer.routes.shared import Here, TheCase, TheWorkspace, answer, case_of

router = APIRouter()


class Concluded(Here):
    reviewer: str
    category: str
    adequacy: str
    comment: str = ""


@router.get("/conclusions")
def conclusions(workspace: TheWorkspace, case: TheCase) -> Response:
    vocabulary = case.shown.edition.vocabulary
    return answer(
        {
            "name": case.name,
            "system": vocabulary.system,
            "categories": categories_of(vocabulary),
            "adequacies": ADEQUACY,
            "reviewer": workspace.journal.recall("reviewer"),
            "alerts": case.alerts,
            "history": list(map(as_json, workspace.journal.conclusions(case.fingerprints))),
        }
    )


@router.post("/conclusions")
def conclude(workspace: TheWorkspace, given: Concluded) -> Response:
    case = case_of(workspace, given.slide, given.vocab)
    slides = {scored.slide.name: scored.slide.encoded for scored in case.slides}
    said = given.model_dump(exclude={"slide", "vocab"})
    conclusion = workspace.desk.conclude(
        case.shown.edition, slides, **said, case=case.shown.slide.folder.record.case
    )
    workspace.journal.remember("reviewer", conclusion.reviewer)
    with suppress(OutputError):  # the conclusion is on record, and the next run renews them too
        renew_tables(workspace.desk.out)
    return answer(as_json(conclusion))
