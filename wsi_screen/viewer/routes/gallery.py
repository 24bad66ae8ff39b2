"""The cells that answer a question: a page of them, their marks on the slide, or the best of all slides."""

from itertools import count
from typing import Annotated, Any

import numpy as np
from fastapi import APIRouter, Query, Response
from pydantic import Field

from wsi_screen.api.search import find_matches
from wsi_screen.outputs.report import places
from wsi_screen.outputs.report.alerts import alert
from wsi_screen.outputs.report.cards import Card, cards_of
from wsi_screen.outputs.report.classes import class_of
from wsi_screen.outputs.report.measures import MEASURES
from wsi_screen.viewer.listing import RANKING_NOTE, Question, listing_for
from wsi_screen.viewer.routes.shared import Progress, TheWorkspace, answer, answer_slowly, pictured_cards
from wsi_screen.viewer.workspace import Workspace
from wsi_screen.vocabulary.criteria import MEASUREMENTS

router = APIRouter()

_PAGE = 48
_MATCHES = 96
_MOST_OUTLINES = 2000
_HEAD_OF_RANKING = 100
_MOST_BINS = 1000
"""Along one side of the field."""

Pixel = Annotated[float, Field(ge=-1e9, le=1e9)]


class PageQuestion(Question, frozen=True):
    first: int = Field(0, alias="from", ge=0)


class FieldQuestion(Question, frozen=True):
    x1: Pixel
    y1: Pixel
    x2: Pixel
    y2: Pixel
    bin_px: float = Field(gt=0, le=1e9)
    outlines: bool
    scope: str = ""


@router.get("/gallery")
def gallery(workspace: TheWorkspace, question: Annotated[PageQuestion, Query()]) -> Response:
    listing = listing_for(workspace, question)
    first = question.first if question.first < len(listing.rows) else max(0, len(listing.rows) - _PAGE)
    rows = listing.rows[first : first + _PAGE]
    cards = pictured_cards(workspace.slide(question.slide), listing.findings, rows, listing.shown_for)
    measure = MEASURES.get(question.sort)
    for card, value in zip(cards, listing.values(question.sort or "score")[rows].tolist(), strict=True):
        card["caption"] = measure.text(value) if measure else f"{value:.2f}"
    return answer(
        {
            "title": listing.title,
            "note": listing.note,
            "trust": listing.trust,
            "isByClass": listing.is_by_class,
            "example": _example(workspace, question.slide, question) if question.like else None,
            "asClass": _as_class(question),
            "alerts": [alert(notice) for notice in listing.notices],
            "cells": cards,
            "first": first,
            "size": _PAGE,
            "total": len(listing.rows),
        }
    )


@router.get("/marks")
def marks(workspace: TheWorkspace, field: Annotated[FieldQuestion, Query()]) -> Response:
    """Outlines of all the cells in a field or, from afar or in a crowd, the density of the gallery's."""
    question = Question(slide=field.slide, vocab=field.vocab) if field.scope else field
    listing = listing_for(workspace, question)
    findings, listed = listing.findings, listing.rows[: _HEAD_OF_RANKING if listing.is_ranking else None]
    x, y = findings.cells["x"], findings.cells["y"]
    inside = (field.x1 <= x) & (x < field.x2) & (field.y1 <= y) & (y < field.y2)
    listed = listed[inside[listed]]
    if field.outlines and inside.sum() <= _MOST_OUTLINES:
        rows = np.flatnonzero(inside)
        cards = zip(cards_of(findings, field.slide, rows), np.isin(rows, listed).tolist(), strict=True)
        return answer({"cells": [card | {"isListed": is_listed} for card, is_listed in cards]})
    bin_px = max(field.bin_px, (field.x2 - field.x1) / _MOST_BINS, (field.y2 - field.y1) / _MOST_BINS)
    what = f"the best {_HEAD_OF_RANKING}" if listing.is_ranking else listing.title
    density = places.density(x[listed], y[listed], class_of(findings)[listed], bin_px)
    return answer({"density": density, "of": what})


@router.get("/search")
def search(workspace: TheWorkspace, question: Annotated[Question, Query()]) -> Response:
    def work(progress: Progress) -> dict[str, Any]:
        folders, done = workspace.list_slides(), count(1)
        stores = {name: folder.store for name, folder in folders.items() if not folder.lack}
        words, criteria = question.words_and_criteria()
        found = find_matches(
            stores,
            text=words,
            like=question.like,
            where=list(map(str, criteria)),
            top=_MATCHES,
            indexes=[workspace.out],
            on_slide=lambda _: progress(next(done), len(stores)),
        )
        names = list(dict.fromkeys(match.slide for match in found.matches))
        cards: dict[tuple[str, str], Card] = {}
        for place, name in enumerate(names, 1):
            scored = workspace.scored(name, question.vocab)
            ids = [match.id for match in found.matches if match.slide == name]
            cards |= {(name, card["id"]): card for card in pictured_cards(scored.slide, *scored.named(ids))}
            progress(place, len(names))
        left_out = {name: folder.lack for name, folder in folders.items() if folder.lack} | found.failures
        caveat = RANKING_NOTE if words or question.like else ""
        return {
            "title": question.ask or "More like this cell",
            "note": f"The best of {found.searched} slide(s). {caveat}",
            "trust": None if question.like else found.trust,
            "example": found.query and _example(workspace, found.query.slide, question),
            "asClass": _as_class(question),
            "alerts": [
                alert(str(why), f"{name} was not searched.", is_grave=True) for name, why in left_out.items()
            ]
            + [alert(notice) for notice in found.notices],
            "cells": [cards[m.slide, m.id] | {"caption": f"{m.score:.2f}"} for m in found.matches],
            "first": 0,
            "size": _MATCHES,
            "total": len(found.matches),
        }

    return answer_slowly(work)


def _example(workspace: Workspace, slide: str, question: Question) -> Card:
    """The cell that the others are to resemble."""
    scored = workspace.scored(slide, question.vocab)
    return pictured_cards(scored.slide, *scored.named([question.like or ""]))[0]


def _as_class(question: Question) -> dict[str, list[str]] | None:
    """What was typed, for the editor to start a class from."""
    words, criteria = question.words_and_criteria()
    where = [str(criterion) for criterion in criteria if criterion.column in MEASUREMENTS]
    return {"prompts": words.split(", "), "where": where} if question.ask else None
