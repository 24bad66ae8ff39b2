"""A slide's pixel size: wherever it is written, checked, and never guessed."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING
from xml.etree import ElementTree

from wsi_screen.errors import SlideError, UsageError
from wsi_screen.sheets import parse_number

if TYPE_CHECKING:
    import tifffile

MIN_MPP, MAX_MPP = 0.04, 4.0
"""From beyond a 100x objective to a 2.5x one. Print resolutions, such as 300 dpi, lie far outside."""

TIFF_TAGS = "TIFF resolution tags"

_UM_PER_UNIT = {"pm": 1e-6, "å": 1e-4, "nm": 1e-3, "mm": 1e3, "cm": 1e4, "m": 1e6, "in": 25400.0}
_UM_PER_UNIT |= dict.fromkeys(["µm", "\u03bcm", "um", "micron", "microns", "\\u00b5m"], 1.0)
_UM_PER_UNIT |= {"angstrom": 1e-4, "nanometer": 1e-3, "micrometer": 1.0, "millimeter": 1e3, "meter": 1e6}
_UM_PER_TIFF_UNIT = {2: 25400.0, 3: 1e4, 4: 1e3, 5: 1.0}


@dataclass(frozen=True)
class PixelSize:
    x_um: float
    y_um: float
    source: str

    @property
    def is_plausible(self) -> bool:
        return all(MIN_MPP <= size <= MAX_MPP for size in (self.x_um, self.y_um))


def check_mpp(value: float, what: str) -> None:
    if not MIN_MPP <= value <= MAX_MPP:
        raise UsageError(
            f"{what} {value:g} is not a microscope's pixel size. Give micrometres per pixel, between "
            f"{MIN_MPP:g} and {MAX_MPP:g}: about 0.25 at 40x and 0.5 at 20x."
        )


def first_plausible(stated: Iterable[PixelSize]) -> PixelSize | None:
    return next((size for size in stated if size.is_plausible), None)


def choose_pixel_size(path: Path, stated: Iterable[PixelSize], override: float | None) -> PixelSize:
    """The user's figure, else the first plausible one in the file."""
    stated = list(stated)
    found = first_plausible(stated)
    if override is not None:
        check_mpp(override, "--mpp")
        return PixelSize(override, override, "--mpp")
    if found:
        return found
    cause = f"claims {stated[0].x_um:.4g} µm per pixel, which cannot be" if stated else "states no pixel size"
    raise SlideError(f"{path}: the file {cause}. Give the true size with --mpp (about 0.25 at 40x).")


def overruled(stated: Iterable[PixelSize], chosen: PixelSize) -> list[str]:
    if (found := first_plausible(stated)) and abs(found.x_um / chosen.x_um - 1) > 0.05:
        return [f"It is taken at --mpp {chosen.x_um:g}, though the file says {found.x_um:.4g}."]
    return []


def in_um(length: float, unit: str) -> float:
    """Zero if the unit is unknown."""
    return length * _UM_PER_UNIT.get(unit.lower().replace("metre", "meter"), 0)


def stated_in_ome(pixels: ElementTree.Element) -> Iterator[PixelSize]:
    x, y = (
        in_um(
            parse_number(pixels.get(f"PhysicalSize{axis}", "")) or 0,
            pixels.get(f"PhysicalSize{axis}Unit", "µm"),
        )
        for axis in "XY"
    )
    if x:
        yield PixelSize(x, y or x, "OME-XML")


def stated_in_tiff(tiff: "tifffile.TiffFile", page: "tifffile.TiffPage") -> Iterator[PixelSize]:
    """Every pixel size that a TIFF's own tags state, the most trustworthy first."""
    match = re.search(r"\|\s*MPP\s*=\s*([-+\d.,eE]+)", tiff.pages.first.description)
    if match and (size := parse_number(match[1])):
        yield PixelSize(size, size, "Aperio description")
    if "XResolution" in page.tags and all(page.resolution):
        imagej_unit = str((tiff.imagej_metadata or {}).get("unit", "")).lower()
        if unit := _UM_PER_UNIT.get(imagej_unit) or _UM_PER_TIFF_UNIT.get(page.resolutionunit):
            yield PixelSize(unit / page.resolution[0], unit / page.resolution[1], TIFF_TAGS)
