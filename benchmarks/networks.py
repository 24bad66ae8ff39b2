"""The networks alone, on tiles already in memory."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch.utils.flop_counter import FlopCounterMode

from benchmarks.harness import sample_tiles, timed
from tests.golden import golden_state
from wsi_screen.extract.stage_one import load_stage_one
from wsi_screen.heads.head import Head
from wsi_screen.networks.architecture import StageOne
from wsi_screen.networks.catalog import find_model, network_of
from wsi_screen.networks.model import Model
from wsi_screen.networks.runtime.cpu import import_openvino
from wsi_screen.paths import usable_cores
from wsi_screen.query.scoring import Scorer
from wsi_screen.threads import prefetch
from wsi_screen.vocabulary.loading import load_vocabulary

_ROUNDS = 5


def stand_in_cytospm(scratch: Path) -> Model:
    """The published network with synthetic weights, which are as fast as any, and MiniLM for its text."""
    torch.save(golden_state(), scratch / "golden.pth")
    model = find_model(scratch / "golden.pth")
    return Model(replace(model.spec, text_encoder="minilm"), model.weights)


def seconds_per_tile(stage_one: StageOne, tiles: list[np.ndarray], repeats: int = 1) -> float:
    batches = [
        tiles[start : start + stage_one.batch_size] for start in range(0, len(tiles), stage_one.batch_size)
    ]
    width = stage_one.concurrency
    return timed(
        lambda: list(prefetch(stage_one.encode, batches, threads=width, ahead=2 * width)), repeats
    ) / len(tiles)


def peak_gflops() -> float:
    """A large float32 matrix product, in the best of NumPy, PyTorch and OpenVINO."""
    matrix, openvino = np.ones((3072, 3072), np.float32), import_openvino()
    left = openvino.opset13.parameter(matrix.shape, np.float32)
    graph = openvino.Model([openvino.opset13.matmul(left, matrix, False, False)], [left])
    product = openvino.Core().compile_model(graph, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    seconds = [timed(lambda m=m: m @ m) for m in (matrix, torch.from_numpy(matrix))]
    seconds.append(timed(lambda: product(matrix, share_inputs=True, share_outputs=True), 9))
    return 2 * 3072**3 / 1e9 / min(seconds)


def compare_runtimes(model: Model, tile_count: int, peak: float) -> float:
    """Prints each runtime, and returns the default one's seconds per tile."""
    tiles, cores = sample_tiles(model.spec, tile_count), usable_cores()
    with FlopCounterMode(display=False) as counter, torch.no_grad():
        network_of(model)(torch.from_numpy(tiles[0][None]))
    gflop = counter.get_total_flops() / 1e9
    fast, plain = (load_stage_one(model, "cpu", threads=cores, compiled=flag) for flag in (True, False))
    # They take turns, because a shared machine's speed drifts.
    rounds = [(seconds_per_tile(fast, tiles), seconds_per_tile(plain, tiles[:4])) for _ in range(_ROUNDS)]
    default, eager = np.median(rounds, axis=0)
    ratios = [slow / quick for quick, slow in rounds]
    print(f"{model.spec.name} Stage I, s a tile: OpenVINO {default:.3f}, PyTorch {eager:.3f}")
    print(
        f"  {eager / default:.2f}x eager ({min(ratios):.2f} to {max(ratios):.2f}); {gflop:.0f} GFLOP a tile, "
        f"{gflop / default / peak:.0%} of {peak:.0f} GFLOP/s"
    )
    return default


def two_threads_gain(model: Model) -> float:
    """How much faster two threads are than one. Cores that share a core or a cache give less than two."""
    tiles = sample_tiles(model.spec, 12)
    one, two = (load_stage_one(model, "cpu", threads=count) for count in (1, 2))
    return float(
        np.median([seconds_per_tile(one, tiles) / seconds_per_tile(two, tiles) for _ in range(_ROUNDS)])
    )


def cytospm_stage_two(model: Model) -> None:
    scorer, tiles = Scorer(Head.of(model), load_vocabulary("cervical")), sample_tiles(model.spec, 4)
    stage_one = load_stage_one(model, "cpu", threads=usable_cores())
    stored = stage_one.encode(tiles)
    exact = load_stage_one(model, "cpu", threads=usable_cores(), compiled=False, lossless=True).encode(tiles)
    rounds = [
        (seconds_per_tile(stage_one, tiles), timed(lambda: list(map(scorer.scores, stored)), 9) / len(tiles))
        for _ in range(_ROUNDS)
    ]
    first, second = np.median(rounds, axis=0)
    print(f"cytospm Stage II, cervical: {second * 1000:.1f} ms a tile, {second / first:.1%} of Stage I")
    errors = np.abs([scorer.scores(a) - scorer.scores(b) for a, b in zip(stored, exact, strict=True)])
    print(f"  score error of the default path: mean {errors.mean():.5f}, largest {errors.max():.4f}")
