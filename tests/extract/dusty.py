"""Synthetic dusty glass, cells to lay on it, and Stage I over it with and without skipping."""

import json
from functools import cache

import cv2
import numpy as np

from wsi_screen.extract.blocks import encode_tiles
from wsi_screen.extract.plan import grid_for
from wsi_screen.extract.stage_one import load_stage_one
from wsi_screen.networks.catalog import architecture_of, find_model
from wsi_screen.slides.opening import open_slide
from wsi_screen.slides.tiles import Tile, TileReader

MPP = 0.5


def dusty_glass(width, height, rng, specks_per_mm2=10):
    """Shaded and noisy, with grey and brown specks 1 to 10 µm wide."""
    glass = np.linspace(236, 242, width, dtype=np.float32)[:, None] + np.zeros((height, 1, 3), np.float32)
    for _ in range(round(specks_per_mm2 * width * height * MPP**2 / 1e6)):
        centre, axes = rng.integers(0, (width, height)).tolist(), rng.integers(1, 11, 2).tolist()
        colour = rng.uniform(20, 200) * np.array([1, *rng.uniform(0.8, 1, 2)])
        cv2.ellipse(glass, centre, axes, rng.uniform(0, 180), 0, 360, colour.tolist(), -1)
    glass = cv2.GaussianBlur(glass, (5, 5), 0.8) + 1.5 * rng.standard_normal(glass.shape, np.float32)
    return glass.round().astype(np.uint8)


def blood_cells(data, count):
    """Real leukocytes, each as the share of light that it lets through."""
    folder = data / "train/blood-pbc"
    coco = json.loads((folder / "val.json").read_text())
    files = {image["id"]: image["file_name"] for image in coco["images"]}
    cells = []
    for annotation in _spread(coco["annotations"], count):
        image = cv2.imread(str(folder / files[annotation["image_id"]]))[..., ::-1].astype(np.float32)
        x, y, width, height = annotation["bbox"]
        inside = cv2.ellipse(
            np.zeros_like(image), ((x + width / 2, y + height / 2), (width, height), 0), (1, 1, 1), -1
        )
        light = 1 - cv2.blur(inside, (3, 3)) * (1 - image / np.percentile(image, 95, axis=(0, 1))).clip(0)
        centred = cv2.getRectSubPix(light.astype(np.float32), (80, 80), (x + width / 2, y + height / 2))
        cells.append(cv2.resize(centred, (40, 40), interpolation=cv2.INTER_AREA))
    return cells


def cervical_cells(data, count):
    """Likewise, each with its nucleus in the middle."""
    folder, cells = data / "measure-only/herlev", []
    with open_slide(folder / "cells.svs") as slide:
        reach = 80 * MPP / slide.pixel_size.x_um
        for cell in _spread(json.loads((folder / "cells.json").read_text())["cells"], count):
            x, y = cell["x"], cell["y"]
            image, _ = slide.read((x - reach, y - reach, x + reach, y + reach), (160, 160))
            cells.append((image / np.percentile(image, 90, axis=(0, 1))).clip(max=1))
    return cells


def _spread(items, count):
    return items[:: len(items) // count][:count]


def lay(glass, cell, place, stain_share=1.0):
    left, top = np.subtract(place, len(cell) // 2)
    under = glass[top : top + len(cell), left : left + len(cell)]
    under[:] = (under * cell**stain_share).round()


@cache
def loaded(name, compiled=True):
    model = find_model(name)
    return model, load_stage_one(model, "cpu", threads=1, compiled=compiled)


class NeverSkipping(TileReader):
    def read(self, index):
        box = self.grid.to_slide_px(index, np.array([0, 0, *self.size]))
        return Tile(index, self.slide.read(tuple(box), self.size)[0])


def screen(slide, name="lite", indices=None, reader_type=TileReader, compiled=True):
    model, stage_one = loaded(name, compiled)
    grid, kind = grid_for(slide, model.spec), architecture_of(model.spec)
    reader = reader_type(slide, grid, model.spec.tile_size(grid), None, True, kind.looks_between_windows)
    return list(encode_tiles(reader, stage_one, indices or range(len(grid)), np.ones(len(grid), bool), 1))
