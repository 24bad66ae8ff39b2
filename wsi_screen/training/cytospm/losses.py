"""Task-aligned assignment, and the box losses."""

import torch
from torch import Tensor
from torch.nn import functional
from torchvision.ops import complete_box_iou

from wsi_screen.networks.cytospm.network import BINS

_TOP_LOCATIONS = 10
_EPSILON = 1e-9


@torch.no_grad()
def assign(
    scores: Tensor, boxes: Tensor, centres: Tensor, truth: Tensor, labels: Tensor
) -> tuple[Tensor, Tensor]:
    """For one image: soft class targets [locations, classes], and the true box of each location."""
    targets = torch.zeros_like(scores)
    if not len(truth):
        return targets, boxes
    margins = torch.cat([centres - truth[:, None, :2], truth[:, None, 2:] - centres], dim=2)
    inside = margins.amin(dim=2) > _EPSILON
    overlap = complete_box_iou(truth, boxes).clamp(min=0)
    metric = scores.T[labels].sqrt() * overlap.square()
    best = (metric * inside).topk(min(_TOP_LOCATIONS, len(boxes)), dim=1).indices
    chosen = torch.zeros_like(inside).scatter_(1, best, True) & inside
    owner = torch.where(chosen, overlap, -1).argmax(dim=0)  # a contested location goes to the closest fit
    chosen &= torch.arange(len(truth), device=truth.device)[:, None] == owner
    metric, overlap = metric * chosen, overlap * chosen
    quality = metric * overlap.amax(dim=1, keepdim=True) / (metric.amax(dim=1, keepdim=True) + _EPSILON)
    targets[torch.arange(len(boxes), device=boxes.device), labels[owner]] = quality.amax(dim=0)
    return targets, truth[owner]


def distribution_focal_loss(sides: Tensor, truth: Tensor, centres: Tensor, strides: Tensor) -> Tensor:
    """Per location, summed over the four sides: each distance is shared between its two nearest bins."""
    distances = (torch.cat([centres - truth[:, :2], truth[:, 2:] - centres], dim=1) / strides).clamp(
        0, BINS - 1.01
    )
    shares = (1 - (distances[..., None] - torch.arange(BINS, device=sides.device)).abs()).clamp(min=0)
    return -(shares * functional.log_softmax(sides, dim=-1)).sum(dim=(1, 2))
