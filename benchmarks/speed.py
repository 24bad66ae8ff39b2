"""Every figure in docs/speed.md, side by side in one run. Use an idle machine.

python -m benchmarks.speed [SECTION...]
"""

import json
import sys
import tempfile
import uuid
from functools import cached_property
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

from benchmarks import networks, peers, scale
from benchmarks.harness import Cost, benchmark_slide, command, data, repeated_part, run_lite
from tests.support import centres_of, rows_of
from wsi_screen.networks.catalog import find_model
from wsi_screen.networks.text.embedding import load_encoder
from wsi_screen.query.scoring import Scorer
from wsi_screen.training.datasets.classes import Classes
from wsi_screen.training.datasets.formats import read_dataset
from wsi_screen.training.evaluation.fields import ImageEncoder
from wsi_screen.training.evaluation.protocol import measure
from wsi_screen.vocabulary.loading import bank

SECTIONS = ["lite", "morph", "peers", "requery", "cytospm", "agreement", "area", "cells", "workers", "slides"]


class Benchmark:
    def __init__(self, scratch: Path) -> None:
        self._scratch, self._lite = scratch, find_model("lite")
        self._folder = scratch / "out" / benchmark_slide().stem
        run_lite(repeated_part(scratch / "warm-up.svs", 4), scratch / "warm-up")  # the one-off export

    def lite(self) -> None:
        seconds, summary = self._run.seconds, self._summary
        store_mb = (
            sum(f.stat().st_size for f in (self._folder / "features.zarr").rglob("*") if f.is_file()) / 1e6
        )
        print(f"run: {self._run}; {summary['tiles']}; {summary['cells'] + summary['unclassified']} cells")
        print(f"  store {store_mb:.1f} MB, slide {benchmark_slide().stat().st_size / 1e6:.1f} MB", end="; ")
        print(f"report {summary['timings_s']['report'] / seconds:.1%} of the run; {summary['timings_s']}")
        alone = (
            networks.compare_runtimes(self._lite, 24, networks.peak_gflops()) * summary["tiles"]["screened"]
        )
        print(f"  the run has {alone / seconds:.0%} of the rate of its network alone")

    def morph(self) -> None:
        out = self._scratch / "morph"
        settings = ["--domain", "thyroid", "--model", "morph", "--device", "cpu", "--out"]
        command("run", self._scratch / "warm-up.svs", *settings, self._scratch / "morph-warm-up")
        run = command("run", benchmark_slide(), *settings, out)
        folder = out / benchmark_slide().stem
        store_mb = sum(f.stat().st_size for f in (folder / "features.zarr").rglob("*") if f.is_file()) / 1e6
        print(
            f"morph run: {run}; {run.seconds / self._run.seconds:.2f}x lite's time; store {store_mb:.1f} MB"
        )
        print(f"  {json.loads((folder / 'thyroid.json').read_text())['timings_s']}")
        requery = command("requery", "--domain", "cervical", "--no-report", "--out", out)
        print(f"  requery: {requery}; {run.seconds / requery.seconds:.0f}x faster than run")

    def peers(self) -> None:
        spec, tiles = self._lite.spec, self._summary["tiles"]
        for name, per_tile in (
            ("plain loop", peers.plain_loop(spec)),
            ("SAHI, YOLOE-v8-S", peers.sahi(spec, "yoloe-v8s.yaml", 6)),
            ("SAHI, YOLO-World-v2-L", peers.sahi(spec, "yolov8l-worldv2.yaml", 2)),
        ):
            whole, skipping = (per_tile * tiles[key] / self._run.seconds for key in ("total", "screened"))
            print(
                f"{name}: {per_tile:.2f} s a tile; run is {whole:.1f}x faster ({skipping:.1f}x if "
                "it skipped blank tiles)"
            )

    def requery(self) -> None:
        load_encoder("minilm")  # the one-off download
        tag, classes = uuid.uuid4().hex[:4], bank("cervical").classes[:10]
        path = self._scratch / "new.json"
        path.write_text(
            json.dumps(
                [{"name": f"{c.name} {tag}", "prompts": [f"{p} {tag}" for p in c.prompts]} for c in classes]
            )
        )
        for state in ("new", "embedded"):
            arguments = ["--vocab", path, "--no-report", "--min-score", 0, "--out", self._folder.parent]
            run_s, cost = self._run.seconds, command("requery", *arguments)
            print(f"requery, ten classes, text {state}: {cost}; {run_s / cost.seconds:.0f}x faster than run")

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
            run_lite(slide, self._scratch / name, "--pipeline", path, "--no-report", "--min-score", 0)
            tables.append(rows_of(self._scratch / name / "part/thyroid.csv"))
        for kind, threshold in (("stored", 0), ("classified", self._lite.spec.min_score)):
            fast, plain = ([row for row in rows if float(row["score"]) >= threshold] for rows in tables)
            distance, nearest = KDTree(centres_of(fast)).query(centres_of(plain))
            same_class = np.array([row["class"] for row in fast])[nearest] == [row["class"] for row in plain]
            near, count = distance * 0.2528 <= 4, max(len(fast), len(plain))
            print(
                f"fast against plain, {count} {kind} cells: {near.sum() / count:.1%} agree in place,", end=" "
            )
            print(f"{(near & same_class).sum() / count:.1%} in class too")
        images, classes = (
            read_dataset(data() / "train/cric/val.csv", mpp=0.247),
            Classes([bank("cervical")], "lite"),
        )
        for is_fast in (True, False):
            encoder = ImageEncoder(self._lite, "cpu", compiled=is_fast, lossless=not is_fast)
            groups = measure(images, classes, Scorer(self._lite.head, classes.vocabulary), encoder.tiled)[
                "groups"
            ]
            print(
                f"  CRIC val AP, {'fast' if is_fast else 'plain'}:",
                [round(entry["AP"], 4) for entry in groups.values()],
            )

    def area(self) -> None:
        scale.area(self._scratch)

    def cells(self) -> None:
        scale.cells(self._scratch, self._scratch / "warm-up/warm-up/features.zarr")

    def workers(self) -> None:
        scale.workers(self._scratch)
        print(f"  the network alone gains {networks.two_threads_gain(self._lite):.2f}x from a second thread")

    def slides(self) -> None:
        scale.slides(self._scratch)

    @cached_property
    def _run(self) -> Cost:
        return run_lite(benchmark_slide(), self._folder.parent)

    @cached_property
    def _summary(self) -> dict:
        return self._run and json.loads((self._folder / "thyroid.json").read_text())


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        benchmark = Benchmark(Path(folder))
        for section in sys.argv[1:] or SECTIONS:
            getattr(benchmark, section)()
