"""A model's settings, as `model.json` and every store record them."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from wsi_screen.geometry.grid import TileGrid
from wsi_screen.qupath import class_key

MODEL_FORMAT = 2
_CELLS_PER_MM2 = (100, 10_000)
"""From a sparse fluid to a thick smear."""


@dataclass(frozen=True)
class SpmSettings:
    top_p: float = 0.01
    top_q: float = 0.95
    tau: float = 0.1
    lambda1: float = 0.1
    lambda2: float = 0.05

    def regions_kept(self, count: int) -> int:
        return max(1, math.floor(self.top_p * count)) if self.top_p < 1 else min(round(self.top_p), count)

    def prompts_kept(self, count: int) -> int:
        if self.top_q == 0:
            return count
        if self.top_q < 1:  # the published model rounds a float32 product, halves to even
            return max(1, round(float(np.float32(self.top_q) * np.float32(count))))
        return min(round(self.top_q), count)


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
    def is_dense(self) -> bool:
        """Whether every location is a region, so that there are no findings until a vocabulary picks some."""
        return self.architecture == "cytospm"

    def tile_size(self, grid: TileGrid) -> tuple[int, int]:
        """Top-P takes a share of a dense model's locations, so its tile is not cut down to a small slide."""
        return (grid.tile, grid.tile) if self.is_dense else grid.snug_size()

    def likely_regions(self, tile_mm2: float) -> list[float]:
        """The fewest and the most that a tile is likely to have."""
        if not self.is_dense:
            return [density * tile_mm2 for density in _CELLS_PER_MM2]
        locations = sum((self.tile / stride) ** 2 for stride in (8, 16, 32))
        return [0.8 * locations, locations]  # the lower figure allows for compression

    def code_type(self, lossless: bool) -> str:
        """A dense model has thousands of regions to a tile, and gentle scores."""
        return "float32" if lossless else "uint8" if self.is_dense else "int16"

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
