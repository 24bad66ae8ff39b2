"""morph's cell encoder: the first blocks of DINOv2-small, fine-tuned on 35 µm crops round the nucleus."""

import torch
from timm.layers import LayerNorm
from timm.models.vision_transformer import Block
from torch import Tensor, nn
from torch.nn import functional

from wsi_screen.networks.morph.crops import CROP_PX
from wsi_screen.networks.runtime.quantisation import Standardised

HIDDEN_CHANNELS, GENERAL_CHANNELS = 192, 64
_PATCH_PX, _WIDTH, _HEADS = 14, 384, 6
_GRID = CROP_PX // _PATCH_PX
_WIDE_BLOCKS = 2
"""After these, the patches round the edge are averaged into one. That halves the cost, and leaves the
background little say."""
_INNER = [6, 7, 8, 11, 12, 13, 16, 17, 18]
_OUTER = [1, 2, 3, 5, 9, 10, 14, 15, 19, 21, 22, 23]
"""Of the 5 × 5 patches. The corners are left out, so that a turned cell shows the same surroundings."""


class BoundedLinear(nn.Linear):
    """Once trained, its input is cut off at `bounds`, so that 8 bits are not spent on a few rare peaks."""

    bounds: Tensor

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs)
        self.register_buffer("bounds", torch.tensor([-1e4, 1e4]))

    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x if self.training else x.clamp(self.bounds[0], self.bounds[1]))


def _block() -> Block:
    block = Block(_WIDTH, _HEADS, qkv_bias=True, init_values=1, norm_layer=LayerNorm)
    # With so few patches, plain attention is several times faster.
    block.attn.fused_attn = False  # type: ignore[assignment]
    for name, layer in list(block.named_modules()):
        if isinstance(layer, nn.Linear):
            block.set_submodule(name, BoundedLinear(layer.in_features, layer.out_features))
    return block


class Encoder(nn.Module):
    projection: Tensor

    def __init__(self, depth: int) -> None:
        super().__init__()
        self.entry: nn.Module = Standardised()
        self.patch_embed = nn.Conv2d(3, _WIDTH, _PATCH_PX, _PATCH_PX)
        self.cls_token = nn.Parameter(torch.zeros(1, 1, _WIDTH))
        self.pos_embed = nn.Parameter(torch.randn(1, _GRID**2, _WIDTH) * 0.02)
        self.blocks = nn.ModuleList(_block() for _ in range(depth))
        self.norm = nn.BatchNorm1d(4 * _WIDTH, momentum=0.03).requires_grad_(False)
        self.hidden = nn.Linear(4 * _WIDTH, HIDDEN_CHANNELS)
        self.register_buffer("projection", torch.zeros(4 * _WIDTH, GENERAL_CHANNELS))

    def pooled(self, crops: Tensor) -> Tensor:
        """The class token, and the tokens of the nucleus, of the cell and of its surroundings."""
        x = self.patch_embed(self.entry(crops)).flatten(2).transpose(1, 2) + self.pos_embed
        x = torch.cat([self.cls_token.expand(x.shape[0], 1, _WIDTH), x[:, _INNER + _OUTER]], dim=1)
        kept = 1 + len(_INNER)
        for number, block in enumerate(self.blocks, 1):
            x = block(x)
            if number == _WIDE_BLOCKS:
                x = torch.cat([x[:, :kept], x[:, kept:].mean(dim=1, keepdim=True)], dim=1)
        x = functional.layer_norm(x, (_WIDTH,))
        return self.norm(torch.cat([x[:, 0], x[:, kept // 2], x[:, 1:kept].mean(dim=1), x[:, kept]], dim=1))

    def forward(self, crops: Tensor) -> Tensor:
        """The embedding: the units that linear heads read, then principal components that no label chose."""
        pooled = self.pooled(crops)
        hidden = functional.gelu(self.hidden(functional.dropout(pooled, 0.1, self.training)))
        return torch.cat([hidden, pooled @ self.projection], dim=1).float()

    @torch.no_grad()
    def start_from_dinov2(self) -> None:
        from huggingface_hub import hf_hub_download
        from safetensors.torch import load_file

        source = load_file(hf_hub_download("facebook/dinov2-small", "model.safetensors"))
        places = source["embeddings.position_embeddings"]
        grid = places[:, 1:].mT.unflatten(2, (37, 37)).float()
        self.pos_embed.copy_(functional.interpolate(grid, (_GRID, _GRID), mode="bicubic").flatten(2).mT)
        self.cls_token.copy_(source["embeddings.cls_token"] + places[:, :1])
        for kind, parameter in self.patch_embed.named_parameters():
            parameter.copy_(source[f"embeddings.patch_embeddings.projection.{kind}"])
        for name, parameter in self.blocks.named_parameters():
            number, *path, kind = name.replace("gamma", "lambda1").split(".")
            parts = _DINOV2_NAMES.get(layer := ".".join(path), [layer])
            parameter.copy_(torch.cat([source[f"encoder.layer.{number}.{part}.{kind}"] for part in parts]))


_DINOV2_NAMES = {
    "attn.qkv": [f"attention.attention.{part}" for part in ("query", "key", "value")],
    "attn.proj": ["attention.output.dense"],
    "ls1": ["layer_scale1"],
    "ls2": ["layer_scale2"],
}
