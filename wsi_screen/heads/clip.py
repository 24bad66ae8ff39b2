"""Zero-shot classes on an added embedding: SPM through a CLIP model's text tower, then a softmax."""

from collections.abc import Sequence

import numpy as np

from wsi_screen.heads.head import Head
from wsi_screen.heads.matcher import Matcher
from wsi_screen.heads.spm import PromptBank, unit
from wsi_screen.networks.text.embedding import embed_classes
from wsi_screen.store.regions import Regions
from wsi_screen.store.table import Table
from wsi_screen.vocabulary.schema import CellClass

_CEILING = 0.6
"""As with the bundled models, words alone never make a confident call."""


class ClipMatcher(Matcher):
    """An encoder with no text tower reads no class, which leaves examples and criteria."""

    def __init__(self, head: Head, classes: Sequence[CellClass], use_names: bool = True) -> None:
        self.spec = spec = head.spec
        self.texts = [c.text_for(spec.architecture) for c in classes]
        self.is_readable = np.array([bool(spec.text_encoder) and not c.is_wordless for c in classes])
        self.is_trained, self.is_findable = np.zeros(len(classes), bool), np.ones(len(classes), bool)
        self.unread = [()] * len(classes)
        self.width, self._use_names = int(self.is_readable.sum()), use_names
        if self.width:
            read = np.flatnonzero(self.is_readable).tolist()
            names, prompts = (
                [self.texts[k] for k in read],
                [classes[k].prompts or (self.texts[k],) for k in read],
            )
            self.bank = PromptBank(*embed_classes(spec.text_encoder, names, prompts), spec.spm)

    def match(self, regions: Regions) -> np.ndarray:
        similarity = self.bank.vectors @ unit(regions.features()).T
        return self.bank.match(similarity).total(self.spec.spm, name_weight=self._use_names).T

    def logits(self, matched: np.ndarray, cells: Table) -> np.ndarray:
        logits = np.zeros((len(cells), len(self.texts)), np.float32)
        logits[:, self.is_readable] = matched
        return logits

    def scores(self, logits: np.ndarray, cells: Table) -> np.ndarray:
        """A lone text, as in a search, has no rival to be weighed against. It scores its similarity."""
        if self.width > 1:
            scaled = np.where(self.is_readable, logits * self.spec.options["logit_scale"], -np.inf)
            odds = np.exp(scaled - scaled.max(axis=1, keepdims=True))
            shares = odds / odds.sum(axis=1, keepdims=True)
        else:
            shares = (1 + logits / (1 + self.spec.spm.lambda1 + self.spec.spm.lambda2)) / 2
        return (_CEILING * shares * self.is_readable * cells.objectness[:, None]).astype(np.float32)


class ClipHead(Head):
    matcher_type = ClipMatcher

    @property
    def columns(self) -> list[str]:
        return self.spec.options["columns"]
