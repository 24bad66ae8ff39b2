"""A model's scoring side: all that a store must carry to outlive the network."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from wsi_screen.heads.spm import Array, unit
from wsi_screen.networks.catalog import architecture_of
from wsi_screen.networks.model import Model, tensors_digest
from wsi_screen.networks.spec import ModelSpec
from wsi_screen.qupath import class_key
from wsi_screen.store.layout import digest
from wsi_screen.store.reading import Store

_VERSION = 1
"""Raise this when a head's formula changes, so that results from before and after are told apart."""
BOX_MEASUREMENTS = (
    *("nucleus_area_um2", "cell_area_um2", "nc_ratio", "atypia"),
    *("nucleus_darkness", "nucleus_irregularity", "nucleus_elongation"),
)
_PLACE = ("x", "y", "tile", "row", "location", "x1", "y1", "x2", "y2", "plane")


def adapt(embeddings: Array, weights: Mapping[str, Array]) -> Array:
    """The text adapter: a small network from the encoder's space to the regions'."""
    hidden = (embeddings @ weights["adapter_in"] + weights["adapter_bias"]).clip(min=0)
    return unit(hidden @ weights["adapter_out"] + embeddings @ weights["adapter_skip"])


@dataclass(frozen=True)
class Head:
    """`tensors` holds `scale` and `bias` [levels].

    It may hold an adapter, an affine map per level, and `names`: a learned vector for each trained text.
    """

    spec: ModelSpec
    sha256: str
    """Of the weights that shape the embedding, to which lessons and searches by example are tied."""
    tensors: Mapping[str, np.ndarray]
    has_cells: bool = False
    """Whether morph's cells lie beside this dense model's regions, so that its boxes have measurements."""
    matcher_type: ClassVar[Any] = None
    """The `Matcher` of a kind of head that brings its own."""

    @classmethod
    def of(cls, source: Store | Model) -> "Head":
        if not isinstance(source, Store):
            return cls(source.spec, source.embedding_id, architecture_of(source.spec).head_tensors(source))
        model = source.provenance.model
        return cls(
            ModelSpec.from_json(model["spec"]),
            model["embedding"],
            source.head_tensors(),
            bool(source.cell_store),
        )

    @cached_property
    def identity(self) -> str:
        """Scores can be ranked together only if this is equal."""
        return digest(
            [self.sha256, self.spec.to_json(), tensors_digest(self.tensors), self.has_cells, _VERSION]
        )

    @property
    def columns(self) -> list[str]:
        """What the model says of a cell, known before it has seen any."""
        if self.spec.is_dense:
            return [*_PLACE, *(BOX_MEASUREMENTS if self.has_cells else ())]
        stored = [name for name in architecture_of(self.spec).columns if "." not in name]
        judged = ["atypia", "group", "group_size"] if "nucleus" in stored else []
        return list(dict.fromkeys([*_PLACE, "cell_score", *stored, *judged]))

    @property
    def has_heads(self) -> bool:
        """Whether classes and attributes are linear heads on the embedding."""
        return "class_weight" in self.tensors

    def text_vectors(self, embeddings: np.ndarray) -> np.ndarray:
        if "adapter_in" not in self.tensors:
            return embeddings
        # In float32 the rounding depends on the number of threads, and shows in the scores' last digit.
        vectors = adapt(embeddings.astype(np.float64), self.tensors).astype(np.float32)
        spare = self.tensors.get("names", vectors).shape[-1] - vectors.shape[-1]
        return np.pad(vectors, [(0, 0)] * (vectors.ndim - 1) + [(0, spare)])

    def name_vectors(self, texts: Sequence[str], embeddings: np.ndarray) -> np.ndarray:
        if "names" not in self.tensors:
            return self.text_vectors(embeddings)
        learned = dict(zip(map(class_key, self.spec.trained_texts), self.tensors["names"], strict=False))
        pairs = zip(texts, self.text_vectors(embeddings), strict=True)
        return np.stack([learned.get(class_key(text), vector) for text, vector in pairs])

    def without_adapter(self) -> "Head":
        return replace(self, tensors={k: v for k, v in self.tensors.items() if not k.startswith("adapter_")})

    def embedding(self, features: np.ndarray, levels: np.ndarray) -> np.ndarray:
        """Stored features as region embeddings, which all levels share."""
        if "projection" not in self.tensors:
            return features
        projection, offset = self.tensors["projection"], self.tensors["projection_bias"]
        result = np.empty((len(features), projection.shape[1]), np.float32)
        for level in range(len(projection)):
            result[levels == level] = features[levels == level] @ projection[level].T + offset[level]
        return result

    def fold(self, vectors: np.ndarray, level: int) -> tuple[np.ndarray, np.ndarray]:
        """W and b with `vectors @ embedding.T == W @ features[:, :W.shape[1]].T + b`.

        Text may span only the leading channels; the rest then serve examples and look-alike search.
        """
        if "projection" not in self.tensors:
            return vectors, np.zeros((len(vectors), 1), np.float32)
        matrix, offset = (
            self.tensors[name][level, : vectors.shape[1]] for name in ("projection", "projection_bias")
        )
        return vectors @ matrix, vectors @ offset[:, None]
