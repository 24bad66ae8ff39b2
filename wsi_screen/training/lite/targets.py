"""What the dense maps should say about a crop."""

import numpy as np
from scipy.spatial import KDTree

from wsi_screen.networks.lite.pooling import STRIDE
from wsi_screen.training.lite.cells import UNLABELLED, Field

_LABELLED_WEIGHT = 3
"""Labelled cells are outnumbered by drawn and model-labelled ones."""


def dense_targets(field: Field) -> np.ndarray:
    """[7, H, W]: heat, its weight, the weight of the box, and the box's offset (x, y) and log size (w, h)."""
    side = len(field.pixels) // STRIDE
    targets = np.zeros((7, side, side), np.float32)
    heat, weight, box_weight = targets[:3]
    weight[:] = 1
    steps = np.arange(side, dtype=np.float32) + 0.5
    taught = np.zeros((side, side), np.float32)
    cells = field.cells[field.cells["presence"] != 0]
    sure = cells["centre"][cells["presence"] == 1]
    gaps = KDTree(sure).query(cells["centre"], k=2)[0][:, 1] / STRIDE
    for cell, gap in zip(cells, gaps.tolist(), strict=True):
        (x, y), diameter = cell["centre"] / STRIDE, float(cell["size"].mean()) / STRIDE
        across, down = np.broadcast_arrays(x - steps[None], y - steps[:, None])
        squared = across**2 + down**2
        if np.isnan(cell["presence"]):
            weight[squared < max(0.6 * diameter, 1.5) ** 2] = 0
            continue
        sigma = np.clip(min(0.15 * diameter, 0.24 * gap), 0.6, 1.5)  # touching nuclei need a valley between
        bump = np.exp(-(squared - squared.min()) / (2 * sigma**2))
        own = (bump > heat) & (bump > 0.3)
        box_weight[own] = bump[own] / bump[bump > 0.3].sum()
        targets[3, own], targets[4, own] = across[own], down[own]
        targets[5:, own] = np.log(cell["size"].clip(4))[:, None]
        np.maximum(heat, bump, out=heat)
        own_weight = 1 if cell["label"] == UNLABELLED else _LABELLED_WEIGHT
        np.maximum(taught, own_weight * (squared < (0.35 * diameter) ** 2), out=taught)
    np.maximum(weight, taught, out=weight)
    return targets
