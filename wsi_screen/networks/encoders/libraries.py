"""Build an `ImageEncoder` with timm, transformers or open_clip. Each is imported only when it is used."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from PIL import Image
from torch import Tensor, nn

from wsi_screen.errors import ModelError
from wsi_screen.networks.encoders.encoder import ImageEncoder
from wsi_screen.networks.encoders.preprocessing import Preprocessing


def from_timm(source: str, name: str) -> ImageEncoder:
    import timm

    arguments = _model_card_arguments().get(name.removeprefix("hf-hub:").casefold(), {})
    return of_timm_model(source, timm.create_model(name, pretrained=True, num_classes=0, **arguments))


def _model_card_arguments() -> dict[str, dict[str, Any]]:
    """What these models' cards tell users to pass to timm, since their config.json does not hold it."""
    from timm.layers import SwiGLUPacked

    layer_scale, swiglu = {"init_values": 1e-5}, {"mlp_layer": SwiGLUPacked, "act_layer": nn.SiLU}
    uni2 = {"img_size": 224, "patch_size": 14, "depth": 24, "num_heads": 24, "embed_dim": 1536}
    uni2_layers = {"mlp_ratio": 2.66667 * 2, "no_embed_class": True, "reg_tokens": 8}
    return {
        "mahmoodlab/uni": layer_scale,
        "mahmoodlab/uni2-h": {**uni2, **uni2_layers, **layer_scale, **swiglu},
        "paige-ai/virchow": swiglu,
        "paige-ai/virchow2": swiglu,
        "bioptimus/h-optimus-0": layer_scale,
    }


def of_timm_model(source: str, model: Any) -> ImageEncoder:
    from timm.data import create_transform, resolve_model_data_config

    def forward(pixels: Tensor) -> Tensor:
        features = model.forward_head(model.forward_features(pixels), pre_logits=True)
        if features.ndim != 3:
            return features
        # A ViT without pooling, such as Virchow: the class token, then the mean of the patch tokens.
        return torch.cat([features[:, 0], features[:, model.num_prefix_tokens :].mean(dim=1)], dim=1)

    config = resolve_model_data_config(model)
    if fixed_size := getattr(getattr(model, "patch_embed", None), "img_size", None):
        config["input_size"] = (3, *fixed_size)
    preprocessing = Preprocessing.of(create_transform(**config), config["interpolation"])
    return ImageEncoder(source, forward, preprocessing, model, memory_format=torch.channels_last)


def from_transformers(source: str, name: str, trust_remote_code: bool) -> ImageEncoder:
    from transformers import AutoImageProcessor, AutoModel

    with _quiet_transformers():
        model, loading = AutoModel.from_pretrained(
            name, dtype=torch.float32, trust_remote_code=trust_remote_code, output_loading_info=True
        )
        processor = AutoImageProcessor.from_pretrained(name, trust_remote_code=trust_remote_code)
    if hasattr(getattr(model, "pooler", None), "dense"):
        model.pooler = None  # ViT's is a leftover of BERT: untrained, where a checkpoint has it at all
    if missing := set(loading["missing_keys"]) & set(model.state_dict()):
        raise ModelError(f"its checkpoint lacks {len(missing)} tensors, such as {min(missing)}")
    if hasattr(model.config, "mask_ratio"):
        model.config.mask_ratio = 0.0  # a masked autoencoder would look at a random quarter

    def forward(pixels: Tensor) -> Tensor:
        output = getattr(model, "get_image_features", model)(pixel_values=pixels)
        if isinstance(output, Tensor):
            return output
        if getattr(output, "pooler_output", None) is not None:
            return output.pooler_output.flatten(1)
        tokens = output.last_hidden_state
        return tokens[:, 0] if tokens.ndim == 3 else tokens.mean(dim=(2, 3))

    def transform(picture: Image.Image) -> Tensor:
        return processor(images=picture, return_tensors="pt")["pixel_values"][0]

    resample = getattr(processor, "resample", None)
    interpolation = Image.Resampling(resample).name.lower() if isinstance(resample, int) else "bicubic"
    return ImageEncoder(source, forward, Preprocessing.of(transform, interpolation), model)


@contextmanager
def _quiet_transformers() -> Iterator[None]:
    """It would list the classifier's tensors as unexpected. What matters of that report is checked here."""
    from transformers.utils import logging

    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)


def from_open_clip(source: str, name: str) -> ImageEncoder:
    model, transform = open_clip_model(name)
    preprocessing = Preprocessing.of(transform, model.visual.preprocess_cfg["interpolation"])
    return ImageEncoder(source, model.encode_image, preprocessing, model, model.logit_scale.exp().item())


def open_clip_model(name: str) -> tuple[Any, Any]:
    """With its transform. `name` is `hf-hub:REPO`, `local-dir:FOLDER` or `ARCHITECTURE:TAG`."""
    import open_clip

    architecture, tag = open_clip_architecture(name), None
    if architecture != name:
        tag = name.partition(":")[2]
    elif ":" not in name:
        tags = ", ".join(open_clip.list_pretrained_tags_by_model(name))
        raise ModelError(f"it needs a tag after a colon: {tags}" if tags else "open_clip has no such model")
    model, transform = open_clip.create_model_from_pretrained(architecture, tag)
    return model.eval(), transform


def open_clip_architecture(name: str) -> str:
    return name if name.startswith(("hf-hub:", "local-dir:")) else name.partition(":")[0]
