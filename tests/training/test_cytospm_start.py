import torch
from timm.data import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD

from wsi_screen.networks.cytospm.network import CytoSpmNetwork, take_raw_pixels
from wsi_screen.training.cytospm.train import freeze_stages


def test_an_imagenet_stem_sees_raw_pixels_as_it_saw_standardised_ones():
    torch.manual_seed(0)
    stem, pixels = torch.nn.Conv2d(3, 8, 4, 4), torch.rand(2, 3, 16, 16)
    mean, deviation = (
        torch.tensor(own)[:, None, None] for own in (IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD)
    )
    expected = stem((pixels - mean) / deviation)
    take_raw_pixels(stem)
    torch.testing.assert_close(stem(pixels), expected)


def test_only_the_first_stages_are_frozen():
    with torch.device("meta"):
        network = CytoSpmNetwork()
    for count, expected in {0: set(), 2: {"stem_0", "stem_1", "stages_0", "stages_1"}}.items():
        freeze_stages(network, count)
        assert {
            name.split(".")[1] for name, own in network.named_parameters() if not own.requires_grad
        } == expected
