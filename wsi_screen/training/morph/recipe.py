"""The settings of a morph recipe."""

from typing import Literal

from pydantic import Field, PositiveFloat, PositiveInt

from wsi_screen.presets import ExpandedPath
from wsi_screen.training.recipe import Recipe, Source


class MorphSource(Source):
    calibrate_on: list[str] = Field(default_factory=list)
    """Names of images to hold out beside the usual slice, which can miss a class that is in few images."""
    diagnoses: ExpandedPath | None = None
    """A table of fields without cell labels: `image`, `slide`, `diagnosis` and `split`."""
    negative: str = "NILM"
    """The diagnosis of a slide on which every cell is normal."""
    masks: ExpandedPath | None = None
    """A folder of fields `NAME.jpg`, each with the mask of its nuclei as `NAME-nuclei.png`."""
    tumour_above_um2: PositiveFloat | None = None
    """For a slide of a known tumour: a nucleus this large is taken to be abnormal."""
    air_dried: bool = False
    """Drying spreads a cell, so these cells are also shown at the size that they would have if wet-fixed."""

    @property
    def is_compact(self) -> bool:
        """Whether its cells are small enough for the outliner's guess to hold even in a crowd."""
        return self.air_dried or self.tumour_above_um2 is not None


class MorphRecipe(Recipe):
    architecture: Literal["morph"]  # type: ignore[assignment]
    data: list[MorphSource] = Field(min_length=1)  # type: ignore[assignment]
    diagnosed_split: str = "train"
    """Which rows of a table of `diagnoses` to learn from."""
    outline_steps: PositiveInt = 2400
    word_steps: PositiveInt = 3000
    false_alarms: float = Field(0.005, gt=0, lt=1)
    """The share of cells on held-out negative slides that the threshold aims to flag."""
