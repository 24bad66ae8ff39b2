"""Red cells as a ruler: they are round, all of one size, and on most slides."""

import cv2
import numpy as np

RED_CELL_UM = 7.0
"""Human, on a slide: about 7.5 µm dried in air, and about 6 µm fixed in alcohol."""
_RADII_PX = 5 * 2 ** (np.arange(8) / 8)
"""Tried on each halving of the picture."""
_OCTAVES = 4
_FAINTEST_SLOPE = 1.5
_ROUND = 0.75
_DENSITY = (0.08, 1.0)
_DARKEST_CENTRE = 0.93
_FEWEST = 12
_SAME_SIZE = 0.2
"""In octaves."""
_ALIKE_SHARE = 0.6


def red_cells_in(pixels: np.ndarray) -> np.ndarray:
    """Their diameters in pixels. Empty, unless there are enough red discs and most are of one size."""
    if len(sizes := np.log2(2 * _radii(pixels))) < _FEWEST:
        return np.empty(0)
    alike = sizes[np.abs(sizes - np.median(sizes)) <= _SAME_SIZE]
    return 2**alike if len(alike) >= max(_FEWEST, _ALIKE_SHARE * len(sizes)) else np.empty(0)


def _radii(pixels: np.ndarray) -> np.ndarray:
    """Of each red disc, by a circular Hough transform on the direction of the gradient."""
    from scipy.spatial import KDTree

    found, glass = [np.empty((0, 4))], np.percentile(pixels[::4, ::4], 95, axis=(0, 1))
    for octave in range(_OCTAVES):
        if min(pixels.shape[:2]) < 32:
            break
        found.append(_discs_at_one_scale(pixels, glass) * [2**octave, 2**octave, 2**octave, 1])
        pixels = cv2.resize(pixels, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    discs = np.vstack(found)
    points, radii, roundness = discs[:, :2], discs[:, 2], discs[:, 3]
    near = KDTree(points).query_ball_point(points, radii / 2)
    return radii[np.array([roundness[row] >= roundness[rows].max() for row, rows in enumerate(near)], bool)]


def _discs_at_one_scale(pixels: np.ndarray, glass: np.ndarray) -> np.ndarray:
    """Rows of x, y, radius and roundness."""
    green = cv2.GaussianBlur(pixels[..., 1].astype(np.float32), (0, 0), 0.7)
    dx, dy = (cv2.Sobel(green, -1, *order, scale=1 / 8) for order in ((1, 0), (0, 1)))
    slope = cv2.magnitude(dx, dy)
    # Against the steepest slope nearby, so that the ring must lie on the edge, however faint the cell.
    steepest = cv2.dilate(slope, np.ones((3, 3), np.uint8)).clip(_FAINTEST_SLOPE)
    y, x = np.mgrid[-10:11, -10:11]
    distance = np.hypot(x, y).clip(1e-6)
    fits = []
    for radius in _RADII_PX:
        ring = (1 - np.abs(distance - radius)).clip(0)
        weights = ring / ring.sum() / distance
        fits.append(
            cv2.filter2D(dx / steepest, -1, weights * x) + cv2.filter2D(dy / steepest, -1, weights * y)
        )
    best = np.max(fits, axis=0)
    rows, columns = np.nonzero((best > _ROUND) & (best == cv2.dilate(best, np.ones((5, 5), np.uint8))))
    radii = _RADII_PX[np.array([fit[rows, columns] for fit in fits]).argmax(axis=0)]
    centre, disc = (cv2.blur(pixels, (side, side))[rows, columns] + 1.0 for side in (3, 9))
    red, green, blue = np.log((glass + 1) / disc).T
    # Haemoglobin with eosin lets red light through and stops blue. Nuclear stains do the opposite.
    is_red = (red < green) & (blue > 0.7 * red) & (green > _DENSITY[0]) & (green < _DENSITY[1])
    has_no_nucleus = centre[:, 1] > _DARKEST_CENTRE * disc[:, 1]
    return np.column_stack([columns + 0.5, rows + 0.5, radii, best[rows, columns]])[is_red & has_no_nucleus]
