"""The nucleus detector of `lite` and `morph`: a cut ResNet-18 under a CenterNet-style heat map."""

import math
from typing import Any

import timm
import torch
from timm.models.resnet import BasicBlock
from torch import Tensor, nn
from torch.nn import functional
from torchvision.ops import Conv2dNormActivation as Unit

from wsi_screen.networks.proposals import Proposals
from wsi_screen.networks.runtime.quantisation import Standardised, space_to_depth

STRIDE = 4
MIN_PEAK = 0.25
"""Before calibration, which brings a peak this weak to a few percent."""


class Bounded(nn.Module):
    """Its input is cut off at `top`, so that 8 bits are not spent on a few rare peaks."""

    top: Tensor

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.register_buffer("top", torch.tensor(math.inf))

    def forward(self, x: Tensor) -> Tensor:
        if self.training:  # the same, as inputs are never negative, with a far cheaper gradient
            return functional.hardtanh(x, -1, self.top.item())
        return x.clamp(max=self.top)


class BoundedConvolution(Bounded, nn.Conv2d):
    def __init__(self, plain: nn.Conv2d) -> None:
        width, kernel = (plain.in_channels, plain.out_channels), plain.kernel_size[0]
        super().__init__(*width, kernel, plain.stride[0], kernel // 2, bias=False)
        self.weight = plain.weight

    def forward(self, x: Tensor) -> Tensor:
        return nn.Conv2d.forward(self, super().forward(x))


class SpaceToDepth(nn.Module):
    """Each square of pixels as the channels of one place, from 0 for white to 1 for black."""

    def forward(self, pixels: Tensor) -> Tensor:
        return 1 - space_to_depth(pixels, STRIDE).permute(0, 3, 1, 2).float() / 255


class Detector(nn.Module):
    def __init__(self, *, lite: bool = False, pruned: bool = False) -> None:
        """morph's has another stem than lite's, and maps crowded sheets. Pruned, its blocks are half as wide.

        ResNet's own stem reads three channels at a time, which takes a CPU nearly as long as all the rest.
        """
        super().__init__()
        resnet = timm.create_model("resnet18", block_reduce_first=2 if pruned else 1).get_submodule
        self.entry: nn.Module = Standardised() if lite else SpaceToDepth()
        stem = [resnet(name) for name in ("conv1", "bn1", "act1", "maxpool")]
        if not lite:
            inner = 48 if pruned else 96
            stem = [Unit(3 * STRIDE**2, inner, 3), Unit(inner, 64, 1), nn.Identity(), nn.Identity()]
        # The second block of the first stage costs a sixth of the time and adds little context.
        self.trunk = nn.ModuleList(
            [nn.Sequential(*stem, resnet("layer1.0")), resnet("layer2"), resnet("layer3")]
        )
        self.from_16, self.from_8, self.from_4 = Unit(256, 64, 1), Unit(128, 64, 1), Unit(64, 32, 1)
        self.mix_8 = nn.Sequential(Unit(64, 64, 3), Unit(64, 32, 1))
        self.mix_4 = Unit(32, 32, 3)
        bounded = self.trunk if lite else self
        for name, layer in list(bounded.named_modules()):
            if isinstance(layer, nn.Conv2d) and layer.in_channels > 3:
                bounded.set_submodule(name, BoundedConvolution(layer))
            elif isinstance(layer, BasicBlock) and pruned and layer.downsample is None:
                layer.downsample = Bounded()  # so that the shortcut can stay in integers too
        self.predict = nn.Conv2d(32, 5, 1)
        self.sheet = None if lite else nn.Sequential(Unit(256, 32, 1), Unit(32, 32, 3), nn.Conv2d(32, 1, 1))
        self.objectness_calibration: Tensor
        self.register_buffer("objectness_calibration", torch.tensor([1.0, 0.0]))

    def dense(self, pixels: Tensor) -> tuple[list[Tensor], Tensor]:
        """The trunk's levels, and maps of objectness logit, centre offset (x, y) and log size (w, h)."""
        x, levels = self.entry(pixels), []
        for stage in self.trunk:
            levels.append(x := stage(x))
        coarse = functional.interpolate(self.from_16(levels[2]), scale_factor=2.0)
        x = self.mix_8(self.from_8(levels[1]) + coarse)
        x = self.mix_4(self.from_4(levels[0]) + functional.interpolate(x, scale_factor=2.0))
        return levels, self.predict(x).float()

    def forward(self, pixels: Tensor) -> Proposals:
        """A region's only feature is its objectness. morph's encoder describes it later."""
        levels, maps = self.dense(pixels)
        image, location, box, logit = find_peaks(maps)
        objectness, sheet = self.objectness(logit), self.sheet_logits(levels).sigmoid()
        return Proposals(
            image, location, torch.zeros_like(image), box, objectness, objectness[:, None], maps[:, 0], sheet
        )

    def stem(self, pixels: Tensor) -> Tensor:
        return self.trunk[0][:-1](self.entry(pixels))  # type: ignore[index]

    def sheet_logits(self, levels: list[Tensor]) -> Tensor:
        """[images, y, x], at a stride of 8 pixels."""
        assert self.sheet is not None
        return functional.interpolate(self.sheet(levels[2]).float(), scale_factor=2.0, mode="bilinear")[:, 0]

    def objectness(self, logit: Tensor) -> Tensor:
        return (logit * self.objectness_calibration[0] + self.objectness_calibration[1]).sigmoid()


def find_peaks(maps: Tensor, min_peak: float = MIN_PEAK) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """Image, location, box and logit of every local maximum. There is no cap on their number."""
    logit = maps[:, :1]
    floor = math.log(min_peak / (1 - min_peak))
    is_peak = (logit == functional.max_pool2d(logit, 3, stride=1, padding=1)) & (logit >= floor)
    image, row, column = is_peak[:, 0].nonzero().unbind(1)
    values = maps.permute(0, 2, 3, 1)[image, row, column]
    centre = (torch.stack([column, row], dim=1) + 0.5 + values[:, 1:3]) * STRIDE
    half = values[:, 3:].clamp(1.5, 5).exp() / 2
    box = torch.cat([centre - half, centre + half], dim=1)
    return image, row * maps.shape[3] + column, box, values[:, 0]
