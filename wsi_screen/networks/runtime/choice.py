"""Pick the device and the runtime, without importing torch unless it will be used."""

import ctypes
import itertools
import logging
import re
import warnings
from contextlib import suppress
from typing import Any

from wsi_screen.errors import ModelError, UsageError
from wsi_screen.networks.architecture import StageOne
from wsi_screen.networks.model import Model

log = logging.getLogger(__name__)


def gpu_count() -> int:
    """How many GPUs, from the first on, can be used. No memory is taken on any of them."""
    return next(index for index in itertools.count() if _gpu_fault(index))


def _has_driver() -> bool:
    for driver in ("libcuda.so.1", "nvcuda.dll"):
        with suppress(OSError):
            return bool(ctypes.CDLL(driver))
    return False


def _gpu_fault(index: int) -> str | None:
    """PyTorch also counts a GPU whose driver or architecture it cannot work with."""
    if not _has_driver():
        return "there is no NVIDIA driver"
    import torch

    with warnings.catch_warnings(action="ignore"):
        if index >= torch.cuda.device_count():
            return "PyTorch finds no such GPU"
        if not torch.cuda.is_available():
            return "the NVIDIA driver is too old for this PyTorch, or does not answer"
        major, minor = torch.cuda.get_device_capability(index)
        # Machine code (sm_86) runs on later GPUs of its own generation; PTX (compute_86) on all later ones.
        for kind, generation, step in re.findall(r"(sm|compute)_(\d+)(\d)", str(torch.cuda.get_arch_list())):
            if (int(generation), int(step)) <= (major, minor) and (
                kind == "compute" or int(generation) == major
            ):
                return None
    return f"this PyTorch has no code for a GPU of compute capability {major}.{minor}"


def _trial_fault() -> str | None:
    """What only a convolution shows, such as a GPU that is full or that another process holds."""
    import torch

    try:
        ones = torch.ones(1, 1, 3, 3, device="cuda")
        torch.nn.functional.conv2d(ones, ones).item()
    except RuntimeError as cause:
        return "the GPU failed a trial: " + str(cause).strip().partition("\n")[0]
    return None


def check_device(device: str) -> str:
    if not re.fullmatch(r"auto|cpu|cuda(:\d+)?", device := device.strip().lower()):
        raise UsageError(f"There is no device {device!r}. Use auto, cpu, cuda or cuda:N.")
    return device


def resolve_device(device: str) -> str:
    device = check_device(device)
    if device == "auto":
        if not _has_driver():
            return "cpu"
        if fault := _gpu_fault(0) or _trial_fault():
            log.warning("Using the CPU, since %s. (--device cpu skips this check.)", fault)
        return "cpu" if fault else "cuda"
    if device != "cpu" and (fault := _gpu_fault(int(device.partition(":")[2] or 0))):
        raise UsageError(f"--device {device}: {fault}. Use --device cpu.")
    return device


def load_stage_one(model: Model, device: str = "auto", **settings: Any) -> StageOne:
    from wsi_screen.extract import stage_one

    return stage_one.load_stage_one(model, device, **settings)


def run_network(
    model: Model, device: str, *, threads: int, lossless: bool, compiled: bool, batch_size: int | None
) -> StageOne:
    if device == "cpu" and compiled:
        try:
            from wsi_screen.networks.runtime.compiled import CompiledStageOne

            return CompiledStageOne(model, threads, lossless)
        except ModelError:
            raise
        except Exception as cause:  # whatever stops the export or the compiler, PyTorch still works
            reason = str(cause).strip().partition("\n")[0] or type(cause).__name__
            log.warning("OpenVINO cannot be used (%s), so PyTorch runs the network, more slowly.", reason)
    from wsi_screen.networks.runtime.eager import EagerStageOne

    return EagerStageOne(model, device, threads, lossless, batch_size)
