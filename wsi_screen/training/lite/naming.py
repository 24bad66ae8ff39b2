"""Fit the trained classes on a finished trunk: the feature's named part, and a vector for each class.

The main run sees small crops, at the labelled points. Here the cells are the network's own proposals, false
ones included, as they will be on a slide. Nothing that text-only classes read is changed.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from torch import Tensor, nn

from wsi_screen.networks.lite.network import NAMED_CHANNELS, LiteNetwork, find_peaks
from wsi_screen.slides.readers.base import GLASS
from wsi_screen.threads import prefetch
from wsi_screen.training.lite.cells import UNLABELLED, Field
from wsi_screen.training.lite.corpus import Corpus
from wsi_screen.training.lite.language import masked_bce

_CROP_PX = 384
_EDGE_PX = 48
_HIT_PX = 12
_BATCH = 1024
_STEPS = 1000
_RATE = 2e-3
_WEIGHT_DECAY = 2.0
_UNLABELLED_ODDS = 0.5
_GROUP_WEIGHT = 0.3


@dataclass(frozen=True)
class Proposed:
    survey: Tensor
    targets: Tensor
    """[cells, trained classes], NaN where unknown."""


def in_crops(network: LiteNetwork, corpus: Corpus, count: int, rng: np.random.Generator) -> Proposed:
    sources = corpus.sources(count, rng, drawn=False)
    crops = prefetch(lambda source: corpus.crop(source, _CROP_PX, rng), sources, threads=1, ahead=2)
    return _propose(network, corpus, zip(sources, crops, strict=True), are_whole=False)


def in_fields(network: LiteNetwork, corpus: Corpus) -> Proposed:
    """Without augmentation, and with each class as rare as it really is."""
    return _propose(network, corpus, corpus.fields(), are_whole=True)


@torch.no_grad()
def _propose(
    network: LiteNetwork, corpus: Corpus, fields: Iterable[tuple[int, Field]], *, are_whole: bool
) -> Proposed:
    device, pad, surveys, targets = network.predict.weight.device, _EDGE_PX * are_whole, [], []
    for source, field in fields:
        size = np.array(field.pixels.shape[:2])
        padding = [*((pad, pad + -side % 16) for side in size), (0, 0)]
        pixels = np.pad(field.pixels, padding, constant_values=GLASS)
        levels, maps = network.dense(torch.from_numpy(pixels[None]).to(device))
        image, _, box, _ = find_peaks(maps)
        centres = (box[:, :2] + box[:, 2:]) / 2
        points = centres.cpu().numpy() - pad
        own, inset = _targets(points, field, corpus, source), np.minimum(points, size[::-1] - points).min(1)
        # Cells at an image's edge are often left unlabelled. That must not teach that they are harmless.
        own[np.ix_((inset < _EDGE_PX) & ~(own == 1).any(axis=1), corpus.abnormal)] = np.nan
        rows = (inset > (0 if are_whole else _EDGE_PX / 2)) & ~np.isnan(own).all(axis=1)
        surveys.append(network.survey(levels, image, centres).half().cpu()[rows])
        targets.append(own[rows])
    return Proposed(torch.cat(surveys), torch.from_numpy(np.concatenate(targets)))


def _targets(points: np.ndarray, field: Field, corpus: Corpus, source: int) -> np.ndarray:
    """Each labelled cell claims one proposal. The source's beliefs cover the rest."""
    targets = np.tile(corpus.beliefs[source, corpus.labels], (len(points), 1))
    cells = field.cells[field.cells["source"] < 0]
    distances = cdist(points, cells["centre"]).clip(max=_HIT_PX)
    for row, column in zip(*linear_sum_assignment(distances), strict=True):
        if distances[row, column] < _HIT_PX:
            label = cells["label"][column]
            targets[row] = np.nan if label == UNLABELLED else label == np.array(corpus.labels)
    return targets


def fit_names(
    network: LiteNetwork, sets: Sequence[Proposed], groups: Sequence[list[int]]
) -> tuple[np.ndarray, float]:
    """Unit vectors [trained classes, NAMED_CHANNELS], and the bias that they share.

    The best class of a group is taught the odds of the whole group. Otherwise a cell that is surely abnormal,
    but between two grades, would score low in both.
    """
    device = network.predict.weight.device
    survey, targets = torch.cat([own.survey for own in sets]), torch.cat([own.targets for own in sets])
    odds = [torch.where((own.targets == 1).any(dim=1), 1.0, _UNLABELLED_ODDS) for own in sets]
    steps = min(_STEPS, len(survey))
    draws = torch.multinomial(torch.cat([own / own.sum() for own in odds]), steps * _BATCH, replacement=True)
    names = nn.Parameter(torch.randn(targets.shape[1], NAMED_CHANNELS, device=device))
    bias, one = nn.Parameter(torch.tensor(-3.0, device=device)), torch.ones(1, device=device)
    for layer in network.named:
        if isinstance(layer, nn.Linear):
            layer.reset_parameters()
    network.named.train().requires_grad_()
    optimiser = torch.optim.AdamW(network.named.parameters(), weight_decay=_WEIGHT_DECAY)
    optimiser.add_param_group({"params": [names, bias], "weight_decay": 0})
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, _RATE, total_steps=steps)
    for rows in draws.split(_BATCH):
        logits = network.named(survey[rows].to(device).float()) @ nn.functional.normalize(names).T + bias
        own = targets[rows].to(device)
        best, wanted = logits.masked_fill(own.isnan(), -30), own.nan_to_num()
        loss = masked_bce(logits, own, one) + _GROUP_WEIGHT * sum(
            masked_bce(best[:, group].amax(dim=1), wanted[:, group].sum(dim=1).clamp(max=1), one)
            for group in groups
        )
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
    network.named.eval().requires_grad_(False)
    return nn.functional.normalize(names).detach().cpu().numpy(), bias.item()
