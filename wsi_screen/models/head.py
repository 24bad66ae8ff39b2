"""A model's settings and its scoring side: all that a store must carry to outlive the network."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from wsi_screen.errors import ModelError
from wsi_screen.models.spm import Array, SpmSettings, unit
from wsi_screen.qupath import class_key
from wsi_screen.store.reading import Store

if TYPE_CHECKING:
    from wsi_screen.models.architecture import Architecture

MODEL_FORMAT = 1


@dataclass(frozen=True)
class TextOnlyScale:
    """How classes that the model never saw are scored, where that was calibrated apart."""

    name_weight: float
    """An unfamiliar name is mostly noise, so the prompts must be able to outvote it."""
    scale: float
    bias: float
    ceiling: float
    """Words alone never make a confident call."""


@dataclass(frozen=True)
class ModelSpec:
    name: str
    architecture: str
    text_encoder: str
    mpp: float
    tile: int
    """The side of a tile, which is also the window that Top-P is taken over."""
    margin: int
    nms_iou: float
    min_score: float
    calibrated: bool
    spm: SpmSettings = field(default_factory=SpmSettings)
    text_only: TextOnlyScale | None = None
    trained_texts: tuple[str, ...] = ()
    """Every text under which the model saw labelled real cells."""
    stored_channels: int = 256
    embedding_channels: int = 512
    group_channels: int = 0
    """How many of the embedding's last channels describe a cell's surroundings rather than itself."""
    detector_sha256: str | None = None
    """If set, cell ids follow from it instead of from all the weights, and so survive a better encoder."""
    options: dict[str, Any] = field(default_factory=dict, hash=False)
    """Settings that only this architecture has."""
    format: int = MODEL_FORMAT

    @property
    def kind(self) -> "Architecture":
        from wsi_screen.models.catalog import ARCHITECTURES

        if self.architecture not in ARCHITECTURES:
            raise ModelError(f"The architecture {self.architecture!r} is not known. Upgrade wsi-screen.")
        return ARCHITECTURES[self.architecture]

    def code_type(self, lossless: bool) -> str:
        return "float32" if lossless else self.kind.code_type

    def was_trained_on(self, text: str) -> bool:
        return class_key(text) in map(class_key, self.trained_texts)

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, values: Mapping[str, Any]) -> "ModelSpec":
        nested = {
            "spm": SpmSettings(**values["spm"]),
            "text_only": TextOnlyScale(**values["text_only"]) if values.get("text_only") else None,
            "trained_texts": tuple(values["trained_texts"]),
        }
        return cls(**{**values, **nested})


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
    tensors: Mapping[str, np.ndarray]

    @classmethod
    def of(cls, store: Store) -> "Head":
        model = store.provenance.model
        return cls(ModelSpec.from_json(model["spec"]), model["sha256"], store.head_tensors())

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
