"""The one training loop: AdamW, warm-up and cosine decay, mixed precision, resumption, several processes."""

import logging
import math
import os
import sys
import time
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor, distributed, nn
from torch.utils.data import DataLoader, default_convert

from wsi_screen.errors import ModelError
from wsi_screen.files import atomic
from wsi_screen.paths import usable_cores
from wsi_screen.training.recipe import Recipe

log = logging.getLogger(__name__)

_MAX_GRADIENT_NORM = 10.0
_FINAL_RATE_SHARE = 0.01
_MAX_OVERFLOWS = 50
"""In a row. Under float16 a few are ordinary."""


class Task(nn.Module, ABC):
    """What differs between models: their batches and their losses."""

    shares_batch_norm = False
    """Whether GPUs pool their batch statistics. Each pooling waits for all of them, so this is only for a
    network that runs the same layers on every batch, and that no process trains further on its own."""

    @abstractmethod
    def batch(self, size: int, rng: np.random.Generator) -> dict[str, np.ndarray]: ...

    @abstractmethod
    def forward(self, batch: dict[str, Tensor], ramp: float) -> dict[str, Tensor]:
        """Weighted losses by name. `ramp` is the structural warm-up, from 0 to 1."""

    def lr_multiplier(self, parameter: str) -> float:
        return 1.0


@dataclass(frozen=True)
class Process:
    device: torch.device
    rank: int = 0
    count: int = 1


@contextmanager
def joined(device: str) -> Iterator[Process]:
    """This process's place among those that torchrun started, if it did."""
    if int(os.environ.get("WORLD_SIZE", "1")) == 1:
        yield Process(torch.device(device))
        return
    if device.startswith("cuda"):
        device = f"cuda:{os.environ['LOCAL_RANK']}"
        torch.cuda.set_device(device)
    distributed.init_process_group("nccl" if device.startswith("cuda") else "gloo")
    try:
        yield Process(torch.device(device), distributed.get_rank(), distributed.get_world_size())
    finally:
        distributed.destroy_process_group()


def fit(task: Task, recipe: Recipe, steps: int, checkpoint: Path, process: Process) -> None:
    """Each batch is a function of the step, so a resumed run continues exactly."""
    device, on_gpu = process.device, process.device.type == "cuda"
    if process.count > 1 and on_gpu and task.shares_batch_norm:
        nn.SyncBatchNorm.convert_sync_batchnorm(task)
    task.to(device).train()
    optimiser = _optimiser(task, recipe)
    mixed = recipe.mixed_precision and has_fast_halves(device)
    scaler = torch.GradScaler(device.type, enabled=mixed and on_gpu)
    parts: dict[str, Any] = {"task": task, "optimiser": optimiser, "scaler": scaler}
    first = _resume(checkpoint, parts, steps)
    model = (
        nn.parallel.DistributedDataParallel(task, find_unused_parameters=True) if process.count > 1 else task
    )

    def make_batch(step: int) -> dict[str, np.ndarray]:
        rng = np.random.default_rng([recipe.seed, step, process.rank])
        return task.batch(max(1, recipe.batch // process.count), rng)

    history: dict[str, list[float]] = defaultdict(list)
    started = time.monotonic()
    statistics, overflows = [buffer for name, buffer in task.named_buffers() if "running_" in name], 0
    for step, tensors in enumerate(_batches(make_batch, range(first, steps), process), first):
        torch.manual_seed(recipe.seed + step * process.count + process.rank)
        for group in optimiser.param_groups:
            group["lr"] = recipe.learning_rate * group["share"] * schedule(step, steps, recipe)
        batch = {name: tensor.to(device, non_blocking=True) for name, tensor in tensors.items()}
        before = torch.cat([buffer.flatten() for buffer in statistics]) if statistics else None
        with torch.autocast(device.type, enabled=mixed):
            losses = model(
                batch, min(1.0, (step + 1) / max(getattr(recipe, "structural_warmup_steps", 0), 1))
            )
        total = torch.stack(list(losses.values())).sum()
        overflows = 0 if total.isfinite() else overflows + 1
        if overflows > (_MAX_OVERFLOWS if scaler.is_enabled() else 0):
            raise ModelError(f"Training diverged at step {step + 1}. Lower `learning_rate` and start afresh.")
        optimiser.zero_grad()
        scaler.scale(total).backward()
        scaler.unscale_(optimiser)
        nn.utils.clip_grad_norm_(task.parameters(), _MAX_GRADIENT_NORM)
        scaler.step(optimiser)
        scaler.update()
        # The scaler skips a step that overflowed float16, but batch normalisation has already taken it in.
        if before is not None and (overflows or not torch.cat(statistics).isfinite().all()):
            for buffer, old in zip(statistics, before.split([len(b) for b in statistics]), strict=True):
                buffer.copy_(old if overflows else buffer.where(buffer.isfinite(), old))
        for name, loss in losses.items():
            history[name].append(loss.item())
        if process.rank == 0 and ((step + 1) % recipe.checkpoint_every == 0 or step + 1 == steps):
            check_finite({key: value.float().cpu().numpy() for key, value in task.state_dict().items()})
            with atomic(checkpoint) as scratch:
                states = {name: part.state_dict() for name, part in parts.items()}
                torch.save({"step": step + 1} | states, scratch)
            left_min = (time.monotonic() - started) / (step + 1 - first) * (steps - step - 1) / 60
            means = ", ".join(f"{name} {np.mean(values):.3f}" for name, values in history.items())
            log.info(
                "%s: step %d of %d, %s; %.0f min left", checkpoint.stem, step + 1, steps, means, left_min
            )
            history.clear()
    task.eval()


def _batches(make: Callable[[int], dict[str, np.ndarray]], steps: range, process: Process) -> DataLoader:
    """Cores that the network leaves idle make the batches, in forked workers that share the training data."""
    on_gpu = process.device.type == "cuda"
    busy = 1 if on_gpu else torch.get_num_threads()
    workers = (usable_cores() // process.count - busy) * (sys.platform == "linux")
    cv2.setNumThreads(0)  # its threads would not survive the fork
    return DataLoader(
        steps,  # type: ignore[arg-type]
        batch_size=None,
        collate_fn=lambda step: default_convert(make(int(step))),  # type: ignore[call-overload]
        num_workers=max(workers, 0),
        multiprocessing_context="fork" if workers > 0 else None,
        pin_memory=on_gpu,
    )


def check_finite(weights: Mapping[str, np.ndarray]) -> None:
    """Before anything is saved. Only a bound on a layer's input, its `top`, may be infinite."""
    for name, values in weights.items():
        if np.isnan(values).any() or (np.isinf(values).any() and not name.endswith(".top")):
            raise ModelError(
                f"Training diverged: {name} is not finite, and was not saved. Lower `learning_rate`, or set "
                "`mixed_precision: false`, and choose another `out`."
            )


def schedule(step: int, steps: int, recipe: Recipe) -> float:
    warmth = min(1.0, 0.001 + 0.999 * step / recipe.warmup_steps) if recipe.warmup_steps else 1.0
    decayed = max(0.0, (step / steps - recipe.decay_from) / (1 - recipe.decay_from))
    return warmth * (_FINAL_RATE_SHARE + (1 - _FINAL_RATE_SHARE) * (1 + math.cos(math.pi * decayed)) / 2)


def has_fast_halves(device: torch.device) -> bool:
    """In hardware, 16-bit floats halve a step's time. Emulated, they are slower than float32."""
    if device.type == "cuda":
        return True
    return hasattr(torch.cpu, "get_capabilities") and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def _optimiser(task: Task, recipe: Recipe) -> torch.optim.AdamW:
    groups = defaultdict(list)
    for name, parameter in task.named_parameters():
        if parameter.requires_grad:
            decay = recipe.weight_decay if parameter.ndim > 1 else 0.0
            groups[task.lr_multiplier(name), decay].append(parameter)
    settings = [
        {"params": parameters, "share": multiplier, "weight_decay": decay}
        for (multiplier, decay), parameters in groups.items()
    ]
    return torch.optim.AdamW(settings)


def _resume(checkpoint: Path, parts: dict[str, Any], steps: int) -> int:
    if not checkpoint.exists():
        return 0
    try:
        state = torch.load(checkpoint, map_location="cpu", weights_only=True)
        for name, part in parts.items():
            if state[name]:
                part.load_state_dict(state[name])
    except Exception:  # damaged, or of another architecture
        raise ModelError(
            f"{checkpoint}: it does not fit this recipe. Choose another `out`, or delete it."
        ) from None
    log.info("%s: resuming after step %d of %d", checkpoint.stem, state["step"], steps)
    return int(state["step"])
