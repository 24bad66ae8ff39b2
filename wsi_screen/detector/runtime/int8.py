"""lite's trunk in 8-bit integers, which a CPU runs about twice as fast.

Training ends by recording the range of each layer's input and rounding the kernels themselves. Every runtime
then has the same weights, and the integer one differs only by the rounding of activations.
"""

from collections import defaultdict
from collections.abc import Iterable

import torch
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from wsi_screen.detector.networks.lite import LiteNetwork

_LARGEST_WEIGHT = 63
"""Seven bits: without VNNI, a CPU adds pairs of products in 16 bits, which eight would overflow."""
_RANGE_QUANTILE = 0.9
"""Of the batches' largest activations."""


@torch.no_grad()
def prepare(network: LiteNetwork, batches: Iterable[Tensor]) -> None:
    convolutions = [convolution for _, convolution, _ in network.integer_layers()]
    largest: dict[nn.Module, list[Tensor]] = defaultdict(list)
    hooks = [
        convolution.register_forward_pre_hook(lambda own, x: largest[own].append(x[0].max()))
        for convolution in convolutions
    ]
    for pixels in batches:
        network.dense(pixels)
    for hook in hooks:
        hook.remove()
    for index, convolution in enumerate(convolutions):
        network.input_ranges[index] = torch.stack(largest[convolution]).quantile(_RANGE_QUANTILE)
        step = _step(convolution.weight)[:, None, None, None]
        convolution.weight.copy_((convolution.weight / step).round() * step)


@torch.no_grad()
def convert(network: LiteNetwork) -> None:
    """For export. A network that was never prepared stays in float32."""
    if not network.input_ranges.all():
        return
    for (name, convolution, norm), top in zip(
        network.integer_layers(), network.input_ranges.tolist(), strict=True
    ):
        fused = fuse_conv_bn_eval(convolution, network.get_submodule(norm))  # type: ignore[arg-type]
        network.set_submodule(name, _IntegerConvolution(fused, top))
        network.set_submodule(norm, nn.Identity())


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
