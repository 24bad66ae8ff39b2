"""Stage I for morph: lite's detector on the whole tile, then a close look at the cells that the tile owns."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from wsi_screen.extract.close_look import CloseLook
from wsi_screen.geometry.boxes import centres
from wsi_screen.networks.architecture import Frame
from wsi_screen.networks.lite import Lite
from wsi_screen.networks.model import Model
from wsi_screen.networks.morph import Morph, rays
from wsi_screen.networks.morph.crops import crops_at
from wsi_screen.networks.runtime.choice import Compute
from wsi_screen.networks.runtime.detector import Detector
from wsi_screen.networks.runtime.known import known_tile
from wsi_screen.networks.runtime.network import Network
from wsi_screen.store.regions import Regions


class MorphStageOne:
    def __init__(self, model: Model, compute: Compute, lossless: bool) -> None:
        self._detector = detector = Detector(Lite().fetch(), compute, lossless)
        self.name, self.batch_size, self.concurrency = (
            detector.name,
            detector.batch_size,
            detector.concurrency,
        )
        pixels, nuclei = known_tile(192)
        outliner = _network(model, "segmenter", rays.around(pixels, nuclei[:8]), compute)
        encoder = _network(model, "encoder", crops_at(pixels, nuclei[:8]), compute)
        self.look = CloseLook(outliner, encoder, model.spec.options.get("context_channels", 0))
        self._code_type, self._columns = model.spec.code_type(lossless), Morph.columns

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


def _network(model: Model, part: str, known: np.ndarray, compute: Compute) -> Network:
    def build() -> Any:
        from wsi_screen.networks.morph.encoder import Embedder
        from wsi_screen.networks.morph.outliner import Outliner

        return model.load_into(Outliner() if part == "segmenter" else Embedder(), f"{part}.")

    def quantise(network: Any) -> None:
        from wsi_screen.networks.morph import int8

        int8.convert(network)

    key = f"{model.embedding_id[:24]}-{Morph.version}-{part}"
    return Network(key, build, known, compute, quantise=quantise)


def detection_confidence(objectness: np.ndarray) -> np.ndarray:
    """The detector is less sure of cells from other laboratories, and its doubt must not hide them."""
    return 1 - (1 - objectness) ** 2


def _whole(tile: np.ndarray) -> Frame:
    box = np.array([0, 0, tile.shape[1], tile.shape[0]])
    return Frame(box, np.full(2, rays.MPP), box)
