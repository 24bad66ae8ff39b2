"""Pictures of cells and of whole slides. Only the scan is ever read: a label image can name the patient."""

import base64
from collections.abc import Sequence

import numpy as np
import simplejpeg

from wsi_screen.paths import usable_cores
from wsi_screen.slides.slide import Slide
from wsi_screen.threads import prefetch

_OVERVIEW_PX, _STRIP_ROWS = 900, 75
_OVERVIEW_BYTES = 400_000


def square(
    slide: Slide, mpp: np.ndarray, centre_px: Sequence[float], side_um: float, side: int, plane: int
) -> np.ndarray:
    half_px = side_um / 2 / mpp
    return slide.read((*(centre_px - half_px), *(centre_px + half_px)), (side, side), plane)[0]


def overview(slide: Slide) -> bytes:
    scale = max(slide.width_px, slide.height_px, _OVERVIEW_PX) / _OVERVIEW_PX
    width, height = max(1, round(slide.width_px / scale)), max(1, round(slide.height_px / scale))

    def strip(top: int) -> np.ndarray:
        rows, row_px = min(_STRIP_ROWS, height - top), slide.height_px / height
        box_px = (0, top * row_px, slide.width_px, (top + rows) * row_px)
        return slide.read(box_px, (width, rows), slide.reader.planes // 2)[0]

    threads = usable_cores()  # a slide without a pyramid has to be read whole
    strips = prefetch(strip, range(0, height, _STRIP_ROWS), threads=threads, ahead=threads)
    return jpeg(np.vstack(list(strips)), _OVERVIEW_BYTES)


def jpeg(pixels: np.ndarray, max_bytes: float = np.inf) -> bytes:
    for quality in (88, 70, 50, 25, 10):
        data = simplejpeg.encode_jpeg(pixels, quality, colorsubsampling="420")
        if len(data) <= max_bytes:
            break
    return data


def data_uri(jpeg_data: bytes) -> str:
    return "data:image/jpeg;base64," + base64.b64encode(jpeg_data).decode()
