"""What was looked at, which is what tells "nothing found" from "not screened"."""

from dataclasses import dataclass

import numpy as np

from wsi_screen.errors import SlideError
from wsi_screen.query.encoded import EncodedSlide
from wsi_screen.store.layout import MAX_UNREADABLE_SHARE, Status

BLURRED_ABOVE_UM = 1.6


@dataclass(frozen=True)
class Coverage:
    records: np.ndarray
    area_mm2: dict[str, float]
    """`screened`, `blank`, `unreadable` and `outside_roi` add up to `slide`.

    `blurred` is part of `screened`.
    """
    warnings: list[str]

    @property
    def blurred(self) -> np.ndarray:
        return self.records["blur_um"] > BLURRED_ABOVE_UM


def coverage_of(encoded: EncodedSlide) -> Coverage:
    """Raises unless the store is finished and enough of the slide could be read."""
    records, grid = encoded.store.finished_records(), encoded.grid
    if encoded.store.too_much_is_unreadable(records):
        raise SlideError(
            f"{encoded.provenance.slide['path']}: more than {MAX_UNREADABLE_SHARE:.0%} of its "
            "specimen cannot be decoded, so no result is given. Copy or scan the slide again."
        )
    cores = grid.core_px(np.arange(len(grid)))
    whole = inside = np.prod(cores[:, 2:] - cores[:, :2], axis=1)
    if encoded.roi is not None:
        import shapely

        inside = shapely.area(shapely.intersection(shapely.box(*cores.T), encoded.roi))
    screened = inside * (records["status"] == Status.SCREENED) * (1 - records["unreadable_share"])
    areas_px = {
        "slide": whole,
        "screened": screened,
        "blurred": screened * (records["blur_um"] > BLURRED_ABOVE_UM),
        "blank": inside * (records["status"] == Status.BLANK),
        "unreadable": inside * records["unreadable_share"],
        "outside_roi": whole - inside,
    }
    area = {
        name: round(float(values.sum() * encoded.mpp.prod()) / 1e6, 6) for name, values in areas_px.items()
    }
    warnings = list(encoded.provenance.slide["warnings"])
    if damaged := np.count_nonzero(records["unreadable_share"]):
        warnings.append(
            f"{area['unreadable']:.3g} mm² in {damaged} tile(s) cannot be decoded and was not screened."
        )
    if area["blurred"] > 0.25 * area["screened"]:
        share = area["blurred"] / area["screened"]
        warnings.append(f"{share:.0%} of the screened area has no sharp detail. Cells there may be missed.")
    if not area["screened"]:
        warnings.append("Every tile is blank, so nothing was screened.")
    return Coverage(records, area, warnings)
