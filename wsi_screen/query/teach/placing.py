"""Which stored cells a set of decisions is about. A decision is only ever looked for on its own slide."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import shapely

from wsi_screen.errors import StoreError, UsageError
from wsi_screen.geometry.boxes import centres, iou
from wsi_screen.query.encoded import EncodedSlide
from wsi_screen.query.teach.decisions import Decision
from wsi_screen.store.cells import Cells

_OUR_ID = re.compile(r"([0-9a-f]{8}-[0-9a-f]{4}-8[0-9a-f]{3}-a[0-9a-f]{3}-)[0-9a-f]{12}")
"""A version 8 UUID, which starts with its store's prefix. QuPath gives what is drawn in it version 4."""
_POINT_REACH_UM = 8
_LARGEST_CELL_UM = 80
_SURE_CELL_SCORE = 0.4


@dataclass(frozen=True)
class Placed:
    labels: dict[str, list[tuple[str, str]]] = field(default_factory=dict)
    """By slide, (cell id, label) in the order in which they take effect."""
    notices: list[str] = field(default_factory=list)


def place(
    decisions: Sequence[Decision],
    slides: Mapping[str, EncodedSlide],
    *,
    drawn_on: str | None = None,
    uncropped: bool = False,
) -> Placed:
    """`drawn_on` is the slide of shapes that name none, should no other decision name one either."""
    placed, by_slide, elsewhere = Placed(), defaultdict(list), Counter[str]()
    for decision, home in zip(decisions, _homes(decisions, slides, drawn_on), strict=True):
        if home is not None and home in slides:
            by_slide[home].append(decision)
        else:
            elsewhere[decision.slide or "another slide, or another screening of this one"] += 1
    for slide, count in elsewhere.items():
        placed.notices.append(f"{count} decision(s) are of {slide}, whose store is not among those read.")
    for slide, own in by_slide.items():
        try:
            found = _cell_ids(own, slides[slide], uncropped)
        except StoreError as damage:
            if len(by_slide) == 1:
                raise
            placed.notices.append(f"{len(own)} decision(s) on {slide} are left out. {damage}")
            continue
        if missed := sum(not ids for ids in found):
            placed.notices.append(f"{missed} of {len(own)} decision(s) lie on no stored cell of {slide}.")
        # What is said of one cell overrides what is said of an area that it lies in.
        by_size = sorted(zip(found, own, strict=True), key=lambda pair: -len(pair[0]))
        if labels := [(cell_id, decision.label) for ids, decision in by_size for cell_id in ids]:
            placed.labels[slide] = labels
    if not placed.labels:
        remedy = "Include the store that they were made on" if elsewhere else "Check that it is of this slide"
        raise UsageError(f"none of its objects can be taught. {' '.join(placed.notices)} {remedy}.")
    return placed


def cells_named(encoded: EncodedSlide, cell_ids: Sequence[str]) -> tuple[Cells, np.ndarray]:
    """Cells among which the ids are, and the row of each id there, or -1."""
    places = filter(None, map(encoded.locate, cell_ids))
    cells = encoded.table if encoded.table is not None else regions_of(encoded, {tile for tile, _ in places})
    return cells, encoded.rows_of(cells, cell_ids)


def regions_of(encoded: EncodedSlide, tiles: set[int]) -> Cells:
    """Without a cell table, any region may be pointed at."""
    parts = [Cells.of(regions, tile) for tile, regions in encoded.tiles(sorted(tiles))]
    names = ("tile", "row", "location", "x1", "y1", "x2", "y2")
    columns = {name: np.concatenate([np.empty(0, int), *(part[name] for part in parts)]) for name in names}
    x, y = centres(Cells(columns).box_px).T
    return Cells(columns).add(x=x, y=y)


def _homes(
    decisions: Sequence[Decision], slides: Mapping[str, EncodedSlide], drawn_on: str | None
) -> list[str | None]:
    """For each decision a key of `slides`, or else other text that stands for an absent slide."""
    by_prefix = {encoded.id_prefix: name for name, encoded in reversed(list(slides.items()))}
    by_pixels = defaultdict(list)
    for name, encoded in slides.items():
        by_pixels[encoded.provenance.slide["fingerprint"]].append(name)

    def home_of(decision: Decision) -> str | None:
        ours = _OUR_ID.fullmatch((decision.cell_id or "").strip().lower())
        if ours and ours[1] in by_prefix:
            return by_prefix[ours[1]]
        if names := by_pixels.get(decision.fingerprint):
            return decision.slide if decision.slide in names else names[0]
        if decision.fingerprint or ours:
            return f"/{decision.fingerprint or (ours and ours[1])}"  # no slide's name starts so
        return None

    homes = list(map(home_of, decisions))
    if None not in homes:
        return homes
    named = set(homes) - {None} or {drawn_on}
    if len(named) > 1 or named == {None}:
        raise UsageError(
            "it does not say which slide it was drawn on. Requery that slide's store alone, with its own "
            "objects; the vocabulary that is saved can then be used on the others."
        )
    return [*named] * len(homes)


def _cell_ids(decisions: Sequence[Decision], encoded: EncodedSlide, uncropped: bool) -> list[list[str]]:
    cells, rows = cells_named(encoded, [decision.cell_id or "" for decision in decisions])
    offset_px, found = encoded.offset_px(uncropped), []
    for decision, row in zip(decisions, rows, strict=True):
        parts = [cells[np.array([row])]] if row >= 0 else []
        if not parts and decision.shape is not None:
            parts = list(cells_under(shapely.transform(decision.shape, lambda xy: xy - offset_px), encoded))
        found.append([i for part in parts for i in encoded.cell_ids(part.tile, part.location)])
    return found


def cells_under(shape: shapely.Geometry, encoded: EncodedSlide) -> Iterator[Cells]:
    for part in shapely.get_parts(shape):
        if part.is_empty:
            continue
        if (cells := encoded.table) is None:
            cores = shapely.box(*encoded.grid.core_px(np.arange(len(encoded.grid))).T)
            cells = regions_of(
                encoded, set(np.flatnonzero(shapely.intersects(cores, part.centroid)).tolist())
            )
        margin_px = _LARGEST_CELL_UM / encoded.mpp.min()
        left, top, right, bottom = np.add(part.bounds, [-margin_px, -margin_px, margin_px, margin_px])
        cells = cells[(cells["x"] > left) & (cells["x"] < right) & (cells["y"] > top) & (cells["y"] < bottom)]
        if len(cells):
            yield cells[_rows_under(part, cells, encoded.mpp)]


def _rows_under(shape: shapely.Geometry, cells: Cells, mpp: np.ndarray) -> np.ndarray:
    if "cell_score" not in cells and shape.area:  # regions of every size lie everywhere: take the best fit
        overlap = iou(cells.box_px, np.array(shape.bounds))
        return np.flatnonzero((overlap == overlap.max()) & (overlap > 0.1))[:1]
    point, boxes = shapely.get_coordinates(shape.centroid)[0], cells.box_px
    inside = shapely.intersects_xy(shape, cells["x"], cells["y"])
    sure = inside & (cells.objectness >= _SURE_CELL_SCORE)
    is_group = sure.sum() > 2 and (boxes[sure, 2:] - boxes[sure, :2]).prod(axis=1).sum() > 0.4 * shape.area
    if is_group or shape.area * mpp.prod() > _LARGEST_CELL_UM**2:
        return np.flatnonzero(sure)
    distance_um = np.hypot(*((np.column_stack([cells["x"], cells["y"]]) - point) * mpp).T)
    in_box = ((boxes[:, :2] < point) & (point < boxes[:, 2:])).all(axis=1)
    near = inside if inside.any() else (distance_um < _POINT_REACH_UM) | in_box
    cost = np.where(near, (distance_um + 2) / cells.objectness, np.inf)
    return np.array([cost.argmin()] if near.any() else [], int)
