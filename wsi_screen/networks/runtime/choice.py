"""Pick the device, without importing torch unless it will be used."""

import ctypes
import itertools
import logging
import re
import warnings
from contextlib import suppress
from dataclasses import dataclass

from wsi_screen.errors import UsageError
from wsi_screen.paths import usable_cores

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Compute:
    """How the features are computed, which changes them only slightly."""

    device: str = "auto"
    threads: int | None = None
    batch_size: int | None = None
    compiled: bool = True
    fast_reader: bool = True
    windows: bool = True
    tasks_per_process: int = 1

    @property
    def cores(self) -> int:
        """For all the tasks of this process."""
        return (self.threads or usable_cores()) * self.tasks_per_process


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
