"""A training recipe, as in `pipelines/`."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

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


class Only:
    """Marks a setting that only these architectures use. The others refuse it."""

    def __init__(self, *architectures: str) -> None:
        self.architectures = architectures


class Source(Preset):
    """One data set."""

    labels: ExpandedPath | None = None
    images: ExpandedPath | None = None
    """The folder of images, or a slide. A slide without labels supplies `fields` random fields."""
    fields: Annotated[PositiveInt, Only("lite", "morph")] = 40
    mpp: PositiveFloat | None = None
    weight: PositiveFloat = 1.0
    """Its share of each batch."""
    stretched: Annotated[float, Only("lite")] = Field(0.0, ge=0, le=1)
    """The share of its crops whose contrast is stretched. Those teach what is a cell, but no class."""
    bloody: Annotated[float, Only("lite")] = Field(0.0, ge=0, le=1)
    """The share of its crops that get red cells, cut from the sources which set `red_cells_paler_than`."""
    complete: bool = False
    """Whether every cell is labelled. If not, what looks like a cell is never taught as background."""
    rename: dict[str, str] = Field(default_factory=dict)
    unlabelled: Annotated[dict[str, float], Only("lite")] = Field(default_factory=dict)
    """How likely an unlabelled cell is to be of each class. Classes left out are taught nothing by it."""
    typical: Annotated[dict[str, dict[str, float]], Only("lite")] = Field(default_factory=dict)
    """By class, values of traits that replace the measured ones where outlining fails."""
    red_cells_paler_than: Annotated[float, Only("lite", "morph")] = 0.0
    cells_darker_than: Annotated[float, Only("lite")] = math.inf
    """Optical densities of this stain, which overrule a teacher that is wrong or unsure."""

    def read(self) -> list[LabelledImage]:
        if self.labels is None:
            raise UsageError("This recipe learns only from labelled cells. Give `labels` for every data set.")
        images = read_dataset(self.labels, images=self.images, mpp=self.mpp)
        return [replace(image, complete=self.complete) for image in images]


class Recipe(Preset):
    architecture: Literal["lite", "cytospm"]
    out: ExpandedPath
    vocabulary: list[str] = Field(min_length=1)
    data: list[Source] = Field(min_length=1)
    start_from: str = "imagenet"
    """`imagenet`, `random`, or any model that `--model` takes."""
    text_encoder: Annotated[Literal["minilm", "biomedclip"] | None, Only("lite", "cytospm")] = None
    spm: SpmSettings | None = None
    """The default is that of the named model of this architecture."""
    mpp: Annotated[PositiveFloat | None, Only("lite", "cytospm")] = None
    crop: Annotated[int, Only("lite", "cytospm")] = Field(192, ge=64, multiple_of=32)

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
    structural_warmup_steps: Annotated[int, Only("lite", "cytospm")] = Field(200, ge=0)
    mixed_precision: bool = True
    """Applies on CUDA, and on CPUs that have bfloat16."""
    checkpoint_every: PositiveInt = 100
    seed: int = 0

    letterbox: Annotated[bool, Only("cytospm")] = False
    """Shrink whole images to `crop`, as the paper does, instead of cutting crops at `mpp`."""
    point_box_um: Annotated[PositiveFloat, Only("cytospm")] = 12.0
    frozen_stages: Annotated[int, Only("cytospm")] = Field(0, ge=0, le=4)
    """How many of the backbone's four stages keep their first weights, which saves time on a CPU."""

    keep_classes: Annotated[bool, Only("lite")] = True
    """If `start_from` knows classes that the data lacks, fit only the class vectors, so as to keep them."""
    trunk_rate_share: Annotated[PositiveFloat, Only("lite", "morph")] = 0.3
    freeze_stem: Annotated[bool, Only("lite")] = False
    """Saves a quarter of the time, once an earlier run has adapted the first layers."""
    drawn_weight: Annotated[float, Only("lite", "morph")] = Field(0.0, ge=0)
    drawn_bloody: Annotated[float, Only("lite")] = Field(0.0, ge=0, le=1)
    teacher: Annotated[str | None, Only("lite")] = None
    """A lite model that labels the cells which the data leaves unlabelled."""
    hide: Annotated[list[str], Only("lite", "morph")] = Field(default_factory=list)
    """Classes whose labels and names training must not see."""
    calibration_share: Annotated[float, Only("lite", "morph")] = Field(0.1, ge=0, lt=1)
    grounding_crops: Annotated[int, Only("lite")] = Field(4000, ge=0)
    naming_crops: Annotated[PositiveInt, Only("lite")] = 2000
    general_crops: Annotated[PositiveInt, Only("lite")] = 800
    """How many crops the matched, named and general parts of the feature are fitted to."""

    def unused_keys(self) -> list[str]:
        parts: dict[str, Preset] = {"": self} | {f"data.{k}.": source for k, source in enumerate(self.data)}
        return [
            prefix + key
            for prefix, part in parts.items()
            for key in sorted(part.model_fields_set)
            for mark in type(part).model_fields[key].metadata
            if isinstance(mark, Only) and self.architecture not in mark.architectures
        ]

    def spm_settings(self) -> SpmSettings:
        return self.spm or read_spec(bundled("models") / self.architecture).spm

    def classes(self) -> Classes:
        return Classes([load_vocabulary(name) for name in self.vocabulary], self.architecture)

    @property
    def checkpoints(self) -> Path:
        return self.out / "checkpoints"
