"""Run an image encoder on batches of crops, on any device, as fast as it stays right."""

import hashlib
import logging
import threading
from collections.abc import Iterator
from contextlib import suppress

import numpy as np
import torch
from torch import Tensor

from wsi_screen.errors import ModelError
from wsi_screen.networks.encoders.encoder import ImageEncoder, sha256_of_weights

log = logging.getLogger(__name__)

_CPU_BATCH_PIXELS, _GPU_BATCH_PIXELS = 8 * 224**2, 256 * 224**2
_LEAST_COSINE = 0.999
"""Between the known input's embeddings in half and in full precision."""
_HASH_BITS = 64


class Inference:
    def __init__(self, encoder: ImageEncoder, device: str, batch_size: int | None = None) -> None:
        self.encoder, self.device = encoder, torch.device(device)
        on_gpu, side_px = self.device.type == "cuda", encoder.preprocessing.side_px
        self.batch_size = batch_size or max(
            1, (_GPU_BATCH_PIXELS if on_gpu else _CPU_BATCH_PIXELS) // side_px**2
        )
        self.dtype, self._lock = torch.float32, threading.Lock()
        try:
            if encoder.module is not None:
                encoder.module.eval().to(self.device)
            self._expected = self._embed(known_input())
            again = self._embed(known_input())
        except torch.OutOfMemoryError:
            raise self._no_room() from None
        except (ModelError, MemoryError):
            raise
        except Exception as cause:  # it may be any function
            raise ModelError(
                f"{encoder.source} fails on a float32 batch [N, 3, {side_px}, {side_px}] on {device} "
                f"({type(cause).__name__}: {cause}). Check the function, and its weights' device."
            ) from cause
        if not np.isfinite(self._expected).all():
            raise self._not_finite()
        if not _agree(self._expected, again):
            raise ModelError(f"{encoder.source} gives one picture two embeddings. Put it in `eval()` mode.")
        self.channels = self._expected.shape[1]
        self._copies = torch.cuda.Stream(self.device) if on_gpu else None
        if on_gpu:
            self.lower_precision()

    def lower_precision(self) -> None:
        """Take the first half precision that gives what float32 gave for the known input, if one does."""
        for self.dtype in (torch.float16, torch.bfloat16):
            with suppress(RuntimeError, TypeError):  # an operation that lacks this precision
                if _agree(self._expected, self._embed(known_input())):
                    return
        self.dtype = torch.float32
        log.warning("%s is not accurate in half precision, so it runs in float32.", self.encoder.source)

    def sha256(self) -> str:
        """Of the weights. A function hides its own, so it is known by a SimHash of what it answers."""
        if self.encoder.module is not None and (state := self.encoder.module.state_dict()):
            return sha256_of_weights(state)
        answers = (self._expected - self._expected.mean(axis=0)).ravel()
        planes = np.random.RandomState(0).standard_normal((_HASH_BITS, len(answers)))
        return hashlib.sha256(np.packbits(planes @ answers > 0).data).hexdigest()

    def staged(self, crops: np.ndarray) -> Tensor:
        """For a reading thread. Its copy to a GPU has a stream of its own, so the network never waits."""
        batch = torch.from_numpy(crops)
        if self._copies is not None:
            with suppress(torch.OutOfMemoryError), torch.cuda.stream(self._copies):
                batch = batch.to(self.device)
        return batch

    def batches(self, crops: np.ndarray | Tensor) -> Iterator[np.ndarray]:
        """The embeddings of uint8 [N, H, W, 3], a batch at a time."""
        while len(crops):
            with self._lock:  # a Dask worker's threads share one network
                values = self._attempt(crops[: self.batch_size])
            if values is not None:
                crops = crops[len(values) :]
                yield values

    def _attempt(self, batch: np.ndarray | Tensor) -> np.ndarray | None:
        """None if it has to be tried again, with the settings that it has just changed."""
        values = None
        with suppress(torch.OutOfMemoryError):
            values = self._embed(batch)
        if values is None:  # out here no exception holds the tensors, so their memory can be returned
            if len(batch) == 1:
                raise self._no_room()
            self.batch_size = len(batch) // 2
            torch.cuda.empty_cache()
            log.warning("The GPU ran out of memory; going on with batches of %d.", self.batch_size)
        elif not np.isfinite(values).all():
            if self.dtype == torch.float32:
                raise self._not_finite()
            self.dtype, values = torch.float32, None
            log.warning("%s overflowed in half precision; going on in float32.", self.encoder.source)
        return values

    def _embed(self, crops: np.ndarray | Tensor) -> np.ndarray:
        return embed_batch(self.encoder, torch.as_tensor(crops), self.device, self.dtype).cpu().numpy()

    def _no_room(self) -> ModelError:
        return ModelError(f"The GPU has no room for {self.encoder.source}. Free it, or use --device cpu.")

    def _not_finite(self) -> ModelError:
        return ModelError(f"{self.encoder.source} gives values that are not finite. Check its weights.")


@torch.no_grad()
def embed_batch(encoder: ImageEncoder, crops: Tensor, device: torch.device, dtype: torch.dtype) -> Tensor:
    """Only uint8 travels to the device, at the size that it was read."""
    pixels = encoder.preprocessing(crops.to(device)).contiguous(memory_format=encoder.memory_format)
    with torch.autocast(device.type, dtype, enabled=dtype != torch.float32):
        output = encoder.forward(pixels)
    if not isinstance(output, Tensor | np.ndarray) or output.ndim != 2 or len(output) != len(crops):
        given = list(output.shape) if hasattr(output, "shape") else f"a {type(output).__name__}"
        raise ModelError(
            f"{encoder.source} gives {given} for {len(crops)} pictures. Have it return one tensor or array, "
            "[pictures, channels]."
        )
    return torch.as_tensor(output).float()


def known_input() -> np.ndarray:
    """Two pictures like stained cells: dark discs in tinted, grainy surroundings."""
    y, x = np.mgrid[-32:32, -32:32]
    discs = np.hypot(x, y)[None, ..., None] < np.reshape([9, 20], (2, 1, 1, 1))
    nuclei, surroundings = np.reshape(
        [[70, 50, 130, 110, 30, 90], [150, 210, 220, 235, 170, 180]], (2, 2, 1, 1, 3)
    )
    grain = np.random.RandomState(0).randint(-12, 13, (2, 64, 64, 3))
    return (np.where(discs, nuclei, surroundings) + grain).astype(np.uint8)


def _agree(expected: np.ndarray, values: np.ndarray) -> bool:
    """By length as well as direction: at a cosine c, unit vectors are sqrt(2 - 2c) apart."""
    errors, lengths = np.linalg.norm([values - expected, expected], axis=2)
    return bool((errors <= (2 - 2 * _LEAST_COSINE) ** 0.5 * lengths).all())
