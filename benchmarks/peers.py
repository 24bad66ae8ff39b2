"""What a user would assemble instead: seconds per tile at morph's scale, tile size and overlap.

Weights are untrained, so these find nothing and spend nothing on merging, which flatters them.
"""

import os

import numpy as np
import openslide
import timm
import torch

from benchmarks.harness import benchmark_slide, timed
from wsi_screen.networks.spec import ModelSpec

_CORNER_PX = 12_000


def _read(slide: openslide.OpenSlide, left: int, width: int, height: int) -> np.ndarray:
    region = slide.read_region((_CORNER_PX + 2 * left, _CORNER_PX), 0, (2 * width, 2 * height))
    return np.array(region.convert("RGB").reduce(2))


def plain_loop(spec: ModelSpec, tiles: int = 6) -> float:
    network = timm.create_model("resnet18", features_only=True, out_indices=(3,)).eval()

    @torch.inference_mode()
    def loop() -> None:
        with openslide.OpenSlide(benchmark_slide()) as slide:
            for number in range(tiles):
                pixels = _read(slide, number * (spec.tile - 2 * spec.margin), spec.tile, spec.tile)
                network(torch.from_numpy(pixels).permute(2, 0, 1)[None] / 255)

    return timed(loop, 2) / tiles


def sahi(spec: ModelSpec, config: str, tiles: int) -> float:
    os.environ["YOLO_OFFLINE"] = "true"
    from sahi import AutoDetectionModel
    from sahi.predict import get_sliced_prediction
    from ultralytics import YOLO

    from wsi_screen.paths import usable_cores

    network = YOLO(config)
    names = {str(index): str(name) for index, name in network.names.items()}
    detector = AutoDetectionModel.from_pretrained(
        "ultralytics", model=network, device="cpu", image_size=spec.tile, category_mapping=names
    )
    overlap = 2 * spec.margin

    def predict() -> None:
        with openslide.OpenSlide(benchmark_slide()) as slide:
            strip = _read(slide, 0, tiles * (spec.tile - overlap) + overlap, spec.tile)
        get_sliced_prediction(
            strip,
            detector,
            slice_height=spec.tile,
            slice_width=spec.tile,
            overlap_height_ratio=overlap / spec.tile,
            overlap_width_ratio=overlap / spec.tile,
            perform_standard_pred=False,
            verbose=0,
        )
        torch.set_num_threads(usable_cores())  # Ultralytics leaves a core idle when it sets itself up

    return timed(predict, 1) / tiles


def instanseg(spec: ModelSpec, tiles: int = 2) -> float:
    """Its network alone, with its training script's default widths: no reading, and no outlines drawn."""
    from instanseg.utils.models.InstanSeg_UNet import InstanSeg_UNet

    network = InstanSeg_UNet(3, [[2, 2, 1]]).eval().to(memory_format=torch.channels_last)
    tile = torch.rand(1, 3, spec.tile, spec.tile).contiguous(memory_format=torch.channels_last)
    with torch.inference_mode():
        return timed(lambda: network(tile), tiles)
