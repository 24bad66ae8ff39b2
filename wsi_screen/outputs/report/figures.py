"""Which cells and groups a report shows, and their pictures. What a person rejected is never among them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, zip_longest
from typing import Any

import numpy as np

from wsi_screen.geometry.boxes import centres
from wsi_screen.outputs.report import pictures
from wsi_screen.outputs.report.cards import cards_of, sides_um, thumbnail_um
from wsi_screen.outputs.report.measures import Normal
from wsi_screen.outputs.report.reasons import explain
from wsi_screen.outputs.shortlist import FAINTEST_NEAR_MISS, spread_out
from wsi_screen.paths import usable_cores
from wsi_screen.query.findings import Findings
from wsi_screen.review.result import CONFIRMED, UNDECIDED, Reviewed, Verdicts
from wsi_screen.slides.slide import Slide
from wsi_screen.threads import prefetch

OTHER, NEAR_MISS = "other", "near miss"
_MOST_CELLS = {CONFIRMED: 1000, UNDECIDED: 30, OTHER: 10, NEAR_MISS: 10}
_MOST_GROUPS = {CONFIRMED: 300, UNDECIDED: 12, OTHER: 4, NEAR_MISS: 0}
"""Of each class."""
_MOST_IN_ALL = {CONFIRMED: 1000, UNDECIDED: 300, OTHER: 150, NEAR_MISS: 60}
_CONTEXT = 2.5
"""A cell's picture is this many times as wide as its thumbnail."""
_PICTURE_PX = 280
_LARGE_PICTURE_PX = 448


@dataclass(frozen=True, eq=False)
class ReportedSlide:
    name: str
    findings: Findings
    summary: dict[str, Any]
    result: Reviewed

    @cached_property
    def normal(self) -> Normal | None:
        return Normal.of(self.findings)

    def tables(self) -> Iterator[tuple[str, Verdicts]]:
        yield "cells", self.result.cells
        if self.result.groups:
            yield "groups", self.result.groups


Figure = dict[str, Any]
"""A card, with its `picture`, the `pictureUm` that this spans, its `reason` and its `measures`."""
Gallery = tuple[str, str, str]
"""A section, a class's name and a table."""


def choose_figures(slides: Sequence[ReportedSlide]) -> dict[Gallery, list[Figure]]:
    """The best of all the slides, as yet without pictures."""
    candidates: dict[Gallery, list[tuple[float, str, int, int, ReportedSlide]]] = defaultdict(list)
    for slide in slides:
        for table, verdicts in slide.tables():
            for section, index, rows, scores in _candidates(slide, table, verdicts):
                gallery = section, slide.result.classes[index].name, table
                candidates[gallery] += [(-scores[row], slide.name, row, index, slide) for row in rows]
    ranked = {
        key: sorted(found, key=lambda c: c[:3])[: _room(key[0], key[2])] for key, found in candidates.items()
    }
    figures: dict[Gallery, list[Figure]] = defaultdict(list)
    for section, most in _MOST_IN_ALL.items():  # each class in turn, so that none is crowded out
        turns = zip_longest(
            *([(key, c) for c in found] for key, found in ranked.items() if key[0] == section)
        )
        batches = defaultdict(list)
        for key, (*_, row, index, slide) in list(filter(None, chain(*turns)))[:most]:
            figures[key].append(figure := Figure())
            batches[slide, key[2]].append((row, index, figure))
        for (slide, table), batch in batches.items():
            _describe(slide, table, batch)
    for slide in slides:
        for gallery, figure in _confirmed_elsewhere(slide):
            figures[gallery].append(figure)
    return figures


def figure_of_box(slide: ReportedSlide, box_px: Sequence[float], plane: int, *, is_cell: bool) -> Figure:
    box, mpp = np.array([box_px], float), slide.findings.encoded.mpp
    [[x, y]] = centres(box).tolist()
    side_um = thumbnail_um(slide.findings) if is_cell else int(sides_um(box, mpp)[0])
    ring = {"cytoplasm": "M-12 0a12 12 0 1 0 24 0a12 12 0 1 0-24 0"} if is_cell else {}  # says which cell
    place = {"slide": slide.name, "x": x, "y": y, "plane": plane, "thumbnailUm": side_um}
    return place | {
        "table": "cells" if is_cell else "patches",
        "outlines": ring,
        "reason": [],
        "measures": [],
    }


def add_pictures(figures: list[Figure], slide: Slide | None, mpp: np.ndarray, max_bytes_each: float) -> None:
    def add(figure: Figure) -> None:
        is_cell = figure["table"] == "cells"
        figure["pictureUm"] = side_um = figure["thumbnailUm"] * (_CONTEXT if is_cell else 1)
        if slide:
            side = _PICTURE_PX if is_cell else min(_LARGE_PICTURE_PX, int(2 * side_um))
            pixels = pictures.square(slide, mpp, [figure["x"], figure["y"]], side_um, side, figure["plane"])
            figure["picture"] = pictures.data_uri(pictures.jpeg(pixels, max_bytes_each))

    list(prefetch(add, figures, threads=usable_cores(), ahead=2 * usable_cores()))


def _room(section: str, table: str) -> int:
    return (_MOST_GROUPS if table == "groups" else _MOST_CELLS)[section]


def _candidates(
    slide: ReportedSlide, table: str, verdicts: Verdicts
) -> Iterator[tuple[str, int, list[int], np.ndarray]]:
    """A section, a class, its best rows, and the scores that rank them."""
    rows, known = slide.findings.table(table), len(slide.findings.scorer.classes)
    points_um, classes = centres(rows.box_px) * slide.findings.encoded.mpp, verdicts.class_index
    is_flagged = np.array([c.is_flagged for c in slide.result.classes] + [False])[classes]
    for index, cell_class in enumerate(slide.result.classes):
        scores = rows.scores[:, index] if index < known else rows.score
        if not cell_class.is_flagged:
            sections = {OTHER: np.setdiff1d(np.flatnonzero(classes == index), list(verdicts.rejected))}
        else:
            by_section = {CONFIRMED: verdicts.confirmed, UNDECIDED: verdicts.undecided}
            sections = {section: found[classes[found] == index] for section, found in by_section.items()}
            if index < known and sum(map(len, sections.values())) < _room(NEAR_MISS, table):
                faint = np.flatnonzero((scores >= FAINTEST_NEAR_MISS) & ~is_flagged)
                sections[NEAR_MISS] = np.setdiff1d(faint, verdicts.rows)
        for section, found in sections.items():
            if len(found):
                yield section, index, spread_out(found, scores, points_um, _room(section, table)), scores


def _describe(slide: ReportedSlide, table: str, batch: list[tuple[int, int, Figure]]) -> None:
    findings, labels = slide.findings, dict(slide.tables())[table].labels
    known = len(findings.scorer.classes)
    shown_for = [index if index < known else -1 for _, index, _ in batch]
    cards = cards_of(findings, slide.name, np.array([row for row, *_ in batch]), shown_for, table)
    for (row, index, figure), card in zip(batch, cards, strict=True):
        cell_class = slide.result.classes[index]
        is_persons = labels.get(row) == cell_class.name
        figure |= card | explain(findings, row, None if is_persons else index, slide.normal, table)
        figure["color"] = cell_class.hex_color
        if is_persons:
            del figure["score"]
            said = [sentence for sentence in figure["reason"][1:] if not sentence.startswith("To confirm")]
            figure["reason"] = [f"The reviewer labelled it {cell_class.name}.", *said]


def _confirmed_elsewhere(slide: ReportedSlide) -> Iterator[tuple[Gallery, Figure]]:
    flagged = {c.name for c in slide.result.classes if c.is_flagged}
    for mark in [mark for mark in slide.result.elsewhere if mark.label in flagged][: _MOST_GROUPS[CONFIRMED]]:
        is_cell, half_px = mark.table == "cells", 50 / slide.findings.encoded.mpp
        centre = np.array([mark.x_px, mark.y_px])
        figure = figure_of_box(slide, [*(centre - half_px), *(centre + half_px)], 0, is_cell=is_cell)
        figure["reason"] = [f"The reviewer labelled it {mark.label}. This model has no cell or group here."]
        yield (CONFIRMED, str(mark.label), "cells" if is_cell else "groups"), figure
