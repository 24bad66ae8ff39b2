"""Stage I for morph: lite's detector on the whole tile, then a close look at the cells that the tile owns."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from wsi_screen.extract.close_look import CloseLook
from wsi_screen.geometry.boxes import centres
from wsi_screen.networks.architecture import Frame
from wsi_screen.networks.lite import Lite
from wsi_screen.networks.model import Model
from wsi_screen.networks.morph import Morph, rays, runtime
from wsi_screen.networks.runtime.choice import run_network
from wsi_screen.networks.runtime.compiled import CompiledStageOne
from wsi_screen.store.regions import Regions


class MorphStageOne:
    def __init__(self, model: Model, device: str, **settings: Any) -> None:
        self._detector = detector = run_network(Lite().fetch(), device, **settings)
        self.name, self.batch_size, self.concurrency = (
            detector.name,
            detector.batch_size,
            detector.concurrency,
        )
        outliner, encoder = (
            runtime.compiled(model, part, self.concurrency)
            if isinstance(detector, CompiledStageOne)
            else runtime.eager(runtime.load_network(model, part), part, device)
            for part in ("outliner", "encoder")
        )
        self.look = CloseLook(outliner, encoder, model.spec.options.get("context_channels", 0))
        self._code_type, self._columns = model.spec.code_type(settings["lossless"]), Morph.columns

    def encode(self, tiles: list[np.ndarray], frames: Sequence[Frame] = ()) -> list[Regions]:
        frames = frames or [_whole(tile) for tile in tiles]
        found = self._detector.encode(tiles, frames)
        return [self._look_at(*each) for each in zip(tiles, frames, found, strict=True)]

    def _look_at(self, tile: np.ndarray, frame: Frame, found: Regions) -> Regions:
        found = found[frame.holds(found.box)]
        if not len(found):
            return Regions.none(self._columns)
        cell_score = detection_confidence(found.objectness)
        um_per_px = float(np.sqrt(frame.mpp.prod()))
        features, columns = self.look(
            tile, centres(found.box), cell_score, found.features(), frame.shown, um_per_px
        )
        return Regions.pack(found.box, cell_score, found.location, features, self._code_type, columns)


def detection_confidence(objectness: np.ndarray) -> np.ndarray:
    """The detector is less sure of cells from other laboratories, and its doubt must not hide them."""
    return 1 - (1 - objectness) ** 2


def _whole(tile: np.ndarray) -> Frame:
    box = np.array([0, 0, tile.shape[1], tile.shape[0]])
    return Frame(box, np.full(2, rays.MPP), box)
