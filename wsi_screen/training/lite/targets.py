"""What the dense maps should say about a crop."""

import numpy as np

from wsi_screen.detector.networks.lite import STRIDE
from wsi_screen.training.lite.cells import Field


def dense_targets(field: Field) -> np.ndarray:
    """[7, H, W]: heat, its weight, the weight of the box, and the box's offset (x, y) and log size (w, h)."""
    side = len(field.pixels) // STRIDE
    targets = np.zeros((7, side, side), np.float32)
    heat, weight, box_weight = targets[:3]
    weight[:] = 1
    steps = np.arange(side, dtype=np.float32) + 0.5
    taught = np.zeros((side, side), bool)
    for cell in field.cells[field.cells["presence"] != 0]:
        (x, y), diameter = cell["centre"] / STRIDE, float(cell["size"].mean()) / STRIDE
        across, down = np.broadcast_arrays(x - steps[None], y - steps[:, None])
        squared = across**2 + down**2
        if np.isnan(cell["presence"]):
            weight[squared < max(0.6 * diameter, 1.5) ** 2] = 0
            continue
        sigma = np.clip(0.15 * diameter, 0.6, 1.5)
        bump = np.exp(-(squared - squared.min()) / (2 * sigma**2))
        own = (bump > heat) & (bump > 0.3)
        box_weight[own] = bump[own] / bump[bump > 0.3].sum()
        targets[3, own], targets[4, own] = across[own], down[own]
        targets[5:, own] = np.log(cell["size"].clip(4))[:, None]
        np.maximum(heat, bump, out=heat)
        taught |= squared < (0.35 * diameter) ** 2
    weight[taught] = 1
    return targets
