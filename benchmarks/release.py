"""This checkout side by side with another: `python -m benchmarks.release CHECKOUT [SLIDE]`.

Also a million cells: how long a query takes, and how much memory their export needs.
"""

import argparse
import os
import statistics
import tempfile
from pathlib import Path

from benchmarks.harness import benchmark_slide, command, run_lite, timed
from benchmarks.scale import store_of
from wsi_screen.query.detect import score_cells
from wsi_screen.query.encoded import EncodedSlide
from wsi_screen.query.scoring import Scorer
from wsi_screen.vocabulary.loading import load_vocabulary


def side_by_side(other: Path, slide: Path, scratch: Path, repeats: int) -> None:
    """The two take turns, so that a drift in the machine's speed falls on both. The first round warms up."""
    checkouts = {"other": other, "this": Path(__file__).parent.parent}
    seconds: dict[tuple[str, str], list[float]] = {}
    for round_ in range(repeats + 1):
        for name, checkout in checkouts.items():
            os.chdir(checkout)  # Python imports from the current folder first
            out = scratch / f"{name}-{round_}"
            seconds.setdefault(("run", name), []).append(run_lite(slide, out).seconds)
            cost = command("requery", "--vocab", "novel.yaml", "--out", out)
            seconds.setdefault(("requery", name), []).append(cost.seconds)
    for step in ("run", "requery"):
        theirs, ours = (statistics.median(seconds[step, name][1:]) for name in checkouts)
        print(f"{step}: {theirs:.2f} s there, {ours:.2f} s here; {ours / theirs:.2f}x")


def many_cells(source: Path, scratch: Path, count: int) -> None:
    store_of(count, EncodedSlide(source), path := scratch / "many/slide/features.zarr")
    for more in ((), ("--domain", "cervical")):
        cost = command("export", "--format", "parquet", "--out", scratch / "many", *more)
        print(f"{count:,} cells to Parquet{', with scores' if more else ''}: {cost}")
    encoded = EncodedSlide(path, keep=True)
    scorer = Scorer(encoded.head, load_vocabulary("cervical"))
    print(f"scoring them in an open store: {timed(lambda: score_cells(encoded, scorer), 1):.2f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("slide", type=Path, nargs="?")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--cells", type=int, default=1_000_000)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        slide = (given.slide or benchmark_slide()).resolve()
        side_by_side(given.checkout.resolve(), slide, Path(folder), given.repeats)
        many_cells(next(Path(folder).glob("this-0/*/features.zarr")), Path(folder), given.cells)
