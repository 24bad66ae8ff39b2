"""Check a GPU's results against the CPU's, and measure its rates. It needs no data and no network.

python -m benchmarks.gpu [--device cuda] [morph] [lite] [cytospm] [embed]
"""

import argparse
import csv
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import wsi_screen
from benchmarks import embed
from benchmarks.networks import seconds_per_tile, stand_in_cytospm
from wsi_screen.extract.stage_one import load_stage_one
from wsi_screen.networks.catalog import find_model
from wsi_screen.networks.model import Model
from wsi_screen.paths import usable_cores
from wsi_screen.training.synthetic.demo_slide import draw_specimen, write_demo_slide

_LEAST_AGREEMENT, _LEAST_COSINE, _MOST_AREA_ERROR = 0.98, 0.995, 0.02


def check_tiles(model: Model, device: str) -> bool:
    """Stage I alone, on synthetic tiles that are already in memory."""
    side = model.spec.tile
    pixels = draw_specimen(2 * side, 2 * side)[0]
    tiles = [np.ascontiguousarray(part) for half in np.vsplit(pixels, 2) for part in np.hsplit(half, 2)]
    reference = load_stage_one(model, "cpu", threads=usable_cores(), compiled=False).encode(tiles)
    stage_one, agreeing = load_stage_one(model, device, threads=usable_cores()), 0
    for expected, found in zip(reference, stage_one.encode(tiles), strict=True):
        _, theirs, ours = np.intersect1d(expected.location, found.location, return_indices=True)
        a, b = expected[theirs], found[ours]
        lengths = np.linalg.norm(a.features(), axis=1) * np.linalg.norm(b.features(), axis=1)
        agrees = (a.features() * b.features()).sum(axis=1) > _LEAST_COSINE * lengths
        if "trait.nucleus_um2" in a.columns:
            ratio = b.columns["trait.nucleus_um2"] / a.columns["trait.nucleus_um2"]
            agrees &= np.abs(ratio - 1) < _MOST_AREA_ERROR
        agreeing += agrees.sum()
    regions = sum(map(len, reference))
    rate = 1 / seconds_per_tile(stage_one, tiles * 4 * stage_one.batch_size)
    print(
        f"{model.spec.name}, {stage_one.name}: {agreeing / regions:.1%} of {regions:,} regions agree with "
        f"the CPU's float32. Stage I: {rate:.0f} tiles of {side} px a second"
    )
    return agreeing / regions >= _LEAST_AGREEMENT


def check_slide(folder: Path, device: str) -> bool:
    """The default model from a slide to its findings."""
    write_demo_slide(slide := folder / "synthetic.tif", 5400, 4400)
    (folder / "float.yaml").write_text("compiled: false")
    findings = []
    for name, options in (("cpu", {"pipeline": folder / "float.yaml"}), (device, {})):
        started = time.perf_counter()
        [result] = wsi_screen.run(
            slide, domain="cervical", device=name, out=folder / str(len(findings)), **options
        )
        print(f"run on {name}: {time.perf_counter() - started:.1f} s, {result.error or result.counts}")
        rows = csv.DictReader(result.files["csv"].read_text().splitlines())
        findings.append({row["id"]: row["class"] for row in rows})
    share = len(findings[0].items() & findings[1].items()) / len(findings[0])
    print(f"{share:.1%} of {len(findings[0]):,} findings have the same id and class")
    return share >= _LEAST_AGREEMENT


def check_embed(folder: Path, device: str) -> bool:
    out = embed.screened(folder, 20_000 if device != "cpu" else 50)
    print(line := embed.measure("untrained:vit_base_patch16_224", out, device))
    return float(line.rpartition(" ")[2]) > _LEAST_COSINE


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checks", nargs="*", default=["morph", "lite", "cytospm", "embed"])
    parser.add_argument("--device", default="cuda")
    options, passed = parser.parse_args(), []
    for name in options.checks:
        with tempfile.TemporaryDirectory() as scratch:
            if name == "embed":
                passed.append(check_embed(Path(scratch), options.device))
                continue
            model = stand_in_cytospm(Path(scratch)) if name == "cytospm" else find_model(name)
            passed.append(check_tiles(model, options.device))
            if name == "morph":
                passed.append(check_slide(Path(scratch), options.device))
    sys.exit(not all(passed))


if __name__ == "__main__":
    main()
