"""The text side of training: the adapter, and the losses that tie cells to classes and to phrases."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from wsi_screen.heads.head import adapt
from wsi_screen.heads.spm import PromptBank, SpmSettings
from wsi_screen.networks.lite.network import MATCHED_CHANNELS
from wsi_screen.networks.text.embedding import embed
from wsi_screen.training.lite.cells import UNLABELLED
from wsi_screen.training.lite.corpus import Corpus
from wsi_screen.training.lite.phrases import Lexicon
from wsi_screen.vocabulary.schema import CellClass

_HIDDEN = 320
_PHRASES_PER_STEP = 320
_PROMPTS_PER_CLASS = 16
_TEXT_NOISE = 0.012
"""Per component of a unit embedding: about the distance between two spellings of a phrase."""
_BELIEF_WEIGHT = 0.5
_DESCRIBED_SCALE = 2.0
_TRUTH_RANGE = (0.04, 0.8)
"""A prototype adds up its prompts.

Bounding their logits keeps one very true prompt from excusing a false one.
"""


def names_of(cell_class: CellClass) -> list[str]:
    return list(dict.fromkeys([cell_class.text_for("lite"), cell_class.name, *cell_class.aliases]))


class Language(nn.Module):
    def __init__(
        self, classes: tuple[CellClass, ...], corpus: Corpus, encoder: str, settings: SpmSettings
    ) -> None:
        super().__init__()
        self._settings, self._lexicon = settings, Lexicon()
        self._labels = np.array(corpus.labels)
        self._beliefs = corpus.beliefs[:, corpus.labels]
        trained = [classes[label] for label in corpus.labels]
        of_classes = [text for c in trained for text in (*names_of(c), *c.prompts)]
        texts = [*self._lexicon.texts, *self._lexicon.silent, *of_classes]
        row_of = {text: row for row, text in enumerate(texts)}
        self._names = [[row_of[text] for text in names_of(c)] for c in trained]
        self._prompts = [[row_of[text] for text in c.prompts] for c in trained]
        self.embeddings: Tensor
        self.register_buffer("embeddings", torch.from_numpy(embed(encoder, texts)), persistent=False)
        width = self.embeddings.shape[1]
        self.adapter = nn.ParameterDict(
            {
                "adapter_in": torch.randn(width, _HIDDEN) * 0.1,
                "adapter_bias": torch.zeros(_HIDDEN),
                "adapter_out": torch.randn(_HIDDEN, MATCHED_CHANNELS) * 0.03,
                "adapter_skip": torch.randn(width, MATCHED_CHANNELS) * 0.1,
            }
        )
        self.bias = nn.Parameter(torch.tensor([-2.5]))

    def tensors(self) -> dict[str, np.ndarray]:
        return {name: value.detach().cpu().numpy() for name, value in self.adapter.items()}

    def batch(self, cells: np.ndarray, rng: np.random.Generator) -> dict[str, np.ndarray]:
        """Targets for `cells`, and this step's wording: one name and some prompts of each class."""
        names = np.array([rows[0] if rng.random() < 0.5 else rng.choice(rows) for rows in self._names])
        prompts = np.full((len(names), _PROMPTS_PER_CLASS), -1)
        for number, rows in enumerate(self._prompts):
            chosen = (
                rng.permutation(rows)[: rng.integers(8, _PROMPTS_PER_CLASS + 1)] if rows else names[[number]]
            )
            prompts[number, : len(chosen)] = chosen
        is_labelled = (cells["label"] != UNLABELLED)[:, None]
        is_of_class = cells["label"][:, None] == self._labels
        targets = np.where(is_labelled, is_of_class, self._beliefs[cells["source"]])
        phrases = rng.choice(len(self._lexicon.texts), _PHRASES_PER_STEP, p=self._lexicon.odds)
        return {
            "names": names,
            "prompts": prompts,
            "class_targets": targets.astype(np.float32),
            "class_weights": np.where(is_labelled, 1, _BELIEF_WEIGHT).astype(np.float32),
            "phrases": phrases,
            "meanings": self._lexicon.meanings[phrases],
            "silent": len(self._lexicon.texts) + rng.integers(len(self._lexicon.silent), size=16),
            "traits": np.ascontiguousarray(cells["traits"]),
        }

    def forward(self, matched: Tensor, batch: dict[str, Tensor], ramp: float) -> dict[str, Tensor]:
        """The cells of a batch are about as many as a tile's, and serve as one Top-P window."""
        names, prompts = self._vectors(batch["names"]), self._vectors(batch["prompts"].clamp(min=0))
        bank = PromptBank(names, prompts, batch["prompts"] >= 0, self._settings)
        logits = bank.match(bank.vectors @ matched.T).total(self._settings, ramp=ramp).T + self.bias
        truth = self._lexicon.truth(batch["traits"], batch["meanings"])
        truth = _TRUTH_RANGE[0] + truth * (_TRUTH_RANGE[1] - _TRUTH_RANGE[0])
        return {
            "class": 12 * masked_bce(logits, batch["class_targets"], batch["class_weights"]),
            "described": 0.15 * self._described(matched, bank, batch),
            "phrase": 3 * masked_bce(matched @ self._vectors(batch["phrases"]).T, truth, truth.new_ones(1)),
            "silence": 0.02 * (matched @ self._vectors(batch["silent"]).T).square().mean(),
        }

    def _described(self, matched: Tensor, bank: PromptBank, batch: dict[str, Tensor]) -> Tensor:
        """A labelled cell should fit its own class's prompts best, which corrects what outlining got wrong.

        Only the cells move: phrases that moved would come to mean the trained classes.
        """
        prototypes = bank.match(bank.vectors.detach() @ matched.T).prototype.T
        is_own = batch["class_targets"] == 1
        return -(_DESCRIBED_SCALE * prototypes).log_softmax(dim=1)[is_own].sum() / is_own.sum().clamp(min=1)

    def _vectors(self, rows: Tensor) -> Tensor:
        embeddings = self.embeddings[rows]
        return adapt(embeddings + _TEXT_NOISE * torch.randn_like(embeddings), dict(self.adapter.items()))


def masked_bce(logits: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
    weights = weights * ~targets.isnan()
    losses = functional.binary_cross_entropy_with_logits(logits, targets.nan_to_num(), reduction="none")
    return (losses * weights).sum() / weights.sum().clamp(min=1)
