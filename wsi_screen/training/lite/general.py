"""The feature's general parts: directions in which cells differ from each other more than from themselves.

No label is used, so these keep what the trained classes have no use for.
"""

import numpy as np
import scipy.linalg
import torch
from torch import Tensor, nn

from wsi_screen.networks.lite.network import LiteNetwork
from wsi_screen.networks.lite.pooling import CELL_RINGS, group_means, ring_means
from wsi_screen.training.lite.corpus import Corpus

_CROPS_PER_BATCH = 16
_CELLS_PER_CROP = 16
_JITTER_PX = np.array([2.0, 12.0])
_SPREAD = (0.8, 0.5)
"""Of the cell's part and of the group's, against the matched part's. More would coarsen its codes."""
_SHRINKAGE = 0.3


@torch.no_grad()
def fit_general(network: LiteNetwork, corpus: Corpus, crops: int, rng: np.random.Generator) -> None:
    batches = [_two_views(network, corpus, rng) for _ in range(-(-crops // _CROPS_PER_BATCH))]
    cells, groups = (torch.cat(part, dim=1) for part in zip(*batches, strict=True))
    matched = float(network.matched(network.standardise(cells[0])).var(dim=0).sum().sqrt())
    for layer, views, spread in zip((network.cell, network.group), (cells, groups), _SPREAD, strict=True):
        _discriminate(layer, *views.cpu().double().numpy(), spread=spread * matched)


def _discriminate(layer: nn.Linear, first: np.ndarray, second: np.ndarray, *, spread: float) -> None:
    scale, channels = first.std(axis=0), layer.in_features
    scale += 0.1 * scale.mean() + 1e-6
    between, within = np.cov((first / scale).T), np.cov(((first - second) / scale).T) / 2
    _, directions = scipy.linalg.eigh(
        between,
        within + _SHRINKAGE * np.eye(channels),
        subset_by_index=(channels - layer.out_features, channels - 1),
    )
    weight = directions[:, ::-1] / scale[:, None]
    weight *= spread / np.sqrt((first @ weight).var(axis=0).sum())
    layer.weight.copy_(torch.from_numpy(weight.T))
    layer.bias.copy_(torch.from_numpy(-first.mean(axis=0) @ weight))


def _two_views(network: LiteNetwork, corpus: Corpus, rng: np.random.Generator) -> tuple[Tensor, Tensor]:
    """[2, cells, channels] of cell and of group: as they are, then turned and a little off centre."""
    fields, device = corpus.crops(_CROPS_PER_BATCH, rng), network.cell.weight.device
    side, chosen = len(fields[0].pixels), []
    for field in fields:
        centres = field.cells["centre"][field.cells["presence"] == 1]
        inner = centres[(np.abs(centres - side / 2) < side / 3).all(axis=1)]
        chosen.append(rng.permutation(inner)[:_CELLS_PER_CROP] if len(inner) else np.full((1, 2), side / 2))
    pixels, centres = np.stack([field.pixels for field in fields]), np.concatenate(chosen)
    image = torch.from_numpy(np.repeat(np.arange(len(fields)), list(map(len, chosen)))).to(device)
    turned = np.stack([centres[:, 1], side - centres[:, 0]], axis=1)
    jitter = _JITTER_PX[:, None, None] * rng.standard_normal(centres.shape)
    cells, groups = [], []
    for view, places in ((pixels, np.stack([centres] * 2)), (np.rot90(pixels, axes=(1, 2)), turned + jitter)):
        batch, points = torch.from_numpy(view.copy()).to(device), torch.from_numpy(places).float().to(device)
        levels = network.dense(batch)[0]
        cells.append(ring_means(levels, image, points[0], CELL_RINGS))
        groups.append(group_means(levels, batch, image, points[1]))
    return torch.stack(cells), torch.stack(groups)
