"""A training recipe, as in `pipelines/`."""

from dataclasses import replace
from pathlib import Path
from typing import Literal

from pydantic import Field, PositiveFloat, PositiveInt

from wsi_screen.errors import UsageError
from wsi_screen.heads.spm import SpmSettings
from wsi_screen.networks.model import read_spec
from wsi_screen.paths import bundled
from wsi_screen.presets import ExpandedPath, Preset
from wsi_screen.training.datasets.classes import Classes
from wsi_screen.training.datasets.formats import read_dataset
from wsi_screen.training.datasets.images import LabelledImage
from wsi_screen.vocabulary.loading import load_vocabulary


class Source(Preset):
    """One data set."""

    labels: ExpandedPath | None = None
    images: ExpandedPath | None = None
    """The folder of images, or a slide."""
    mpp: PositiveFloat | None = None
    weight: PositiveFloat = 1.0
    """Its share of each batch."""
    complete: bool = False
    """Whether every cell is labelled. If not, what looks like a cell is never taught as background."""
    rename: dict[str, str] = Field(default_factory=dict)

    def read(self) -> list[LabelledImage]:
        if self.labels is None:
            raise UsageError("This recipe learns only from labelled cells. Give `labels` for every data set.")
        images = read_dataset(self.labels, images=self.images, mpp=self.mpp)
        return [replace(image, complete=self.complete) for image in images]


class Recipe(Preset):
    architecture: str
    out: ExpandedPath
    vocabulary: list[str] = Field(min_length=1)
    data: list[Source] = Field(min_length=1)
    start_from: str = "imagenet"
    """`imagenet`, `random`, or any model that `--model` takes."""
    spm: SpmSettings | None = None
    """The default is that of the named model of this architecture."""

    steps: PositiveInt | None = None
    epochs: PositiveInt = 12
    """Used if `steps` is not given."""
    batch: PositiveInt = 8
    """Over all processes together."""
    learning_rate: PositiveFloat = 3e-4
    weight_decay: float = Field(0.05, ge=0)
    warmup_steps: int = Field(100, ge=0)
    decay_from: float = Field(0.0, ge=0, lt=1)
    """The share of the run after which the cosine decay starts."""
    mixed_precision: bool = True
    """Applies on CUDA, and on CPUs that have bfloat16."""
    checkpoint_every: PositiveInt = 100
    seed: int = 0

    def spm_settings(self) -> SpmSettings:
        return self.spm or read_spec(bundled("models") / self.architecture).spm

    def classes(self) -> Classes:
        return Classes([load_vocabulary(name) for name in self.vocabulary], self.architecture)

    @property
    def checkpoints(self) -> Path:
        return self.out / "checkpoints"


class CytoSpmRecipe(Recipe):
    architecture: Literal["cytospm"]
    text_encoder: Literal["minilm", "biomedclip"] | None = None
    mpp: PositiveFloat | None = None
    crop: int = Field(192, ge=64, multiple_of=32)
    structural_warmup_steps: int = Field(200, ge=0)
    letterbox: bool = False
    """Shrink whole images to `crop`, as the paper does, instead of cutting crops at `mpp`."""
    point_box_um: PositiveFloat = 12.0
    frozen_stages: int = Field(0, ge=0, le=4)
    """How many of the backbone's four stages keep their first weights, which saves time on a CPU."""
