"""Layers that a CPU runs in 8-bit integers. Each marks its tensors so that the export records their steps."""

import torch
from torch import Tensor, nn
from torch.nn import functional

_LARGEST_WEIGHT = 63
"""Seven bits: without VNNI, a CPU adds pairs of products in 16 bits, which eight would overflow."""
_PIXEL_MEAN, _PIXEL_SPREAD = 115, 58


class Standardised(nn.Module):
    """Pixels [images, y, x, 3] as a first convolution reads them in floats."""

    def forward(self, pixels: Tensor) -> Tensor:
        return (pixels.permute(0, 3, 1, 2).float() - _PIXEL_MEAN) / _PIXEL_SPREAD


def space_to_depth(pixels: Tensor, side: int) -> Tensor:
    """Each square of pixels [images, y, x, 3] as the channels of one place."""
    images, height, width, _ = pixels.shape
    return pixels.reshape(images, height // side, side, width // side, 3 * side).transpose(2, 3).flatten(3)


def steps_of(weight: Tensor) -> Tensor:
    """One for each output, shaped to divide `weight`."""
    largest = weight.detach().abs().amax(dim=tuple(range(1, weight.ndim)), keepdim=True)
    return largest.clamp(min=1e-12) / _LARGEST_WEIGHT


@torch.no_grad()
def round_weight(weight: Tensor) -> None:
    steps = steps_of(weight)
    weight.copy_((weight / steps).round() * steps)


class Rounded(nn.Module):
    """Its input lies between zero and `top`."""

    def __init__(self, top: float) -> None:
        super().__init__()
        self._step = top / 255

    def forward(self, x: Tensor) -> Tensor:
        return torch.fake_quantize_per_tensor_affine(x, self._step, 0, 0, 255)


class IntegerConvolution(Rounded):
    def __init__(self, layer: nn.Conv2d, top: float, weight_steps: Tensor | None = None) -> None:
        super().__init__(top)
        self.layer = layer
        self._weight_steps = (steps_of(layer.weight) if weight_steps is None else weight_steps).flatten()

    def forward(self, x: Tensor) -> Tensor:
        layer, zeros = self.layer, torch.zeros_like(self._weight_steps, dtype=torch.int32)
        x = super().forward(x)
        weight = torch.fake_quantize_per_channel_affine(layer.weight, self._weight_steps, zeros, 0, -128, 127)
        return functional.conv2d(x, weight, layer.bias, layer.stride, layer.padding, layer.dilation)


class SignedConvolution(nn.Module):
    """Its input is raised to start at zero, since OpenVINO would run a signed one in floats."""

    @torch.no_grad()
    def __init__(self, layer: nn.Conv2d, low: float, high: float) -> None:
        super().__init__()
        round_weight(layer.weight)
        shift = low * layer.weight.sum(dim=(1, 2, 3))
        layer.bias = nn.Parameter(shift if layer.bias is None else shift + layer.bias)
        down, across = map(int, layer.padding)
        self._low, self._margins, layer.padding = low, (across, across, down, down), (0, 0)
        self.convolution = IntegerConvolution(layer, high - low)

    def forward(self, x: Tensor) -> Tensor:
        return self.convolution((functional.pad(x, self._margins) if any(self._margins) else x) - self._low)


class IntegerEntry(nn.Module):
    """Stands for `Standardised` and the convolution after it, since pixels are integers already."""

    @torch.no_grad()
    def __init__(self, convolution: nn.Conv2d) -> None:
        super().__init__()
        assert convolution.bias is not None
        kernel = convolution.weight / _PIXEL_SPREAD
        # Rounding running totals keeps each colour's sum, so that flat glass and cytoplasm see no error.
        # That can move a weight by a whole step, for which the largest one leaves room.
        steps = steps_of(kernel) * _LARGEST_WEIGHT / (_LARGEST_WEIGHT - 1)
        totals = (kernel / steps).flatten(2).cumsum(dim=2).round()
        convolution.weight.copy_(functional.pad(totals, (1, 0)).diff().view_as(kernel) * steps)
        convolution.bias -= _PIXEL_MEAN * convolution.weight.sum(dim=(1, 2, 3))
        self._margin, convolution.padding = int(convolution.padding[0]), (0, 0)
        # Three channels at a time are slow, so a patch that overlaps no other is read as one long pixel.
        self._patch = convolution.stride[0] if convolution.stride == convolution.kernel_size else 1
        if self._patch > 1:
            convolution.weight = nn.Parameter(
                convolution.weight.permute(0, 2, 3, 1).flatten(1)[..., None, None]
            )
            convolution.stride = (1, 1)
        self.convolution = IntegerConvolution(convolution, 255, steps)

    def forward(self, pixels: Tensor) -> Tensor:
        padded = functional.pad(pixels, (0, 0, *[self._margin] * 4), value=_PIXEL_MEAN)
        padded = space_to_depth(padded, self._patch) if self._patch > 1 else padded
        # The tenth is rounded away again. Without it, OpenVINO drops the rounding and computes in floats.
        return self.convolution(padded.permute(0, 3, 1, 2).float() + 0.1)
