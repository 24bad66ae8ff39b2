"""Stage I on a CPU through OpenVINO.

Each core works on a tile of its own, which scales better than sharing one and makes the numbers independent
of the number of cores. PyTorch is needed only once per model, for the export.
"""

import logging
import threading
import warnings
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from wsi_screen import __version__
from wsi_screen.files import atomic
from wsi_screen.models.architecture import Frame
from wsi_screen.models.model import Model
from wsi_screen.models.runtime.cpu import cpu_runtime
from wsi_screen.models.runtime.windows import whole_or_in_windows
from wsi_screen.paths import cache_folder
from wsi_screen.store.regions import Regions

log = logging.getLogger(__name__)


class CompiledStageOne:
    name = "OpenVINO on cpu"
    batch_size = 1

    def __init__(self, model: Model, threads: int, lossless: bool) -> None:
        self.concurrency, self._stride = threads, model.spec.kind.location_stride
        self._core = cpu_runtime()
        path = exported(model, lossless)
        try:
            self._graph = self._core.read_model(path)
        except RuntimeError:
            path.unlink()  # damaged: export it again next time
            raise
        self._lock = threading.Lock()
        self._compiled = lru_cache(4)(self._compile)
        self._compiled((model.spec.tile, model.spec.tile, 3))

    def encode(self, tiles: list[np.ndarray], frames: Sequence[Frame] = ()) -> list[Regions]:
        return whole_or_in_windows(
            lambda images: list(map(self._encode, images)), tiles, frames, self._stride
        )

    def _encode(self, tile: np.ndarray) -> Regions:
        with self._lock:
            network, idle = self._compiled(tile.shape)
            request = idle.pop() if idle else network.create_infer_request()
        _, table, codes = request.infer([tile[None]]).to_tuple()
        idle.append(request)
        return Regions(table, codes)

    def _compile(self, shape: tuple[int, ...]) -> tuple[Any, list[Any]]:
        graph = self._graph.clone()
        graph.reshape([1, *shape])
        settings = {"NUM_STREAMS": self.concurrency, "INFERENCE_NUM_THREADS": self.concurrency}
        return self._core.compile_model(graph, "CPU", settings), []


def exported(model: Model, lossless: bool) -> Path:
    """The network as ONNX, cached by its weights."""
    code_type = model.spec.code_type(lossless)
    path = cache_folder() / "compiled" / f"{model.sha256[:24]}-{__version__}-{code_type}.onnx"
    if path.exists():
        return path
    log.info("Compiling %s for this CPU, once.", model.spec.name)
    import torch

    from wsi_screen.models.runtime.eager import Packed

    model.spec.kind.optimise(network := model.network())
    example = torch.zeros((1, model.spec.tile, model.spec.tile, 3), dtype=torch.uint8)
    with atomic(path) as scratch, warnings.catch_warnings(action="ignore"), torch.no_grad():
        torch.onnx.export(
            Packed(network, code_type).eval(),
            (example,),
            str(scratch),
            input_names=["pixels"],
            dynamic_axes=None if model.spec.kind.is_dense else {"pixels": {1: "height", 2: "width"}},
            opset_version=17,
            dynamo=False,
        )
    return path
