"""Red cells as a ruler: they are round, all of one size, and on most slides."""

from functools import lru_cache
from itertools import product

import cv2
import numpy as np

from wsi_screen.slides.slide import Slide
from wsi_screen.threads import prefetch

RED_CELL_UM = 7.0
"""Human, on a slide: about 7.5 µm dried in air, and about 6 µm fixed in alcohol."""
_RADII_PX = 5 * 2 ** (np.arange(8) / 8)
"""Tried on each halving of the picture."""
_RING_PX = 10
_FAINTEST_SLOPE = 1.5
_ROUND = 0.75
_PALEST, _DARKEST_IN_A_PHOTOGRAPH, _DARKEST_ON_A_SLIDE = 0.08, 1.0, 0.7
"""Optical densities. A slide is stopped on this evidence, so there a disc must be too pale for a nucleus."""
_DARKEST_CENTRE = 0.93
_SAME_SIZE, _SIMILAR_SIZE = 0.2, 0.6
"""In octaves."""
_UNIFORM_SHARE = 2 / 3
"""Of the discs of similar size, those of the same size. Round, reddish tumour nuclei reach about 0.55."""
_PATCH_PX, _PATCHES_ACROSS, _PATCH_MPP = 320, 4, 0.3
_FEWEST_IN_A_PHOTOGRAPH, _FEWEST_ON_A_SLIDE = 12, 40


def red_cells_in(pixels: np.ndarray) -> np.ndarray:
    """Their diameters in pixels. Empty, unless there are enough red discs and most are of one size."""
    return _of_one_size(_disc_diameters(pixels, 4, _DARKEST_IN_A_PHOTOGRAPH), _FEWEST_IN_A_PHOTOGRAPH)


def red_cell_px(slide: Slide) -> float | None:
    """Their mean diameter at full resolution, from patches all over the slide. None if it has too few."""
    side = round(_PATCH_PX * max(1, _PATCH_MPP / slide.pixel_size.x_um))

    def in_patch(corner: tuple[int, int]) -> np.ndarray:
        box = (*corner, corner[0] + side, corner[1] + side)
        pixels, _ = slide.read(box, (_PATCH_PX, _PATCH_PX), slide.reader.planes // 2)
        return _disc_diameters(pixels, 3, _DARKEST_ON_A_SLIDE) * side / _PATCH_PX

    corners = product(_spaced(slide.width_px, side), _spaced(slide.height_px, side))
    found = np.concatenate(list(prefetch(in_patch, corners, threads=2, ahead=4)))
    return round(float(alike.mean()), 2) if len(alike := _of_one_size(found, _FEWEST_ON_A_SLIDE)) else None


def _spaced(length: int, side: int) -> list[int]:
    """Where patches start, so that none overlaps another."""
    count = min(_PATCHES_ACROSS, max(1, length // side))
    return [max(0, round(length * (index + 0.5) / count - side / 2)) for index in range(count)]


def _of_one_size(diameters: np.ndarray, fewest: int) -> np.ndarray:
    if len(diameters) < fewest:
        return np.empty(0)
    apart = np.abs(np.log2(diameters / np.median(diameters)))
    alike = diameters[apart <= _SAME_SIZE]
    needed = max(fewest, len(diameters) / 2, _UNIFORM_SHARE * (apart <= _SIMILAR_SIZE).sum())
    return alike if len(alike) >= needed else np.empty(0)


def _disc_diameters(pixels: np.ndarray, octaves: int, darkest: float) -> np.ndarray:
    """Of each red disc, by a circular Hough transform on the direction of the gradient."""
    found, glass = [np.empty((0, 4))], np.percentile(pixels[::4, ::4], 95, axis=(0, 1))
    for octave in range(octaves):
        if min(pixels.shape[:2]) < 32:
            break
        found.append(_discs_at_one_scale(pixels, glass, darkest) * [2**octave, 2**octave, 2**octave, 1])
        pixels = cv2.resize(pixels, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    x, y, radii, roundness = np.vstack(found).T
    # A disc gives way to a larger one round it, as a cell's pale centre must, or to a rounder one like it.
    is_kept = [
        not (
            (np.hypot(x - x[row], y - y[row]) < 0.7 * radii)
            & (radii > radius * np.where(roundness > roundness[row], 1 / 1.3, 1.3))
        ).any()
        for row, radius in enumerate(radii)
    ]
    return 2 * radii[np.array(is_kept, bool)]


def _discs_at_one_scale(pixels: np.ndarray, glass: np.ndarray, darkest: float) -> np.ndarray:
    """Rows of x, y, radius and roundness."""
    green = cv2.GaussianBlur(pixels[..., 1].astype(np.float32), (0, 0), 0.7)
    if np.ptp(green) < _PALEST * glass[1] / 2:  # bare glass
        return np.empty((0, 4))
    dx, dy = (cv2.Sobel(green, -1, *order, scale=1 / 8) for order in ((1, 0), (0, 1)))
    # Against the steepest slope nearby, so that the ring must lie on the edge, however faint the cell.
    steepest = cv2.dilate(cv2.magnitude(dx, dy), np.ones((3, 3), np.uint8)).clip(_FAINTEST_SLOPE)
    across, down = cv2.dft(dx / steepest), cv2.dft(dy / steepest)
    fits = np.stack(
        [
            cv2.idft(cv2.mulSpectrums(across, x, 0) + cv2.mulSpectrums(down, y, 0), flags=cv2.DFT_REAL_OUTPUT)
            for x, y in _ring_spectra(green.shape)
        ]
    )
    best = fits.max(axis=0)
    rows, columns = np.nonzero((best > _ROUND) & (best == cv2.dilate(best, np.ones((5, 5), np.uint8))))
    radii = _RADII_PX[fits[:, rows, columns].argmax(axis=0)]
    centre, disc = (cv2.blur(pixels, (side, side))[rows, columns] + 1.0 for side in (3, 9))
    red, green, blue = np.log((glass + 1) / disc).T
    # Haemoglobin with eosin lets red light through and stops blue. Nuclear stains do the opposite.
    is_red = (red < green) & (blue > 0.7 * red) & (green > _PALEST) & (green < darkest)
    has_no_nucleus = centre[:, 1] > _DARKEST_CENTRE * disc[:, 1]
    return np.column_stack([columns + 0.5, rows + 0.5, radii, best[rows, columns]])[is_red & has_no_nucleus]


@lru_cache(3)
def _ring_spectra(shape: tuple[int, int]) -> list[tuple[np.ndarray, np.ndarray]]:
    """For each radius, the Fourier transforms of a ring's weights for the slope across and down."""
    y, x = np.mgrid[-_RING_PX : _RING_PX + 1, -_RING_PX : _RING_PX + 1]
    distance, spectra = np.hypot(x, y).clip(1e-6), []
    for radius in _RADII_PX:
        ring = (1 - np.abs(distance - radius)).clip(0)
        kernels = np.zeros((2, *shape), np.float32)
        # Mirrored, since a product of transforms convolves, and scaled for the inverse transform.
        kernels[:, -y, -x] = np.stack([x, y]) * ring / ring.sum() / distance / kernels[0].size
        spectra.append((cv2.dft(kernels[0]), cv2.dft(kernels[1])))
    return spectra
