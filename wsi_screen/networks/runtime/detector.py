"""A model's detector on tiles. A tile of dusty glass is run as a few small windows."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from wsi_screen.errors import ModelError
from wsi_screen.geometry.boxes import centres
from wsi_screen.geometry.maps import MAP_STRIDE
from wsi_screen.geometry.windows import REACH, SIDE, Window
from wsi_screen.networks.architecture import Frame
from wsi_screen.networks.catalog import architecture_of
from wsi_screen.networks.model import Model
from wsi_screen.networks.runtime.choice import Compute
from wsi_screen.networks.runtime.known import known_tile
from wsi_screen.networks.runtime.network import Arrays, Network
from wsi_screen.store.regions import COLUMNS, Regions

_GPU_BATCH_PIXELS = 32 * 640**2


class Detector:
    def __init__(self, model: Model, compute: Compute, lossless: bool) -> None:
        spec, kind, code_type = model.spec, architecture_of(model.spec), model.spec.code_type(lossless)

        def build() -> Any:
            from wsi_screen.networks.runtime.eager import Packed

            return Packed(kind.network(model), code_type)

        self._stride = kind.location_stride
        self._network = Network(
            f"{model.embedding_id[:24]}-{kind.version}-{code_type}" + f"-{spec.tile}" * spec.is_dense,
            build,
            known_tile(spec.tile)[0][None],
            compute,
            quantise=lambda packed: kind.optimise(packed.network),
            batch=1,
            gpu_batch=compute.batch_size or max(1, _GPU_BATCH_PIXELS // spec.tile**2),
            summary=_summary,
            any_size=not spec.is_dense,
        )
        self.name, self.concurrency = self._network.name, self._network.concurrency
        self.batch_size = self._network.batch_size

    def encode(self, tiles: list[np.ndarray], frames: Sequence[Frame] = ()) -> list[Regions]:
        if self._stride is None or not frames:
            return self._detect(tiles)
        framed = list(zip(tiles, frames, strict=True))
        whole = iter(self._detect([tile for tile, frame in framed if not frame.windows]))
        parts = iter(self._detect([window.of(tile) for tile, frame in framed for window in frame.windows]))
        return [
            _as_one_tile([(window, next(parts)) for window in frame.windows], tile.shape, self._stride)
            if frame.windows
            else next(whole)
            for tile, frame in framed
        ]

    def _detect(self, images: list[np.ndarray]) -> list[Regions]:
        found = []
        for count, (image, table, codes, total, *sheets) in self._network.batches(images):
            if not np.isfinite(total).all():
                raise ModelError("The network's output is not finite. Try --device cpu, or other weights.")
            for index, (start, stop) in enumerate(pairwise(np.searchsorted(image, np.arange(count + 1)))):
                maps = {"sheet": (sheets[0][index] * 255).round().astype(np.uint8)} if sheets else {}
                found.append(Regions(table[start:stop], codes[start:stop], maps=maps))
        return found


def _summary(outputs: Arrays) -> Arrays:
    """Sums over the regions, with first moments. A weak peak, which rounding may lose, hardly counts."""
    _, table, codes, total, *sheets = outputs
    regions = Regions(table, codes)
    moments = (
        np.column_stack([np.ones(len(regions)), centres(regions.box) / 160 - 1]).T * regions.objectness**2
    )
    sizes = np.log(regions.box[:, 2:] - regions.box[:, :2] + 1)
    blocks = [sheet.reshape(4, -1).mean(axis=1) for sheet in sheets]
    return [moments @ regions.features(), moments @ sizes, total * 0, *blocks]


def _as_one_tile(found: list[tuple[Window, Regions]], shape: tuple[int, ...], stride: int) -> Regions:
    """In the tile's pixels and locations, so that a cell has the id that it would have had."""
    off_mark = []
    maps: dict[str, np.ndarray] = {}
    for window, regions in found:
        regions.move(np.array([window.left, window.top]), np.ones(2))
        row, column = np.divmod(regions.location, SIDE // stride)
        row, column = row + window.top // stride, column + window.left // stride
        regions.table[:, COLUMNS.index("location")] = row * (shape[1] // stride) + column
        left, top, right, bottom = (edge // MAP_STRIDE for edge in window.box)
        for name, raster in regions.maps.items():
            whole = maps.setdefault(name, np.zeros(np.floor_divide(shape[:2], MAP_STRIDE), np.uint8))
            np.maximum(whole[top:bottom, left:right], raster, out=whole[top:bottom, left:right])
        off_mark.append(np.abs(centres(regions.box) - window.mark).max(axis=1))
    # Where windows overlap, a region is taken from the one that shows most of its surroundings.
    distances = np.concatenate(off_mark)
    nearest_first = np.argsort(distances, kind="stable")[: np.count_nonzero(distances <= REACH)]
    regions = Regions.join([regions for _, regions in found])[nearest_first]
    return replace(regions[np.unique(regions.location, return_index=True)[1]], maps=maps)
