"""Stage I for morph: the detector on whole tiles, then the segmenter and the encoder on their cells."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from wsi_screen.extract.cells import describe_cells
from wsi_screen.extract.sampling import Sampler, TensorSampler
from wsi_screen.geometry.boxes import centres
from wsi_screen.networks.architecture import Frame
from wsi_screen.networks.model import Model
from wsi_screen.networks.morph import Morph, rays
from wsi_screen.networks.morph.crops import crops_at
from wsi_screen.networks.runtime.choice import Compute
from wsi_screen.networks.runtime.detector import Detector
from wsi_screen.networks.runtime.known import known_tile
from wsi_screen.networks.runtime.network import Network
from wsi_screen.store.regions import Regions

_CPU_BATCH = {"segmenter": 16, "encoder": 8}
_FEWEST_TILES = 2
"""Larger batches of cells spare calls, but the last is filled up with copies. Tiles share that waste."""


class MorphStageOne:
    def __init__(self, model: Model, compute: Compute, lossless: bool) -> None:
        self._detector = detector = Detector(model, compute, lossless)
        self.name, self.concurrency = detector.name, detector.concurrency
        self.batch_size = max(detector.batch_size, _FEWEST_TILES)
        pixels, nuclei = known_tile(192)
        self.segmenter = cell_network(model, "segmenter", rays.around(pixels, nuclei[:8]), compute)
        self.encoder = cell_network(model, "encoder", crops_at(pixels, nuclei[:8]), compute)
        self._device, self._code_type = compute.device, model.spec.code_type(lossless)
        self._context_channels = model.spec.options.get("context_channels", 0)

    def encode(self, tiles: list[np.ndarray], frames: Sequence[Frame] = ()) -> list[Regions]:
        frames = frames or [_whole(tile) for tile in tiles]
        detected = zip(self._detector.encode(tiles, frames), frames, strict=True)
        owned = [regions[frame.holds(regions.box)] for regions, frame in detected]
        counts = [len(regions) for regions in owned]
        described = self._describe(tiles, frames, owned) if sum(counts) else None
        spans = pairwise(np.cumsum([0, *counts]))
        return [
            replace(
                described[start:stop] if described and stop > start else Regions.none(Morph.columns),
                maps=regions.maps,
            )
            for regions, (start, stop) in zip(owned, spans, strict=True)
        ]

    def _describe(self, tiles: list[np.ndarray], frames: Sequence[Frame], owned: list[Regions]) -> Regions:
        found, tile = Regions.join(owned), np.repeat(np.arange(len(owned)), list(map(len, owned)))
        shown_px = np.round([frame.shown for frame in frames]).astype(int)
        shown_px[:, 2:] = np.maximum(shown_px[:, 2:], shown_px[:, :2] + 1)
        sampler = (
            Sampler(tiles, shown_px)
            if self._device == "cpu"
            else TensorSampler(tiles, shown_px, self._device)
        )
        cell_score, um_per_px = detection_confidence(found.objectness), float(np.sqrt(frames[0].mpp.prod()))
        described = describe_cells(
            sampler, self.segmenter, self.encoder, tile, centres(found.box), cell_score, um_per_px
        )
        columns = {name: sampler.get(values) for name, values in described.items()}
        embedding = columns.pop("embedding")
        if self._context_channels:
            embedding = np.hstack([embedding, found.features()[:, -self._context_channels :]])
        return Regions.pack(found.box, cell_score, found.location, embedding, self._code_type, columns)


def cell_network(model: Model, part: str, known: np.ndarray, compute: Compute) -> Network:
    def build() -> Any:
        from wsi_screen.networks.morph.encoder import Encoder
        from wsi_screen.networks.morph.segmenter import Segmenter

        network = Segmenter() if part == "segmenter" else Encoder(model.spec.options["encoder_depth"])
        return model.load_into(network, f"{part}.")

    def quantise(network: Any) -> None:
        from wsi_screen.networks.morph import int8

        int8.convert(network)

    key = f"{model.embedding_id[:24]}-{Morph.version}-{part}"
    return Network(
        key,
        build,
        known,
        compute,
        quantise=quantise,
        batch=_CPU_BATCH[part],
        gpu_batch=TensorSampler.cells_at_once,
    )


def detection_confidence(objectness: np.ndarray) -> np.ndarray:
    """The detector is less sure of cells from other laboratories, and its doubt must not hide them."""
    return 1 - (1 - objectness) ** 2


def _whole(tile: np.ndarray) -> Frame:
    box = np.array([0, 0, tile.shape[1], tile.shape[0]])
    return Frame(box, np.full(2, rays.MPP), box)
