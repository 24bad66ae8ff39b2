"""A drawn picture of cells, which every runtime must read as plain PyTorch does before it is used."""

import cv2
import numpy as np

_SPACING_PX, _MOST_PX = 64, 320


def known_tile(side: int) -> tuple[np.ndarray, np.ndarray]:
    """RGB pixels at 0.5 µm, and the centres of their nuclei."""
    rng, pixels = np.random.default_rng(0), np.full((side, side, 3), 238, np.uint8)
    steps = np.arange(_SPACING_PX // 2, min(side, _MOST_PX), _SPACING_PX)
    centres = np.dstack(np.meshgrid(steps, steps)).reshape(-1, 2)
    for x, y in centres.tolist():
        radius, turn = int(rng.integers(7, 14)), float(rng.uniform(0, 180))
        cytoplasm, nucleus = np.array([[150, 195, 205], [70, 60, 125]]) + rng.integers(-25, 25, (2, 3))
        cv2.ellipse(pixels, (x + 2, y), (radius + 16, radius + 12), -turn, 0, 360, cytoplasm.tolist(), -1)
        cv2.ellipse(pixels, (x, y), (radius, radius - 1), turn, 0, 360, nucleus.tolist(), -1)
    drawn = pixels[:_MOST_PX, :_MOST_PX]
    grain = rng.normal(0, 0.12, drawn.shape[:2])[..., None] * (238.0 - drawn)
    drawn[:] = cv2.GaussianBlur(drawn + grain, (0, 0), 0.8).clip(0, 255)
    return pixels, centres.astype(np.float32)
