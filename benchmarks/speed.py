"""Every figure in docs/speed.md, side by side in one run. Use an idle machine.

python -m benchmarks.speed [SECTION...]
"""

import json
import sys
import tempfile
from functools import cached_property
from pathlib import Path

import numpy as np
import tifffile
from scipy.spatial import KDTree

from benchmarks import networks, peers, scale
from benchmarks.harness import Cost, benchmark_slide, command, repeated_part, run_lite
from tests.support import centres_of, rows_of
from wsi_screen.networks.catalog import find_model
from wsi_screen.training.synthetic.canvas import Canvas, Look

SECTIONS = ["morph", "lite", "crowded", "peers", "cytospm", "agreement", "area", "cells", "workers", "slides"]


def run_morph(slides: Path, out: Path, *more: object) -> Cost:
    return command(
        "run", slides, "--domain", "thyroid", "--model", "morph", "--device", "cpu", "--out", out, *more
    )


class Benchmark:
    def __init__(self, scratch: Path) -> None:
        self._scratch, self._model = scratch, find_model("morph")
        self._folder = scratch / "out" / benchmark_slide().stem
        run_morph(repeated_part(scratch / "warm-up.svs", 4), scratch / "warm-up")  # the one-off export

    def morph(self) -> None:
        summary = self._summary
        store_mb = (
            sum(f.stat().st_size for f in (self._folder / "features.zarr").rglob("*") if f.is_file()) / 1e6
        )
        print(f"run: {self._run}; {summary['tiles']}; {summary['cells'] + summary['unclassified']} cells")
        print(f"  store {store_mb:.1f} MB; {summary['timings_s']}")
        requery = command("requery", "--vocab", "novel.yaml", "--no-report", "--out", self._folder.parent)
        print(f"  requery: {requery}; {self._run.seconds / requery.seconds:.0f}x faster than run")

    def lite(self) -> None:
        run_lite(self._scratch / "warm-up.svs", self._scratch / "lite-warm-up")
        print(f"lite: {run_lite(benchmark_slide(), self._scratch / 'lite')}")

    def crowded(self) -> None:
        """One synthetic tile, with a nucleus every 14 pixels."""
        canvas = Canvas(1024, 1024, np.random.default_rng(0))
        for x, y in np.indices((73, 73)).reshape(2, -1).T * 13.8 + 15:
            canvas.cell(x, y, Look(5.5, (1.15, 1.2, 0.65), 1.4, 7, density=0.2))
        tifffile.imwrite(slide := self._scratch / "crowded.tif", canvas.pixels(), tile=(256, 256))
        cost = run_morph(slide, self._scratch / "crowded", "--mpp", 0.5)
        summary = json.loads((self._scratch / "crowded/crowded/thyroid.json").read_text())
        print(f"{summary['cells'] + summary['unclassified']} nuclei in one tile: {cost}")

    def peers(self) -> None:
        spec, tiles = self._model.spec, self._summary["tiles"]
        for name, per_tile in (
            ("plain loop", peers.plain_loop(spec)),
            ("InstanSeg's network", peers.instanseg(spec)),
            ("SAHI, YOLOE-v8-S", peers.sahi(spec, "yoloe-v8s.yaml", 6)),
            ("SAHI, YOLO-World-v2-L", peers.sahi(spec, "yolov8l-worldv2.yaml", 2)),
        ):
            whole, skipping = (per_tile * tiles[key] / self._run.seconds for key in ("total", "screened"))
            print(
                f"{name}: {per_tile:.2f} s a tile; run is {whole:.1f}x faster ({skipping:.1f}x if "
                "it skipped blank tiles)"
            )

    def cytospm(self) -> None:
        model = networks.stand_in_cytospm(self._scratch)
        networks.compare_runtimes(model, 8, networks.peak_gflops())
        networks.cytospm_stage_two(model)

    def agreement(self) -> None:
        slide, tables = repeated_part(self._scratch / "part.svs", 29), []
        for name, preset in (
            ("fast", "{}"),
            ("plain", "{compiled: false, fast_reader: false, windows: false, lossless: true}"),
        ):
            (path := self._scratch / f"{name}.yaml").write_text(preset)
            run_morph(slide, self._scratch / name, "--pipeline", path, "--no-report", "--min-score", 0)
            tables.append(rows_of(self._scratch / name / "part/thyroid.csv"))
        for kind, threshold in (("stored", 0), ("classified", self._model.spec.min_score)):
            fast, plain = ([row for row in rows if float(row["score"]) >= threshold] for rows in tables)
            distance, nearest = KDTree(centres_of(fast)).query(centres_of(plain))
            same_class = np.array([row["class"] for row in fast])[nearest] == [row["class"] for row in plain]
            near, count = distance * 0.2528 <= 4, max(len(fast), len(plain))
            print(
                f"fast against plain, {count} {kind} cells: {near.sum() / count:.1%} agree in place,", end=" "
            )
            print(f"{(near & same_class).sum() / count:.1%} in class too")

    def area(self) -> None:
        scale.area(self._scratch)

    def cells(self) -> None:
        run_lite(self._scratch / "warm-up.svs", self._scratch / "lite-warm-up")
        scale.cells(self._scratch, self._scratch / "lite-warm-up/warm-up/features.zarr")

    def workers(self) -> None:
        scale.workers(self._scratch)
        print(f"  the network alone gains {networks.two_threads_gain(self._model):.2f}x from a second thread")

    def slides(self) -> None:
        scale.slides(self._scratch)

    @cached_property
    def _run(self) -> Cost:
        return run_morph(benchmark_slide(), self._folder.parent)

    @cached_property
    def _summary(self) -> dict:
        return self._run and json.loads((self._folder / "thyroid.json").read_text())


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        benchmark = Benchmark(Path(folder))
        for section in sys.argv[1:] or SECTIONS:
            getattr(benchmark, section)()
