"""A search's results: a table, a gallery, and a GeoJSON for each slide."""

import shutil
from collections import defaultdict
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from wsi_screen.files import atomic, write_text
from wsi_screen.outputs.detections import write_table
from wsi_screen.outputs.qupath_objects import feature, write_features
from wsi_screen.outputs.report import pictures
from wsi_screen.outputs.report.pages import render
from wsi_screen.query.encoded import EncodedSlide
from wsi_screen.vocabulary.schema import CellClass

_MAX_PICTURES = 500


@dataclass(frozen=True)
class Match:
    slide: str
    store: Path
    id: str
    box_px: tuple[float, ...]
    """x1, y1, x2, y2."""
    score: float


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


@dataclass(frozen=True)
class Found:
    """A search's answer before it is written. The first four fields are those of `SearchResult`."""

    matches: list[Match]
    failures: dict[str, str]
    query: Match | None
    notices: list[str] = field(default_factory=list)
    searched: int = 0
    trust: str = "text-only"


def write_matches(result: Found, folder: Path, title: str, *, uncropped: bool) -> None:
    label = CellClass(title)
    by_store = defaultdict(list)
    for rank, match in enumerate(result.matches, 1):
        by_store[match.store].append((rank, match))
    shutil.rmtree(folder / "geojson", ignore_errors=True)
    images: dict[str, str] = {}
    for store, ranked in by_store.items():
        encoded = EncodedSlide(store)
        tiles = [(encoded.locate(m.id) or (0, 0))[0] for _, m in ranked]
        planes = encoded.store.records()["plane"][tiles].astype(int).tolist()
        with atomic(folder / "geojson" / f"{ranked[0][1].slide}.geojson") as scratch:
            write_features(
                scratch,
                (
                    feature(m.id, m.box_px, label, {"Score": m.score, "Rank": r}, f"#{r}", z)
                    for (r, m), z in zip(ranked, planes, strict=True)
                ),
            )
        images |= _pictures(encoded, [m for rank, m in ranked if rank <= _MAX_PICTURES], uncropped)
    if result.query:
        images |= _pictures(EncodedSlide(result.query.store), [result.query], uncropped)
    header = ["rank", "slide", "id", "x1", "y1", "x2", "y2", "score"]
    with atomic(folder / "matches.csv") as scratch:
        write_table(
            scratch,
            [header, *([r, m.slide, m.id, *m.box_px, m.score] for r, m in enumerate(result.matches, 1))],
        )
    page = render(
        "search.html",
        title=title,
        matches=result.matches[:_MAX_PICTURES],
        total=len(result.matches),
        images=images,
        trust=result.trust,
        searched=result.searched,
        query=result.query,
        notices=result.notices,
        failures=result.failures,
        side_um=pictures.THUMBNAIL_PX * pictures.CELL_MPP,
    )
    write_text(folder / "matches.html", page)


def _pictures(encoded: EncodedSlide, matches: Sequence[Match], uncropped: bool) -> dict[str, str]:
    with encoded.open_slide() or nullcontext() as slide:
        if slide is None or not matches:
            return {}
        boxes = np.array([match.box_px for match in matches]) - np.tile(encoded.offset_px(uncropped), 2)
        images = pictures.cell_pictures(slide, encoded, boxes, pictures.THUMBNAIL_PX, pictures.CELL_MPP)
    return {match.id: image for match, image in zip(matches, images, strict=True)}
