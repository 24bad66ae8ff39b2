"""ConvNeXt's arithmetic without its transpositions, applied to the network just before its export.

It is kept because OpenVINO then takes 12% less time a tile; docs/speed.md has the measurement.
"""

import timm.layers
import timm.models.convnext
import torch
from torch import Tensor, nn
from torch.nn import functional


@torch.no_grad()
def rewrite(module: nn.Module) -> None:
    for name, child in module.named_children():
        if isinstance(child, timm.models.convnext.ConvNeXtBlock):
            setattr(module, name, _ConvolutionalBlock(child))
        elif isinstance(child, timm.layers.LayerNorm2d):
            setattr(module, name, _ChannelNorm(child))
        else:
            rewrite(child)


class _ConvolutionalBlock(nn.Module):
    """A ConvNeXt block as convolutions alone, with its norm's and its output's gains folded into them."""

    def __init__(self, block: timm.models.convnext.ConvNeXtBlock) -> None:
        super().__init__()
        widen, narrow, norm = block.mlp.fc1, block.mlp.fc2, block.norm
        self.depthwise, self.eps = block.conv_dw, norm.eps
        self.widen = _pointwise(widen.weight * norm.weight, widen(norm.bias))
        gain = block.get_parameter("gamma")
        self.narrow = _pointwise(narrow.weight * gain[:, None], narrow.get_parameter("bias") * gain)

    def forward(self, x: Tensor) -> Tensor:
        return self.narrow(functional.gelu(self.widen(_standard(self.depthwise(x), self.eps)))) + x


class _ChannelNorm(nn.Module):
    def __init__(self, norm: nn.LayerNorm) -> None:
        super().__init__()
        self.norm = norm

    def forward(self, x: Tensor) -> Tensor:
        return _standard(x, self.norm.eps) * self.norm.weight[:, None, None] + self.norm.bias[:, None, None]


def _standard(x: Tensor, eps: float) -> Tensor:
    centred = x - x.mean(dim=1, keepdim=True)
    return centred * ((centred * centred).mean(dim=1, keepdim=True) + eps).rsqrt()


def _pointwise(weight: Tensor, bias: Tensor) -> nn.Conv2d:
    convolution = nn.Conv2d(weight.shape[1], weight.shape[0], 1)
    convolution.load_state_dict({"weight": weight[:, :, None, None], "bias": bias})
    return convolution
