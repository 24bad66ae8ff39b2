"""lite's trunk in 8-bit integers, which a CPU runs about twice as fast.

Training starts by bounding each layer's input and ends by rounding the kernels. Every runtime then has the
same bounds and weights, and the integer one differs only by the rounding of activations.
"""

import torch
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from wsi_screen.models.lite.network import BoundedConvolution, LiteNetwork

_LARGEST_WEIGHT = 63
"""Seven bits: without VNNI, a CPU adds pairs of products in 16 bits, which eight would overflow."""
_CUT_SHARE = 0.005
"""Of the activations. Bounds at their largest values gave nearly three times the rounding error."""


@torch.no_grad()
def bound(network: LiteNetwork, pixels: Tensor) -> None:
    """Set the bounds that are not yet set, from a batch that is typical of training."""

    def set_top(layer: BoundedConvolution, inputs: tuple[Tensor]) -> None:
        values = inputs[0].flatten()
        layer.top.fill_(values.kthvalue(round(len(values) * (1 - _CUT_SHARE))).values.clamp(min=1))

    hooks = [own.register_forward_pre_hook(set_top) for own in _layers(network).values() if own.top.isinf()]
    if hooks:
        network.train().dense(pixels)
    for hook in hooks:
        hook.remove()


@torch.no_grad()
def round_kernels(network: LiteNetwork) -> None:
    for layer in _layers(network).values():
        step = _step(layer.weight)[:, None, None, None]
        layer.weight.copy_((layer.weight / step).round() * step)


@torch.no_grad()
def convert(network: LiteNetwork) -> None:
    """For export. A layer without a bound stays in float32."""
    for name, layer in _layers(network).items():
        if layer.top.isfinite():
            norm = name.replace("conv", "bn").replace("downsample.0", "downsample.1")
            fused = fuse_conv_bn_eval(layer, network.get_submodule(norm))  # type: ignore[arg-type]
            network.set_submodule(name, _IntegerConvolution(fused, layer.top.item()))
            network.set_submodule(norm, nn.Identity())


def _layers(network: LiteNetwork) -> dict[str, BoundedConvolution]:
    return {name: own for name, own in network.named_modules() if isinstance(own, BoundedConvolution)}


class _IntegerConvolution(nn.Module):
    def __init__(self, convolution: nn.Conv2d, top: float) -> None:
        super().__init__()
        self.convolution, self._top, self._step = convolution, top, _step(convolution.weight)

    def forward(self, x: Tensor) -> Tensor:
        zero = torch.zeros_like(self._step, dtype=torch.int32)
        return nn.functional.conv2d(
            torch.fake_quantize_per_tensor_affine(x, self._top / 255, 0, 0, 255),
            torch.fake_quantize_per_channel_affine(self.convolution.weight, self._step, zero, 0, -128, 127),
            self.convolution.bias,
            self.convolution.stride,
            self.convolution.padding,
        )


def _step(kernel: Tensor) -> Tensor:
    return kernel.abs().amax(dim=(1, 2, 3)).clamp(min=1e-12) / _LARGEST_WEIGHT
