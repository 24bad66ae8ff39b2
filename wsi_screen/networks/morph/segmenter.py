"""A star-convex segmenter, as in StarDist: where each ray leaves the nucleus, and the cell."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from wsi_screen.networks.morph.rays import LOG_STEP, RADII_PX, STEPS


class CircularConvolution(nn.Sequential):
    """The last ray lies next to the first, so that axis wraps round."""

    def __init__(self, inputs: int, outputs: int, *, stride: int = 1, dilation: int = 1) -> None:
        convolution = nn.Conv2d(inputs, outputs, 3, stride, (0, dilation), (1, dilation), bias=False)
        super().__init__(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))

    def forward(self, x: Tensor) -> Tensor:
        return super().forward(torch.cat([x[:, :, -1:], x, x[:, :, :1]], dim=2))


class OpticalDensity(nn.Module):
    def forward(self, light: Tensor) -> Tensor:
        return -((light.float() + 12) / 255).log()


class Segmenter(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.density: nn.Module = OpticalDensity()
        self.fine = nn.Sequential(
            CircularConvolution(4, 16), CircularConvolution(16, 32, stride=2), CircularConvolution(32, 32)
        )
        self.coarse = nn.Sequential(CircularConvolution(32, 64, stride=2), CircularConvolution(64, 64))
        # Rays agree on which edge is the nucleus's through what they have in common at each distance.
        self.rings = nn.Sequential(
            nn.Conv2d(64, 64, (1, 5), padding=(0, 2)),
            nn.ReLU(),
            nn.Conv2d(64, 64, (1, 5), padding=(0, 4), dilation=(1, 2)),
        )
        self.joined = CircularConvolution(64, 64, dilation=2)
        self.narrow, self.last = nn.Conv2d(64, 32, 1), CircularConvolution(32, 32)
        self.edges, self.clear = nn.Conv2d(32, 8, 1), nn.Linear(64, 1)

    def logits(self, rays: Tensor) -> tuple[Tensor, Tensor]:
        """Of the step at which each ray ends [cells, 2, rays, steps], and of the cell lying clear [cells]."""
        density = self.density(rays.permute(0, 3, 1, 2))
        density = density - density.mean(dim=(2, 3), keepdim=True)
        density = density / (density.square().mean(dim=(1, 2, 3), keepdim=True).sqrt() + 0.03)
        distance = torch.linspace(-1, 1, STEPS, device=rays.device).expand_as(density[:, :1])
        fine = self.fine(torch.cat([density, distance], dim=1).contiguous(memory_format=torch.channels_last))
        coarse = self.coarse(fine)
        coarse = self.joined(coarse + self.rings(coarse.mean(dim=2, keepdim=True)))
        fine = self.last(fine + functional.interpolate(self.narrow(coarse), scale_factor=2.0))
        edges = functional.pixel_shuffle(self.edges(fine), 2)
        return edges.float(), self.clear(coarse.mean(dim=(2, 3)))[:, 0].float()

    def forward(self, rays: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Lengths in pixels and relative uncertainties, each [cells, 2, rays], and whether it lies clear."""
        edges, clear = self.logits(rays)
        step, spread = expected_step(edges)
        return (math.log(RADII_PX[0]) + step * LOG_STEP).exp(), spread * LOG_STEP, clear.sigmoid()


def expected_step(edges: Tensor) -> tuple[Tensor, Tensor]:
    """The mean of each ray's belief, and its mean absolute deviation."""
    belief, steps = edges.softmax(dim=3), torch.arange(STEPS, device=edges.device, dtype=edges.dtype)
    mean = (belief * steps).sum(dim=3)
    return mean, (belief * (steps - mean[..., None]).abs()).sum(dim=3)
