"""Tiny untrained encoders, saved as each library saves one."""

import json

import torch
from safetensors.torch import save_file


def mean_colour(pixels):
    """Of the middle and of the whole."""
    middle = pixels[:, :, 100:124, 100:124]
    return torch.cat([middle.mean(dim=(2, 3)), pixels.mean(dim=(2, 3))], dim=1)


def timm_folder(folder, seed=0):
    import timm

    torch.manual_seed(seed)
    settings = {"embed_dim": 16, "depth": 1, "num_heads": 2, "img_size": 32}
    about = {"input_size": (3, 32, 32), "mean": (0.7, 0.5, 0.6), "std": (0.2, 0.3, 0.1), "crop_pct": 0.8}
    model = timm.create_model("vit_tiny_patch16_224", pretrained_cfg_overlay=about, **settings)
    timm.models._hub.save_for_hf(model, folder, model_args=settings, safe_serialization=True)
    return folder


def transformers_folder(folder):
    """A classifier, whose checkpoint has no pooler."""
    from transformers import ViTConfig, ViTForImageClassification, ViTImageProcessor

    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
    ViTForImageClassification(ViTConfig(image_size=32, **sizes)).save_pretrained(folder)
    ViTImageProcessor(size={"height": 32, "width": 32}, image_mean=[0.7, 0.5, 0.6]).save_pretrained(folder)
    return folder


def open_clip_folder(folder, seed=0):
    import open_clip

    torch.manual_seed(seed)
    settings = {
        "embed_dim": 16,
        "vision_cfg": {"image_size": 32, "layers": 1, "width": 16, "head_width": 8, "patch_size": 8},
        "text_cfg": {"context_length": 40, "vocab_size": 49408, "width": 8, "heads": 1, "layers": 1},
    }
    folder.mkdir(parents=True, exist_ok=True)
    save_file(open_clip.CLIP(**settings).state_dict(), folder / "open_clip_model.safetensors")
    config = {"model_cfg": settings, "preprocess_cfg": {"mean": [0.7, 0.5, 0.6], "std": [0.2, 0.3, 0.1]}}
    (folder / "open_clip_config.json").write_text(json.dumps(config))
    return folder
