"""How near `embed` comes to its network's own rate, and on a GPU whether it gives what a CPU does.

    python -m benchmarks.embed [--device cuda] [--rows N] [ENCODER...]

An ENCODER is as for `embed`, or `untrained:` and a timm architecture, which needs no download. The slide is a
part of the benchmark slide or, without WSI_SCREEN_DATA, a synthetic one. Loading the encoder is not timed.
"""

import argparse
import math
import os
import tempfile
import time
from pathlib import Path

import numpy as np
import tifffile
import timm
import torch

import wsi_screen
from benchmarks.harness import repeated_part
from wsi_screen.cohort.tasks import Silence
from wsi_screen.extract.embedding import squares_of
from wsi_screen.networks.encoders.inference import Inference
from wsi_screen.networks.encoders.loading import checked_source, load_encoder
from wsi_screen.query.embedded import slide_of
from wsi_screen.query.encoded import EncodedSlide
from wsi_screen.slides.crops import read_crops, side_to_read
from wsi_screen.training.synthetic.demo_slide import draw_specimen

_CELLS_PER_JPEG_TILE = 4
_COMPARED_ROWS = 16


class Stopwatch(Silence):
    def begin(self, slide: str, tiles: int) -> None:
        self.started = time.perf_counter()

    def end(self, slide: str) -> None:
        self.seconds = time.perf_counter() - self.started


def screened(folder: Path, rows: int) -> Path:
    """A results folder with roughly so many cells."""
    path = folder / "slide.svs"
    if "WSI_SCREEN_DATA" in os.environ:
        repeated_part(path, min(100, math.ceil(math.sqrt(rows / _CELLS_PER_JPEG_TILE))))
    else:
        pixels, nuclei = draw_specimen(1300, 800, seed=1)
        repeats = math.ceil(math.sqrt(rows / len(nuclei)))
        settings = {"description": "Aperio Image Library\nsynthetic|MPP = 0.5", "metadata": None}
        tifffile.imwrite(
            path, np.tile(pixels, (repeats, repeats, 1)), tile=(256, 256), compression="jpeg", **settings
        )
    wsi_screen.run(path, domain="serous", model="lite", out=folder / "out", report=False)
    return folder / "out"


@torch.no_grad()
def own_rate(inference: Inference, seconds: float = 5) -> float:
    """Of the bare network on a batch that is already on the device, at the size and precision of `embed`."""
    encoder, device = inference.encoder, inference.device
    shape = (inference.batch_size, 3, *[encoder.preprocessing.side_px] * 2)
    batch = torch.randn(shape, device=device).contiguous(memory_format=encoder.memory_format)
    ends = [time.perf_counter()]
    while len(ends) < 5 or ends[-1] - ends[1] < seconds:
        with torch.autocast(device.type, inference.dtype, enabled=inference.dtype != torch.float32):
            encoder.forward(batch).sum().item()
        ends.append(time.perf_counter())
    return len(batch) * (len(ends) - 2) / (ends[-1] - ends[1])


def measure(name: str, out: Path, device: str) -> str:
    is_untrained = name.startswith("untrained:")
    source = timm.create_model(name.partition(":")[2]) if is_untrained else checked_source(name)
    inference, stopwatch = Inference(load_encoder(source), device), Stopwatch()
    before = own_rate(inference)
    [result] = wsi_screen.embed(
        out, encoder=source, name="a", device=device, overwrite=True, progress=stopwatch
    )
    assert result.store and not result.error, result.error
    network, rate = (before + own_rate(inference)) / 2, result.rows / stopwatch.seconds

    encoded = EncodedSlide(result.store)
    cells = encoded.rows()[:_COMPARED_ROWS]
    with slide_of(encoded) as slide:
        side_px = side_to_read(slide, 56, inference.encoder.preprocessing.side_px)
        crops, _ = read_crops(slide, squares_of(cells, encoded.mpp, 56), side_px)
    on_cpu = torch.from_numpy(np.concatenate(list(Inference(inference.encoder, "cpu").batches(crops))))
    cosine = torch.cosine_similarity(on_cpu, torch.from_numpy(encoded.embedding(cells, "a"))).min()
    return (
        f"{name}, {inference.dtype} in batches of {inference.batch_size}: {result.rows:,} cells at "
        f"{rate:.1f} a second, {rate / network:.0%} of the network's {network:.1f}. "
        f"Least cosine with a CPU's: {cosine:.5f}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("encoders", nargs="*", default=["timm:resnet18.a1_in1k", "hf:facebook/dinov2-small"])
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--rows", type=int, default=1000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        out = screened(Path(folder), options.rows)
        for name in options.encoders:
            print(measure(name, out, options.device), flush=True)


if __name__ == "__main__":
    main()
