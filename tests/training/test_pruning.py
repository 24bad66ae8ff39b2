import torch

from wsi_screen.networks.detector import Detector
from wsi_screen.training.morph.pruning import prune


def test_pruning_loses_nothing_where_half_of_the_channels_repeat_the_others():
    torch.manual_seed(0)
    wide, pixels = Detector().eval(), torch.randint(0, 256, (4, 128, 128, 3), dtype=torch.uint8)
    with torch.no_grad():
        for name, weight in wide.named_parameters():
            if name.endswith("conv1.weight") or name == "trunk.0.0.0.weight":
                weight[1::2] = 0.5 * weight[::2]
            elif name.endswith("bn2.weight"):  # which starts at zero, and would hide the whole block
                weight.fill_(1)
        before, after = (network.eval().dense(pixels)[0][-1] for network in (wide, prune(wide, pixels)))
    assert (after - before).norm() < 0.01 * before.norm()
