"""The pixels that the encoder sees of a cell."""

import cv2
import numpy as np

CROP_PX = 70


def crops_at(pixels: np.ndarray, centres_px: np.ndarray) -> np.ndarray:
    """[cells, side, side, 3], cut between pixels so that none is blurred by resampling."""
    middles = np.round(centres_px) - 0.5
    return np.stack([cv2.getRectSubPix(pixels, (CROP_PX, CROP_PX), middle) for middle in middles.tolist()])
