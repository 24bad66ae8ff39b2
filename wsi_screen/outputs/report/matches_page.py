"""The page of a search's matches, each in its surroundings and with a link to its slide."""

import os
from collections import defaultdict
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path
from urllib.parse import quote

import numpy as np

from wsi_screen.geometry.boxes import centres
from wsi_screen.outputs.report import pictures
from wsi_screen.outputs.report.pages import render
from wsi_screen.query.encoded import EncodedSlide
from wsi_screen.query.matches import Found, Match
from wsi_screen.remote import as_text, is_remote
from wsi_screen.summaries import summaries_in

_MOST_SHOWN = 500
_SIDE_UM, _SIDE_PX, _MARGIN = (112, 1000), 288, 1.2
_PICTURE_BYTES = 9_000_000


def matches_page(
    found: Found, folder: Path, title: str, opened: Callable[[Path], EncodedSlide], *, uncropped: bool
) -> str:
    """For a file in `folder`."""
    shown, by_store = found.matches[:_MOST_SHOWN], defaultdict(list)
    images: dict[str, tuple[str, float]] = {}
    for match in filter(None, [found.query, *shown]):
        by_store[match.store].append(match)
    for store, matches in by_store.items():
        images |= _pictures(opened(store), matches, _PICTURE_BYTES / (len(shown) + 1), uncropped)
    return render(
        "search.html",
        title=title,
        found=found,
        shown=shown,
        images=images,
        links={first.slide: _report_link(first.store.parent, folder) for first, *_ in by_store.values()},
    )


def planes_of(encoded: EncodedSlide, matches: list[Match], uncropped: bool) -> list[int]:
    middles = centres(np.array([match.box_px for match in matches])) - encoded.offset_px(uncropped)
    return encoded.planes_at(middles).tolist()


def _pictures(
    encoded: EncodedSlide, matches: list[Match], max_bytes: float, uncropped: bool
) -> dict[str, tuple[str, float]]:
    """Each picture with its side in µm, which grows to hold a large group."""
    boxes_px = np.array([match.box_px for match in matches])
    middles = centres(boxes_px) - encoded.offset_px(uncropped)
    sides_um = (_MARGIN * (boxes_px[:, 2:] - boxes_px[:, :2]) * encoded.mpp).max(axis=1).clip(*_SIDE_UM)
    places = zip(matches, middles, sides_um.tolist(), planes_of(encoded, matches, uncropped), strict=True)
    images = {}
    with encoded.open_slide() or nullcontext() as slide:
        for match, middle, side_um, plane in places:
            if slide is None:
                break
            pixels = pictures.square(slide, encoded.mpp, middle, side_um, _SIDE_PX, plane)
            images[match.id] = pictures.data_uri(pictures.jpeg(pixels, max_bytes)), side_um
    return images


def _report_link(slide_folder: Path, page_folder: Path) -> str:
    """To the slide's newest report, or to its folder if it has none."""
    if is_remote(slide_folder):
        return quote(as_text(slide_folder), safe=":/")
    reports = [slide_folder / f"{name}.html" for name in summaries_in(slide_folder)]
    target = max(filter(Path.is_file, reports), key=os.path.getmtime, default=slide_folder)
    return quote(Path(os.path.relpath(target, page_folder.resolve())).as_posix(), errors="surrogateescape")
