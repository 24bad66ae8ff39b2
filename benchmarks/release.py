"""This checkout's default model side by side with another's: `python -m benchmarks.release CHECKOUT`."""

import argparse
import statistics
import tempfile
from collections import defaultdict
from contextlib import chdir
from pathlib import Path

import tifffile

from benchmarks.harness import Cost, benchmark_slide, command, data, repeated_part
from benchmarks.laboratories import side_by_side
from benchmarks.speed import run_morph
from wsi_screen.training.datasets.formats import read_dataset

_REQUERIES_PER_RUN = 5


def aspirate(path: Path) -> Path:
    """The thyroid-fna fields, laid out as one slide at 0.5 µm."""
    images = read_dataset(data() / "measure-only/thyroid-fna/nuclei.json")
    tifffile.imwrite(
        path, side_by_side([image.pixels(image.zoom_to(0.5)) for image in images]), tile=(256, 256)
    )
    return path


def compare(other: Path, scratch: Path, repeats: int) -> None:
    """The two take turns to go first, so that a drift in the machine's speed falls on both."""
    checkouts = {"other": other, "this": Path(__file__).parent.parent}
    small, thyroid = repeated_part(scratch / "small.svs", 4), aspirate(scratch / "thyroid.tif")
    costs: dict[str, dict[str, list[Cost]]] = defaultdict(lambda: defaultdict(list))
    for name, checkout in checkouts.items():  # compiles the networks and the bytecode
        with chdir(checkout):  # Python imports from the current folder first
            run_morph(small, scratch / f"{name}-warm")
    benchmark_slide().read_bytes()
    for turn in range(repeats):
        for name in sorted(checkouts, reverse=turn % 2 == 1):
            with chdir(checkouts[name]):
                out = scratch / f"{name}-{turn}"
                costs["run"][name].append(run_morph(benchmark_slide(), out))
                for _ in range(_REQUERIES_PER_RUN):
                    costs["requery"][name].append(
                        command("requery", "--vocab", "novel.yaml", "--no-report", "--out", out)
                    )
                costs["run on thyroid-fna"][name].append(run_morph(thyroid, out / "thyroid", "--mpp", 0.5))
    for step, measured in costs.items():
        theirs, ours = (
            Cost(statistics.median(c.seconds for c in measured[name]), max(c.peak_mb for c in measured[name]))
            for name in checkouts
        )
        print(f"{step}: {theirs} there, {ours} here; {ours.seconds / theirs.seconds:.2f}x", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("--repeats", type=int, default=2)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        compare(given.checkout.resolve(), Path(folder), given.repeats)
