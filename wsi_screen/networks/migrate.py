"""A `morph` folder of format 1, read as one of format 2. The files stay as they are.

Its classes and attributes were the encoder's last layer, and are now linear heads. Its embedding is that
layer's input, followed by a projection of what the transformer saw. It has no detector, and uses lite's.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from wsi_screen.networks.spec import MODEL_FORMAT, ModelSpec

MARK = "look.projection"
"""A tensor that only format 1 has."""
_RENAMED = {
    MARK: "encoder.projection",
    "look.ranges": "head.ranges",
    "outliner.": "segmenter.",
    "encoder.patches.": "encoder.patch_embed.",
    "encoder.summary": "encoder.cls_token",
    "encoder.places": "encoder.pos_embed",
    "encoder.standardise.": "encoder.norm.",
    "encoder.head.1.": "encoder.hidden.",
    ".ask.": ".attn.qkv.",
    ".gather.": ".attn.proj.",
    ".widen.": ".mlp.fc1.",
}
_ATTRIBUTES = ["lobed", "vacuoles", "abundant"]
_CONTEXT_CHANNELS = 128
"""The last of lite's feature. The names of a fine-tuned model read them, so its embedding keeps them."""


def upgraded_tensors(old: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    new = {}
    for name, values in old.items():
        for before, after in _RENAMED.items():
            name = name.replace(before, after)
        if ".blocks." in name:  # the segmenter has a layer of this name too
            name = name.replace(".narrow.", ".mlp.fc2.")
        if name.endswith(".gains"):
            for scale, half in zip(("ls1", "ls2"), np.split(values, 2), strict=True):
                new[name.replace("gains", f"{scale}.gamma")] = half
        else:
            new[name] = values
    weight, bias = new.pop("encoder.head.3.weight"), new.pop("encoder.head.3.bias")
    unread = old[MARK].shape[1] + _CONTEXT_CHANNELS * ("head.name_bias" in old)
    for part, values in (("weight", np.pad(weight, [(0, 0), (0, unread)])), ("bias", bias)):
        new[f"head.class_{part}"], new[f"head.attribute_{part}"] = np.split(values, [-len(_ATTRIBUTES)])
    return new


def upgraded_spec(old: ModelSpec, head: Mapping[str, np.ndarray]) -> ModelSpec:
    channels, context = head["class_weight"].shape[1], _CONTEXT_CHANNELS * ("name_bias" in head)
    return replace(
        old,
        format=MODEL_FORMAT,
        stored_channels=channels,
        embedding_channels=channels,
        group_channels=context // 2,
        options=old.options | {"attributes": _ATTRIBUTES, "context_channels": context, "encoder_depth": 6},
    )
