"""Fit the words on a finished trunk: the feature's matched part, and the text adapter.

In the main run the trained classes pull on both, and bend phrases towards meaning those classes. Here they
hardly have a say, so a phrase comes to follow its measurement, which is what carries over to a new class.
"""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from wsi_screen.networks.lite.network import LiteNetwork
from wsi_screen.networks.lite.pooling import CELL_RINGS, ring_means
from wsi_screen.threads import prefetch
from wsi_screen.training.lite.cells import Field
from wsi_screen.training.lite.corpus import Corpus
from wsi_screen.training.lite.language import Language
from wsi_screen.training.lite.tasks import described

_CROPS_PER_BATCH = 16
_BATCH = 256
_CELLS_PER_STEP = 45
"""The run is as long as its cells allow: each is drawn about six times."""
_RATE = 3e-3
_WEIGHT_DECAY = 0.05
_LOSS_WEIGHTS = {"phrase": 1.0, "silence": 1.0, "described": 0.3}


@dataclass(frozen=True)
class Sample:
    descriptions: Tensor
    cells: np.ndarray
    sources: np.ndarray


@torch.no_grad()
def sample_cells(network: LiteNetwork, corpus: Corpus, crops: int, rng: np.random.Generator) -> Sample:
    def draw(_: int) -> tuple[list[int], list[Field], np.ndarray, np.ndarray]:
        sources = corpus.sources(_CROPS_PER_BATCH, rng)
        fields = [corpus.crop(source, corpus.crop_px, rng) for source in sources]
        return sources, fields, *described(fields, rng)

    device, parts = network.predict.weight.device, []
    batches = prefetch(draw, range(0, crops, _CROPS_PER_BATCH), threads=1, ahead=2)
    for sources, fields, cells, image in batches:
        arrays = (np.stack([field.pixels for field in fields]), image, cells["centre"].copy())
        pixels, owners, centres = (torch.from_numpy(array).to(device) for array in arrays)
        descriptions = ring_means(network.dense(pixels)[0], owners, centres, CELL_RINGS)
        parts.append((descriptions.half().cpu().numpy(), cells, np.array(sources)[image]))
    every, cells, of_sources = map(np.concatenate, zip(*parts, strict=True))
    return Sample(torch.from_numpy(every), cells, of_sources)


def fit_words(network: LiteNetwork, language: Language, sample: Sample, rng: np.random.Generator) -> None:
    device, steps = network.predict.weight.device, max(len(sample.cells) // _CELLS_PER_STEP, 10)
    odds = np.bincount(sample.sources)[sample.sources] ** -0.5  # crowded sources would drown the others
    parameters = [*network.matched.parameters(), *language.parameters()]
    optimiser = torch.optim.AdamW(parameters, weight_decay=_WEIGHT_DECAY)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, _RATE, total_steps=steps)
    network.matched.train()
    for rows in rng.choice(len(odds), (steps, _BATCH), p=odds / odds.sum()):
        arrays = language.batch(sample.cells[rows], rng)
        batch = {name: torch.from_numpy(array).to(device) for name, array in arrays.items()}
        matched = network.matched(network.standardise(sample.descriptions[rows].to(device).float()))
        losses = language(matched, batch, 1.0)
        optimiser.zero_grad()
        torch.stack([weight * losses[name] for name, weight in _LOSS_WEIGHTS.items()]).sum().backward()
        optimiser.step()
        schedule.step()
    network.matched.eval()
