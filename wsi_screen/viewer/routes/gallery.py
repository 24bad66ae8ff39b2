"""A page of the list that answers a question."""

import re
from functools import partial
from os.path import commonprefix
from typing import Annotated

import numpy as np
from fastapi import APIRouter, Query, Response
from pydantic import Field

from wsi_screen.outputs.report.alerts import alert
from wsi_screen.outputs.report.cards import Card
from wsi_screen.review.result import UNDECIDED
from wsi_screen.viewer import asking, cards
from wsi_screen.viewer.listing import Listing
from wsi_screen.viewer.lists import listing_for
from wsi_screen.viewer.question import Question
from wsi_screen.viewer.routes.shared import TheWorkspace, answer

router = APIRouter()


class PageQuestion(Question, frozen=True):
    start: int | None = Field(None, alias="from", ge=0)
    cell: str = ""
    """Without `start`, the page is the one that holds this."""


@router.get("/gallery")
def gallery(workspace: TheWorkspace, question: Annotated[PageQuestion, Query()]) -> Response:
    listing = listing_for(workspace, question)
    opens_at = listing.place_of(question.slide, question.cell) if question.cell else None
    if opens_at is None:  # a review goes on where it stopped, but an answer starts with its best
        is_resumed = len(listing) and not (question.ask or question.like or question.show or question.sort)
        opens_at = int(listing.is_in(UNDECIDED).argmax()) if is_resumed else 0
    page = listing.page(question.show, question.start, opens_at)
    return answer(
        {
            "title": listing.title,
            "note": listing.note,
            "trust": listing.trust,
            "alerts": [alert(notice) for notice in listing.notices],
            "columns": {column: measure.name for column, measure in listing.measures.items()},
            "cells": _captioned(listing[page.places], question),
            "start": int(np.isin(page.places, opens_at).argmax()) if len(page.places) else 0,
            **{key: getattr(page, key) for key in ("first", "total", "previous", "next")},
            **asking.about(workspace, question),
        }
    )


def _captioned(listing: Listing, question: Question) -> list[Card]:
    """Where a list mixes classes or slides, a heading or each card's note says which a card is of."""
    found = cards.listed(listing, partial(cards.pictured, shown_for=listing.shown_for))
    measure, slides = listing.measures.get(question.sort), {part.scored.slide.name for part in listing.parts}
    # A card has room only for the words in which the slides' names differ.
    shared = re.sub(r"[^\W_]*$", "", commonprefix(list(slides)))  # noqa: RUF071
    for card, value in zip(found, listing.values(question.sort or "score").tolist(), strict=True):
        is_scored = card["table"] != "patches" or listing.is_ranking or question.set == "evidence"
        name = card["className"] or "Unclassified"
        says_class = card["table"] != "patches" and not (listing.is_by_class or question.class_name)
        card["caption"] = measure.text(value) if measure else f"{value:.2f}" if is_scored else ""
        card["note"] = " · ".join(
            [name] * says_class + [card["slide"].removeprefix(shared)] * (len(slides) > 1)
        )
        if listing.is_by_class:
            card["under"] = {"name": name, "color": card["color"], "trust": card["trust"]}
    return found
