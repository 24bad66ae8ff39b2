"""Whether a tile is certainly blank, and how sharp it is."""

import cv2
import numpy as np

BLANK_TEST_MPP = 2.0
"""Blankness is judged at this scale, where noise has averaged out and a lymphocyte is still 3 px wide."""

_BLANK_CONTRAST = 7
_BLANK_WINDOW_PX = 33
_DARKEST_GLASS = 170
_REBLUR_PX = 2.0


def is_blank(pixels: np.ndarray) -> bool:
    """Bright, and with no channel varying by more than a few grey levels within any 66 µm window.

    A local test lets shading pass, and needs no threshold learned from the rest of the slide, which is
    how tissue masks come to lose isolated cells.
    """
    if pixels.min() < _DARKEST_GLASS:
        return False
    window = np.ones((_BLANK_WINDOW_PX, _BLANK_WINDOW_PX), np.uint8)
    return bool(cv2.morphologyEx(pixels, cv2.MORPH_GRADIENT, window).max() <= _BLANK_CONTRAST)


def sharpness(pixels: np.ndarray) -> float:
    """Fine detail, for choosing among focal planes of one tile. Smoothing first keeps noise from winning."""
    green = cv2.GaussianBlur(cv2.extractChannel(pixels, 1).astype(np.float32), (0, 0), 1.0)
    return float(cv2.norm(cv2.Laplacian(green, cv2.CV_32F), cv2.NORM_L2SQR))


def edge_width_px(pixels: np.ndarray) -> float:
    """The Gaussian blur of the tile's strong edges, whatever their number and contrast.

    A further blur r lowers the slope of an edge of width w by sqrt(w² + r²) / w, and the fourth power of
    the gradient, summed across the edge, by the cube of that.
    """
    green = cv2.extractChannel(pixels, 1).astype(np.float32)
    energies = []
    for image in (green, cv2.GaussianBlur(green, (11, 11), _REBLUR_PX)):
        slopes = [image[:, 2:] - image[:, :-2], image[2:] - image[:-2]]
        energies.append(sum(cv2.norm(cv2.multiply(slope, slope), cv2.NORM_L2SQR) for slope in slopes) + 1e-6)
    ratio = (energies[0] / energies[1]) ** (1 / 3)
    return float(_REBLUR_PX / np.sqrt(max(ratio**2 - 1, 1e-3)))
