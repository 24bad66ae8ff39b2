"""One step of training: the dense maps of some crops, and the words for their cells."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from wsi_screen.networks.lite.network import LiteNetwork
from wsi_screen.networks.lite.pooling import CELL_RINGS, ring_means
from wsi_screen.training.lite.cells import UNLABELLED, Field, new_cells
from wsi_screen.training.lite.corpus import Corpus
from wsi_screen.training.lite.language import Language
from wsi_screen.training.lite.targets import dense_targets
from wsi_screen.training.loop import Task

_CENTRE_JITTER_PX = 1.2
_UNMEASURED_PER_CROP = 20


def described(crops: list[Field], rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The cells that have something to teach the embedding, and the crop of each."""
    chosen = []
    for crop in crops:
        centres = crop.cells["centre"]
        cells = crop.cells[((centres > 3) & (centres < len(crop.pixels) - 3)).all(axis=1)]
        known = (cells["label"] != UNLABELLED) | ~np.isnan(cells["traits"]).all(axis=1)
        believed = rng.permutation(np.flatnonzero(~known & (cells["source"] >= 0)))[:_UNMEASURED_PER_CROP]
        chosen.append(np.concatenate([cells[known], cells[believed]]))
    if sum(map(len, chosen)) < 2:  # batch normalisation needs two rows, even if they teach nothing
        chosen[0] = np.concatenate([chosen[0], new_cells(np.full((2, 2), 8.0), 8.0, np.nan)])
    cells = np.concatenate(chosen)
    cells["centre"] += rng.normal(0, _CENTRE_JITTER_PX, (len(cells), 2))
    return cells, np.repeat(np.arange(len(crops)), [len(part) for part in chosen])


class DetectTask(Task):
    def __init__(self, network: LiteNetwork, language: Language, corpus: Corpus, trunk_share: float) -> None:
        super().__init__()
        self.network, self.language = network, language
        self._corpus, self._trunk_share = corpus, trunk_share

    def rate_share(self, parameter: str) -> float:
        return self._trunk_share if parameter.startswith("network.trunk") else 1.0

    def batch(self, size: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
        crops = self._corpus.crops(size, rng)
        cells, image = described(crops, rng)
        return self.language.batch(cells, rng) | {
            "pixels": np.stack([crop.pixels for crop in crops]),
            "dense": np.stack([dense_targets(crop) for crop in crops]),
            "image": image,
            "centres": np.ascontiguousarray(cells["centre"]),
        }

    def forward(self, batch: dict[str, Tensor], ramp: float) -> dict[str, Tensor]:
        levels, maps = self.network.dense(batch["pixels"])
        heat, weight, box_weight = batch["dense"][:, :3].unbind(1)
        # Crowded drawn sheets would otherwise outweigh everything real in the batch.
        per_crop = (box_weight.sum((1, 2), keepdim=True) + 10) ** -0.5
        count = (box_weight * per_crop).sum().clamp(min=1)
        focal = (maps[:, 0].sigmoid() - heat).square()
        heat_loss = focal * functional.binary_cross_entropy_with_logits(maps[:, 0], heat, reduction="none")
        errors = (maps[:, 1:] - batch["dense"][:, 3:]).abs()
        box_loss = 0.25 * errors[:, :2].sum(1) + errors[:, 2:].sum(1)
        description = ring_means(levels, batch["image"], batch["centres"], CELL_RINGS)
        with torch.autocast(maps.device.type, enabled=False):
            losses = self.language(self.network.matched(self.network.standardise(description)), batch, ramp)
        return losses | {
            "heat": 2 * (heat_loss * weight * per_crop).sum() / count,
            "box": (box_loss * box_weight * per_crop).sum() / count,
        }
