"""Focus stacking: one picture from a tile's focal planes, each cell from the plane that shows it best."""

from collections.abc import Sequence

import cv2
import numpy as np

from wsi_screen.geometry.maps import MAP_STRIDE

_CELL_SIGMA = 2.0
"""In a map's pixels. Sharpness is judged over a nucleus and its rim, so that no seam cuts through one."""
_SHARPER = 1.5
"""Another plane must lead by this much. Planes that differ only by noise then give the plain picture."""
_NOISE = 0.5


def stacked(planes: Sequence[np.ndarray]) -> tuple[np.ndarray, int, np.ndarray]:
    """The picture, the plane that is sharpest overall, and a map of the plane that each place came from."""
    detail = np.stack([_detail(pixels) for pixels in planes])
    usual = int(detail.sum(axis=(1, 2)).argmax())
    detail[usual] = _SHARPER * (detail[usual] + _NOISE)
    chosen, picture = detail.argmax(axis=0).astype(np.uint8), planes[usual]
    for index in np.setdiff1d(chosen, usual).tolist():
        share = cv2.resize((chosen == index).astype(np.float32), picture.shape[1::-1])
        picture = cv2.blendLinear(planes[index], picture, share, 1 - share)
    return picture, usual, chosen


def _detail(pixels: np.ndarray) -> np.ndarray:
    """The energy of fine detail, as a map. Smoothing first keeps noise from winning."""
    green = cv2.GaussianBlur(cv2.extractChannel(pixels, 1).astype(np.float32), (0, 0), 1.0)
    size = [-(-side // MAP_STRIDE) for side in green.shape[::-1]]
    energy = cv2.resize(np.square(cv2.Laplacian(green, cv2.CV_32F)), size, interpolation=cv2.INTER_AREA)
    return cv2.GaussianBlur(energy, (0, 0), _CELL_SIGMA)
