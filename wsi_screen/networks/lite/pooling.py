"""How lite reads its trunk's maps at a cell: means that are the same at any rotation."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from wsi_screen.networks.detector import STRIDE

_WIDTHS = (64, 128, 256)
Radii = tuple[tuple[int, ...], ...]
"""The rings on which each level is sampled, in pixels."""
CELL_RINGS: Radii = ((0, 5, 11), (0, 12), (0, 24))
"""Nucleus, rim and cytoplasm."""
WIDE_RINGS: Radii = ((), (26, 44), (42, 64))
GROUP_CHANNELS = sum(_WIDTHS[1:])
_GROUP_SIGMA_PX = 48
_GROUP_STRIDE = 32


def ring_channels(radii_px: Radii) -> int:
    return sum(width * len(radii) for width, radii in zip(_WIDTHS, radii_px, strict=True))


def ring_means(levels: list[Tensor], image: Tensor, centres: Tensor, radii_px: Radii) -> Tensor:
    """Of the cells at `centres`, each in its `image` of the batch."""
    parts = []
    for depth, (level, radii) in enumerate(zip(levels, radii_px, strict=True)):
        if not radii:
            continue
        rings = [_ring(radius) for radius in radii]
        offsets = centres.new_tensor([point for ring in rings for point in ring])
        shares = [[(other is ring) / len(ring) for other in rings for _ in other] for ring in rings]
        # A padded strided convolution centres its cell i on pixel i * stride.
        places = (centres[:, None] + offsets - 0.5) / (STRIDE << depth)
        with torch.autocast(centres.device.type, enabled=False):
            parts.append(_weighted_samples(level, image, places, centres.new_tensor(shares)).flatten(1))
    return torch.cat(parts, dim=1)


def _weighted_samples(level: Tensor, image: Tensor, places: Tensor, shares: Tensor) -> Tensor:
    """[cells, sums, channels], from bilinear samples at [cells, points, 2] and shares [sums, points].

    `grid_sample` would read one channel at a time, from a transposed copy of the whole map. Taking all the
    channels of a place at once is several times faster.
    """
    height, width = level.shape[2:]
    table = level.permute(0, 2, 3, 1).flatten(0, 2)
    xs, ys = _neighbours(places[..., 0], width), _neighbours(places[..., 1], height)
    sums = [
        (shares * (across * down)[:, None]) @ table[(image[:, None] * height + y) * width + x].float()
        for y, down in ys
        for x, across in xs
    ]
    return sum(sums[1:], sums[0])


def _neighbours(places: Tensor, size: int) -> list[tuple[Tensor, Tensor]]:
    """The whole number on either side of each place, and its weight. Beyond the map, its edge is repeated."""
    before = places.floor()
    return [
        ((before + side).long().clamp(0, size - 1), 1 - (places - before - side).abs()) for side in (0, 1)
    ]


def _ring(radius: int) -> list[tuple[float, float]]:
    count = 1 if radius == 0 else 6 if radius < 25 else 12
    turns = (2 * math.pi * point / count for point in range(count))
    return [(radius * math.cos(turn), radius * math.sin(turn)) for turn in turns]


def group_means(levels: list[Tensor], pixels: Tensor, image: Tensor, centres: Tensor) -> Tensor:
    """The stained matter round each cell. Glass has no say, so a lone cell resembles a group of its kind."""
    light = pixels[:, None, ::STRIDE, ::STRIDE].float().mean(dim=4)
    stain_8 = _halve(-((light + 8) / 250).log()).clamp(0.002, 0.4)
    stain_16 = _halve(stain_8)
    sums = _halve(torch.cat([_halve(levels[1] * stain_8), levels[2] * stain_16, stain_16], dim=1).float())
    ys, xs = (torch.arange(size, device=centres.device) * _GROUP_STRIDE for size in sums.shape[2:])
    rows = []
    for index, of_image in enumerate(sums.split(1)):
        x, y = centres[image == index].split(1, dim=1)
        down, across = (
            (-((gaps / _GROUP_SIGMA_PX) ** 2) / 2).clamp(min=-30).exp() for gaps in (y - ys, x - xs)
        )
        rows.append((down[:, :, None] * across[:, None]).flatten(1) @ of_image[0].flatten(1).T)
    totals = torch.cat(rows)
    return (totals[:, :-1] / totals[:, -1:]).sqrt()


def _halve(x: Tensor) -> Tensor:
    return functional.avg_pool2d(x, 3, stride=2, padding=1)
