"""The published CytoSPM network. Attribute names in the neck and head are those of its checkpoint."""

import math

import torch
from torch import Tensor, nn

from wsi_screen.networks.proposals import Proposals

STRIDES = (8, 16, 32)
BINS = 16
EMBEDDING_CHANNELS = 512
_NECK_WIDTHS = (96, 192, 384)


class Unit(nn.Module):
    def __init__(self, conv: nn.Conv2d, bn: nn.BatchNorm2d, activation: nn.Module) -> None:
        super().__init__()
        self.conv, self.bn, self.activation = conv, bn, activation

    def forward(self, x: Tensor) -> Tensor:
        return self.activation(self.bn(self.conv(x)))


def _neck_unit(inputs: int, outputs: int, kernel: int, activation: type[nn.Module], stride: int = 1) -> Unit:
    conv = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False)
    return Unit(conv, nn.BatchNorm2d(outputs), activation())


def _head_unit(inputs: int, outputs: int) -> Unit:
    conv = nn.Conv2d(inputs, outputs, 3, padding=1, bias=False)
    return Unit(conv, nn.BatchNorm2d(outputs, eps=1e-3, momentum=0.03), nn.SiLU())


class _Fuse(nn.Module):
    def __init__(self, same: int, fine: int, width: int) -> None:
        super().__init__()
        self.upsample = nn.ConvTranspose2d(width, width, 2, 2)
        self.cv1 = _neck_unit(same, width, 1, nn.ReLU)
        self.cv2 = _neck_unit(fine, width, 1, nn.ReLU)
        self.downsample = _neck_unit(width, width, 3, nn.ReLU, stride=2)
        self.cv3 = _neck_unit(3 * width, width, 1, nn.ReLU)

    def forward(self, coarse: Tensor, same: Tensor, fine: Tensor) -> Tensor:
        return self.cv3(
            torch.cat([self.upsample(coarse), self.cv1(same), self.downsample(self.cv2(fine))], 1)
        )


class _Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.conv1, self.conv2 = (_neck_unit(width, width, 3, nn.SiLU) for _ in range(2))
        self.alpha = nn.Parameter(torch.ones(1))

    def forward(self, x: Tensor) -> Tensor:
        return self.conv2(self.conv1(x)) + self.alpha * x


class _Csp(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.cv1, self.cv2 = (_neck_unit(width, width // 2, 1, nn.SiLU) for _ in range(2))
        self.m = nn.Sequential(*(_Residual(width // 2) for _ in range(3)))
        self.cv3 = _neck_unit(width, width, 1, nn.SiLU)

    def forward(self, x: Tensor) -> Tensor:
        return self.cv3(torch.cat([self.m(self.cv1(x)), self.cv2(x)], 1))


class _Neck(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.reduce_layer0 = _neck_unit(768, 192, 1, nn.ReLU)
        self.Bifusion0, self.Rep_p4 = _Fuse(384, 192, 192), _Csp(192)
        self.reduce_layer1 = _neck_unit(192, 96, 1, nn.ReLU)
        self.Bifusion1, self.Rep_p3 = _Fuse(192, 96, 96), _Csp(96)
        self.downsample2, self.Rep_n3 = _neck_unit(96, 96, 3, nn.ReLU, stride=2), _Csp(192)
        self.downsample1, self.Rep_n4 = _neck_unit(192, 192, 3, nn.ReLU, stride=2), _Csp(384)

    def forward(self, b4: Tensor, b8: Tensor, b16: Tensor, b32: Tensor) -> list[Tensor]:
        reduced_32 = self.reduce_layer0(b32)
        reduced_16 = self.reduce_layer1(self.Rep_p4(self.Bifusion0(reduced_32, b16, b8)))
        n8 = self.Rep_p3(self.Bifusion1(reduced_16, b8, b4))
        n16 = self.Rep_n3(torch.cat([self.downsample2(n8), reduced_16], 1))
        return [n8, n16, self.Rep_n4(torch.cat([self.downsample1(n16), reduced_32], 1))]


class Level(nn.Module):
    """One level of the head."""

    def __init__(self, inputs: int, stride: int) -> None:
        super().__init__()
        self.tower = nn.Sequential(_head_unit(inputs, 256), _head_unit(256, 256))
        self.project = nn.Conv2d(256, EMBEDDING_CHANNELS, 1)
        self.norm = nn.BatchNorm2d(EMBEDDING_CHANNELS, eps=1e-3, momentum=0.03)
        self.sides = nn.Sequential(_head_unit(inputs, 64), _head_unit(64, 64), nn.Conv2d(64, 4 * BINS, 1))
        self.logit_scale = nn.Parameter(torch.tensor(-1.0))
        self.bias = nn.Parameter(torch.tensor(math.log(0.2 / (640 / stride) ** 2)))

    def embed(self, features: Tensor) -> Tensor:
        return self.norm(self.project(features))

    def affine(self) -> tuple[Tensor, Tensor]:
        """`embed` as one matrix and one offset, for a model in evaluation mode."""
        norm = self.norm.state_dict()
        gain = norm["weight"] / (norm["running_var"] + self.norm.eps).sqrt()
        offset = (self.project.state_dict()["bias"] - norm["running_mean"]) * gain + norm["bias"]
        return self.project.weight[:, :, 0, 0] * gain[:, None], offset


class CytoSpmNetwork(nn.Module):
    def __init__(self, *, pretrained: bool = False) -> None:
        import timm

        super().__init__()
        self.backbone = timm.create_model("convnext_tiny.fb_in22k", pretrained=pretrained, features_only=True)
        if pretrained:
            take_raw_pixels(self.backbone.get_submodule("stem_0"))
        self.neck = _Neck()
        self.levels = nn.ModuleList(map(Level, _NECK_WIDTHS, STRIDES))

    def heads(self) -> list[Level]:
        return [level for level in self.levels if isinstance(level, Level)]

    def dense(self, pixels: Tensor) -> tuple[list[Tensor], Tensor]:
        """Each level's 256 channels before the affine map, and box logits [batch, locations, 4, bins]."""
        maps = self.neck(*self.backbone(pixels.permute(0, 3, 1, 2).float() / 255))
        pairs = list(zip(self.heads(), maps, strict=True))
        sides = torch.cat([level.sides(x).flatten(2) for level, x in pairs], 2).float()
        return [level.tower(x) for level, x in pairs], sides.transpose(1, 2).reshape(len(pixels), -1, 4, BINS)

    def forward(self, pixels: Tensor) -> Proposals:
        features, sides = self.dense(pixels)
        centres, strides, level = locations(int(pixels.shape[1]), int(pixels.shape[2]), pixels.device)
        batch, count = len(pixels), len(level)
        return Proposals(
            image=torch.arange(batch, device=pixels.device)[:, None].expand(batch, count).flatten(),
            location=torch.arange(count, device=pixels.device).repeat(batch),
            level=level.repeat(batch),
            box=decode_boxes(sides, centres, strides).flatten(0, 1),
            objectness=torch.ones(batch * count, device=pixels.device),
            feature=torch.cat([x.flatten(2) for x in features], 2).transpose(1, 2).flatten(0, 1).float(),
        )


@torch.no_grad()
def take_raw_pixels(stem: nn.Module) -> None:
    """ImageNet weights expect standardised pixels, and this network is given them from 0 to 1."""
    from timm.data import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD

    weight = stem.get_parameter("weight").div_(torch.tensor(IMAGENET_DEFAULT_STD)[:, None, None])
    stem.get_parameter("bias").sub_(weight.sum(dim=(2, 3)) @ torch.tensor(IMAGENET_DEFAULT_MEAN))


def locations(height: int, width: int, device: torch.device) -> tuple[Tensor, Tensor, Tensor]:
    """Centre [N, 2], stride [N, 1] and level [N] of every location, level by level and row by row."""
    centres, levels = [], []
    for level, stride in enumerate(STRIDES):
        rows, columns = (torch.arange(size // stride, device=device) + 0.5 for size in (height, width))
        centres.append(
            torch.stack(torch.meshgrid(rows, columns, indexing="ij")[::-1], 2).flatten(0, 1) * stride
        )
        levels.append(torch.full((len(centres[-1]),), level, device=device))
    level_of = torch.cat(levels)
    return torch.cat(centres), torch.tensor(STRIDES, device=device)[level_of, None].float(), level_of


def decode_boxes(sides: Tensor, centres: Tensor, strides: Tensor) -> Tensor:
    distances = (sides.softmax(-1) * torch.arange(BINS, device=sides.device)).sum(-1) * strides
    return torch.cat([centres - distances[..., :2], centres + distances[..., 2:]], -1)
