"""Cells, groups and patches as the page's scripts take them."""

from collections.abc import Callable
from urllib.parse import urlencode

import numpy as np

from wsi_screen.outputs.report.cards import Card, cards_of
from wsi_screen.outputs.report.reasons import explain
from wsi_screen.viewer.listing import Listing
from wsi_screen.viewer.opened import Part


def outlined(part: Part, rows: np.ndarray, shown_for: int | None = None) -> list[Card]:
    classes = None if shown_for is None else [shown_for] * len(rows)
    return cards_of(part.findings, part.scored.slide.name, rows, classes, part.kind)


def dotted(part: Part, rows: np.ndarray) -> list[Card]:
    """For a view from so far off that no outline would show."""
    keys = ("id", "slide", "table", "className", "color", "score", "x", "y", "groupSize")
    return [{key: card[key] for key in keys} for card in outlined(part, rows)]


def pictured(part: Part, rows: np.ndarray, shown_for: int | None = None) -> list[Card]:
    """Each picture's address is relative to the API."""
    cards = outlined(part, rows, shown_for)
    for card in cards if part.scored.slide.pixels else ():
        place = {key: card[key] for key in ("slide", "x", "y", "plane")} | {"side_um": card["thumbnailUm"]}
        card |= {"picture": f"crop?{urlencode(place)}", "pictureUm": card["thumbnailUm"]}
    return cards


def explained(part: Part, row: int, shown_for: int | None) -> Card:
    [card], scored = pictured(part, np.array([row]), shown_for), part.scored
    card |= explain(part.findings, row, shown_for, scored.normal, part.kind)
    if part.kind == "patches":
        card["reason"] = ["A square of the slide, which no class scores. Ask for more like it, or label it."]
    if (
        part.kind == "cells"
        and "groups" in scored.parts
        and "group" in part.table
        and (group := part.table[np.array([row])]["group"])[0] >= 0
    ):
        card["group"] = pictured(scored.parts["groups"], group.astype(int))[0]
    return card | {"embeddings": scored.slide.embeddings(part.kind)}


def listed(listing: Listing, make: Callable[[Part, np.ndarray], list[Card]]) -> list[Card]:
    """In the listing's order, though each part makes its cards at once."""
    made = [iter(make(part, listing.row[listing.part == index])) for index, part in enumerate(listing.parts)]
    return [next(made[index]) for index in listing.part]
