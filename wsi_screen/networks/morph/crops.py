"""The pixels that the encoder sees of a cell."""

import cv2
import numpy as np

CROP_PX = 70


def crops_at(pixels: np.ndarray, centres_px: np.ndarray) -> np.ndarray:
    """[cells, side, side, 3], cut between pixels so that none is blurred by resampling."""
    return np.stack([_crop(pixels, x, y) for x, y in np.round(centres_px).astype(int).tolist()])


def _crop(pixels: np.ndarray, x: int, y: int) -> np.ndarray:
    """Past the picture's edge, its last pixels are repeated."""
    half, (height, width) = CROP_PX // 2, pixels.shape[:2]
    if half <= x <= width - half and half <= y <= height - half:
        return pixels[y - half : y + half, x - half : x + half]
    return cv2.getRectSubPix(pixels, (CROP_PX, CROP_PX), (x - 0.5, y - 0.5))
