"""The one runtime: any network on pixels, in the fastest way that gives the right answer on this machine."""

import logging
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from wsi_screen import __version__
from wsi_screen.errors import ModelError, OutputError
from wsi_screen.files import atomic
from wsi_screen.networks.runtime.choice import Compute
from wsi_screen.paths import cache_folder

log = logging.getLogger(__name__)

_GRAPHS = 7
"""Raise this when a network computes differently, so that what is cached of it is made again."""
_TOLERANCE = 0.3
"""Of an output's spread. Rounding to integers costs a few percent, and a broken kernel about all of it."""

Arrays = Sequence[np.ndarray]


class Backend(Protocol):
    name: str
    batch_size: int
    concurrency: int

    def __call__(self, batch: Any) -> list[Any]: ...


class Network:
    def __init__(
        self,
        key: str,
        build: Callable[[], Any],
        known: np.ndarray,
        compute: Compute,
        *,
        quantise: Callable[[Any], None] | None = None,
        batch: int = 8,
        gpu_batch: int = 1024,
        summary: Callable[[Arrays], Arrays] | None = None,
        any_size: bool = False,
    ) -> None:
        """`build` makes the module whose weights `key` names, and `quantise` speeds it up for a CPU.

        `known` is a batch of typical inputs. A network whose outputs are not a row for each input needs a
        `summary` of them that can be compared between runtimes. With `any_size`, images need not be
        of the size of the known ones.
        """
        self.device, self._build, self._known, self._summary = compute.device, build, known, summary
        self._cached = cache_folder() / "compiled" / f"{key}-{__version__}-{_GRAPHS}"
        self._compute, self._batch, self._gpu_batch, self._any_size = compute, batch, gpu_batch, any_size
        for name, start in self._backends(quantise):
            try:
                self._backend = start()
                if self._is_right():
                    break
                fault = "it gives wrong results for a known tile"
            except ModelError:
                raise
            except Exception as cause:  # whatever stops the export or the compiler, PyTorch still works
                fault = str(cause).strip().partition("\n")[0] or type(cause).__name__
            log.warning("%s cannot be used (%s), so a slower way is tried.", name, fault)
        else:
            if self.device != "cpu":
                raise ModelError(f"{self.device} cannot run the network correctly. Use --device cpu.")
            self._backend = self._eager()
        self.name, self.concurrency = self._backend.name, self._backend.concurrency

    @property
    def batch_size(self) -> int:
        return self._backend.batch_size

    def __call__(self, inputs: Any) -> list[Any]:
        """A row of each output for each input: arrays for an array, and tensors on `device` for a tensor."""
        parts = zip(*(outputs for _, outputs in self.batches(inputs)), strict=True)
        if isinstance(inputs, np.ndarray):
            return list(map(np.concatenate, parts))
        import torch

        return [torch.cat([torch.as_tensor(rows) for rows in output]) for output in parts]

    def batches(self, inputs: Any) -> Iterator[tuple[int, list[Any]]]:
        """The size and the outputs of each batch. One that a GPU has no room for is halved."""
        done = 0
        while done < len(inputs):
            batch = inputs[done : done + self.batch_size]
            try:
                outputs = self._backend(batch)
            except MemoryError:
                if len(batch) == 1:
                    raise ModelError(
                        f"{self.device} has no room for the network. Free some memory."
                    ) from None
                self._backend.batch_size = len(batch) // 2
                log.warning(
                    "%s ran out of memory; going on with batches of %d.", self.device, self.batch_size
                )
                continue
            done += len(batch)
            yield len(batch), outputs

    def _backends(
        self, quantise: Callable[[Any], None] | None
    ) -> Iterator[tuple[str, Callable[[], Backend]]]:
        """Fastest first. Plain PyTorch on a CPU is not among them, being the standard that they must meet."""
        if self.device != "cpu":
            yield "Half precision", lambda: self._eager(half=True)
            yield "Full precision", self._eager
        elif self._compute.compiled:
            if quantise:
                yield "OpenVINO's fastest form", lambda: self._compiled(quantise)
            yield "OpenVINO", self._compiled

    def _compiled(self, quantise: Callable[[Any], None] | None = None) -> Backend:
        from wsi_screen.networks.runtime.compiled import Compiled, export

        def module() -> Any:
            network = self._build()
            if quantise:
                quantise(network)
            return network

        path, shape = Path(f"{self._cached}-{'fast' if quantise else 'plain'}.onnx"), self._known.shape[1:]
        export(module, path, (self._batch, *shape), any_size=self._any_size)
        return Compiled(path, self._compute.cores, (self._batch, *shape))

    def _eager(self, *, half: bool = False) -> Backend:
        from wsi_screen.networks.runtime.eager import Eager

        is_small = self.device == "cpu" and not (self._summary and self._compute.batch_size)
        batch = self._batch if is_small else self._gpu_batch
        return Eager(self._build(), self.device, self._compute.cores, batch, half=half)

    def _is_right(self) -> bool:
        found = self._summary(self._backend(self._known)) if self._summary else self(self._known)
        return all(
            np.linalg.norm(ours - expected) <= _TOLERANCE * (expected.std() + 0.05) * expected.size**0.5
            for ours, expected in zip(found, self._expected(), strict=True)
        )

    def _expected(self) -> Arrays:
        """What plain PyTorch gives. It is kept, since importing PyTorch would slow every start."""
        path = Path(f"{self._cached}-{zlib.crc32(self._known.tobytes()):08x}.safetensors")
        with suppress(OSError, SafetensorError):
            return [values for _, values in sorted(load_file(path).items())]
        from wsi_screen.networks.runtime.eager import Eager

        outputs = Eager(self._build(), "cpu", self._compute.cores, len(self._known))(self._known)
        expected = [np.ascontiguousarray(values, np.float32) for values in (self._summary or list)(outputs)]
        if not all(np.isfinite(values).all() for values in expected):
            raise ModelError("The network's output is not finite, so its weights are broken. Use others.")
        with suppress(OutputError), atomic(path) as scratch:
            scratch.write_bytes(save({f"{number:02}": values for number, values in enumerate(expected)}))
        return expected
