"""The detector in 8-bit integers, which a CPU runs about twice as fast.

Training starts by bounding each layer's input and ends by rounding the kernels. Every runtime then has the
same bounds and weights, and the integer one differs only by the rounding of activations.
"""

import torch
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from wsi_screen.networks.detector import STRIDE, Bounded, BoundedConvolution, Detector
from wsi_screen.networks.runtime.quantisation import (
    IntegerConvolution,
    IntegerEntry,
    Rounded,
    Standardised,
    round_weight,
)

_CUT_SHARE = 0.005
"""Of the activations. Bounds at their largest values gave nearly three times the rounding error."""


@torch.no_grad()
def bound(network: Detector, pixels: Tensor) -> None:
    """Set the bounds that are not yet set, from a batch that is typical of training."""

    def set_top(layer: Bounded, inputs: tuple[Tensor]) -> None:
        values = inputs[0].flatten()
        layer.top.fill_(values.topk(1 + int(len(values) * _CUT_SHARE)).values[-1].clamp(min=1))

    hooks = [
        layer.register_forward_pre_hook(set_top) for layer in _layers(network).values() if layer.top.isinf()
    ]
    if hooks:
        network.train().dense(pixels)
    for hook in hooks:
        hook.remove()


def round_kernels(network: Detector) -> None:
    for layer in _layers(network).values():
        if isinstance(layer, BoundedConvolution):
            round_weight(layer.weight)


@torch.no_grad()
def convert(network: Detector) -> None:
    """For export. A layer without a bound stays in float32."""

    def take_fused(name: str, norm: str) -> nn.Conv2d:
        convolution, batch_norm = network.get_submodule(name), network.get_submodule(norm)
        network.set_submodule(name, nn.Identity())
        network.set_submodule(norm, nn.Identity())
        return fuse_conv_bn_eval(convolution, batch_norm)  # type: ignore[arg-type, return-value, type-var]

    if isinstance(network.entry, Standardised):
        network.entry = IntegerEntry(take_fused("trunk.0.0", "trunk.0.1"))
    for name, layer in _layers(network).items():
        if not isinstance(layer, BoundedConvolution):
            network.set_submodule(name, Rounded(layer.top.item()))
        elif layer.top.isfinite():
            fused = take_fused(name, name.replace("conv", "bn") if "conv" in name else f"{name[:-1]}1")
            if name == "trunk.0.0.0":
                network.entry, fused = _RunsToDepth(), _for_runs(fused)
            network.set_submodule(name, IntegerConvolution(fused, layer.top.item()))


class _RunsToDepth(nn.Module):
    """`SpaceToDepth` across alone, which moves no pixel in memory. The stem then strides down the rows."""

    def forward(self, pixels: Tensor) -> Tensor:
        return 1 - pixels.reshape(*pixels.shape[:2], -1, 3 * STRIDE).permute(0, 3, 1, 2).float() / 255


def _for_runs(stem: nn.Conv2d) -> nn.Conv2d:
    """The same sums, after `_RunsToDepth`."""
    stem.weight = nn.Parameter(stem.weight.unflatten(1, (STRIDE, -1)).permute(0, 2, 3, 1, 4).flatten(2, 3))
    stem.stride, stem.padding = (STRIDE, 1), (STRIDE, 1)
    return stem


def _layers(network: Detector) -> dict[str, Bounded]:
    return {name: layer for name, layer in network.named_modules() if isinstance(layer, Bounded)}
