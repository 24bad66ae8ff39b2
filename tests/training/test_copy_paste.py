import cv2
import numpy as np
import pytest
from scipy import ndimage

from wsi_screen.networks.morph.crops import CROP_PX
from wsi_screen.training.morph.copy_paste import CLUMP, SHEET, SYNCYTIUM, crowded

MIDDLE = CROP_PX // 2
NUCLEUS_PX = 6


def disc(radius):
    return cv2.circle(np.zeros((CROP_PX, CROP_PX), np.float32), (MIDDLE, MIDDLE), radius, 1, -1)[..., None]


def group_of(packing, seed, darkness=1.0):
    """Of a cell whose surroundings are darker than anything in it."""
    inside = disc(2 * NUCLEUS_PX)
    density = darkness * (0.2 * inside + 0.8 * disc(NUCLEUS_PX)) + 9 * (1 - inside)
    density, inside = crowded(density.repeat(3, 2), inside, NUCLEUS_PX, packing, np.random.default_rng(seed))
    return (density * inside)[..., 0], inside[..., 0]


@pytest.mark.parametrize("packing", [SYNCYTIUM, SHEET, CLUMP])
def test_a_group_keeps_its_cell_in_the_middle_and_gains_nuclei_but_no_background(packing):
    for seed in range(20):
        density, inside = group_of(packing, seed)
        assert ndimage.binary_erosion(density > 0.99, iterations=3)[MIDDLE, MIDDLE]
        assert (density > 0.6).sum() > 2 * disc(NUCLEUS_PX).sum()
        assert density.max() < 3
        assert not density[inside < 0.01].round(1).any()


def test_a_group_of_dark_cells_is_not_opaque():
    for seed in range(20):
        density, _ = group_of(CLUMP, seed, darkness=5)
        assert np.quantile(density, 0.85) < 1.7
