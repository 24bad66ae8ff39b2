"""Whether a tile is certainly blank, or blank but for a few specks, and how sharp and how dark it is."""

from collections.abc import Iterable

import cv2
import numpy as np

from wsi_screen.geometry.maps import DENSITY_STEP, MAP_STRIDE

BLANK_TEST_MPP = 2.0
"""Blankness is judged at this scale, where noise has averaged out and a lymphocyte is still 3 px wide."""

_BLANK_CONTRAST = 7
_BLANK_WINDOW_PX = 33
_DARKEST_GLASS = 170
_FAINTEST_SPECK = 5
_MOST_DARK_SHARE = 0.02
"""A darker tile is specimen, and not worth searching for specks."""
_WIDEST_SPECK_PX = 16
"""A solid mark this wide may be a large cell, which needs more context than a window has."""
_RINGING_PX = 4
"""JPEG disturbs the glass about this far round a speck."""
_REBLUR_PX = 2.0
_BLACK_LEVEL = 20.0
"""Keeps the noise in a black pixel from passing for colour."""


def is_blank(pixels: np.ndarray) -> bool:
    """Bright, and with no channel varying by more than a few grey levels within any 66 µm window.

    A local test lets shading pass, and needs no threshold learned from the rest of the slide, which is
    how tissue masks come to lose isolated cells.
    """
    if pixels.min() < _DARKEST_GLASS:
        return False
    window = _square(_BLANK_WINDOW_PX)
    return bool(cv2.morphologyEx(pixels, cv2.MORPH_GRADIENT, window).max() <= _BLANK_CONTRAST)


def marks_on(pixels: np.ndarray) -> np.ndarray | None:
    """The x and y of each marked pixel, the strongest first. None unless the rest is certainly blank glass.

    Nothing here tells dust from a cell. A mark is whatever differs from the glass round it, by less even than
    the blank test allows.
    """
    height, width = pixels.shape[:2]
    if np.mean(pixels[::4, ::4, 1] < _DARKEST_GLASS) > _MOST_DARK_SHARE:
        return None
    coarse = cv2.resize(pixels, (-(-width // 4), -(-height // 4)), interpolation=cv2.INTER_AREA)
    glass = cv2.resize(cv2.medianBlur(coarse, 9), (width, height))
    red, green, blue = cv2.split(cv2.absdiff(pixels, glass))
    contrast = cv2.max(cv2.max(red, green), blue)
    is_mark = (contrast > _FAINTEST_SPECK).astype(np.uint8)
    if cv2.erode(is_mark, _square(_WIDEST_SPECK_PX), borderValue=0).any():
        return None
    widened = cv2.dilate(is_mark, _square(2 * _RINGING_PX + 1))
    # What is left has no fine detail but faint ringing. A broad, pale cell would have passed for the glass.
    if not is_blank(cv2.blur(cv2.copyTo(glass, widened, pixels.copy()), (3, 3))):
        return None
    rows, columns = np.nonzero(is_mark)
    strength = cv2.GaussianBlur(contrast, (0, 0), 3)[rows, columns].astype(int)
    return np.stack([columns, rows], axis=1)[np.argsort(-strength, kind="stable")] + 0.5


def _square(side: int) -> np.ndarray:
    return np.ones((side, side), np.uint8)


def edge_width_px(greys: Iterable[np.ndarray]) -> float:
    """The Gaussian blur of these images' strong edges, whatever their number and contrast.

    It reads the mixed derivative, which is blind to level and upright edges: a scanner's seams and padding
    stay sharp when the specimen is not. A further blur r widens an edge from w to sqrt(w² + r²), and the
    fourth power of that derivative, summed across the edge, falls with the seventh power of the width.
    """
    energies = [1e-6, 1e-6]
    for grey in (grey.astype(np.float32) for grey in greys):
        for step, image in enumerate((grey, cv2.GaussianBlur(grey, (11, 11), _REBLUR_PX))):
            twist = cv2.Sobel(image, -1, 1, 1)
            energies[step] += cv2.norm(cv2.multiply(twist, twist, twist), cv2.NORM_L2SQR)
    ratio = (energies[0] / energies[1]) ** (1 / 7)
    return float(_REBLUR_PX / np.sqrt(max(ratio**2 - 1, 1e-3)))


def tile_maps(pixels: np.ndarray) -> dict[str, np.ndarray]:
    """Coarse rasters of a tile: optical `density` in units of `DENSITY_STEP`, and colour `saturation`."""
    height, width = pixels.shape[:2]
    size = (-(-width // MAP_STRIDE), -(-height // MAP_STRIDE))
    half = cv2.resize(pixels, (width // 2, height // 2), interpolation=cv2.INTER_AREA)  # which is far quicker
    coarse = cv2.resize(half, size, interpolation=cv2.INTER_AREA)
    density = np.log10(255 / cv2.cvtColor(coarse, cv2.COLOR_RGB2GRAY).clip(1))
    most, least = np.max(channels := cv2.split(coarse), axis=0), np.min(channels, axis=0)
    saturation = (most - least) / (most + _BLACK_LEVEL) * 255
    return {
        "density": (density / DENSITY_STEP).round().astype(np.uint8),
        "saturation": saturation.astype(np.uint8),
    }
