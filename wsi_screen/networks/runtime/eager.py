"""A network in PyTorch, on any device."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from wsi_screen.store.regions import LARGEST_CODE


class Eager:
    def __init__(
        self, module: nn.Module, device: str, threads: int, batch: int, *, half: bool = False
    ) -> None:
        self._device, self._half = torch.device(device), half
        self.name, self.batch_size = f"PyTorch on {device}", batch
        self.concurrency = 1 if device == "cpu" else 2  # one batch is copied while the other computes
        torch.set_num_threads(threads)
        self._module = module.eval().to(self._device).to(memory_format=torch.channels_last)

    @torch.inference_mode()
    def __call__(self, batch: Any) -> list[Any]:
        try:
            with torch.autocast("cuda", enabled=self._half):
                result = self._module(self._on_device(batch))
        except torch.OutOfMemoryError:
            raise MemoryError from None
        outputs = [result] if isinstance(result, Tensor) else list(result)
        outputs = [output.float() if output.is_floating_point() else output for output in outputs]
        if isinstance(batch, Tensor):
            return outputs
        copies = [output.to("cpu", non_blocking=True) for output in outputs]
        if self._device.type == "cuda":
            torch.cuda.current_stream(self._device).synchronize()
        return [copy.numpy() for copy in copies]

    def _on_device(self, batch: Any) -> Tensor:
        if not isinstance(batch, Tensor):
            images, is_pinned = batch, self._device.type == "cuda"
            dtype = getattr(torch, images[0].dtype.name)
            batch = torch.empty((len(images), *images[0].shape), dtype=dtype, pin_memory=is_pinned)
            np.stack(images, out=batch.numpy())
        return batch.to(self._device, non_blocking=True)


class Packed(nn.Module):
    """A detector with its output in the store's form, so that only that leaves the device."""

    def __init__(self, network: nn.Module, code_type: str) -> None:
        super().__init__()
        self.network, self.code_type = network, code_type

    def forward(self, pixels: Tensor) -> tuple[Tensor, ...]:
        """Each region's image, its row of `Regions.table` and its codes; a total; and any map of sheets."""
        found = self.network(pixels)
        codes = found.feature
        low, step = torch.zeros_like(found.objectness), torch.ones_like(found.objectness)
        if largest := LARGEST_CODE.get(self.code_type):
            low = codes.amin(dim=1)
            step = (codes.amax(dim=1) - low).clamp(min=1e-6) / largest
            codes = ((codes - low[:, None]) / step[:, None]).round().to(getattr(torch, self.code_type))
        columns = [found.objectness, found.location.float(), found.level.float(), low, step]
        table = torch.cat([found.box, torch.stack(columns, dim=1)], dim=1)
        total = (table if found.heat_map is None else found.heat_map).float().sum()[None]
        return found.image, table, codes, total, *([] if found.sheet is None else [found.sheet])
