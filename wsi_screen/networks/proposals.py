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
