"""Whatever might be a nucleus, found classically, so that unlabelled cells are not taught as background."""

import cv2
import numpy as np

_SIGMAS_UM = (1.4, 2.2, 3.5, 5.5)


def glass_of(pixels: np.ndarray, at_least: float = 200) -> np.ndarray:
    return np.maximum(np.percentile(pixels[::3, ::3], 97, axis=(0, 1)), at_least).astype(np.float32)


def optical_density(pixels: np.ndarray) -> np.ndarray:
    """Relative to the image's own glass, which also balances its white."""
    return -np.log((pixels.astype(np.float32) + 8) / (glass_of(pixels) + 8)).clip(max=0)


def nuclear_density(density: np.ndarray) -> np.ndarray:
    """Nuclear stains absorb red light, which red cells and keratin let through."""
    return 0.7 * density[..., 0] + 0.3 * density[..., 1]


def find_blobs(pixels: np.ndarray, mpp: float, min_strength: float = 0.06) -> np.ndarray:
    """[N, 3] x, y and diameter of spots that are darker than their surroundings in every direction."""
    density = nuclear_density(optical_density(pixels))
    responses = []
    for sigma in (sigma_um / mpp for sigma_um in _SIGMAS_UM):
        smooth = cv2.GaussianBlur(density, (0, 0), sigma)
        xx, yy, xy = (cv2.Sobel(smooth, cv2.CV_32F, *order) / 4 for order in ((2, 0), (0, 2), (1, 1)))
        responses.append(-(sigma**2) * ((xx + yy) / 2 + np.hypot((xx - yy) / 2, xy)))  # the weaker curvature
    strength, scale = np.max(responses, axis=0), np.argmax(responses, axis=0)
    window = np.ones((round(4 / mpp) | 1,) * 2, np.uint8)
    rows, columns = np.nonzero((strength == cv2.dilate(strength, window)) & (strength > min_strength))
    diameters = np.array(_SIGMAS_UM)[scale[rows, columns]] * 2 * 2**0.5 / mpp
    return np.stack([columns + 0.5, rows + 0.5, diameters], axis=1)
