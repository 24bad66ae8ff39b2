"""The feature's general part: directions in which cells differ from each other more than from themselves.

No label is used, so these keep what the trained classes have no use for.
"""

import numpy as np
import scipy.linalg
import torch

from wsi_screen.detector.networks.lite import GENERAL_CHANNELS, MATCHED_CHANNELS, LiteNetwork
from wsi_screen.training.lite.corpus import Corpus

_CROPS_PER_BATCH = 16
_CELLS_PER_CROP = 16
_JITTER_PX = 6.0
_SHRINKAGE = 0.3
_SPREAD = 2.0
"""Of the general part, against that of the matched part."""


@torch.no_grad()
def fit_general(network: LiteNetwork, corpus: Corpus, crops: int, rng: np.random.Generator) -> None:
    views = [_two_views(network, corpus, rng) for _ in range(-(-crops // _CROPS_PER_BATCH))]
    first, second = (torch.cat(view).double().numpy() for view in zip(*views, strict=True))
    mean, scale = first.mean(axis=0), first.std(axis=0) + 1e-3
    between, within = np.cov((first / scale).T), np.cov(((first - second) / scale).T) / 2
    channels = len(mean)
    _, directions = scipy.linalg.eigh(
        between,
        within + _SHRINKAGE * np.eye(channels),
        subset_by_index=(channels - GENERAL_CHANNELS, channels - 1),
    )
    weight = directions[:, ::-1] / scale[:, None]
    matched = network.feature(torch.from_numpy(first).to(network.general.weight))[:, :MATCHED_CHANNELS]
    weight *= _SPREAD * np.sqrt(float(matched.var(dim=0).sum()) / (first @ weight).var(axis=0).sum())
    network.general.weight.copy_(torch.from_numpy(weight.T))
    network.general.bias.copy_(torch.from_numpy(-mean @ weight))


def _two_views(network: LiteNetwork, corpus: Corpus, rng: np.random.Generator) -> list[torch.Tensor]:
    """Some cells, and the same ones turned and a little off centre."""
    fields, device = corpus.crops(_CROPS_PER_BATCH, rng), network.general.weight.device
    side, chosen = len(fields[0].pixels), []
    for field in fields:
        centres = field.cells["centre"][field.cells["presence"] == 1]
        inner = centres[(np.abs(centres - side / 2) < side / 3).all(axis=1)]
        chosen.append(rng.permutation(inner)[:_CELLS_PER_CROP] if len(inner) else np.full((1, 2), side / 2))
    pixels, centres = np.stack([field.pixels for field in fields]), np.concatenate(chosen)
    image = torch.from_numpy(np.repeat(np.arange(len(fields)), list(map(len, chosen)))).to(device)
    turned = np.stack([centres[:, 1], side - centres[:, 0]], axis=1) + rng.normal(
        0, _JITTER_PX, centres.shape
    )
    return [
        network.survey(
            network.dense(torch.from_numpy(view.copy()).to(device))[0],
            image,
            torch.from_numpy(points).float().to(device),
        ).cpu()
        for view, points in ((pixels, centres), (np.rot90(pixels, axes=(1, 2)), turned))
    ]
