"""A case as multiple-instance learning sees it: a bag of rows, summed up so that hundreds fit in memory."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wsi_screen.heads.case import softmax

_SHARPNESS = 8.0
"""A row's attention is its odds of being abnormal to this power, so that a few cells outweigh 30,000."""


def fixed_attention(channels: int, has_atypia: bool) -> np.ndarray:
    """The poolings that need no learning: the mean, then the most atypical and the most suspect rows.

    With `has_atypia`, the last channel is the logit of atypia, and the one before that of suspicion.
    """
    attention = np.zeros((1 + 2 * has_atypia, channels), np.float32)
    attention[1:2, -1] = attention[2:, -2:-1] = _SHARPNESS
    return attention


@dataclass(frozen=True)
class Bag:
    pooled: np.ndarray
    """[poolings, channels], of every row, by `fixed_attention`."""
    sample: np.ndarray
    """[rows, channels]"""
    log_counts: np.ndarray
    """Of how many rows each one of the sample stands for."""

    @classmethod
    def of(cls, features: np.ndarray, has_atypia: bool, room: int) -> "Bag":
        """The sample has the most atypical rows and the most outlying, where rare evidence would be. The
        others are drawn at random."""
        pooled = softmax(fixed_attention(features.shape[1], has_atypia) @ features.T) @ features
        if len(features) <= room:
            return cls(pooled, features, np.zeros(len(features), np.float32))
        distances = np.square((features - pooled[0]) / (features.std(axis=0) + 1e-6)).sum(axis=1)
        rankings = [distances, features[:, -1]] if has_atypia else [distances]
        kept = np.unique([np.argsort(-ranking)[: room // 2 // len(rankings)] for ranking in rankings])
        others = np.delete(np.arange(len(features)), kept)
        drawn = np.random.default_rng(0).choice(others, room - len(kept), replace=False)
        log_counts = np.repeat([0, np.log(len(others) / len(drawn))], [len(kept), len(drawn)])
        return cls(pooled, features[np.append(kept, drawn)], log_counts.astype(np.float32))

    @classmethod
    def single(cls, values: Sequence[float] | np.ndarray) -> "Bag":
        """Of one row: what a control knows of a case."""
        return cls.of(np.array([values], np.float32), has_atypia=False, room=1)

    def pooled_by(self, attention: np.ndarray) -> np.ndarray:
        """Exact for a fixed attention, and otherwise estimated from the sample."""
        is_fixed = (attention[:, None] == fixed_attention(self.pooled.shape[1], len(self.pooled) > 1)).all(
            axis=2
        )
        if is_fixed.any(axis=1).all():
            return self.pooled[is_fixed.argmax(axis=1)]
        estimates = softmax(attention @ self.sample.T + self.log_counts) @ self.sample
        return np.where(is_fixed.any(axis=1, keepdims=True), self.pooled[is_fixed.argmax(axis=1)], estimates)
