"""Record, take back, list and export decisions."""

import json
from collections import defaultdict

from fastapi import APIRouter, Response
from pydantic import BaseModel, Field

from wsi_screen.files import tidy
from wsi_screen.query.teach.decisions import decision_feature
from wsi_screen.viewer.routes.shared import TheSlide, TheWorkspace, answer, download
from wsi_screen.vocabulary.schema import MAX_TEXT_CHARACTERS

router = APIRouter()


class Labelled(BaseModel):
    slide: str
    id: str
    label: str | None = Field(max_length=MAX_TEXT_CHARACTERS)


class Decisions(BaseModel):
    vocab: str | None = None
    decisions: list[Labelled] = Field(min_length=1, max_length=5000)


class Undo(BaseModel):
    act: int = Field(ge=1, lt=2**63)


@router.post("/decisions")
def decide(workspace: TheWorkspace, given: Decisions) -> Response:
    labels: dict[str, dict[str, str | None]] = defaultdict(dict)
    for decision in given.decisions:
        labels[decision.slide][decision.id] = tidy(decision.label or "") or None
    return answer({"act": workspace.decide(labels, given.vocab)})


@router.post("/undo")
def undo(workspace: TheWorkspace, given: Undo) -> Response:
    workspace.journal.undo(given.act)
    return answer({})


@router.get("/labels")
def labels(workspace: TheWorkspace, slide: str, vocab: str | None = None) -> Response:
    return answer(workspace.labels(slide, vocab))


@router.get("/progress")
def progress(workspace: TheWorkspace, scored: TheSlide, vocab: str | None = None) -> Response:
    decided = workspace.labels(scored.slide.name, vocab)
    return answer({"review": scored.progress(decided), "decisionCount": len(decided)})


@router.get("/decisions.geojson")
def export(workspace: TheWorkspace, scored: TheSlide, vocab: str | None = None) -> Response:
    """For QuPath, in the frame of the slide's stored results, and for `requery --examples`."""
    opened, decided = scored.slide, workspace.labels(scored.slide.name, vocab)
    stored = opened.folder.summaries.get(scored.edition.origin, {})
    offset_px = opened.encoded.offset_px(stored.get("slide", {}).get("frame") == "uncropped")
    colours = {c.name: c.rgb for c in scored.findings.scorer.classes}
    findings, rows = scored.named(list(decided))
    boxes = (findings.cells[rows].box_px.astype(float) + [*offset_px] * 2).round(1).tolist()
    features = [
        decision_feature(label, cell, box, opened.name, opened.fingerprint, colours.get(label, (96, 96, 96)))
        for (cell, label), box in zip(decided.items(), boxes, strict=True)
    ]
    text = json.dumps({"type": "FeatureCollection", "features": features})
    return download(f"{opened.name}.decisions.geojson", text, "application/geo+json")
