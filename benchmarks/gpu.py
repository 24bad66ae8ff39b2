"""Check a GPU's results against the CPU's, and measure tiles a second.

python -m benchmarks.gpu [DEVICE]
"""

import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.harness import benchmark_slide, command, sample_tiles, timed
from benchmarks.networks import seconds_per_tile, stand_in_cytospm
from wsi_screen.networks.catalog import find_model
from wsi_screen.networks.model import Model
from wsi_screen.networks.runtime.choice import load_stage_one
from wsi_screen.paths import usable_cores
from wsi_screen.query.scoring import Scorer
from wsi_screen.vocabulary.loading import load_vocabulary


def check(model: Model, device: str) -> bool:
    tiles, scorer = sample_tiles(model.spec, 4), Scorer(model.head, load_vocabulary("thyroid"))
    reference = load_stage_one(model, "cpu", threads=usable_cores(), compiled=False).encode(tiles)
    stage_one, agreeing = load_stage_one(model, device, threads=usable_cores()), 0
    on_device = scorer.on(device) if model.spec.kind.is_dense else scorer
    for expected, found in zip(reference, stage_one.encode(tiles), strict=True):
        _, theirs, ours = np.intersect1d(expected.location, found.location, return_indices=True)
        agreeing += (
            np.abs(scorer.scores(expected)[theirs] - on_device.scores(found)[ours]).max(axis=1) < 0.03
        ).sum()
    share = agreeing / sum(map(len, reference))
    first, second = (
        seconds_per_tile(stage_one, tiles * 2 * stage_one.batch_size),
        timed(lambda: on_device.scores(found)),
    )
    print(f"{model.spec.name} on {stage_one.name}: {share:.1%} of regions agree with float32;", end=" ")
    print(f"tiles a second: Stage I {1 / first:.1f}, both stages {1 / (first + second):.1f}")
    return share >= 0.98


if __name__ == "__main__":
    chosen = sys.argv[1] if sys.argv[1:] else "cuda"
    with tempfile.TemporaryDirectory() as folder:
        passed = [check(model, chosen) for model in (find_model("lite"), stand_in_cytospm(Path(folder)))]
        options = ["--domain", "thyroid", "--model", "lite", "--device", chosen, "--out", folder]
        print(f"the benchmark slide with lite: {command('run', benchmark_slide(), *options)}")
    sys.exit(not all(passed))
