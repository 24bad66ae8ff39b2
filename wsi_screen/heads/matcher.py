"""Stage II: how well regions match the words of some classes. A model may replace any of its steps."""

from collections.abc import Sequence

import numpy as np

from wsi_screen.heads.atypia import sigmoid
from wsi_screen.heads.head import Head
from wsi_screen.heads.spm import Array, PromptBank
from wsi_screen.networks.text.embedding import embed_classes
from wsi_screen.store.regions import Regions, weights_for_codes
from wsi_screen.store.table import Table
from wsi_screen.vocabulary.schema import CellClass

_CACHED_ROWS = 2048
_PLACEHOLDER = "Debris"
"""Any text whose embedding is shipped. A class known by examples alone then needs no text encoder."""


class Matcher:
    """`match` sees one tile at a time; `weigh` and `scores` then see the whole table."""

    def __init__(self, head: Head, classes: Sequence[CellClass], use_names: bool = True) -> None:
        self.spec = spec = head.spec
        self.texts = [c.text_for(spec.architecture) for c in classes]
        self.width = 0 if head.has_heads else len(classes)
        """How many numbers `match` gives for a region. None are needed where heads describe the cells."""
        self.is_trained = np.array([spec.was_trained_on(text) for text in self.texts])
        self.unread: list[tuple[str, ...]] = [()] * len(classes)
        """For each class, the texts that mean nothing to the model."""
        self.is_readable, self.is_findable = np.ones((2, len(classes)), bool)

        spoken = [
            _PLACEHOLDER if c.is_wordless else text for c, text in zip(classes, self.texts, strict=True)
        ]
        prompts = [c.prompts or (text,) for c, text in zip(classes, spoken, strict=True)]
        of_names, of_prompts, mask = embed_classes(spec.text_encoder, spoken, prompts)
        self.bank = PromptBank(
            head.name_vectors(self.texts, of_names), head.text_vectors(of_prompts), mask, spec.spm
        )
        levels = range(len(head.tensors["scale"]))
        self._folded: list[Array] = [
            weights_for_codes(*head.fold(self.bank.vectors, level)) for level in levels
        ]
        self._scale: Array
        self._bias: Array
        self._scale, self._bias = (
            np.tile(head.tensors[key][:, None, None], (1, len(classes), 1)) for key in ("scale", "bias")
        )
        self.name_weight: Array = np.full((len(classes), 1), use_names, np.float32)
        self.ceiling = np.ones(len(classes), np.float32)
        if scale := spec.text_only:
            self._scale[:, ~self.is_trained], self._bias[:, ~self.is_trained] = scale.scale, scale.bias
            self.name_weight[~self.is_trained] *= scale.name_weight
            is_taught = np.array([bool(c.lesson and c.lesson.count) for c in classes])
            self.ceiling[~self.is_trained & ~is_taught] = scale.ceiling

    @property
    def rising_channels(self) -> int | None:
        """How many leading channels of a feature the words read, if more of one never lowers a score."""
        weights = np.stack(self._folded)[..., :-2]  # the last two are not for channels
        return weights.shape[-1] if (weights >= 0).all() and (self._scale > 0).all() else None

    def match(self, regions: Regions) -> np.ndarray:
        """[regions, width]. `regions` must be one whole tile, which is the Top-P window."""
        if not self.width:
            return np.empty((len(regions), 0), np.float32)
        if len(self._folded) == 1 and len(regions):
            return self._match_level(regions, 0)
        logits = np.empty((len(regions), len(self.texts)), np.float32)
        edges = np.searchsorted(regions.level, np.arange(len(self._folded) + 1))
        for level in np.flatnonzero(np.diff(edges)).tolist():
            rows = slice(edges[level], edges[level + 1])
            logits[rows] = self._match_level(regions[rows], level)
        return logits

    def _match_level(self, regions: Regions, level: int) -> np.ndarray:
        return self._logits(regions.similarity(self._folded[level]), level)

    def _logits(self, similarity: Array, level: int) -> Array:
        terms = self.bank.match(similarity, windowed=self.width > 0)
        total = terms.total(self.spec.spm, name_weight=self.name_weight)
        return (total * self._scale[level] + self._bias[level]).T

    def logits(self, matched: np.ndarray, cells: Table) -> np.ndarray:
        """[cells, classes], a new array, from what `match` gave or else from the cells' descriptions."""
        if self.width:
            return matched.copy()
        description, logits = cells["head.description"], np.empty((len(cells), len(self.texts)), np.float32)
        for start in range(0, len(cells), _CACHED_ROWS):
            rows = slice(start, start + _CACHED_ROWS)
            logits[rows] = self._logits(self.bank.vectors @ description[rows].T, 0)
        return logits

    def weigh(self, matched: np.ndarray, cells: Table) -> np.ndarray:
        """Logits [cells, classes], from `logits` and from any of the cells' columns."""
        return matched

    def scores(self, logits: np.ndarray, cells: Table) -> np.ndarray:
        return sigmoid(logits) * self.ceiling * cells.objectness[:, None]
