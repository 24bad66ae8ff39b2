"""This checkout side by side with another: `python -m benchmarks.release CHECKOUT [SLIDE]`.

Also the memory that a million cells need on their way to Parquet.
"""

import argparse
import statistics
import tempfile
from collections import defaultdict
from contextlib import chdir
from pathlib import Path

from pyarrow import parquet

from benchmarks.harness import benchmark_slide, command, repeated_part, run_lite
from benchmarks.scale import store_of
from wsi_screen.query.encoded import EncodedSlide

_REQUERIES_PER_RUN = 3


def side_by_side(other: Path, slide: Path, scratch: Path, repeats: int) -> None:
    """The two take turns to go first, so that a drift in the machine's speed falls on both."""
    checkouts = {"other": other, "this": Path(__file__).parent.parent}
    small = repeated_part(scratch / "small.svs", 4)
    seconds: dict[tuple[str, str], list[float]] = defaultdict(list)
    for name, checkout in checkouts.items():  # compiles the network and the bytecode
        with chdir(checkout):  # Python imports from the current folder first
            run_lite(small, scratch / f"{name}-warm")
    slide.read_bytes()
    for round_ in range(repeats):
        for name in sorted(checkouts, reverse=round_ % 2 == 1):
            with chdir(checkouts[name]):
                out = scratch / f"{name}-{round_}"
                seconds["run", name].append(run_lite(slide, out).seconds)
                for _ in range(_REQUERIES_PER_RUN):
                    cost = command("requery", "--vocab", "novel.yaml", "--out", out)
                    seconds["requery", name].append(cost.seconds)
    for step in ("run", "requery"):
        theirs, ours = (statistics.median(seconds[step, name]) for name in checkouts)
        print(f"{step}: {theirs:.2f} s there, {ours:.2f} s here; {ours / theirs:.2f}x", flush=True)


def many_cells(source: Path, scratch: Path, count: int) -> None:
    store_of(count, EncodedSlide(source), scratch / "many/slide/features.zarr")
    for more in ((), ("--domain", "cervical")):
        cost = command("export", "--format", "parquet", "--out", scratch / "many", *more)
        rows = parquet.read_metadata(scratch / "many/cells.parquet").num_rows
        print(f"{rows:,} cells to Parquet{', with scores' if more else ''}: {cost}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("slide", type=Path, nargs="?")
    parser.add_argument("--repeats", type=int, default=2)
    parser.add_argument("--cells", type=int, default=1_000_000)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        slide = (given.slide or benchmark_slide()).resolve()
        side_by_side(given.checkout.resolve(), slide, Path(folder), given.repeats)
        many_cells(next(Path(folder).glob("this-0/*/features.zarr")), Path(folder), given.cells)
