"""Stage I on a CPU through OpenVINO.

Each core works on a tile of its own, which scales better than sharing one and makes the numbers independent
of the number of cores. PyTorch is needed only once per model, for the export.
"""

import logging
import threading
import warnings
from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from wsi_screen import __version__
from wsi_screen.files import atomic
from wsi_screen.geometry.windows import SIDE
from wsi_screen.networks.architecture import Frame
from wsi_screen.networks.model import Model
from wsi_screen.networks.runtime.cpu import compile_network, cpu_runtime
from wsi_screen.networks.runtime.windows import whole_or_in_windows
from wsi_screen.paths import cache_folder
from wsi_screen.store.regions import Regions

log = logging.getLogger(__name__)

_GRAPHS = 4
"""Raise this when a network computes differently, so that its cached exports are made again."""


class CompiledStageOne:
    name = "OpenVINO on cpu"
    batch_size = 1

    def __init__(self, model: Model, threads: int, lossless: bool) -> None:
        self.concurrency, self._stride = threads, model.spec.kind.location_stride
        self._core = cpu_runtime()
        self._path = exported(model, lossless)
        # A dense model is large, and so slow that its start hardly counts.
        self._usual_sides = () if model.spec.is_dense else (model.spec.tile, SIDE)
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
        is_usual = shape[0] == shape[1] and shape[0] in self._usual_sides
        return compile_network(self._core, self._path, self.concurrency, (1, *shape), keep=is_usual), []


def exported(model: Model, lossless: bool) -> Path:
    spec, code_type = model.spec, model.spec.code_type(lossless)

    def packed() -> Any:
        from wsi_screen.networks.runtime.eager import Packed

        log.info("Compiling %s for this CPU, once.", spec.name)
        spec.kind.optimise(network := model.network())
        return Packed(network, code_type)

    free_axes = {} if spec.is_dense else {1: "height", 2: "width"}
    return as_onnx(model, code_type, packed, (1, spec.tile, spec.tile, 3), free_axes)


def as_onnx(
    model: Model, part: str, network: Callable[[], Any], shape: tuple[int, ...], free_axes: dict[int, str]
) -> Path:
    """A network of `model` that reads pixels of `shape`, cached by its weights."""
    path = cache_folder() / "compiled" / f"{model.embedding_id[:24]}-{__version__}-{_GRAPHS}-{part}.onnx"
    if not path.exists():
        import torch

        with atomic(path) as scratch, warnings.catch_warnings(action="ignore"), torch.no_grad():
            torch.onnx.export(
                network().eval(),
                (torch.zeros(shape, dtype=torch.uint8),),
                str(scratch),
                input_names=["pixels"],
                dynamic_axes={"pixels": free_axes},
                opset_version=17,
                dynamo=False,
            )
    return path
