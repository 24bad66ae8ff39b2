"""What every network returns."""

from typing import NamedTuple

from torch import Tensor


class Proposals(NamedTuple):
    """One row per region, ordered by image, then by level."""

    image: Tensor
    location: Tensor
    """The region's place in the network's output grids: its identity within a tile."""
    level: Tensor
    box: Tensor
    objectness: Tensor
    feature: Tensor
    heat_map: Tensor | None = None
    """What the regions are the peaks of. NaN has no peaks, and would otherwise pass for an empty tile."""
    sheet: Tensor | None = None
    """[images, height / 8, width / 8]: the probability that a place is a crowded sheet of cells."""
