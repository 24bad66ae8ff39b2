"""Pick the device and the runtime, without importing torch unless it will be used."""

import ctypes
import logging
import re

from wsi_screen.errors import ModelError, UsageError
from wsi_screen.models.architecture import StageOne
from wsi_screen.models.model import Model

log = logging.getLogger(__name__)


def gpu_count() -> int:
    for driver in ("libcuda.so.1", "nvcuda.dll"):
        try:
            ctypes.CDLL(driver)
        except OSError:
            continue
        import torch

        return torch.cuda.device_count()
    return 0


def check_device(device: str) -> str:
    if not re.fullmatch(r"auto|cpu|cuda(:\d+)?", device := device.strip().lower()):
        raise UsageError(f"There is no device {device!r}. Use auto, cpu, cuda or cuda:N.")
    return device


def resolve_device(device: str) -> str:
    device = check_device(device)
    if device == "auto":
        return "cuda" if gpu_count() else "cpu"
    if device != "cpu" and int(device.partition(":")[2] or 0) >= gpu_count():
        raise UsageError(f"--device {device}: PyTorch finds no such GPU. Use --device cpu.")
    return device


def load_stage_one(
    model: Model,
    device: str = "auto",
    *,
    threads: int,
    lossless: bool = False,
    compiled: bool = True,
    batch_size: int | None = None,
) -> StageOne:
    settings = {"threads": threads, "lossless": lossless, "compiled": compiled, "batch_size": batch_size}
    return model.spec.kind.stage_one(model, resolve_device(device), **settings)


def run_network(
    model: Model, device: str, *, threads: int, lossless: bool, compiled: bool, batch_size: int | None
) -> StageOne:
    if device == "cpu" and compiled:
        try:
            from wsi_screen.models.runtime.compiled import CompiledStageOne

            return CompiledStageOne(model, threads, lossless)
        except ModelError:
            raise
        except Exception as cause:  # whatever stops the export or the compiler, PyTorch still works
            reason = str(cause).strip().partition("\n")[0] or type(cause).__name__
            log.warning("OpenVINO cannot be used (%s), so PyTorch runs the network, more slowly.", reason)
    from wsi_screen.models.runtime.eager import EagerStageOne

    return EagerStageOne(model, device, threads, lossless, batch_size)
