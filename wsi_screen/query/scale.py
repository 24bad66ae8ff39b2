"""The stated pixel size, checked against the sizes of the cells that were found at it."""

from dataclasses import dataclass

import numpy as np

from wsi_screen.query.encoded import EncodedSlide
from wsi_screen.store.table import Table

FEWEST_NUCLEI = 200
_SURE_CELL_SCORE = 0.3
_SQUAMOUS_NC_RATIO, _FEWEST_SQUAMES = 0.15, 5
_CELL_OVER_MEAN = 2.75
"""For a squamous cell 55 µm across with a nucleus of 7 µm, so that a message can speak of the whole cell."""


@dataclass(frozen=True)
class Ruler:
    """A size that all specimens keep within limits. They are wide, so that no sound slide is stopped."""

    subject: str
    size_um: float
    least_um: float
    most_um: float

    @property
    def is_plausible(self) -> bool:
        return self.least_um <= self.size_um <= self.most_um


def check_scale(encoded: EncodedSlide) -> str | None:
    """Why the pixel size cannot be believed, or None. One that --mpp gave is always believed."""
    if encoded.provenance.slide["mpp_override"] is not None or not encoded.has("cells"):
        return None
    if not (ruler := next((ruler for ruler in rulers(encoded) if not ruler.is_plausible), None)):
        return None
    fault, limit_um = ("large", ruler.most_um) if ruler.size_um > ruler.most_um else ("small", ruler.least_um)
    return (
        f"The stated pixel size, {encoded.mpp.mean():.4g} µm, is probably too {fault}: it makes "
        f"{ruler.subject} {ruler.size_um:.1f} µm across, where the limit is {limit_um:g}. "
        "Every size and score depends on it. "
        "Give the true size with --mpp (about 0.25 at 40x and 0.5 at 20x), or the same one to confirm it."
    )


def rulers(encoded: EncodedSlide) -> list[Ruler]:
    found = _of_nuclei(cells) if "nucleus_area_um2" in (cells := encoded.rows("cells")) else []
    if red_cell_px := encoded.provenance.slide.get("red_cell_px"):
        found.insert(0, Ruler("a red cell", red_cell_px * float(encoded.mpp[0]), 4.4, 10.5))
    return found


def _of_nuclei(cells: Table) -> list[Ruler]:
    """None on a slide with few cells, which may all be unusual."""
    nuclei = cells[(cells.objectness >= _SURE_CELL_SCORE) & np.isfinite(cells["nucleus_area_um2"])]
    if len(nuclei) < FEWEST_NUCLEI // 2 or (cells.objectness >= _SURE_CELL_SCORE).sum() < FEWEST_NUCLEI:
        return []
    nucleus_um = diameter_um(nuclei["nucleus_area_um2"])
    # Pus has small nuclei and a tumour large ones, but hardly any slide has them at both ends of its range.
    typical_um = np.exp(np.log(np.quantile(nucleus_um, [0.25, 0.5, 0.9])).mean())
    found = [
        Ruler("a typical nucleus", float(typical_um), 5.0, 14),
        Ruler("one nucleus in twenty", float(np.quantile(nucleus_um, 0.95)), 0, 19),
    ]
    # The N:C ratio is the same at any scale, and only a mature squamous cell has one this low.
    if len(squames := nuclei[nuclei["nc_ratio"] < _SQUAMOUS_NC_RATIO]) >= _FEWEST_SQUAMES:
        # The nucleus shrinks as the cell grows, so their geometric mean varies less than either.
        mean_um = np.median(diameter_um(np.sqrt(squames["nucleus_area_um2"] * squames["cell_area_um2"])))
        found.append(Ruler("a mature squamous cell", float(mean_um * _CELL_OVER_MEAN), 30, 58))
    return found


def diameter_um(area_um2: np.ndarray) -> np.ndarray:
    return np.asarray(2 * np.sqrt(area_um2 / np.pi))
