"""The encoder's matrices in 8-bit integers, which a CPU multiplies about three times as fast.

Training ends by bounding each matrix's input and rounding its weights. Every runtime then has the same bounds
and weights, and the integer one differs only by the rounding of activations.
"""

import torch
from torch import Tensor, nn

from wsi_screen.models.morph.encoder import BoundedLinear, Encoder

_LARGEST_WEIGHT = 63
"""Seven bits: without VNNI, a CPU adds pairs of products in 16 bits, which eight would overflow."""
_CUT_SHARE = 1e-5


@torch.no_grad()
def prepare(encoder: Encoder, crops: Tensor) -> None:
    """`crops` should be typical of training."""

    def set_bounds(layer: BoundedLinear, inputs: tuple[Tensor]) -> None:
        values, cut = inputs[0].flatten(), 1 + int(_CUT_SHARE * inputs[0].numel())
        layer.bounds.copy_(torch.stack([values.topk(cut, largest=top).values[-1] for top in (False, True)]))
        step = _step(layer.weight)[:, None]
        layer.weight.copy_((layer.weight / step).round() * step)

    hooks = [layer.register_forward_pre_hook(set_bounds) for layer in _layers(encoder).values()]
    encoder.eval()(crops)
    for hook in hooks:
        hook.remove()


def convert(encoder: nn.Module) -> None:
    """For export."""
    for name, layer in _layers(encoder).items():
        encoder.set_submodule(name, _IntegerLinear(layer))


def _layers(encoder: nn.Module) -> dict[str, BoundedLinear]:
    return {name: own for name, own in encoder.named_modules() if isinstance(own, BoundedLinear)}


class _IntegerLinear(nn.Module):
    def __init__(self, layer: BoundedLinear) -> None:
        super().__init__()
        low, high = layer.bounds.tolist()
        self.weight, self.bias, self._step = layer.weight, layer.bias, _step(layer.weight.detach())
        self._input_step = (high - low) / 255
        self._zero = min(max(round(-low / self._input_step), 0), 255)

    def forward(self, x: Tensor) -> Tensor:
        zero = torch.zeros_like(self._step, dtype=torch.int32)
        return nn.functional.linear(
            torch.fake_quantize_per_tensor_affine(x, self._input_step, self._zero, 0, 255),
            torch.fake_quantize_per_channel_affine(self.weight, self._step, zero, 0, -128, 127),
            self.bias,
        )


def _step(weight: Tensor) -> Tensor:
    return weight.abs().amax(dim=1).clamp(min=1e-12) / _LARGEST_WEIGHT
