"""What is drawn over one field of the slide."""

from typing import Annotated

import numpy as np
from fastapi import APIRouter, Query, Response
from pydantic import Field

from wsi_screen.errors import WsiScreenError
from wsi_screen.outputs.report.cards import Card
from wsi_screen.viewer import cards
from wsi_screen.viewer.listing import HEAD_OF_RANKING, Listing
from wsi_screen.viewer.lists import listing_for
from wsi_screen.viewer.opened import Part
from wsi_screen.viewer.question import Question
from wsi_screen.viewer.routes.shared import TheWorkspace, answer, case_of

router = APIRouter()

_MOST_OUTLINES = 2000
_MOST_BINS = 120
"""Along one side of the field."""

Pixel = Annotated[float, Field(ge=-1e9, le=1e9)]


class FieldQuestion(Question, frozen=True):
    x1: Pixel
    y1: Pixel
    x2: Pixel
    y2: Pixel
    bin_px: float = Field(gt=0, le=1e9)
    outlines: bool
    scope: str = ""

    def holds(self, part: Part) -> np.ndarray:
        x1, y1, x2, y2 = part.table.box_px.T
        return (self.x1 <= x2) & (x1 < self.x2) & (self.y1 <= y2) & (y1 < self.y2)


@router.get("/marks")
def marks(workspace: TheWorkspace, field: Annotated[FieldQuestion, Query()]) -> Response:
    """Outlines of all that is in the field or, from afar or in a crowd, discs for what the gallery lists."""
    scored, flagged = (
        case_of(workspace, field.slide, field.vocab).shown,
        Question(slide=field.slide, vocab=field.vocab),
    )
    try:
        listing, show = (
            (listing_for(workspace, flagged), None)
            if field.scope
            else (listing_for(workspace, field), field.show)
        )
    except WsiScreenError:  # the gallery has asked the same, and shows the error
        listing, show = listing_for(workspace, flagged), None
    name = f"the best {HEAD_OF_RANKING}" if listing.is_ranking else listing.title
    listing = listing[: HEAD_OF_RANKING if listing.is_ranking else None]
    inside = {part: field.holds(part) & (part.scored is scored) for part in listing.parts}
    listing = listing[listing.gather(inside.__getitem__) & listing.is_in(show)]

    parts = {part.kind: part for part in (*scored.parts.values(), *listing.parts) if part.scored is scored}
    kinds = ["patches"] if listing.parts[0].kind == "patches" else ["groups", "cells"]
    rows = {
        parts[kind]: np.flatnonzero(field.holds(parts[kind]))
        for kind in kinds
        if kind in parts and field.outlines
    }
    if not rows or sum(map(len, rows.values())) > _MOST_OUTLINES:
        return answer({"cells": [], "discs": _discs(listing, field), "of": name})
    outlined = []
    for part, chosen in rows.items():
        listed = listing.row[listing.part == listing.parts.index(part)] if part in listing.parts else []
        found = zip(cards.outlined(part, chosen), np.isin(chosen, listed).tolist(), strict=True)
        outlined += [card | {"isListed": is_listed} for card, is_listed in found]
    return answer({"cells": outlined, "discs": []})


def _discs(listing: Listing, field: FieldQuestion) -> list[Card]:
    """For each square of a grid, the first entry in it and how many there are. The first is drawn last."""
    bin_px = max(field.bin_px, (field.x2 - field.x1) / _MOST_BINS, (field.y2 - field.y1) / _MOST_BINS)
    column, row = ((listing.values(axis) // bin_px).astype(np.int64) for axis in "xy")
    _, firsts, counts = np.unique(row << 32 | column, return_index=True, return_counts=True)
    order = np.argsort(-firsts)
    found = cards.listed(listing[firsts[order]], cards.dotted)
    return [card | {"count": count} for card, count in zip(found, counts[order].tolist(), strict=True)]
