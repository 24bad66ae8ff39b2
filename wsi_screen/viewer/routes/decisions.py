"""Record, take back, count and export decisions."""

from fastapi import APIRouter, Response
from pydantic import BaseModel, Field

from wsi_screen.outputs.shortlist import review_order
from wsi_screen.review.desk import Choice
from wsi_screen.review.exchange import decisions_geojson
from wsi_screen.viewer.case import pooled_counts, standing_of
from wsi_screen.viewer.routes.shared import TheCase, TheWorkspace, answer, download
from wsi_screen.vocabulary.schema import CellClass

router = APIRouter()


class Labelled(BaseModel):
    slide: str
    id: str
    label: str | None
    role: str | None = None


class Tab(BaseModel):
    tab: str = Field(max_length=100)


class Decisions(Tab):
    vocab: str | None = None
    decisions: list[Labelled] = Field(min_length=1, max_length=5000)


@router.post("/decisions")
def decide(workspace: TheWorkspace, given: Decisions) -> Response:
    """A search of all slides may mix vocabularies, and a decision belongs to that of its own slide."""
    slides = {d.slide: workspace.slide(d.slide) for d in given.decisions}
    editions = {name: workspace.edition(name, given.vocab) for name in slides}
    for edition in {edition.key: edition for edition in editions.values()}.values():
        decisions = [d for d in given.decisions if editions[d.slide].key == edition.key]
        choices = [Choice(d.slide, slides[d.slide].encoded, d.id, d.label, d.role) for d in decisions]
        workspace.desk.decide(edition.vocabulary, choices, given.tab)
    return answer({})


@router.post("/undo")
def undo(workspace: TheWorkspace, given: Tab) -> Response:
    return answer([{"slide": mark.slide, "id": mark.cell} for mark in workspace.desk.undo(given.tab)])


@router.get("/labels")
def labels(workspace: TheWorkspace, slide: str, vocab: str | None = None) -> Response:
    vocabulary = workspace.edition(slide, vocab).vocabulary
    return answer(workspace.desk.labels(workspace.slide(slide).encoded, vocabulary))


@router.get("/progress")
def progress(workspace: TheWorkspace, case: TheCase) -> Response:
    """Of the whole case. Its classes are also the labels that can be given, in the order of their keys."""
    shown, reviews = case.shown, [scored.review for scored in case.slides]
    tally, counts = pooled_counts([review.summary() for review in reviews])
    scorer = shown.findings.scorer
    made = [CellClass(*label) for label in workspace.desk.made_labels(scorer.vocabulary).items()]
    classes = [scorer.classes[index] for index in review_order(shown.findings)]
    classes += [c for review in reviews for c in review.classes[len(scorer.classes) :]] + made
    return answer(
        {
            **standing_of(workspace.journal, case.fingerprints),
            **tally,
            "elsewhere": sum(mark.table != "patches" for review in reviews for mark in review.elsewhere),
            "classes": [
                {
                    "name": c.name,
                    "color": c.hex_color,
                    "isFlagged": c.is_flagged,
                    "count": 0,
                    **counts[c.name],
                }
                for c in {c.name: c for c in classes}.values()
            ],
            "version": shown.edition.key,
            "hasPixels": shown.slide.pixels is not None,
        }
    )


@router.get("/decisions.geojson")
def export(workspace: TheWorkspace, slide: str, vocab: str | None = None) -> Response:
    """For QuPath, in the frame of the slide's stored results, and for `requery --examples`."""
    opened, edition = workspace.slide(slide), workspace.edition(slide, vocab)
    is_uncropped = (
        opened.folder.summaries.get(edition.origin, {}).get("slide", {}).get("frame") == "uncropped"
    )
    text = decisions_geojson(slide, opened.encoded, edition.vocabulary, workspace.journal, is_uncropped)
    return download(f"{slide}.decisions.geojson", text, "application/geo+json")
