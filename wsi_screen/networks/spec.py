"""A model's settings, as `model.json` and every store record them."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any

from wsi_screen.errors import ModelError
from wsi_screen.heads.spm import SpmSettings
from wsi_screen.qupath import class_key

if TYPE_CHECKING:
    from wsi_screen.networks.architecture import Architecture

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
        from wsi_screen.networks.catalog import ARCHITECTURES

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
