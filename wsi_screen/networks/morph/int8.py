"""Both networks in 8-bit integers, which a CPU multiplies about three times as fast.

The encoder's training ends by bounding each matrix's input and rounding its weights. Every runtime then has
the same bounds and weights, and the integer one differs only by rounding. The segmenter standardises each
cell, so its activations have much the same range on any picture, and drawn ones suffice to bound them.
"""

import math

import torch
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from wsi_screen.networks.morph.encoder import BoundedLinear, Encoder
from wsi_screen.networks.morph.rays import RAYS, STEPS
from wsi_screen.networks.morph.segmenter import CircularConvolution, Segmenter
from wsi_screen.networks.runtime.quantisation import (
    IntegerConvolution,
    IntegerEntry,
    SignedConvolution,
    round_weight,
)

_CUT_SHARE = 1e-5
_DRAWN_CELLS = 128


@torch.no_grad()
def prepare(encoder: Encoder, crops: Tensor) -> None:
    """`crops` should be typical of training."""

    def set_bounds(layer: BoundedLinear, inputs: tuple[Tensor]) -> None:
        values, cut = inputs[0].flatten(), 1 + int(_CUT_SHARE * inputs[0].numel())
        layer.bounds.copy_(torch.stack([values.topk(cut, largest=top).values[-1] for top in (False, True)]))
        round_weight(layer.weight)

    hooks = [layer.register_forward_pre_hook(set_bounds) for layer in _layers(encoder).values()]
    encoder.eval()(crops)
    for hook in hooks:
        hook.remove()


@torch.no_grad()
def convert(network: Encoder | Segmenter) -> None:
    """For export."""
    if isinstance(network, Segmenter):
        _convert_segmenter(network.eval())
        return
    network.entry = IntegerEntry(network.patch_embed)
    network.set_submodule("patch_embed", nn.Identity())
    for name, layer in _layers(network).items():
        # Between a block's two wide layers, the tokens can stay laid out as an image.
        before = [] if name.endswith("fc2") else [_AsImage()]
        after = [] if name.endswith("fc1") else [_AsTokens()]
        network.set_submodule(name, nn.Sequential(*before, _as_convolution(layer), *after))


def _layers(encoder: Encoder) -> dict[str, BoundedLinear]:
    return {name: layer for name, layer in encoder.named_modules() if isinstance(layer, BoundedLinear)}


def _as_convolution(layer: BoundedLinear) -> SignedConvolution:
    """Without VNNI, OpenVINO runs a convolution in integers twice as fast as a linear layer."""
    convolution = nn.Conv2d(layer.in_features, layer.out_features, 1)
    convolution.weight, convolution.bias = nn.Parameter(layer.weight[:, :, None, None]), layer.bias
    low, high = layer.bounds.tolist()
    step = (high - low) / 255
    low = round(low / step) * step  # so that the many inputs near zero are not all rounded one way
    return SignedConvolution(convolution, low, low + 255 * step)


class _AsImage(nn.Module):
    """[cells, tokens, channels] as one image with a row for each cell."""

    def forward(self, tokens: Tensor) -> Tensor:
        return tokens[None].permute(0, 3, 1, 2)


class _AsTokens(nn.Module):
    def forward(self, image: Tensor) -> Tensor:
        return image.permute(0, 2, 3, 1)[0]


def _convert_segmenter(segmenter: Segmenter) -> None:
    """Its first layer is small, and sees the widest range, so it stays in floats."""
    layers, inputs = (
        [layer for layer in segmenter.modules() if isinstance(layer, CircularConvolution)][1:],
        {},
    )
    hooks = [
        layer.register_forward_pre_hook(lambda seen, given: inputs.update({seen: given[0]}))
        for layer in layers
    ]
    segmenter(_drawn_rays())
    for layer, hook in zip(layers, hooks, strict=True):
        hook.remove()
        fused = fuse_conv_bn_eval(layer[0], layer[1])  # type: ignore[arg-type, type-var]
        low, high = inputs[layer].min().item(), inputs[layer].max().item()
        layer[0] = SignedConvolution(fused, low, high) if low < 0 else IntegerConvolution(fused, high)  # type: ignore[arg-type]
        layer[1] = nn.Identity()
    segmenter.density = _LookUpTable(segmenter.density)


class _LookUpTable(nn.Module):
    """A function of a byte. OpenVINO takes logarithms one at a time."""

    def __init__(self, function: nn.Module) -> None:
        super().__init__()
        self._values = function(torch.arange(256))

    def forward(self, x: Tensor) -> Tensor:
        return self._values[x.long()]


def _drawn_rays() -> Tensor:
    """A dark nucleus, paler cytoplasm and glass, with wavy edges and noise."""
    generator = torch.Generator().manual_seed(0)

    def random(*shape: int) -> Tensor:
        return torch.rand(_DRAWN_CELLS, *shape, generator=generator)

    turns = torch.arange(RAYS)[:, None, None] / RAYS + random(1, 1, 2)
    edges = 6 + (STEPS - 12) * random(1, 1, 2) + 3 * torch.sin(2 * math.pi * turns)
    zone = (torch.arange(STEPS)[:, None] > edges).sum(dim=3)
    colours = 30 + 180 * random(3, 1).sort(dim=1).values + 40 * random(3, 3)
    pixels = colours[torch.arange(_DRAWN_CELLS)[:, None, None], zone] + 28 * (random(RAYS, STEPS, 3) - 0.5)
    return pixels.clamp(0, 255).byte()
