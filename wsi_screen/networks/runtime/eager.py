"""Stage I in PyTorch: mixed precision on CUDA, plain float32 on a CPU."""

import logging
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from wsi_screen.errors import ModelError
from wsi_screen.networks.architecture import Frame
from wsi_screen.networks.model import Model
from wsi_screen.networks.runtime.windows import whole_or_in_windows
from wsi_screen.store.regions import LARGEST_CODE, Regions

log = logging.getLogger(__name__)

_GPU_BATCH_PIXELS = 32 * 640**2


class Packed(nn.Module):
    """A network with its output in the store's form, so that only that leaves the device."""

    def __init__(self, network: nn.Module, code_type: str) -> None:
        super().__init__()
        self.network, self.code_type = network, code_type

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        found = self.network(pixels)
        codes = found.feature
        low, step = torch.zeros_like(found.objectness), torch.ones_like(found.objectness)
        if largest := LARGEST_CODE.get(self.code_type):
            low = codes.amin(dim=1)
            step = (codes.amax(dim=1) - low).clamp(min=1e-6) / largest
            codes = ((codes - low[:, None]) / step[:, None]).round().to(getattr(torch, self.code_type))
        columns = [found.objectness, found.location.float(), found.level.float(), low, step]
        return found.image, torch.cat([found.box, torch.stack(columns, dim=1)], dim=1), codes


class EagerStageOne:
    def __init__(
        self, model: Model, device: str, threads: int, lossless: bool, batch_size: int | None
    ) -> None:
        self._device, self._stride = torch.device(device), model.spec.kind.location_stride
        self._on_gpu = self._device.type == "cuda"
        self.name = f"PyTorch on {device}"
        self.batch_size = batch_size or (
            max(1, _GPU_BATCH_PIXELS // model.spec.tile**2) if self._on_gpu else 1
        )
        self.concurrency = 2 if self._on_gpu else 1  # one batch is copied while the other computes
        torch.set_num_threads(threads)
        self._module = Packed(model.network(), model.spec.code_type(lossless)).eval().to(self._device)
        self._module.to(memory_format=torch.channels_last)

    def encode(self, tiles: list[np.ndarray], frames: Sequence[Frame] = ()) -> list[Regions]:
        return whole_or_in_windows(self._in_batches, tiles, frames, self._stride)

    def _in_batches(self, tiles: list[np.ndarray]) -> list[Regions]:
        results: list[Regions] = []
        while len(results) < len(tiles):
            batch = tiles[len(results) : len(results) + self.batch_size]
            try:
                results += self._run(batch)
                continue
            except torch.OutOfMemoryError:
                if len(batch) == 1:
                    raise ModelError(
                        "The GPU has no room even for one tile. Free it, or use --device cpu."
                    ) from None
            # Out here the exception no longer holds the tensors, so their memory can be returned.
            self.batch_size = len(batch) // 2
            torch.cuda.empty_cache()
            log.warning("The GPU ran out of memory; going on with batches of %d.", self.batch_size)
        return results

    @torch.inference_mode()
    def _run(self, tiles: list[np.ndarray]) -> list[Regions]:
        batch = torch.empty((len(tiles), *tiles[0].shape), dtype=torch.uint8, pin_memory=self._on_gpu)
        np.stack(tiles, out=batch.numpy())
        with torch.autocast(self._device.type, enabled=self._on_gpu):
            outputs = self._module(batch.to(self._device, non_blocking=True))
        copies = [output.to("cpu", non_blocking=True) for output in outputs]
        if self._on_gpu:
            torch.cuda.current_stream(self._device).synchronize()
        image, table, codes = (copy.numpy() for copy in copies)
        edges = np.searchsorted(image, np.arange(len(tiles) + 1))
        return [Regions(table, codes)[edges[i] : edges[i + 1]] for i in range(len(tiles))]
