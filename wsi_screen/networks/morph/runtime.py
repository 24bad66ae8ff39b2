"""Runs the outliner and the encoder on a tile's cells, in whichever runtime the detector has."""

import threading
from collections.abc import Callable
from typing import Any

import numpy as np

from wsi_screen.networks.model import Model
from wsi_screen.networks.morph.crops import CROP_PX
from wsi_screen.networks.morph.rays import RAYS, STEPS
from wsi_screen.networks.runtime.compiled import as_onnx
from wsi_screen.networks.runtime.cpu import compile_network, cpu_runtime

Network = Callable[[np.ndarray], list[np.ndarray]]

_INPUT_SHAPES = {"outliner": (RAYS, STEPS, 3), "encoder": (CROP_PX, CROP_PX, 3)}
_COMPILED_BATCH = 8
"""Fixed, since OpenVINO then builds one set of kernels and leaves out the transposes. Small, since the last
batch of a tile is filled up."""
_CPU_BATCH, _GPU_BATCH = 32, 1024


def load_network(model: Model, part: str) -> Any:
    from wsi_screen.networks.morph.encoder import Embedder
    from wsi_screen.networks.morph.outliner import Outliner

    if part == "outliner":
        return model.load_into(Outliner(), "segmenter.")
    return model.load_into(Embedder(), "encoder.")


def eager(network: Any, part: str, device: str) -> Network:
    import torch

    network.to(device).eval()

    @torch.inference_mode()
    def run(batch: np.ndarray) -> list[np.ndarray]:
        return [output.cpu().numpy() for output in network(torch.from_numpy(batch).to(device))]

    return _in_batches(run, _CPU_BATCH if device == "cpu" else _GPU_BATCH)


def compiled(model: Model, part: str, threads: int) -> Network:
    def exportable() -> Any:
        from wsi_screen.networks.morph import int8

        int8.convert(network := load_network(model, part))
        return network

    shape = (_COMPILED_BATCH, *_INPUT_SHAPES[part])
    network = compile_network(cpu_runtime(), as_onnx(model, part, exportable, shape, {}), threads)
    own = threading.local()

    def run(batch: np.ndarray) -> list[np.ndarray]:
        if not hasattr(own, "request"):
            own.request = network.create_infer_request()
        outputs = own.request.infer([np.resize(batch, shape)]).to_tuple()
        return [output[: len(batch)] for output in outputs]

    return _in_batches(run, _COMPILED_BATCH)


def _in_batches(run: Network, size: int) -> Network:
    def run_all(inputs: np.ndarray) -> list[np.ndarray]:
        parts = [run(inputs[start : start + size]) for start in range(0, len(inputs), size)]
        return [np.concatenate(outputs) for outputs in zip(*parts, strict=True)]

    return run_all
