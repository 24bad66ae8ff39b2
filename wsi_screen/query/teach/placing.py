"""Which stored rows a set of decisions is about. A decision is only ever looked for on its own slide."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import shapely

from wsi_screen.errors import StoreError, UsageError
from wsi_screen.geometry.boxes import centres, iou
from wsi_screen.query.encoded import EncodedSlide
from wsi_screen.query.teach.decisions import Decision
from wsi_screen.query.teach.rows import OUR_ID, by_table, has_table, places_of, regions_of, table_in
from wsi_screen.store.table import Table

_SAME_CELL_UM = 5
"""Less than the width of a nucleus, so a cell that a new detector misses leaves its neighbours alone."""
_POINT_REACH_UM = 8
_LARGEST_CELL_UM = 80
_SURE_CELL_SCORE = 0.4


@dataclass(frozen=True)
class Placed:
    labels: dict[str, list[tuple[str, Decision]]] = field(default_factory=dict)
    """By slide, each id with its decision, in the order in which they take effect."""
    notices: list[str] = field(default_factory=list)


def place(
    decisions: Sequence[Decision],
    slides: Mapping[str, EncodedSlide],
    *,
    drawn_on: str | None = None,
    uncropped: bool = False,
    table: str = "cells",
) -> Placed:
    """Shapes that were drawn are of rows of `table`, on the slide that the rest name, or else `drawn_on`."""
    placed, by_slide, elsewhere = Placed(), defaultdict(list), Counter[str]()
    for decision, home in zip(decisions, _homes(decisions, slides, drawn_on), strict=True):
        if home is not None and home in slides:
            by_slide[home].append(decision)
        else:
            elsewhere[decision.slide or "another slide, or another screening of this one"] += 1
    for slide, count in elsewhere.items():
        placed.notices.append(f"{count} decision(s) are of {slide}, whose store is not among those read.")
    for slide, given in by_slide.items():
        try:
            found = ids_of(given, slides[slide], uncropped=uncropped, table=table)
        except StoreError as damage:
            if len(by_slide) == 1:
                raise
            placed.notices.append(f"{len(given)} decision(s) on {slide} are left out. {damage}")
            continue
        if missed := sum(not ids for ids in found):
            placed.notices.append(f"{missed} of {len(given)} decision(s) lie on no stored cell of {slide}.")
        # What is said of one cell overrides what is said of an area that it lies in.
        by_size = sorted(zip(found, given, strict=True), key=lambda pair: -len(pair[0]))
        if labels := [(row_id, decision) for ids, decision in by_size for row_id in ids]:
            placed.labels[slide] = labels
    if not placed.labels:
        remedy = "Include the store that they were made on" if elsewhere else "Check that it is of this slide"
        raise UsageError(f"none of its objects can be placed. {' '.join(placed.notices)} {remedy}.")
    return placed


def ids_of(
    decisions: Sequence[Decision], encoded: EncodedSlide, *, uncropped: bool = False, table: str = "cells"
) -> list[list[str]]:
    """The rows of this store that each decision is about: by id, else by place."""
    given = [(decision.cell_id or "").strip().lower() for decision in decisions]
    known = {row_id for ids, _ in by_table(encoded, given) for row_id in ids}
    offset_px, found, index = encoded.offset_px(uncropped), [], _Index(encoded)
    for decision, row_id in zip(decisions, given, strict=True):
        shape = shapely.Point(decision.place_px) if decision.place_px else None
        if decision.shape is not None and not decision.shape.is_empty:
            shape = shapely.transform(decision.shape, lambda xy: xy - offset_px)
        if row_id in known or shape is None:
            found.append([row_id] * (row_id in known))
        elif earlier_table := table_in(row_id):
            rows = index.near(shape, earlier_table)
            found.append(encoded.ids(rows[_same_object(shape, rows, encoded.mpp)]) if rows else [])
        else:
            parts = ((part, index.near(part, table)) for part in shapely.get_parts(shape))
            under = (rows[rows_under(part, rows, encoded.mpp)] for part, rows in parts if rows)
            found.append([row_id for rows in under for row_id in encoded.ids(rows)])
    return found


def rows_under(shape: shapely.Geometry, rows: Table, mpp: np.ndarray) -> np.ndarray:
    """What a drawn shape means: the one row that it points at or outlines, or all that it surrounds."""
    if rows.kind == "cells" and "cell_score" not in rows and shape.area:
        overlap = iou(rows.box_px, np.array(shape.bounds))  # regions of every size lie everywhere
        return np.flatnonzero((overlap == overlap.max()) & (overlap > 0.1))[:1]
    point, boxes = shapely.get_coordinates(shape.centroid)[0], rows.box_px
    inside = shapely.intersects_xy(shape, rows["x"], rows["y"])
    sure = inside & (rows.objectness >= _SURE_CELL_SCORE)
    is_group = sure.sum() > 2 and (boxes[sure, 2:] - boxes[sure, :2]).prod(axis=1).sum() > 0.4 * shape.area
    is_area = shape.area * mpp.prod() > _LARGEST_CELL_UM**2 and (rows.kind == "cells" or sure.any())
    if is_group or is_area:
        return np.flatnonzero(sure)
    distance_um = np.hypot(*((places_of(rows) - point) * mpp).T)
    in_box = ((boxes[:, :2] < point) & (point < boxes[:, 2:])).all(axis=1)
    near = inside if inside.any() else (distance_um < _POINT_REACH_UM) | in_box
    cost = np.where(near, (distance_um + 2) / rows.objectness, np.inf)
    return np.array([cost.argmin()] if near.any() else [], int)


def _same_object(shape: shapely.Geometry, rows: Table, mpp: np.ndarray) -> np.ndarray:
    """The row, if any, that is the object which another store had at this place."""
    bounds = np.array(shape.bounds)
    if shape.area and (overlap := iou(rows.box_px, bounds)).max() > 0.5:
        return np.array([overlap.argmax()])
    distance_um = np.hypot(*((places_of(rows) - centres(bounds[None])) * mpp).T)
    sides_um = ((rows.box_px[:, 2:] - rows.box_px[:, :2]) * mpp).min(axis=1)
    reach_um = np.maximum(_SAME_CELL_UM, sides_um / 8 * (rows.kind != "cells"))
    near = np.flatnonzero(distance_um <= reach_um)
    return near[np.argsort(distance_um[near])[:1]]


class _Index:
    """Finds the rows round a shape, and reads each table's boxes once."""

    def __init__(self, encoded: EncodedSlide) -> None:
        self._encoded = encoded
        self._boxes: dict[str, np.ndarray] = {}

    def near(self, shape: shapely.Geometry, table: str) -> Table | None:
        encoded = self._encoded
        if not has_table(encoded, table) or shape.is_empty:
            return None
        if table == "cells" and encoded.spec.is_dense:
            tiles = encoded.grid.tile_at(shapely.get_coordinates(shape.centroid))
            return regions_of(encoded, set(tiles.tolist()))
        rows, margin_px = encoded.rows(table), _POINT_REACH_UM / encoded.mpp.min()
        if table not in self._boxes:
            self._boxes[table] = np.ascontiguousarray(rows.box_px.T)
        left, top, right, bottom = np.add(shape.bounds, [-margin_px, -margin_px, margin_px, margin_px])
        x1, y1, x2, y2 = self._boxes[table]
        return rows[(x2 > left) & (x1 < right) & (y2 > top) & (y1 < bottom)]


def _homes(
    decisions: Sequence[Decision], slides: Mapping[str, EncodedSlide], drawn_on: str | None
) -> list[str | None]:
    """For each decision a key of `slides`, or else other text that stands for an absent slide."""
    by_prefix = {encoded.id_prefix: name for name, encoded in reversed(list(slides.items()))}
    by_pixels = defaultdict(list)
    for name, encoded in slides.items():
        by_pixels[encoded.provenance.slide["fingerprint"]].append(name)

    def home_of(decision: Decision) -> str | None:
        ours = OUR_ID.fullmatch((decision.cell_id or "").strip().lower())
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
    if odd := [d for d, home in zip(decisions, homes, strict=True) if home is None and d.shape is None]:
        raise UsageError(f"{odd[0].cell_id!r} is not an id. Copy the ids from the results' table.")
    named = set(homes) - {None} or {drawn_on}
    if len(named) > 1 or named == {None}:
        raise UsageError(
            "it does not say which slide it was drawn on. Name it after that slide, as SLIDE.geojson, or "
            "give that slide's store alone."
        )
    return [*named] * len(homes)
