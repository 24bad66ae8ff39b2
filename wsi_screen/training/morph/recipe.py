"""The settings of a morph recipe."""

from typing import Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from wsi_screen.presets import ExpandedPath, Preset
from wsi_screen.training.recipe import Recipe, Source


class MorphSource(Source):
    fields: PositiveInt = 40
    """How many random fields a slide without labels supplies."""
    calibrate_on: list[str] = Field(default_factory=list)
    """Names of images to hold out beside the usual slice, which can miss a class that is in few images."""
    diagnoses: ExpandedPath | None = None
    """A table of fields without cell labels: `image`, `slide`, `diagnosis` and `split`."""
    negative: str = ""
    """The diagnosis of a slide on which every cell is normal, if it is not NILM, benign or the like."""
    masks: ExpandedPath | None = None
    """A folder of fields `NAME.jpg`, each with the mask of its nuclei as `NAME-nuclei.png`."""
    squames_marked: bool = False
    """Every squamous cell is marked, but for some in the crowds of a lesion. Other cells are not."""
    prefix: str = ""
    """Of the names of the fields in `masks` that are to be used."""
    attributes: ExpandedPath | None = None
    """A table with an `image` column, and a column for each attribute of that image's labelled cell."""
    blood: bool = False
    """Blood films. Their red cells are taught as background, and are cut out to make clots."""
    purple_above: PositiveFloat | None = None
    """For a Romanowsky stain: only chromatin absorbs this much more green light than blue."""
    detector_weight: NonNegativeFloat = 1.0
    """Its share of the real fields that the detector is shown. `weight` is its share for the encoder."""
    tumour_above_um2: PositiveFloat | None = None
    """For a slide of a known tumour: a nucleus this large is taken to be abnormal."""
    air_dried: bool = False
    """Drying spreads a cell, so these cells are also shown at the size that they would have if wet-fixed."""

    @property
    def is_compact(self) -> bool:
        """Whether its cells are small enough for the segmenter's guess to hold even in a crowd."""
        return self.air_dried or self.tumour_above_um2 is not None


class DetectorStage(Preset):
    steps: PositiveInt = 6000
    batch: PositiveInt = 32
    learning_rate: PositiveFloat = 1.5e-3


class MorphRecipe(Recipe):
    architecture: Literal["morph"]
    data: list[MorphSource] = Field(min_length=1)  # type: ignore[assignment]
    diagnosed_split: str = "train"
    """Which rows of a table of `diagnoses` to learn from."""
    hide: list[str] = Field(default_factory=list)
    """Classes whose labels and names training must not see."""
    calibration_share: float = Field(0.1, ge=0, lt=1)
    trunk_rate_share: PositiveFloat = 0.3
    """The learning rate of the encoder's top block, as a multiple of its heads'."""
    drawn_weight: NonNegativeFloat = 0.0
    """The share of the encoder's crops that are drawn, beside the sources' `weight`."""
    detector: DetectorStage = DetectorStage()
    aspirate_share: float = Field(0.52, ge=0, lt=1)
    """Of the detector's pictures, those that are pasted together from nuclei and blood."""
    outline_steps: PositiveInt = 2400
    encoder_depth: int = Field(6, ge=2, le=12)
    """How many of DINOv2-small's blocks the encoder keeps."""
    pasted_weight: NonNegativeFloat = 0.0
    """The share of the encoder's crops that come from pasted aspirates, beside the sources' `weight`."""
    false_alarms: float = Field(0.005, gt=0, lt=1)
    """The share of cells on held-out negative slides that the threshold aims to flag."""
