"""Labelled images through the same tiles, network and merging as a slide."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from wsi_screen.extract.blocks import encode_tiles
from wsi_screen.extract.plan import grid_for
from wsi_screen.extract.stage_one import load_stage_one
from wsi_screen.heads.head import Head
from wsi_screen.networks.model import Model
from wsi_screen.paths import usable_cores
from wsi_screen.query.encoded import Encoded
from wsi_screen.slides.pixel_size import PixelSize
from wsi_screen.slides.readers.camera_reader import CameraReader
from wsi_screen.slides.slide import Slide
from wsi_screen.slides.tiles import TileReader
from wsi_screen.store.regions import Regions
from wsi_screen.store.table import Table
from wsi_screen.training.datasets.images import LabelledImage, letterbox


class EncodedImage(Encoded):
    image: LabelledImage

    def cells(self, score: Callable[[Regions], np.ndarray], columns: int) -> Table:
        return self.merge(score, columns)


@dataclass(frozen=True)
class LetterboxedImage:
    regions: Regions
    """With unclipped boxes in the image's pixels."""
    size: tuple[int, int]


class ImageEncoder:
    def __init__(
        self, model: Model, device: str = "auto", *, compiled: bool = True, lossless: bool = False
    ) -> None:
        self._spec, self._head = model.spec, Head.of(model)
        self._stage_one = load_stage_one(
            model, device, threads=usable_cores(), compiled=compiled, lossless=lossless
        )

    def tiled(self, image: LabelledImage) -> EncodedImage:
        mpp = image.zoom_to(1.0)
        size = PixelSize(mpp, mpp, "labels")
        slide = Slide(Path(image.path), CameraReader(image.pixels()), size, [], icc=False)
        grid = grid_for(slide, self._spec)
        reader = TileReader(slide, grid, self._spec.tile_size(grid))
        results = encode_tiles(reader, self._stage_one, range(len(grid)), np.ones(len(grid), bool), 1)
        found = {tile.index: regions for tile, regions in results if regions}
        encoded = EncodedImage(self._head, grid, np.array([mpp, mpp]), found)
        encoded.image = image
        return encoded

    def letterboxed(self, image: LabelledImage) -> LetterboxedImage:
        pixels = image.pixels()
        square, scale, shift = letterbox(pixels, self._spec.tile)
        [regions] = self._stage_one.encode([square])
        regions.box[:] = (regions.box - shift) / scale
        return LetterboxedImage(regions, (pixels.shape[1], pixels.shape[0]))
