"""Of the images in one container, which are scans to screen, and which only picture the slide."""

import re
from collections.abc import Sequence
from pathlib import Path
from xml.etree import ElementTree

from wsi_screen.errors import SlideError
from wsi_screen.slides.colour import names_a_fluorophore, rgb_order
from wsi_screen.slides.levels import look_alike
from wsi_screen.slides.pixel_size import first_plausible
from wsi_screen.slides.readers.base import Reader, read_scaled
from wsi_screen.slides.readers.mosaic import Part
from wsi_screen.slides.survey import landmarks_px, survey

_ASIDE = r"(slide[ _])?(label|macro|thumbnail|overview|preview|map)([ _]?(image|img))?([ _#]*\d+)?"
_COARSEST_SCENE_MPP = 1.3
"""Beyond a 10x objective's, a further image is an overview."""
_THUMBNAIL_RATIO = 8


def is_aside(name: str | None) -> bool:
    """Whether an image is named as a label, a macro image or a preview. Such a one is never read."""
    return bool(re.fullmatch(rf"(.*( - |\[))?{_ASIDE}\]?", (name or "").strip().lower()))


def no_scan(path: Path) -> SlideError:
    return SlideError(
        f"{path}: it holds only a label, an overview or a preview, and no scan. Export the scan itself."
    )


def scenes_among(main: Reader, others: Sequence[tuple[Reader, bool]]) -> list[Part]:
    """`main` and the further scans, unplaced. Each of `others` says whether it is stored as a scan would be.

    An image in doubt may be a label, so it is not read, and a warning names it.
    """
    parts, size = [Part(main)], first_plausible(main.pixel_sizes)
    for other, is_stored_alike in others:
        stated, full = first_plausible(other.pixel_sizes), other.levels[0]
        scale = stated.x_um / size.x_um if stated and size else 1.0
        is_scan = (
            (scale < 1.02 or stated.x_um <= _COARSEST_SCENE_MPP)
            if stated
            else (full.width, full.height) == (main.levels[0].width, main.levels[0].height)
        )
        if any(_is_reduced_copy(other, part.reader) for part in parts):
            other.close()
        elif is_scan and is_stored_alike:
            parts.append(Part(other, scale=1.0 if abs(scale - 1) < 0.002 else scale))
        else:
            main.warnings.append(not_screened(full.width, full.height))
            other.close()
    return parts


def not_screened(width: int, height: int) -> str:
    return (
        f"The file holds another image, of {width} x {height} px, which was not screened. If it is a "
        "further region or focal plane, export it as a slide of its own."
    )


def only_the_first(count: int, what: str) -> list[str]:
    return [f"The scan has {count} {what}, and all but the first were not screened."] if count > 1 else []


def ome_channel_order(pixels: ElementTree.Element) -> list[int]:
    channels = pixels.findall("{*}Channel")
    colours = [[*(int(channel.get("Color", -1)) % 2**32).to_bytes(4)[:3]] for channel in channels]
    wavelengths = [float(channel.get("EmissionWavelength", 0)) for channel in channels]
    return rgb_order([channel.get("Name", "") for channel in channels], colours, wavelengths)


def ome_says_fluorescence(pixels: ElementTree.Element) -> bool:
    return any(
        channel.get("Fluor")
        or names_a_fluorophore(
            " ".join(channel.get(k, "") for k in ("Name", "IlluminationType", "ContrastMethod"))
        )
        for channel in pixels.iterfind("{*}Channel")
    )


def _is_reduced_copy(small: Reader, large: Reader) -> bool:
    """As when a converter writes each level of a pyramid as an image of its own."""
    reduced, full = small.levels[0], large.levels[0]
    ratio = full.width / reduced.width
    if ratio < 1.2 or abs(full.height / ratio - reduced.height) > 2:
        return False
    if ratio > _THUMBNAIL_RATIO and not first_plausible(small.pixel_sizes):
        return True
    side = max(8, min(48, int(2048 / ratio)))
    for x, y in landmarks_px(survey(small), 2):
        left, top = max(0, int(x) - side), max(0, int(y) - side)
        right, bottom = min(left + side, reduced.width), min(top + side, reduced.height)
        box_px, size = (
            (left * ratio, top * ratio, right * ratio, bottom * ratio),
            (right - left, bottom - top),
        )
        shown = read_scaled(small, (left, top, right, bottom), size, small.planes // 2)
        if not look_alike(shown, read_scaled(large, box_px, size, large.planes // 2)):
            return False
    return True
