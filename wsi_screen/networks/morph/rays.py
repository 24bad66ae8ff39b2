"""A cell as seen along rays from its nucleus.

The steps along a ray grow with the distance, so a nucleus twice as wide is the same picture shifted. What
the segmenter learned on small nuclei therefore holds for large ones, which the training data lacks.
"""

import cv2
import numpy as np

MPP = 0.5
RAYS, STEPS = 32, 48
RADII_PX = np.geomspace(1.2 / MPP, 48 / MPP, STEPS).astype(np.float32)
LOG_STEP = float(np.log(RADII_PX[1] / RADII_PX[0]))
_TURNS = np.arange(RAYS) * 2 * np.pi / RAYS
DIRECTIONS = np.stack([np.cos(_TURNS), np.sin(_TURNS)], axis=1).astype(np.float32)
OFFSETS_PX = DIRECTIONS[:, None] * RADII_PX[:, None]
"""[rays, steps, 2]"""
_OFFSETS_BY_AXIS = np.ascontiguousarray(OFFSETS_PX.reshape(-1, 2).T)[:, None]
"""NumPy adds long rows many times faster than pairs."""


def sample(image: np.ndarray, points_px: np.ndarray) -> np.ndarray:
    """The image at points [..., rays, steps, 2]. The first pixel's centre is at (0.5, 0.5)."""
    places = (points_px - 0.5).astype(np.float32).reshape(-1, RAYS * STEPS, 2)
    values = cv2.remap(image, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return values.reshape(*points_px.shape[:-1], *image.shape[2:])


def around(image: np.ndarray, centres_px: np.ndarray) -> np.ndarray:
    """[cells, rays, steps, channels]"""
    x, y = (centres_px.T[..., None] - 0.5).astype(np.float32, order="C") + _OFFSETS_BY_AXIS
    values = cv2.remap(image, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return values.reshape(-1, RAYS, STEPS, *image.shape[2:])
