"""A group made of copies of one cell, since the labelled cells nearly all lie alone.

Lesions, glands and pus all come in tight groups. Each is shown as one here, so that the encoder judges a
group by its nuclei, and not by its being dark.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from wsi_screen.networks.morph.crops import CROP_PX
from wsi_screen.training.augment import turning

_MIDDLE = np.full(2, CROP_PX / 2 - 0.5)
_LATTICE = (np.indices((9, 9)).reshape(2, -1).T - 4) @ np.array([[1, 0], [0.5, 0.75**0.5]])
"""A honeycomb, whose neighbours are 1 apart."""
_FEWEST, _MOST = 3, 18
_MOST_DENSITY = 1.6
"""Any darker, and no nucleus would show."""


@dataclass(frozen=True)
class Packing:
    spacing: tuple[float, float]
    """The least and the most, from one nucleus to the next, in diameters."""
    disorder: float
    """How much the nuclei differ in size and stray from their places."""


SYNCYTIUM, SHEET, CLUMP = Packing((1.0, 1.6), 0.16), Packing((1.05, 1.8), 0.08), Packing((0.8, 1.4), 0.14)


def crowded(
    density: np.ndarray, inside: np.ndarray, nucleus_px: float, packing: Packing, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The group's density and mask, from those of the cell in the middle. `nucleus_px` is a radius."""
    cell = np.dstack([density * inside, inside])
    step_px = 2 * nucleus_px * rng.uniform(*packing.spacing)
    places = (_LATTICE + rng.normal(0, packing.disorder, _LATTICE.shape)) @ turning(rng) * step_px
    places = places[_LATTICE.any(axis=1) & (np.linalg.norm(places, axis=1) < CROP_PX / 2 + step_px / 2)]
    # The group's middle is elsewhere, so that the cell may lie at its edge.
    order = np.linalg.norm(places - rng.normal(0, step_px, 2), axis=1).argsort()
    darkest, total = cell.copy(), cell.copy()
    for place in places[order[: rng.integers(_FEWEST, _MOST)]]:
        linear = turning(rng) * rng.lognormal(0, packing.disorder * 0.7, 2)
        copy = cv2.warpAffine(cell, np.c_[linear, _MIDDLE + place - linear @ _MIDDLE], (CROP_PX, CROP_PX))
        copy[..., :3] *= rng.lognormal(0, packing.disorder * 0.7)
        darkest, total = np.maximum(darkest, copy), total + copy
    # Neighbours partly lie on each other, and partly give way.
    group = darkest + np.float32(rng.uniform(0, 0.2)) * (total - darkest)
    inside = group[..., 3:].clip(1e-3, 1)
    thinning = _MOST_DENSITY / max(float(np.quantile(group[..., :3], 0.85)), _MOST_DENSITY)
    return thinning * group[..., :3] / inside, inside
