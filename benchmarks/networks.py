"""The networks alone, on tiles already in memory."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch.utils.flop_counter import FlopCounterMode

from benchmarks.harness import sample_tiles, timed
from tests.golden import golden_state
from wsi_screen.common.paths import usable_cores
from wsi_screen.common.threads import prefetch
from wsi_screen.detector.catalog import find_model
from wsi_screen.detector.model import Model
from wsi_screen.detector.runtime.choice import StageOne, load_stage_one
from wsi_screen.detector.runtime.compiled import exported
from wsi_screen.screening.scoring import Scorer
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
    """A large float32 matrix product, in the better of NumPy and PyTorch."""
    matrix = np.ones((3072, 3072), np.float32)
    return 2 * 3072**3 / 1e9 / min(timed(lambda m=m: m @ m) for m in (matrix, torch.from_numpy(matrix)))


def compare_runtimes(model: Model, tile_count: int, peak: float) -> float:
    """Prints each runtime, and returns the default one's seconds per tile."""
    import onnxruntime

    tiles, cores = sample_tiles(model.spec, tile_count), usable_cores()
    with FlopCounterMode(display=False) as counter, torch.no_grad():
        model.network()(torch.from_numpy(tiles[0][None]))
    gflop = counter.get_total_flops() / 1e9
    fast, plain = (load_stage_one(model, "cpu", threads=cores, compiled=flag) for flag in (True, False))
    # They take turns, because a shared machine's speed drifts.
    rounds = [(seconds_per_tile(fast, tiles), seconds_per_tile(plain, tiles[:4])) for _ in range(_ROUNDS)]
    default, eager = np.median(rounds, axis=0)
    ratios = [slow / quick for quick, slow in rounds]
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(exported(model, False), options)

    def run_all() -> None:
        list(
            prefetch(
                lambda tile: session.run(None, {"pixels": tile[None]}), tiles[:4], threads=cores, ahead=4
            )
        )

    onnx = timed(run_all, 1) / 4
    print(
        f"{model.spec.name} Stage I, s a tile: OpenVINO {default:.3f}, ONNX Runtime {onnx:.3f}, "
        f"PyTorch {eager:.3f}"
    )
    print(
        f"  {eager / default:.2f}x eager ({min(ratios):.2f} to {max(ratios):.2f}); {gflop:.0f} GFLOP a tile, "
        f"{gflop / default / peak:.0%} of {peak:.0f} GFLOP/s"
    )
    return default


def cytospm_stage_two(model: Model, stage_one_s: float) -> None:
    scorer, tiles = Scorer(model.head, load_vocabulary("cervical")), sample_tiles(model.spec, 4)
    stored, exact = (
        load_stage_one(model, "cpu", threads=usable_cores(), compiled=False, lossless=lossless).encode(tiles)
        for lossless in (False, True)
    )
    seconds = timed(lambda: scorer.scores(stored[0]), 9)
    print(
        f"cytospm Stage II, cervical: {seconds * 1000:.1f} ms a tile, {seconds / stage_one_s:.1%} of Stage I"
    )
    errors = np.abs([scorer.scores(a) - scorer.scores(b) for a, b in zip(stored, exact, strict=True)])
    print(f"  score error of the 8-bit store: mean {errors.mean():.5f}, largest {errors.max():.4f}")
