"""The two phases: the whole network on crops, then only the text side, on remembered descriptions."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from wsi_screen.detector.networks.lite import GENERAL_CHANNELS, LiteNetwork
from wsi_screen.training.lite.cells import UNLABELLED, Field, new_cells
from wsi_screen.training.lite.corpus import Corpus
from wsi_screen.training.lite.language import Language
from wsi_screen.training.lite.targets import dense_targets
from wsi_screen.training.loop import Task

_CENTRE_JITTER_PX = 1.2
_UNMEASURED_PER_CROP = 12


def _described(crops: list[Field], rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The cells that have something to teach the embedding, and the crop of each."""
    chosen = []
    for crop in crops:
        cells = crop.cells[
            ((crop.cells["centre"] > 3) & (crop.cells["centre"] < len(crop.pixels) - 3)).all(axis=1)
        ]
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
        cells, image = _described(crops, rng)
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
        description = self.network.describe(levels, batch["image"], batch["centres"])
        with torch.autocast(maps.device.type, enabled=False):
            losses = self.language(self.network.matched(self.network.standardise(description)), batch, ramp)
        return losses | {
            "heat": 2 * (heat_loss * weight * per_crop).sum() / count,
            "box": (box_loss * box_weight * per_crop).sum() / count,
        }


class PolishTask(Task):
    """A step costs a hundredth of one on pixels, so the adapter can meet every phrase many times."""

    def __init__(
        self, network: LiteNetwork, language: Language, corpus: Corpus, crops: int, seed: int
    ) -> None:
        super().__init__()
        self.matched, self.language = network.matched, language
        rng, device = np.random.default_rng(seed), network.predict.weight.device
        cells, descriptions = [], []
        with torch.no_grad():
            for _ in range(-(-crops // 16)):
                fields = corpus.crops(16, rng)
                some, image = _described(fields, rng)
                pixels, centres = np.stack([f.pixels for f in fields]), np.ascontiguousarray(some["centre"])
                inputs = [torch.from_numpy(array).to(device) for array in (pixels, image, centres)]
                description = network.describe(network.dense(inputs[0])[0], *inputs[1:])
                descriptions.append(network.standardise(description).cpu().numpy())
                cells.append(some)
        self._cells, self._descriptions = np.concatenate(cells), np.concatenate(descriptions)

    def batch(self, size: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
        rows = rng.integers(len(self._cells), size=size)
        return self.language.batch(self._cells[rows], rng) | {"descriptions": self._descriptions[rows]}

    def forward(self, batch: dict[str, Tensor], ramp: float) -> dict[str, Tensor]:
        return self.language(self.matched(batch["descriptions"]), batch, ramp)

    @torch.no_grad()
    def fit_general(self, network: LiteNetwork) -> None:
        """Principal components, half whitened: full whitening would raise noise to the level of signal."""
        described = torch.from_numpy(self._descriptions[self._cells["presence"] != 0])
        variances, directions = torch.linalg.eigh(described.T.cov())
        variances, directions = (
            variances[-GENERAL_CHANNELS:].flip(0),
            directions[:, -GENERAL_CHANNELS:].flip(1),
        )
        weight = (directions * variances.clamp(min=1e-3) ** -0.25).T
        network.general.weight.copy_(weight)
        network.general.bias.copy_(-weight @ described.mean(0))
