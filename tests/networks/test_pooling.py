import pytest
import torch
from torch.nn.functional import grid_sample

from wsi_screen.networks.lite.pooling import CELL_RINGS, group_means, ring_means

WIDTHS_AND_STRIDES = ((64, 4), (128, 8), (256, 16))


def test_rings_are_centred_on_each_cell_in_its_own_image():
    """Each level holds its own x, so any mean round a cell is the cell's x."""
    levels = [
        (torch.arange(0.5, 192, stride) + torch.tensor([0, 1000.0])[:, None, None, None]).expand(
            2, width, 12, -1
        )
        for width, stride in WIDTHS_AND_STRIDES
    ]
    means = ring_means(levels, torch.tensor([0, 1]), torch.tensor([[61.0, 20], [100.5, 30]]), CELL_RINGS)
    torch.testing.assert_close(means, torch.tensor([[61], [1100.5]]).expand_as(means), atol=0.01, rtol=0)


def test_a_cell_is_read_between_pixels_and_beyond_the_edge_as_grid_sample_reads_it():
    torch.manual_seed(0)
    level, image = torch.rand(3, 64, 9, 14), torch.randint(3, (200,))
    centres = torch.rand(200, 2) * torch.tensor([76, 56]) - 10
    grid = ((centres - 0.5) / 4 + 0.5) / torch.tensor([14, 9]) * 2 - 1
    expected = grid_sample(level[image], grid[:, None, None], padding_mode="border", align_corners=False)
    torch.testing.assert_close(ring_means([level], image, centres, ((0,),)), expected[..., 0, 0])


def test_a_group_is_the_stained_matter_nearby_whatever_the_glass_holds():
    pixels = torch.full((1, 256, 512, 3), 245, dtype=torch.uint8)
    levels = [torch.zeros(1, width, 256 // stride, 512 // stride) for width, stride in WIDTHS_AND_STRIDES]
    for left, value in ((64, 4), (384, 9)):
        pixels[:, 96:160, left : left + 64] = 90
        for level, (_, stride) in zip(levels, WIDTHS_AND_STRIDES, strict=True):
            level[..., 96 // stride : 160 // stride + 1, left // stride : (left + 64) // stride + 1] = value
    means = group_means(levels, pixels, torch.zeros(2), torch.tensor([[96.0, 128], [416, 128]]))
    assert means.mean(dim=1).tolist() == pytest.approx([2, 3], rel=0.07)
