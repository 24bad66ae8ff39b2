"""The close look: the first half of DINOv2-small, on a 35 µm crop round the nucleus."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from wsi_screen.networks.morph.crops import CROP_PX
from wsi_screen.networks.runtime.quantisation import Standardised

_PATCH_PX, _WIDTH, _HEADS, _BLOCKS = 14, 384, 6, 6
_WIDE_BLOCKS = 2
"""After these, the patches round the edge are averaged into one. That halves the cost, and leaves the
background little say."""
_INNER = [6, 7, 8, 11, 12, 13, 16, 17, 18]
_OUTER = [1, 2, 3, 5, 9, 10, 14, 15, 19, 21, 22, 23]
"""Of the 5 × 5 patches. The corners are left out, so that a turned cell shows the same surroundings."""
DESCRIPTION_CHANNELS = 4 * _WIDTH


class BoundedLinear(nn.Linear):
    """Once trained, its input is cut off at `bounds`, so that 8 bits are not spent on a few rare peaks."""

    bounds: Tensor

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs)
        self.register_buffer("bounds", torch.tensor([-1e4, 1e4]))

    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x if self.training else x.clamp(self.bounds[0], self.bounds[1]))


class Block(nn.Module):
    """DINOv2's. With so few patches, plain attention is several times faster than PyTorch's fused kernel."""

    def __init__(self) -> None:
        super().__init__()
        self.norm1, self.norm2 = nn.LayerNorm(_WIDTH, eps=1e-6), nn.LayerNorm(_WIDTH, eps=1e-6)
        self.ask, self.gather = BoundedLinear(_WIDTH, 3 * _WIDTH), BoundedLinear(_WIDTH, _WIDTH)
        self.widen, self.narrow = BoundedLinear(_WIDTH, 4 * _WIDTH), BoundedLinear(4 * _WIDTH, _WIDTH)
        self.gains = nn.Parameter(torch.ones(2 * _WIDTH))

    def forward(self, x: Tensor) -> Tensor:
        tokens, depth = int(x.shape[1]), _WIDTH // _HEADS
        asked = self.ask(self.norm1(x)).reshape(-1, tokens, 3 * _HEADS, depth).transpose(1, 2)
        query, key, value = asked.split(_HEADS, dim=1)
        attended = (query @ key.transpose(2, 3) * depth**-0.5).softmax(dim=3) @ value
        x = x + self.gains[:_WIDTH] * self.gather(attended.transpose(1, 2).reshape(-1, tokens, _WIDTH))
        return x + self.gains[_WIDTH:] * self.narrow(functional.gelu(self.widen(self.norm2(x))))


class Encoder(nn.Module):
    def __init__(self, outputs: int) -> None:
        super().__init__()
        self.entry: nn.Module = Standardised()
        self.patches = nn.Conv2d(3, _WIDTH, _PATCH_PX, _PATCH_PX)
        self.summary = nn.Parameter(torch.zeros(1, 1, _WIDTH))
        self.places = nn.Parameter(torch.randn(1, (CROP_PX // _PATCH_PX) ** 2, _WIDTH) * 0.02)
        self.blocks = nn.ModuleList(Block() for _ in range(_BLOCKS))
        self.standardise = nn.BatchNorm1d(DESCRIPTION_CHANNELS, momentum=0.03).requires_grad_(False)
        self.head = nn.Sequential(
            nn.Dropout(0.1), nn.Linear(DESCRIPTION_CHANNELS, 192), nn.GELU(), nn.Linear(192, outputs)
        )

    def forward(self, crops: Tensor) -> tuple[Tensor, Tensor]:
        """The head's logits, and the description that they were read from."""
        x = self.patches(self.entry(crops)).flatten(2).transpose(1, 2) + self.places
        x = torch.cat([self.summary.expand(x.shape[0], 1, _WIDTH), x[:, _INNER + _OUTER]], dim=1)
        kept = 1 + len(_INNER)
        for number, block in enumerate(self.blocks):
            if number == _WIDE_BLOCKS:
                x = torch.cat([x[:, :kept], x[:, kept:].mean(dim=1, keepdim=True)], dim=1)
            x = block(x)
        x = functional.layer_norm(x, (_WIDTH,))
        summary, nucleus, cell, surroundings = x[:, 0], x[:, kept // 2], x[:, 1:kept].mean(dim=1), x[:, kept]
        description = self.standardise(torch.cat([summary, nucleus, cell, surroundings], dim=1))
        return self.head(description).float(), description

    @torch.no_grad()
    def start_from_dinov2(self) -> None:
        from huggingface_hub import hf_hub_download
        from safetensors.torch import load_file

        source = load_file(hf_hub_download("facebook/dinov2-small", "model.safetensors"))
        places = source["embeddings.position_embeddings"]
        grid = places[:, 1:].mT.unflatten(2, (37, 37))
        self.places.copy_(functional.interpolate(grid, (5, 5), mode="bicubic").flatten(2).mT)
        self.summary.copy_(source["embeddings.cls_token"] + places[:, :1])
        for kind in ("weight", "bias"):
            self.patches.get_parameter(kind).copy_(source[f"embeddings.patch_embeddings.projection.{kind}"])
        for number, block in enumerate(self.blocks):
            for name, parameter in block.named_parameters():
                layer, _, kind = name.partition(".")
                parts, kind = _DINOV2_NAMES.get(layer, [layer]), kind or "lambda1"
                parameter.copy_(torch.cat([source[f"encoder.layer.{number}.{p}.{kind}"] for p in parts]))


class Embedder(Encoder):
    """The trained encoder without its last layer: 192 hidden units, then 64 principal components."""

    projection: Tensor

    def __init__(self) -> None:
        super().__init__(1)
        del self.head[3]
        self.register_buffer("projection", torch.zeros(DESCRIPTION_CHANNELS, 64))

    def forward(self, crops: Tensor) -> tuple[Tensor]:  # type: ignore[override]
        hidden, description = super().forward(crops)
        return (torch.cat([hidden, description @ self.projection], dim=1),)


_DINOV2_NAMES = {
    "ask": [f"attention.attention.{part}" for part in ("query", "key", "value")],
    "gather": ["attention.output.dense"],
    "widen": ["mlp.fc1"],
    "narrow": ["mlp.fc2"],
    "gains": ["layer_scale1", "layer_scale2"],
}
