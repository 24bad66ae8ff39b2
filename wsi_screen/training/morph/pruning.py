"""Halve the channels inside each block of a trained detector, which halves its time."""

from contextlib import ExitStack

import scipy.linalg
import torch
from timm.models.resnet import BasicBlock
from torch import Tensor

from wsi_screen.networks.detector import Detector

_STEM = ("trunk.0.0.0", "trunk.0.0.1", "trunk.0.1.0")
"""As in each block: the convolution that writes the inner channels, its normalisation, and their reader."""
_PER_CHANNEL = ("weight", "bias", "running_mean", "running_var")


@torch.no_grad()
def prune(wide: Detector, pixels: Tensor) -> Detector:
    """`pixels` should be typical of training. The result needs more training to be as good again."""
    blocks = [name for name, module in wide.named_modules() if isinstance(module, BasicBlock)]
    chains = [_STEM, *((f"{name}.conv1", f"{name}.bn1", f"{name}.conv2") for name in blocks)]
    state, inputs = wide.eval().state_dict(), _inputs(wide, [reader for *_, reader in chains], pixels)
    for writer, norm, reader in chains:
        samples = inputs[reader].clamp(max=state[f"{reader}.top"]).movedim(1, 3).flatten(0, 2)
        kept, state[f"{reader}.weight"] = _halved(samples, state[f"{reader}.weight"])
        for key in (f"{writer}.weight", *(f"{norm}.{part}" for part in _PER_CHANNEL)):
            state[key] = state[key][kept]
    narrow = Detector(pruned=True).to(pixels.device).to(memory_format=torch.channels_last)
    narrow.load_state_dict(state, strict=False)
    return narrow


def _inputs(network: Detector, layers: list[str], pixels: Tensor) -> dict[str, Tensor]:
    names, seen = {network.get_submodule(name): name for name in layers}, dict[str, Tensor]()
    with ExitStack() as hooks:
        for layer in names:
            hooks.enter_context(layer.register_forward_pre_hook(lambda m, x: seen.update({names[m]: x[0]})))
        network.dense(pixels)
    return seen


def _halved(samples: Tensor, kernel: Tensor) -> tuple[Tensor, Tensor]:
    """The channels that best predict the rest, and a kernel in which they take over the others' weights.

    This is an interpolative decomposition. `samples` are [places, channels] of what `kernel` reads.
    """
    covariance, weight = samples.T.cov().double(), kernel.transpose(0, 1).flatten(1).double()
    covariance.diagonal().add_(1e-4 * covariance.diagonal().mean() + 1e-12)
    spread = torch.linalg.cholesky(covariance).T * weight.norm(dim=1)
    kept = torch.from_numpy(scipy.linalg.qr(spread.cpu(), mode="r", pivoting=True)[1][: len(weight) // 2])
    mixing = torch.linalg.solve(covariance[kept][:, kept], covariance[kept])
    return kept, (mixing @ weight).unflatten(1, (len(kernel), *kernel.shape[2:])).transpose(0, 1).float()
