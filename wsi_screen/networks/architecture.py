"""What a model must say and do. The defaults suit a bundled detector that gives one region per cell."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from wsi_screen.geometry.boxes import centres
from wsi_screen.geometry.windows import Window
from wsi_screen.networks.hub import HubFile
from wsi_screen.networks.model import Model
from wsi_screen.paths import bundled
from wsi_screen.store.regions import Regions

if TYPE_CHECKING:
    from torch import nn


@dataclass(frozen=True)
class Frame:
    """Where a tile's cells count, and at what scale, in the tile's own pixels."""

    core: np.ndarray
    mpp: np.ndarray
    shown: np.ndarray
    """The part of the tile that is slide. The rest is padding, which cuts off any cell that reaches it."""
    windows: tuple[Window, ...] = ()
    """If there are any, the tile is bare glass outside them, and a detector need look nowhere else."""

    def holds(self, boxes: np.ndarray) -> np.ndarray:
        return np.asarray(((centres(boxes) >= self.core[:2]) & (centres(boxes) < self.core[2:])).all(axis=1))


class StageOne(Protocol):
    name: str
    batch_size: int
    concurrency: int
    """How many batches may usefully be in flight at once."""

    def encode(self, tiles: list[np.ndarray], frames: Sequence[Frame] = ()) -> list[Regions]:
        """Regions for each RGB tile, in the tile's own pixels. Those outside its frame may be left out."""
        ...


class Architecture:
    name: str
    description: str
    location_stride: int | None = None
    """If locations number a grid of this step row by row, a dusty tile can be run as small windows."""
    looks_between_windows = True
    """Whether Stage I needs the rest of such a tile's pixels too."""
    version = 1
    """Raise this when Stage I computes differently, so that earlier stores are told apart."""
    columns: Mapping[str, tuple[int, ...]] = MappingProxyType({})
    """What Stage I adds to a region, by shape. `x`, `y` and outlines (n, 2) are in the tile's pixels."""

    def downloads(self) -> Sequence[HubFile]:
        """What must be fetched before a slide can be screened."""
        return ()

    def fetch(self) -> Model:
        return _bundled_model(self.name)

    def head_tensors(self, model: Model) -> Mapping[str, np.ndarray]:
        return model.tensors("head.")

    def network(self, model: Model) -> "nn.Module":
        """From a batch of tiles to `Proposals`."""
        raise NotImplementedError

    def optimise(self, network: Any) -> None:
        """Make the network faster on a CPU, just before it is compiled."""


@cache
def _bundled_model(name: str) -> Model:
    """The same one each time, so that its weights are hashed once."""
    return Model.from_folder(bundled("models") / name)
