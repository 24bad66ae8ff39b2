"""An image encoder, whichever library it came from."""

import hashlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from wsi_screen.networks.encoders.preprocessing import Preprocessing


@dataclass(frozen=True)
class ImageEncoder:
    source: str
    """As `--encoder` names it."""
    forward: Callable[[Tensor], Any]
    """From a preprocessed batch to its embeddings [N, channels]."""
    preprocessing: Preprocessing
    module: nn.Module | None = None
    """What holds the weights, unless they are hidden inside a function."""
    logit_scale: float | None = None
    """Of a CLIP model, whose text tower shares the embedding's space."""
    memory_format: torch.memory_format = torch.contiguous_format


def sha256_of_weights(state: Mapping[str, Any]) -> str:
    """Of the values alone, since libraries rename tensors from one version to the next."""
    tensors = (tensor for tensor in state.values() if isinstance(tensor, Tensor))
    flat = (tensor.detach().cpu().float().contiguous().numpy().ravel() for tensor in tensors)
    return hashlib.sha256(
        b"".join(sorted(hashlib.sha256(values.data).digest() for values in flat))
    ).hexdigest()
