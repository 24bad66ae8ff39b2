"""Runs the outliner and the encoder on a tile's cells, in whichever runtime the detector has."""

import threading
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from wsi_screen import __version__
from wsi_screen.files import atomic
from wsi_screen.models.model import Model
from wsi_screen.models.morph.crops import CROP_PX
from wsi_screen.models.morph.rays import RAYS, STEPS
from wsi_screen.paths import cache_folder

Network = Callable[[np.ndarray], list[np.ndarray]]

_INPUT_SHAPES = {"outliner": (RAYS, STEPS, 3), "encoder": (CROP_PX, CROP_PX, 3)}
_CPU_BATCHES = {"outliner": 16, "encoder": 32}
"""The outliner's maps should stay in the processor's cache. The encoder's weights never fit, so it does more
with each pass through them."""
_GPU_BATCH = 1024


def load_network(model: Model, part: str) -> Any:
    from wsi_screen.models.morph.encoder import Encoder
    from wsi_screen.models.morph.outliner import Outliner

    network = Outliner() if part == "outliner" else Encoder(len(model.tensors("encoder.head.3.")["bias"]))
    return model.load_into(network, f"{part}.")


def eager(network: Any, part: str, device: str) -> Network:
    import torch

    network.to(device).eval()

    @torch.inference_mode()
    def run(batch: np.ndarray) -> list[np.ndarray]:
        return [output.cpu().numpy() for output in network(torch.from_numpy(batch).to(device))]

    return _in_batches(run, _CPU_BATCHES["encoder"] if device == "cpu" else _GPU_BATCH)


def compiled(model: Model, part: str, threads: int) -> Network:
    from wsi_screen.models.runtime.cpu import cpu_runtime

    path = cache_folder() / "compiled" / f"{model.sha256[:24]}-{__version__}-{part}.onnx"
    if not path.exists():
        import torch

        from wsi_screen.models.morph import int8

        int8.convert(exported := load_network(model, part))
        example = torch.zeros((2, *_INPUT_SHAPES[part]), dtype=torch.uint8)
        settings: dict[str, Any] = {
            "input_names": ["cells"],
            "dynamic_axes": {"cells": {0: "count"}},
            "opset_version": 17,
        }
        with atomic(path) as scratch, warnings.catch_warnings(action="ignore"), torch.no_grad():
            torch.onnx.export(exported, (example,), str(scratch), dynamo=False, **settings)
    try:
        network = cpu_runtime().compile_model(
            path, "CPU", {"NUM_STREAMS": threads, "INFERENCE_NUM_THREADS": threads}
        )
    except RuntimeError:
        path.unlink()  # damaged: export it again next time
        raise
    own = threading.local()

    def run(batch: np.ndarray) -> list[np.ndarray]:
        if not hasattr(own, "request"):
            own.request = network.create_infer_request()
        return list(own.request.infer([batch]).to_tuple())

    return _in_batches(run, _CPU_BATCHES[part])


def _in_batches(run: Network, size: int) -> Network:
    def run_all(inputs: np.ndarray) -> list[np.ndarray]:
        parts = [run(np.ascontiguousarray(part)) for part in np.array_split(inputs, -(-len(inputs) // size))]
        return [np.concatenate(outputs) for outputs in zip(*parts, strict=True)]

    return run_all
