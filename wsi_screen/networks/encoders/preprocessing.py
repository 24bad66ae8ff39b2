"""A model's own preprocessing, as tensor operations on a whole batch.

timm, transformers and open_clip each describe theirs differently, and all come to a resize and an affine map
of colours. So the map is measured, by passing plain colours through the model's own transform. There is no
centre crop: the field that the network is to see is all that is read from the slide.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torchvision.transforms.v2 import InterpolationMode
from torchvision.transforms.v2.functional import resize

from wsi_screen.errors import ModelError

Transform = Callable[[Image.Image], Any]
"""From one RGB picture to the tensor [3, side, side] that a network takes."""

_BASIS = [(0, 0, 0), (255, 0, 0), (0, 255, 0), (0, 0, 255)]
_HAEMATOXYLIN = (90, 60, 150)
_USUAL_SIDE_PX = 224


@dataclass(frozen=True)
class Preprocessing:
    side_px: int
    interpolation: str
    matrix: list[list[float]]
    offset: list[float]
    """A pixel from 0 to 255 becomes `pixel @ matrix + offset`."""

    @classmethod
    def unit_range(cls) -> Self:
        return cls(_USUAL_SIDE_PX, "bicubic", (np.eye(3) / 255).tolist(), [0.0] * 3)

    @classmethod
    def of(cls, transform: Transform, interpolation: str = "bicubic") -> Self:
        pictures = (Image.new("RGB", (_USUAL_SIDE_PX,) * 2, colour) for colour in (*_BASIS, _HAEMATOXYLIN))
        outputs = np.stack([np.asarray(transform(picture), float) for picture in pictures])
        if outputs.ndim != 4 or outputs.shape[1:3] != (3, side := outputs.shape[3]):
            raise ModelError(f"its transform gives {outputs.shape[1:]}, not a square RGB tensor")
        offset, *primaries, stained = outputs[:, :, side // 2, side // 2]
        matrix = (np.array(primaries) - offset) / 255
        if not np.allclose(_HAEMATOXYLIN @ matrix + offset, stained, atol=np.abs(matrix).max()):
            raise ModelError("its transform does more than resize and normalise")
        kind = interpolation if interpolation in ("nearest", "bilinear") else "bicubic"
        # Rounded, and with no -0.0, so that every machine records the same.
        return cls(side, kind, (matrix.round(7) + 0.0).tolist(), (offset.round(5) + 0.0).tolist())

    def __call__(self, crops: Tensor) -> Tensor:
        """From uint8 [N, H, W, 3] to float32 [N, 3, side, side], on the same device."""
        size, mode = [self.side_px] * 2, InterpolationMode(self.interpolation)
        pixels = resize(crops.permute(0, 3, 1, 2), size, mode, antialias=True).permute(0, 2, 3, 1).float()
        matrix, offset = (torch.tensor(part).to(crops.device) for part in (self.matrix, self.offset))
        return (pixels @ matrix + offset).permute(0, 3, 1, 2)
