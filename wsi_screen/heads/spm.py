"""Structural prompt matching. One implementation, for NumPy on a CPU and for torch in training or on a GPU.

It works on similarities, not on embeddings. The prototype p is a weighted sum of prompts, so v.p is the same
sum of similarities over |p|, and |p| follows from the prompts' Gram matrix. That is what lets a store keep
fewer channels than the embedding has.
"""

import copy
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from array_api_compat import array_namespace

from wsi_screen.networks.spec import SpmSettings

Array = Any
"""A NumPy array or a torch tensor."""

_ABSENT = -1e30


class Terms(NamedTuple):
    """Each [classes, regions], before any weighting."""

    name: Array
    prototype: Array
    best_prompt: Array

    def total(self, settings: SpmSettings, *, name_weight: Array = 1.0, ramp: float = 1.0) -> Array:
        structure = settings.lambda1 * self.prototype + settings.lambda2 * self.best_prompt
        return name_weight * self.name + ramp * structure


class PromptBank:
    """Unit-length names [C, D] and prompts [C, M, D], with `mask` [C, M] true for real prompts."""

    def __init__(self, names: Array, prompts: Array, mask: Array, settings: SpmSettings) -> None:
        xp = namespace_of(names)
        self.settings, self.mask = settings, mask
        self.names = unit(names)
        self.prompts = unit(prompts) * xp.astype(mask, prompts.dtype)[..., None]
        self._class_rows = xp.arange(len(names), device=names.device)[:, None]
        self._gram = self.prompts @ self.prompts.mT
        self.vectors = xp.concat([self.names, xp.reshape(self.prompts, (-1, names.shape[1]))])
        """[C + C * M, D]: the names, then the prompts. `match` takes similarities in this order."""
        kept = [settings.prompts_kept(count) for count in xp.sum(mask, axis=1).tolist()]
        self._kept = xp.asarray(kept, device=names.device)[:, None]

    def converted(self, convert: Callable[[np.ndarray], Array]) -> "PromptBank":
        other = copy.copy(self)
        vars(other).update({k: convert(v) for k, v in vars(self).items() if isinstance(v, np.ndarray)})
        return other

    def match(self, similarity: Array, *, windowed: bool = True) -> Terms:
        """The three terms for the regions of one window, from `vectors @ regions.T`.

        Without a window all prompts count alike, and no region's score depends on another's.
        """
        xp, (classes, slots) = namespace_of(similarity), self.mask.shape
        to_prompts = similarity[classes:].reshape(classes, slots, -1)
        best, kept = _max_over(to_prompts, self.mask), self.mask
        if not windowed:
            return Terms(similarity[:classes], self._prototype(xp.astype(kept, best.dtype), to_prompts), best)
        top = _largest(best, self.settings.regions_kept(best.shape[1]))  # Top-P
        support = xp.max(_no_gradient(to_prompts)[self._class_rows, :, top], axis=1)
        support = xp.where(self.mask, support, _ABSENT)
        if self.settings.top_q:
            kept = xp.argsort(xp.argsort(-support, axis=1, stable=True), axis=1) < self._kept  # Top-Q
            best = _max_over(to_prompts, kept)
        lead = xp.where(kept, support - xp.max(support, axis=1, keepdims=True), 0.0)
        weights = xp.exp(lead / self.settings.tau) * kept  # a softmax, once p is normalised
        return Terms(similarity[:classes], self._prototype(weights, to_prompts), best)

    def _prototype(self, weights: Array, to_prompts: Array) -> Array:
        weights = weights[:, None]
        length = (abs(weights @ _no_gradient(self._gram) @ weights.mT) + 1e-24) ** 0.5
        return (weights / length @ to_prompts)[:, 0]


def namespace_of(values: Array) -> Any:
    """NumPy follows the array standard by itself, and its wrapper takes a tenth of a second to import."""
    return np if isinstance(values, np.ndarray) else array_namespace(values)


def unit(vectors: Array) -> Array:
    xp = namespace_of(vectors)
    return vectors / xp.linalg.vector_norm(vectors, axis=-1, keepdims=True).clip(min=1e-12)


def _max_over(to_prompts: Array, chosen: Array) -> Array:
    if isinstance(to_prompts, np.ndarray):  # NumPy's masked maximum is not vectorised
        return np.array([terms[rows].max(axis=0) for terms, rows in zip(to_prompts, chosen, strict=True)])
    return to_prompts.masked_fill(~chosen[..., None], _ABSENT).amax(dim=1)


def _largest(values: Array, count: int) -> Array:
    if isinstance(values, np.ndarray):
        return values.argpartition(-count, axis=1)[:, -count:]
    return values.topk(count, dim=1).indices


def _no_gradient(values: Array) -> Array:
    return values if isinstance(values, np.ndarray) else values.detach()
