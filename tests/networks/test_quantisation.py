import copy

import numpy as np
import pytest
import torch
from torch import nn

from wsi_screen.extract.measuring import Outlines
from wsi_screen.extract.morph import cell_network
from wsi_screen.networks.catalog import find_model
from wsi_screen.networks.morph import rays
from wsi_screen.networks.runtime.choice import Compute
from wsi_screen.networks.runtime.quantisation import IntegerEntry, Standardised


@pytest.mark.parametrize("kernel, stride, padding", [(7, 2, 3), (14, 14, 0)])
@torch.no_grad()
def test_an_integer_entry_is_close_everywhere_and_closest_on_flat_colour(kernel, stride, padding):
    torch.manual_seed(0)
    convolution = nn.Conv2d(3, 32, kernel, stride, padding)
    entry = IntegerEntry(copy.deepcopy(convolution))

    def error(pixels):
        expected = convolution(Standardised()(pixels))
        return ((entry(pixels) - expected).square().mean().sqrt() / expected.std()).item()

    assert error(torch.randint(256, (2, 28, 42, 3), dtype=torch.uint8)) < 0.02
    assert error(torch.tensor([245, 30, 200], dtype=torch.uint8).expand(1, 280, 280, 3)) < 0.004


def test_the_integer_segmenter_measures_as_the_float_one_does(specimen):
    model, pixels, centres = find_model("morph"), specimen[0], specimen[1][:37].astype(np.float32)
    views = rays.around(pixels, centres)
    exact, fast = (
        Outlines.of(centres, *cell_network(model, "segmenter", views[:8], compute)(views))
        for compute in (Compute("cpu", 1, compiled=False), Compute("cpu", 1))
    )
    for part in ("nucleus", "cell"):
        errors = np.abs(getattr(fast, part).area_um2 / getattr(exact, part).area_um2 - 1)
        assert errors.shape == (37,) and np.median(errors) < 0.01
