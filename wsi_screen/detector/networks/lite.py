"""The bundled detector: a cut ResNet-18, a heat map of nuclei, and an embedding at each peak only."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from wsi_screen.detector.networks.proposals import Proposals

STRIDE = 4
MATCHED_CHANNELS = 64
"""The part of the feature that text is matched against."""
GENERAL_CHANNELS = 128
"""A projection of the trunk's description, which no label has shaped into classes."""
MIN_PEAK = 0.25
"""Before calibration, which brings a peak this weak to a few percent."""

_WIDTHS = (64, 128, 256)
Radii = tuple[tuple[int, ...], ...]
"""The rings on which each level is sampled. Their means see nucleus, rim and cytoplasm at any rotation."""
_CELL_RADII_PX: Radii = ((0, 5, 11), (0, 12), (0, 24))
_WIDE_RADII_PX: Radii = ((), (26, 44), (42, 64))
DESCRIPTION_CHANNELS = sum(width * len(radii) for width, radii in zip(_WIDTHS, _CELL_RADII_PX, strict=True))
SURVEY_CHANNELS = DESCRIPTION_CHANNELS + sum(w * len(r) for w, r in zip(_WIDTHS, _WIDE_RADII_PX, strict=True))


def _unit(inputs: int, outputs: int, kernel: int) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class LiteNetwork(nn.Module):
    def __init__(self, *, pretrained: bool = False) -> None:
        import timm

        super().__init__()
        resnet = timm.create_model("resnet18.a1_in1k", pretrained=pretrained).get_submodule
        # The second block of the first stage costs a sixth of the time and adds little context.
        stem = [resnet(name) for name in ("conv1", "bn1", "act1", "maxpool", "layer1.0")]
        self.trunk = nn.ModuleList([nn.Sequential(*stem), resnet("layer2"), resnet("layer3")])
        self.from_16, self.from_8, self.from_4 = _unit(256, 64, 1), _unit(128, 64, 1), _unit(64, 32, 1)
        self.mix_8 = nn.Sequential(_unit(64, 64, 3), _unit(64, 32, 1))
        self.mix_4 = _unit(32, 32, 3)
        self.predict = nn.Conv2d(32, 5, 1)
        self.predict.bias = nn.Parameter(torch.tensor([-3.0, 0, 0, math.log(20), math.log(20)]))
        self.standardise = nn.BatchNorm1d(DESCRIPTION_CHANNELS, affine=False, momentum=0.03)
        self.matched = nn.Sequential(
            nn.Dropout(0.15),
            nn.Linear(DESCRIPTION_CHANNELS, 384),
            nn.ReLU(),
            nn.Linear(384, MATCHED_CHANNELS),
        )
        self.general = nn.Linear(SURVEY_CHANNELS, GENERAL_CHANNELS).requires_grad_(False)
        self.objectness_calibration: Tensor
        self.register_buffer("objectness_calibration", torch.tensor([1.0, 0.0]))
        self.input_ranges: Tensor
        self.register_buffer("input_ranges", torch.zeros(len(self.integer_layers())))

    def integer_layers(self) -> list[tuple[str, nn.Conv2d, str]]:
        """The trunk's convolutions after the first, each between its own name and its normalisation's."""
        return [
            (name, module, name.replace("conv", "bn").replace("downsample.0", "downsample.1"))
            for name, module in self.trunk.named_modules(prefix="trunk")
            if isinstance(module, nn.Conv2d)
        ][1:]

    def dense(self, pixels: Tensor) -> tuple[list[Tensor], Tensor]:
        """The trunk's levels, and maps of objectness logit, centre offset (x, y) and log size (w, h)."""
        x = (pixels.permute(0, 3, 1, 2).float() - 115) / 58
        levels = []
        for stage in self.trunk:
            levels.append(x := stage(x))
        x = self.mix_8(
            self.from_8(levels[1]) + functional.interpolate(self.from_16(levels[2]), scale_factor=2.0)
        )
        x = self.mix_4(self.from_4(levels[0]) + functional.interpolate(x, scale_factor=2.0))
        return levels, self.predict(x).float()

    def describe(self, levels: list[Tensor], image: Tensor, centres: Tensor) -> Tensor:
        """The trunk's description of the cells at `centres`, which must be ordered by `image`."""
        return _sample(levels, image, centres, _CELL_RADII_PX)

    def survey(self, levels: list[Tensor], image: Tensor, centres: Tensor) -> Tensor:
        """The same, followed by the cells' surroundings, which no label has been fitted to."""
        return torch.cat([_sample(levels, image, centres, r) for r in (_CELL_RADII_PX, _WIDE_RADII_PX)], 1)

    def feature(self, survey: Tensor) -> Tensor:
        matched = self.matched(self.standardise(survey[:, :DESCRIPTION_CHANNELS]))
        return torch.cat([matched, self.general(survey)], dim=1).float()

    def forward(self, pixels: Tensor) -> Proposals:
        levels, maps = self.dense(pixels)
        image, location, box, logit = find_peaks(maps)
        objectness = (logit * self.objectness_calibration[0] + self.objectness_calibration[1]).sigmoid()
        feature = self.feature(self.survey(levels, image, (box[:, :2] + box[:, 2:]) / 2))
        return Proposals(image, location, torch.zeros_like(image), box, objectness, feature)


def _sample(levels: list[Tensor], image: Tensor, centres: Tensor, radii_px: Radii) -> Tensor:
    rows = []
    for index, own_levels in enumerate(zip(*(level.split(1) for level in levels), strict=True)):
        points = centres[image == index][:, None]
        parts = []
        for depth, (level, radii) in enumerate(zip(own_levels, radii_px, strict=True)):
            if not radii:
                continue
            rings = [_ring(radius) for radius in radii]
            offsets = torch.tensor([point for ring in rings for point in ring], device=centres.device)
            extent = torch.stack([centres.new_ones(()) * level.shape[axis] for axis in (3, 2)])
            # A padded strided convolution centres its cell i on pixel i * stride.
            grid = ((points + offsets - 0.5) / (STRIDE << depth) + 0.5) / extent * 2 - 1
            samples = functional.grid_sample(
                level.float(), grid[None], padding_mode="border", align_corners=False
            )
            parts += [group.mean(dim=2).T for group in samples[0].split(list(map(len, rings)), dim=2)]
        rows.append(torch.cat(parts, dim=1))
    return torch.cat(rows)


def _ring(radius: int) -> list[tuple[float, float]]:
    count = 1 if radius == 0 else 6 if radius < 25 else 12
    turns = (2 * math.pi * point / count for point in range(count))
    return [(radius * math.cos(turn), radius * math.sin(turn)) for turn in turns]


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
