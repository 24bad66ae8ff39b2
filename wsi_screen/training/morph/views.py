"""A cell's crop in optical density: turned, cut out, or with other cytoplasm."""

import cv2
import numpy as np

from wsi_screen.networks.morph.crops import CROP_PX
from wsi_screen.slides.readers.base import GLASS
from wsi_screen.training.morph.stains import density_of

_MIDDLE = (slice(CROP_PX // 2 - 3, CROP_PX // 2 + 3),) * 2


def cut(
    pixels: np.ndarray, centre: np.ndarray, zoom: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The turned crop's optical density, and the 2 × 3 matrix from offsets at `centre` to its pixels."""
    turn, squeeze = rng.uniform(0, 2 * np.pi), rng.lognormal(0, 0.1)
    linear = np.array([[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]])
    linear = linear * [zoom * squeeze, zoom / squeeze * rng.choice([-1, 1])]
    middle = CROP_PX / 2 - 0.5 + rng.normal(0, 0.9, 2)
    matrix = np.column_stack([linear, middle - linear @ (centre - 0.5)])
    crop = cv2.warpAffine(pixels, matrix, (CROP_PX, CROP_PX), flags=cv2.INTER_CUBIC, borderValue=(GLASS,) * 3)
    return density_of(crop), np.column_stack([linear, middle])


def mask_of(outline_px: np.ndarray, matrix: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """[side, side, 1], with a soft edge."""
    points = cv2.transform(outline_px[None].astype(np.float32), matrix)
    inside = cv2.fillPoly(np.zeros((CROP_PX, CROP_PX), np.float32), np.round(points).astype(np.int32), 1.0)
    return cv2.GaussianBlur(inside, (0, 0), rng.uniform(0.5, 1.5))[..., None]


def with_other_counterstain(density: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Laboratories differ in how strongly they stain the cytoplasm."""
    share = density.mean(axis=2, keepdims=True) / _nucleus_level(density)
    return density * share.clip(0.15, 1) ** np.float32(rng.uniform(-0.4, 0.3))


def with_dense_cytoplasm(density: np.ndarray, filled: float, rng: np.random.Generator) -> np.ndarray:
    """At `filled` 1 the cytoplasm is as dark as the nucleus, as it nearly is in an immature cell."""
    nucleus = density[_MIDDLE].mean(axis=(0, 1))
    lack = (1 - density.mean(axis=2, keepdims=True) / _nucleus_level(density)).clip(0, 1)
    return density + lack * (filled * nucleus * rng.lognormal(0, 0.1, 3)).astype(np.float32)


def _nucleus_level(density: np.ndarray) -> float:
    return max(float(density[_MIDDLE].mean()), 0.2)
