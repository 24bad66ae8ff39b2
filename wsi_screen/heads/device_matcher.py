"""Stage II on a GPU, for a dense model, whose thousands of regions a tile would keep a CPU far behind."""

import numpy as np
import torch
from torch import Tensor

from wsi_screen.heads.matcher import Matcher
from wsi_screen.store.regions import Regions


class DeviceMatcher(Matcher):
    """Codes go to the device as they are stored, and only the logits come back."""

    def __init__(self, matcher: Matcher, device: str) -> None:
        vars(self).update(vars(matcher))
        self._device = device
        self.bank = matcher.bank.converted(self._put)
        self._folded = [self._put(weights).float() for weights in matcher._folded]
        self.name_weight, self._scale, self._bias = map(
            self._put, (matcher.name_weight, matcher._scale, matcher._bias)
        )

    def _put(self, values: np.ndarray) -> Tensor:
        return torch.tensor(values, device=self._device)

    def _match_level(self, regions: Regions, level: int) -> np.ndarray:
        return self.logits_on_device(regions, level).cpu().numpy()

    @torch.inference_mode()
    def logits_on_device(self, regions: Regions, level: int) -> Tensor:
        weights = self._folded[level]
        of_codes, of_low, offset = weights.split([weights.shape[1] - 2, 1, 1], dim=1)
        codes = self._put(regions.codes[:, : of_codes.shape[1]]).float()
        low, step = self._put(regions.low), self._put(regions.step)
        return self._logits(of_codes @ codes.T * step + of_low * low + offset, level)
