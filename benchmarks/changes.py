"""What another scanner, or another day's stain, does to the same RGB pixels."""

from collections.abc import Callable
from functools import partial

import cv2
import numpy as np


def _turned_hue(pixels: np.ndarray, degrees: float) -> np.ndarray:
    hsv = cv2.cvtColor(pixels.astype(np.float32) / 255, cv2.COLOR_RGB2HSV)
    hsv[..., 0] = (hsv[..., 0] + degrees) % 360
    return cv2.convertScaleAbs(cv2.cvtColor(hsv, cv2.COLOR_HSV2RGB), alpha=255)


def _compressed(pixels: np.ndarray, quality: int) -> np.ndarray:
    encoded = cv2.imencode(".jpg", pixels[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, quality])[1]
    return cv2.imdecode(encoded, cv2.IMREAD_COLOR_RGB)


CHANGES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "hue +20°": partial(_turned_hue, degrees=20),
    "hue -20°": partial(_turned_hue, degrees=-20),
    "brightness +15%": partial(cv2.convertScaleAbs, alpha=1.15),
    "brightness -15%": partial(cv2.convertScaleAbs, alpha=0.85),
    "blur of 2 pixels": partial(cv2.GaussianBlur, ksize=(0, 0), sigmaX=2),
    "JPEG quality 30": partial(_compressed, quality=30),
}
