"""What was looked at, which is what tells "nothing found" from "not screened"."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from wsi_screen.errors import SlideError
from wsi_screen.query.encoded import EncodedSlide
from wsi_screen.query.scale import check_scale
from wsi_screen.store.layout import MAX_UNREADABLE_SHARE, Status

if TYPE_CHECKING:
    from shapely import Geometry

BLURRED_ABOVE_UM = 1.2
"""Sharp scans measure 0.6 to 1.0. A further Gaussian blur of 1 µm takes them to about this."""
CAUSES = {
    "unreadable": "Unreadable",
    "blurred": "Too blurred",
    "thick": "Too thick",
    "not_specimen": "Not specimen",
}
"""Why an area that is not blank was not screened. Cells that were found there all the same are reported."""
_WARNINGS = {
    "blurred": "is too blurred, and counts as not screened. Scan it again in focus.",
    "thick": "is too thick for nuclei to be seen, and counts as not screened. Look at it yourself.",
    "not_specimen": "is dark and no specimen, such as ink or an eyepiece's rim, and was not screened.",
}
_WARN_ABOVE_SHARE = 0.01
"""Of the area that is not blank. Nearly every slide has less, which is listed without a warning."""


@dataclass(frozen=True)
class Area:
    """One connected place that was not screened. An unreadable one is whole tiles, of which part was lost."""

    cause: str
    shape_px: "Geometry"
    area_mm2: float

    @property
    def label(self) -> str:
        return CAUSES[self.cause]


@dataclass(frozen=True)
class Coverage:
    records: np.ndarray
    area_mm2: dict[str, float]
    """`screened`, `blank`, `outside_roi` and each of `CAUSES` add up to `slide`."""
    warnings: list[str]
    shapes_px: dict[str, "Geometry"]
    """For each of `CAUSES` that the slide has, all of its area."""

    @property
    def blurred(self) -> np.ndarray:
        return _is_blurred(self.records)

    @cached_property
    def unscreened(self) -> list[Area]:
        """The largest first."""
        import shapely

        areas = [
            Area(cause, part, self.area_mm2[cause] * part.area / shape.area)
            for cause, shape in self.shapes_px.items()
            for part in shapely.get_parts(shape)
            if part.area
        ]
        return sorted(areas, key=lambda area: -area.area_mm2)


def coverage_of(encoded: EncodedSlide) -> Coverage:
    """Raises unless the store is finished and enough of the slide could be read."""
    records, grid = encoded.store.finished_records(), encoded.grid
    if encoded.store.too_much_is_unreadable(records):
        raise SlideError(
            f"{encoded.provenance.slide['path']}: more than {MAX_UNREADABLE_SHARE:.0%} of its "
            "specimen cannot be decoded, so no result is given. Copy or scan the slide again."
        )
    cores = grid.core_px(np.arange(len(grid)))
    whole = np.prod(cores[:, 2:] - cores[:, :2], axis=1)
    inside = whole if encoded.roi is None else _area_in_each(cores, encoded.roi)
    shapes, left = _shapes(encoded, records, cores), inside * (records["status"] == Status.SCREENED)
    lost = {"unreadable": inside * records["unreadable_share"]}
    left = (left - lost["unreadable"]).clip(0)
    for cause in ("not_specimen", "thick"):
        lost[cause] = np.minimum(_area_in_each(cores, shapes[cause]) if cause in shapes else 0, left)
        left = left - lost[cause]
    areas_px = {
        "slide": whole,
        "screened": left * ~_is_blurred(records),
        "blurred": left * _is_blurred(records),
        "blank": inside * (records["status"] == Status.BLANK),
        **lost,
        "outside_roi": whole - inside,
    }
    area = {
        name: round(float(values.sum() * encoded.mpp.prod()) / 1e6, 6) for name, values in areas_px.items()
    }
    return Coverage(records, area, [*encoded.provenance.slide["warnings"], *_warnings(area, records)], shapes)


def warnings_of(encoded: EncodedSlide) -> list[str]:
    """What must be said beside any rows that are taken from the slide."""
    return [*coverage_of(encoded).warnings, *filter(None, [check_scale(encoded)])]


def _is_blurred(records: np.ndarray) -> np.ndarray:
    return records["blur_um"] > BLURRED_ABOVE_UM


def _shapes(encoded: EncodedSlide, records: np.ndarray, cores: np.ndarray) -> dict[str, "Geometry"]:
    """Ink and thick smear have no sharp detail either, and are not called blurred as well."""
    obscured = encoded.rows("obscured") if encoded.has("obscured") else None
    if not (obscured or records["unreadable_share"].any() or _is_blurred(records).any()):
        return {}
    import shapely

    shapes = {
        "unreadable": shapely.union_all(shapely.box(*cores[records["unreadable_share"] > 0].T)),
        "blurred": shapely.union_all(shapely.box(*cores[_is_blurred(records)].T)),
    }
    if obscured:
        dark, is_thick = (
            shapely.from_wkb([data.tobytes() for data in obscured["wkb"]]),
            obscured["is_specimen"],
        )
        shapes["not_specimen"] = shapely.union_all(dark[~is_thick])
        shapes["thick"] = shapely.union_all(dark[is_thick]) - shapes["not_specimen"]
        shapes["blurred"] -= shapely.union_all(dark)
    scope = encoded.roi or shapely.box(0, 0, encoded.grid.width_px, encoded.grid.height_px)
    return {cause: part for cause, shape in shapes.items() if (part := shape & scope).area}


def _area_in_each(boxes: np.ndarray, shape: "Geometry") -> np.ndarray:
    import shapely

    polygons, parts = shapely.box(*boxes.T), shapely.get_parts(shape)
    part, box = shapely.STRtree(polygons).query(parts, "intersects")
    return np.bincount(box, shapely.area(shapely.intersection(polygons[box], parts[part])), len(boxes))


def _warnings(area: dict[str, float], records: np.ndarray) -> list[str]:
    warnings, not_blank = [], area["screened"] + sum(area[cause] for cause in CAUSES)
    if damaged := np.count_nonzero(records["unreadable_share"]):
        warnings.append(
            f"{area['unreadable']:.3g} mm² in {damaged} tile(s) cannot be decoded and was not screened."
        )
    for cause, words in _WARNINGS.items():
        if area[cause] > _WARN_ABOVE_SHARE * not_blank:
            share = area[cause] / not_blank
            warnings.append(f"{area[cause]:.3g} mm², {share:.0%} of what is not blank, {words}")
    if not not_blank:
        warnings.append("Every tile is blank, so nothing was screened.")
    return warnings
