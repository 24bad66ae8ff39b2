"""Pictures for a page, as data URIs.

Only the scan is ever read: label and macro images can name the patient.
"""

import base64
from itertools import product

import numpy as np
import simplejpeg

from wsi_screen.geometry.boxes import centres
from wsi_screen.query.encoded import EncodedSlide
from wsi_screen.slides.slide import Slide

CELL_MPP = 0.5
THUMBNAIL_PX = 112
CONTEXT_PX = 288
_OVERVIEW_PX = 900
_BUDGET_BYTES = 9_000_000
"""For all cell pictures together. Base64 adds a third, and the page must stay under 15 MB."""


def cell_pictures(
    slide: Slide, encoded: EncodedSlide, boxes_px: np.ndarray, side: int, mpp: float
) -> list[str]:
    half = side * mpp / 2 / encoded.mpp
    middles = centres(boxes_px)
    planes = encoded.store.records()["plane"][encoded.grid.tile_at(middles)].astype(int)
    return [
        _jpeg(
            slide.read((*(middle - half), *(middle + half)), (side, side), plane)[0],
            _BUDGET_BYTES // len(middles),
        )
        for middle, plane in zip(middles, planes.tolist(), strict=True)
    ]


def overview(slide: Slide) -> str:
    """Read in pieces, since a slide without a pyramid does not fit in memory."""
    scale = max(slide.width_px, slide.height_px, _OVERVIEW_PX) / _OVERVIEW_PX
    width, height = max(1, round(slide.width_px / scale)), max(1, round(slide.height_px / scale))
    step = max(1, int(2048 * slide.reader.levels[slide.level_for(scale)].downsample / scale))
    image = np.empty((height, width, 3), np.uint8)
    for top, left in product(range(0, height, step), range(0, width, step)):
        piece = image[top : top + step, left : left + step]
        box = (left * scale, top * scale, (left + piece.shape[1]) * scale, (top + piece.shape[0]) * scale)
        piece[:] = slide.read(box, (piece.shape[1], piece.shape[0]), slide.reader.planes // 2)[0]
    return _jpeg(image, 400_000)


def _jpeg(pixels: np.ndarray, max_bytes: int) -> str:
    for quality in (86, 70, 50, 25, 10):
        data = simplejpeg.encode_jpeg(pixels, quality, colorsubsampling="420")
        if len(data) <= max_bytes:
            break
    return "data:image/jpeg;base64," + base64.b64encode(data).decode()
