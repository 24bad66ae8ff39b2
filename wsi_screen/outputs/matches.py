"""A search's results: a table, a gallery, and a GeoJSON for each slide."""

import shutil
from collections import defaultdict
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from wsi_screen.files import atomic, write_text
from wsi_screen.outputs.detections import write_table
from wsi_screen.outputs.qupath_objects import feature, write_features
from wsi_screen.outputs.report.matches_page import matches_page, planes_of
from wsi_screen.query.encoded import EncodedSlide
from wsi_screen.query.matches import Found, Match
from wsi_screen.query.readings import Reading
from wsi_screen.vocabulary.schema import CellClass

_STORES_KEPT_OPEN = 64
"""Opening the matches' stores again for the page would take almost as long as the search itself."""


@dataclass(frozen=True)
class SearchResult:
    matches: list[Match]
    """Best first."""
    folder: Path
    failures: dict[str, str] = field(default_factory=dict)
    """The slides that could not be searched, and why."""
    query: Match | None = None
    """The cell that `like` named. It is not among the matches."""
    notices: list[str] = field(default_factory=list)
    """Words that the model cannot read, and warnings about the slides searched."""
    readings: list[Reading] = field(default_factory=list)
    """What each phrase was read as."""
    refusal: str | None = None
    """Why there are no matches, if none of the words could be read."""
    table: str = "cells"


def write_matches(result: Found, folder: Path, title: str, *, uncropped: bool) -> None:
    label = CellClass(title)
    by_store = defaultdict(list)
    for rank, match in enumerate(result.matches, 1):
        by_store[match.store].append((rank, match))
    shutil.rmtree(folder / "geojson", ignore_errors=True)
    opened = lru_cache(_STORES_KEPT_OPEN)(EncodedSlide)
    for store, ranked in by_store.items():
        encoded = opened(store)
        planes = planes_of(encoded, [match for _, match in ranked], uncropped)
        with atomic(folder / "geojson" / f"{ranked[0][1].slide}.geojson") as scratch:
            write_features(
                scratch,
                (
                    feature(m.id, m.box_px, label, {"Score": m.score, "Rank": r}, f"#{r}", z)
                    for (r, m), z in zip(ranked, planes, strict=True)
                ),
            )
    header = ["rank", "slide", "id", "x1", "y1", "x2", "y2", "score"]
    with atomic(folder / "matches.csv") as scratch:
        write_table(
            scratch,
            [header, *([r, m.slide, m.id, *m.box_px, m.score] for r, m in enumerate(result.matches, 1))],
        )
    write_text(folder / "matches.html", matches_page(result, folder, title, opened, uncropped=uncropped))
