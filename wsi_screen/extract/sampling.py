"""The pixels round each cell of a batch of tiles: along its rays, and in a square crop.

OpenCV samples them on a CPU, where importing PyTorch would cost more than all the sampling.
"""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np

from wsi_screen.networks.morph import rays
from wsi_screen.networks.morph.crops import CROP_PX, crops_at


class Sampler:
    """`tile` says which tile each cell lies in, and is in order."""

    cells_at_once = 128
    """So few that their samples stay in the CPU's cache."""

    def __init__(self, tiles: Sequence[np.ndarray], shown_px: np.ndarray) -> None:
        # Beyond the image, a tile is filled with grey. Tinted glass would end there like a pale cell.
        self._tiles, self.shown_px = tiles, shown_px
        self._shown = [
            tile[top:bottom, left:right]
            for tile, (left, top, right, bottom) in zip(tiles, shown_px, strict=True)
        ]
        self._grained: dict[int, np.ndarray] = {}

    def put(self, values: np.ndarray) -> Any:
        return values

    def get(self, values: Any) -> np.ndarray:
        return values

    def glass(self) -> Any:
        """The colour of each tile's empty glass. Where none shows, it is still taken to be bright."""
        colours = [np.percentile(pixels[::8, ::8], 97, axis=(0, 1)) for pixels in self._shown]
        return np.maximum(colours, 200).astype(np.float32)

    def rays(self, tile: Any, origins_px: Any) -> Any:
        """[cells, rays, steps, 4]. The last is grain: how far a pixel stands out from its neighbours."""
        parts = [
            rays.around(self._with_grain(k), origins_px[tile == k] - self.shown_px[k, :2])
            for k in np.unique(tile)
        ]
        return np.concatenate(parts)

    def crops(self, tile: Any, centres_px: Any) -> Any:
        return np.concatenate([crops_at(self._tiles[k], centres_px[tile == k]) for k in np.unique(tile)])

    def _with_grain(self, index: int) -> np.ndarray:
        if index not in self._grained:
            green = cv2.extractChannel(self._shown[index], 1)
            channels = cv2.cvtColor(self._shown[index], cv2.COLOR_RGB2RGBA)
            self._grained[index] = cv2.insertChannel(cv2.absdiff(green, cv2.blur(green, (3, 3))), channels, 3)
        return self._grained[index]


class TensorSampler(Sampler):
    """The same in PyTorch, on any device."""

    cells_at_once = 4096

    def __init__(self, tiles: Sequence[np.ndarray], shown_px: np.ndarray, device: str) -> None:
        import torch
        from torch.nn import functional

        self._device, self.shown_px = device, shown_px
        self._pixels = torch.stack([self.put(np.ascontiguousarray(tile)) for tile in tiles])
        green = self._pixels[:, None, :, :, 1].float()
        blurred = functional.avg_pool2d(functional.pad(green, (1, 1, 1, 1), mode="reflect"), 3, 1).round()
        self._pixels = torch.cat([self._pixels, (green - blurred).abs().byte()[:, 0, ..., None]], dim=3)

    def put(self, values: np.ndarray) -> Any:
        import torch

        return torch.from_numpy(values).to(self._device)

    def get(self, values: Any) -> np.ndarray:
        return values.cpu().numpy()

    def glass(self) -> Any:
        import torch

        boxes = zip(self._pixels, self.shown_px.tolist(), strict=True)
        shown = [tile[top:bottom:8, left:right:8, :3] for tile, (left, top, right, bottom) in boxes]
        return torch.stack([pixels.flatten(0, 1).float().quantile(0.97, dim=0) for pixels in shown]).clamp(
            min=200
        )

    def rays(self, tile: Any, origins_px: Any) -> Any:
        first, end = self.put(self.shown_px)[tile, None, None].split(2, dim=3)
        places = (origins_px[:, None, None] + self.put(rays.OFFSETS_PX) - 0.5).clamp(first, end - 1)
        near = places.floor().long()
        (x, y), (right, below) = near.unbind(3), (near + 1).clamp(max=end - 1).unbind(3)
        (across, down), tile = (places - near).split(1, dim=3), tile[:, None, None]
        upper, lower = (
            self._pixels[tile, row, x].float().lerp(self._pixels[tile, row, right].float(), across)
            for row in (y, below)
        )
        return upper.lerp(lower, down).round().byte()

    def crops(self, tile: Any, centres_px: Any) -> Any:
        places = centres_px.round().long()[..., None] + self.put(np.arange(CROP_PX) - CROP_PX // 2)
        height, width = self._pixels.shape[1:3]
        x, y = places[:, 0].clamp(0, width - 1), places[:, 1].clamp(0, height - 1)
        return self._pixels[tile[:, None, None], y[:, :, None], x[:, None], :3]
