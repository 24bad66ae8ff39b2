"""Timing whole processes and small functions, and the inputs that benchmarks share."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import tifffile

from wsi_screen.extract.plan import grid_for
from wsi_screen.networks.spec import ModelSpec
from wsi_screen.slides.opening import open_slide
from wsi_screen.slides.tiles import TileReader

_MEASURED = (
    "import atexit, re, sys; from wsi_screen.cli.main import main;"
    "atexit.register(lambda: print(re.search(r'VmHWM:\\s*(\\d+)', "
    "open('/proc/self/status').read())[1])); main()"
)


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak_mb: float

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.peak_mb:.0f} MB"


def data() -> Path:
    return Path(os.environ["WSI_SCREEN_DATA"])


def benchmark_slide() -> Path:
    return data() / "slides/csf-breast-pap.svs"


def command(*arguments: object) -> Cost:
    """One `wsi-screen` process from start to end. Linux only, for the memory figure."""
    started = time.perf_counter()
    done = subprocess.run(
        [sys.executable, "-c", _MEASURED, *map(str, arguments)], capture_output=True, text=True
    )
    if done.returncode:
        raise SystemExit(done.stderr)
    return Cost(time.perf_counter() - started, int(done.stdout.split()[-1]) / 1024)


def run_lite(slides: Path, out: Path, *more: object) -> Cost:
    return command(
        "run", slides, "--domain", "thyroid", "--model", "lite", "--device", "cpu", "--out", out, *more
    )


def timed(function: Callable[[], object], repeats: int = 3) -> float:
    """The median, after one call to warm up."""
    times = []
    for _ in range(repeats + 1):
        started = time.perf_counter()
        function()
        times.append(time.perf_counter() - started)
    return statistics.median(times[1:])


def sample_tiles(spec: ModelSpec, count: int) -> list[np.ndarray]:
    """Random tiles of the benchmark slide that are not blank."""
    with open_slide(benchmark_slide()) as slide:
        grid = grid_for(slide, spec)
        reader = TileReader(slide, grid, (spec.tile, spec.tile))
        tiles = (
            reader.read(index).pixels for index in np.random.default_rng(0).permutation(len(grid)).tolist()
        )
        return [tile for tile, _ in zip((t for t in tiles if t is not None), range(count), strict=False)]


def repeated_part(path: Path, side_tiles: int, across: int = 1, down: int = 1, shift: int = 0) -> Path:
    """A slide made of a central square of the benchmark slide's own JPEG tiles, repeated."""
    with tifffile.TiffFile(benchmark_slide()) as tiff:
        page, content = tiff.pages.first, benchmark_slide().read_bytes()
        columns = -(-page.imagewidth // 256)
        first = (columns - side_tiles) // 2
        rows_and_columns = (
            np.indices((side_tiles * down, side_tiles * across)).reshape(2, -1) % side_tiles + first
        )
        numbers = rows_and_columns[0] * columns + rows_and_columns[1] + shift
        tifffile.imwrite(
            path,
            (content[page.dataoffsets[n] : page.dataoffsets[n] + page.databytecounts[n]] for n in numbers),
            shape=(side_tiles * down * 256, side_tiles * across * 256, 3),
            dtype="uint8",
            tile=(256, 256),
            compression="jpeg",
            photometric=page.photometric,
            jpegtables=page.jpegtables,
            description="Aperio Image Library\nrepeated|MPP = 0.2528",
            metadata=None,
        )
    return path
