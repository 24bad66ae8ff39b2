"""The bundled detector: a cut ResNet-18, a heat map of nuclei, and an embedding at each peak only."""

import math

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional
from torchvision.ops import Conv2dNormActivation as Unit

from wsi_screen.networks.lite.pooling import (
    CELL_RINGS,
    GROUP_CHANNELS,
    STRIDE,
    WIDE_RINGS,
    group_means,
    ring_channels,
    ring_means,
)
from wsi_screen.networks.proposals import Proposals
from wsi_screen.networks.runtime.quantisation import Standardised

MATCHED_CHANNELS = 64
"""The first part of the feature, which text is matched against."""
NAMED_CHANNELS = 32
"""The second, which only the names of trained classes read."""
GENERAL_CHANNELS = 64
"""Each of the last two: projections of the cell and of its group, which no label has shaped into classes."""
MIN_PEAK = 0.25
"""Before calibration, which brings a peak this weak to a few percent."""
DESCRIPTION_CHANNELS = ring_channels(CELL_RINGS)
SURVEY_CHANNELS = DESCRIPTION_CHANNELS + ring_channels(WIDE_RINGS)
_CELLS_STEP = 32
"""The last cell is repeated up to a multiple of this. OpenVINO keeps megabytes of kernels for each number of
cells that it meets, so memory would otherwise grow with the slide."""


class BoundedConvolution(nn.Conv2d):
    """Its input is cut off at `top`, so that 8 bits are not spent on a few rare peaks."""

    top: Tensor

    def __init__(self, plain: nn.Conv2d) -> None:
        width, kernel = (plain.in_channels, plain.out_channels), plain.kernel_size[0]
        super().__init__(*width, kernel, plain.stride[0], kernel // 2, bias=False)
        self.weight = plain.weight
        self.register_buffer("top", torch.tensor(math.inf))

    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x.clamp(max=self.top))


class LiteNetwork(nn.Module):
    def __init__(self, *, pretrained: bool = False) -> None:
        super().__init__()
        resnet = timm.create_model("resnet18.a1_in1k", pretrained=pretrained).get_submodule
        # The second block of the first stage costs a sixth of the time and adds little context.
        stem = [resnet(name) for name in ("conv1", "bn1", "act1", "maxpool", "layer1.0")]
        self.entry: nn.Module = Standardised()
        self.trunk = nn.ModuleList([nn.Sequential(*stem), resnet("layer2"), resnet("layer3")])
        convolutions = [(name, own) for name, own in self.trunk.named_modules() if isinstance(own, nn.Conv2d)]
        for name, convolution in convolutions[1:]:
            self.trunk.set_submodule(name, BoundedConvolution(convolution))
        self.from_16, self.from_8, self.from_4 = Unit(256, 64, 1), Unit(128, 64, 1), Unit(64, 32, 1)
        self.mix_8 = nn.Sequential(Unit(64, 64, 3), Unit(64, 32, 1))
        self.mix_4 = Unit(32, 32, 3)
        self.predict = nn.Conv2d(32, 5, 1)
        self.predict.bias = nn.Parameter(torch.tensor([-3.0, 0, 0, math.log(20), math.log(20)]))
        self.standardise = nn.BatchNorm1d(DESCRIPTION_CHANNELS, affine=False, momentum=0.03)
        self.matched = nn.Sequential(
            nn.Dropout(0.15),
            nn.Linear(DESCRIPTION_CHANNELS, 384),
            nn.ReLU(),
            nn.Linear(384, MATCHED_CHANNELS),
        )
        self.named = nn.Sequential(
            nn.BatchNorm1d(SURVEY_CHANNELS, eps=0.01, affine=False),
            nn.Dropout(0.5),
            nn.Linear(SURVEY_CHANNELS, 256),
            nn.ReLU(),
            nn.Dropout(0.5),
            nn.Linear(256, NAMED_CHANNELS),
        ).requires_grad_(False)
        self.cell = nn.Linear(DESCRIPTION_CHANNELS, GENERAL_CHANNELS).requires_grad_(False)
        self.group = nn.Linear(GROUP_CHANNELS, GENERAL_CHANNELS).requires_grad_(False)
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

    def survey(self, levels: list[Tensor], image: Tensor, centres: Tensor) -> Tensor:
        """The cells at `centres`, followed by their surroundings."""
        return torch.cat([ring_means(levels, image, centres, rings) for rings in (CELL_RINGS, WIDE_RINGS)], 1)

    def feature(self, pixels: Tensor, levels: list[Tensor], image: Tensor, centres: Tensor) -> Tensor:
        survey = self.survey(levels, image, centres)
        description = survey[:, :DESCRIPTION_CHANNELS]
        # In half precision, the far ends of a Gaussian would underflow.
        with torch.autocast(pixels.device.type, enabled=False):
            group = group_means(levels, pixels, image, centres)
        parts = [self.matched(self.standardise(description)), self.named(survey), self.cell(description)]
        return torch.cat([*parts, self.group(group)], dim=1).float()

    def forward(self, pixels: Tensor) -> Proposals:
        levels, maps = self.dense(pixels)
        image, location, box, logit = find_peaks(maps)
        objectness = (logit * self.objectness_calibration[0] + self.objectness_calibration[1]).sigmoid()
        cells = image.shape[0]
        rows = torch.arange((cells + _CELLS_STEP - 1) // _CELLS_STEP * _CELLS_STEP, device=image.device)
        rows = rows.clamp(max=cells - 1)
        feature = self.feature(pixels, levels, image[rows], (box[rows, :2] + box[rows, 2:]) / 2)[:cells]
        return Proposals(image, location, torch.zeros_like(image), box, objectness, feature)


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
