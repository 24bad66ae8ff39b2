"""The CytoSPM authors' checkpoint, loaded as it is published."""

import logging
import re
from pathlib import Path

import numpy as np
import torch

from wsi_screen.errors import ModelError
from wsi_screen.networks.cytospm.network import CytoSpmNetwork

log = logging.getLogger(__name__)

_BACKBONE, _HEAD = "backbone.image_model.model", "bbox_head.head_module"
_OURS_TO_THEIRS = [
    (r"^backbone\.stem_(\d)", rf"{_BACKBONE}.downsample_layers.0.\1"),
    (r"^backbone\.stages_(\d)\.downsample", rf"{_BACKBONE}.downsample_layers.\1"),
    (r"^backbone\.stages_(\d)\.blocks", rf"{_BACKBONE}.stages.\1"),
    (r"conv_dw", "dwconv"),
    (r"mlp\.fc", "pwconv"),
    (r"^(neck.*)\.(conv|bn)\.", r"\1.block.\2."),
    (r"\.upsample\.", ".upsample.upsample_transpose."),
    (r"\.m\.0\.", ".m.conv1."),
    (r"\.m\.1\.", ".m.block.0."),
    (r"\.m\.2\.", ".m.block.1."),
    (r"^levels\.(\d)\.tower", rf"{_HEAD}.cls_preds.\1"),
    (r"^levels\.(\d)\.project", rf"{_HEAD}.cls_preds.\1.2"),
    (r"^levels\.(\d)\.sides", rf"{_HEAD}.reg_preds.\1"),
    (r"^levels\.(\d)", rf"{_HEAD}.cls_contrasts.\1"),
]
_KNOWN_UNUSED = re.compile(
    rf"(num_batches_tracked|_struct_step)$|^{_BACKBONE}\.(norm|head)\.|^backbone\.text_model\."
)


def published_name(name: str) -> str:
    for pattern, replacement in _OURS_TO_THEIRS:
        name = re.sub(pattern, replacement, name)
    return name


def load_published(path: Path) -> CytoSpmNetwork:
    """Every tensor in use must be there with its exact shape. Others are only reported."""
    try:
        content = torch.load(path, map_location="cpu", weights_only=True)
        theirs = {
            key.removeprefix("module."): value for key, value in content.get("state_dict", content).items()
        }
    except Exception:  # unpickling fails in many ways, and none is a reason to load it unsafely
        raise ModelError(
            f"{path}: not a plain checkpoint of tensors. It is damaged, or would run code when loaded. "
            "Download it again."
        ) from None
    network = CytoSpmNetwork().eval()
    state = network.state_dict()
    for name in (name for name in state if not name.endswith("num_batches_tracked")):
        tensor = theirs.pop(published_name(name), None)
        if not isinstance(tensor, torch.Tensor) or tensor.shape != state[name].shape:
            fault = "is missing" if tensor is None else f"is not of shape {list(state[name].shape)}"
            raise ModelError(f"{path}: {published_name(name)} {fault}. Give a CytoSPM ConvNeXt-T checkpoint.")
        state[name] = tensor
    network.load_state_dict(state)
    if others := [name for name in theirs if not _KNOWN_UNUSED.search(name)]:
        log.warning("%s: ignoring %d tensor(s) not in use, such as %s.", path.name, len(others), others[0])
    return network


@torch.no_grad()
def head_tensors(network: CytoSpmNetwork) -> dict[str, np.ndarray]:
    levels = network.heads()
    matrices, offsets = zip(*(level.affine() for level in levels), strict=True)
    tensors = {
        "projection": matrices,
        "projection_bias": offsets,
        "scale": tuple(level.logit_scale.exp().reshape(()) for level in levels),
        "bias": tuple(level.bias.reshape(()) for level in levels),
    }
    return {name: torch.stack(parts).float().cpu().numpy() for name, parts in tensors.items()}
