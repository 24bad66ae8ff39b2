"""How lite reads its trunk's maps at a cell: means that are the same at any rotation."""

import math

import torch
from torch import Tensor
from torch.nn import functional

STRIDE = 4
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
    """Of the cells at `centres`, which must be ordered by `image`."""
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


def group_means(levels: list[Tensor], pixels: Tensor, image: Tensor, centres: Tensor) -> Tensor:
    """The stained matter round each cell. Glass has no say, so a lone cell resembles a group of its kind."""
    light = pixels[:, None, ::STRIDE, ::STRIDE].float().mean(dim=4)
    stain_8 = _halve(-((light + 8) / 250).log()).clamp(0.002, 0.4)
    stain_16 = _halve(stain_8)
    sums = _halve(torch.cat([_halve(levels[1] * stain_8), levels[2] * stain_16, stain_16], dim=1).float())
    ys, xs = (torch.arange(size, device=centres.device) * _GROUP_STRIDE for size in sums.shape[2:])
    rows = []
    for index, own in enumerate(sums.split(1)):
        x, y = centres[image == index].split(1, dim=1)
        down, across = (
            (-((gaps / _GROUP_SIGMA_PX) ** 2) / 2).clamp(min=-30).exp() for gaps in (y - ys, x - xs)
        )
        rows.append((down[:, :, None] * across[:, None]).flatten(1) @ own[0].flatten(1).T)
    totals = torch.cat(rows)
    return (totals[:, :-1] / totals[:, -1:]).sqrt()


def _halve(x: Tensor) -> Tensor:
    return functional.avg_pool2d(x, 3, stride=2, padding=1)
