"""A network on a CPU through OpenVINO.

Each core works on a batch of its own, which scales better than sharing one and makes the numbers independent
of the number of cores. PyTorch is needed only once per model, for the export.
"""

import logging
import threading
import warnings
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from wsi_screen.files import atomic
from wsi_screen.geometry.windows import SIDE
from wsi_screen.networks.runtime.cpu import compile_network

log = logging.getLogger(__name__)


class Compiled:
    """The batch is fixed, since OpenVINO then builds one set of kernels and leaves out the transposes."""

    name = "OpenVINO on cpu"

    def __init__(self, onnx: Path, threads: int, shape: tuple[int, ...]) -> None:
        # One caller more than there are cores, so that a batch is waiting whenever a core comes free.
        self.batch_size, self._streams, self.concurrency = shape[0], threads, threads + 1
        self._onnx, self._usual_shapes = onnx, (shape, (1, SIDE, SIDE, 3))
        self._lock, self._compiled = threading.Lock(), lru_cache(4)(self._compile)

    def __call__(self, batch: Any) -> list[np.ndarray]:
        inputs, size = np.asarray(batch), self._usual_shapes[0][0]
        shape = (size, *inputs.shape[1:])
        with self._lock:
            network, idle = self._compiled(shape)
            request = idle.pop() if idle else network.create_infer_request()
        # A short batch is filled with copies. `request.infer` would take longer to sort out its arguments.
        is_full = len(inputs) == size
        request.get_input_tensor().data[:] = inputs if is_full else np.resize(inputs, shape)
        request.start_async()
        request.wait()
        rows = slice(None if is_full else len(inputs))
        outputs = [tensor.data[rows].copy() for tensor in request.output_tensors]
        idle.append(request)
        return outputs

    def _compile(self, shape: tuple[int, ...]) -> tuple[Any, list[Any]]:
        keep = shape in self._usual_shapes
        return compile_network(self._onnx, self._streams, shape, keep=keep), []


def export(module: Callable[[], Any], path: Path, shape: tuple[int, ...], *, any_size: bool = False) -> None:
    """Unless it has been already. The module reads pixels of `shape`, or else of any height and width."""
    if path.exists():
        return
    import torch

    log.info("Compiling a network for this CPU, once.")
    with atomic(path) as scratch, warnings.catch_warnings(action="ignore"), torch.no_grad():
        torch.onnx.export(
            module().eval(),
            (torch.zeros(shape, dtype=torch.uint8),),
            str(scratch),
            input_names=["pixels"],
            dynamic_axes={"pixels": {1: "height", 2: "width"} if any_size else {}},
            opset_version=17,
            dynamo=False,
        )
