"""Pictures. All come from `Slide.read`, which knows only the scan and never a label or macro image."""

import math
from typing import Annotated

import numpy as np
from fastapi import APIRouter, Query, Response

from wsi_screen.errors import SlideError, UsageError
from wsi_screen.outputs.report import pictures
from wsi_screen.slides.slide import Slide
from wsi_screen.viewer.opened import OpenedSlide
from wsi_screen.viewer.routes.shared import TheWorkspace

router = APIRouter()

_TILE_PX = 256
_CROP_PX = 224
_BACKDROP = (223, 227, 234)
"""Beyond the slide's edge, as `#map` has it, so that it cannot be taken for clean glass."""

Index = Annotated[int, Query(ge=0, le=10**7)]
Pixel = Annotated[float, Query(ge=0, le=1e9)]


@router.get("/tile")
def tile(
    workspace: TheWorkspace,
    slide: str,
    level: Annotated[int, Query(ge=0, le=24)],
    column: Index,
    row: Index,
    plane: Index = 0,
) -> Response:
    """At `level`, a pixel of the tile is 2 ** level pixels of the slide."""
    pixels, scale = _pixels(workspace.slide(slide), plane), 2**level
    left, top = column * _TILE_PX * scale, row * _TILE_PX * scale
    width = min(_TILE_PX, math.ceil((pixels.width_px - left) / scale))
    height = min(_TILE_PX, math.ceil((pixels.height_px - top) / scale))
    image = np.full((_TILE_PX, _TILE_PX, 3), _BACKDROP, np.uint8)
    if width > 0 and height > 0:
        box = (left, top, left + width * scale, top + height * scale)
        image[:height, :width] = pixels.read(box, (width, height), plane)[0]
    return _picture(pictures.jpeg(image))


@router.get("/crop")
def crop(
    workspace: TheWorkspace,
    slide: str,
    x: Pixel,
    y: Pixel,
    side_um: Annotated[float, Query(ge=1, le=1e5)],
    plane: Index = 0,
) -> Response:
    opened = workspace.slide(slide)
    image = pictures.square(_pixels(opened, plane), opened.encoded.mpp, [x, y], side_um, _CROP_PX, plane)
    return _picture(pictures.jpeg(image))


@router.get("/overview")
def overview(workspace: TheWorkspace, slide: str) -> Response:
    return _picture(pictures.overview(_pixels(workspace.slide(slide), 0)))


def _pixels(opened: OpenedSlide, plane: int) -> Slide:
    if opened.pixels is None:
        raise SlideError(f"{opened.name}: the slide file is gone or has changed. Put it back to see it.")
    if plane >= opened.pixels.reader.planes:
        raise UsageError(f"{opened.name} has only {opened.pixels.reader.planes} focal plane(s).")
    return opened.pixels


def _picture(jpeg: bytes) -> Response:
    return Response(jpeg, 200, {"Cache-Control": "private, max-age=600"}, "image/jpeg")
