"""cytospm's Stage I with fewer bits than the product gives it, to measure what that would gain and cost."""

from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from wsi_screen.networks.model import Model
from wsi_screen.networks.runtime.compiled import CompiledStageOne, as_onnx
from wsi_screen.networks.runtime.cpu import cpu_runtime
from wsi_screen.networks.runtime.eager import Packed
from wsi_screen.networks.runtime.quantisation import SignedConvolution


def has_bfloat16() -> bool:
    """Without it, OpenVINO computes in float32 whatever it is asked for."""
    return "BF16" in cpu_runtime().get_property("CPU", "OPTIMIZATION_CAPABILITIES")


class Bfloat16(CompiledStageOne):
    def _compile(self, shape: tuple[int, ...]) -> tuple[Any, list[Any]]:
        self._core.set_property("CPU", {"INFERENCE_PRECISION_HINT": "bf16"})
        return super()._compile(shape)


class Int8(CompiledStageOne):
    """Each convolution's input is bounded by the extremes that it reaches on `pixels`."""

    def __init__(self, model: Model, pixels: np.ndarray) -> None:
        side = model.spec.tile
        self._integers = as_onnx(model, "int8", partial(_in_integers, model, pixels), (1, side, side, 3), {})
        super().__init__(model, 1, False)

    def _compile(self, shape: tuple[int, ...]) -> tuple[Any, list[Any]]:
        self._path = self._integers
        return super()._compile(shape)


def _in_integers(model: Model, pixels: np.ndarray) -> nn.Module:
    """The first convolution and the depthwise ones are little work, and stay in floats."""
    model.spec.kind.optimise(network := model.network().eval())
    layers = {n: own for n, own in network.named_modules() if isinstance(own, nn.Conv2d) and own.groups == 1}
    bounds: dict[nn.Module, list[float]] = {}

    def note(layer: nn.Module, given: tuple[Tensor]) -> None:
        bounds[layer] = [min(given[0].min().item(), 0), given[0].max().item()]

    hooks = [layer.register_forward_pre_hook(note) for layer in layers.values()]
    network(torch.from_numpy(pixels))
    for hook, (name, layer) in zip(hooks, layers.items(), strict=True):
        hook.remove()
        if layer in bounds and layer.in_channels > 3:
            network.set_submodule(name, SignedConvolution(layer, *bounds[layer]))
    return Packed(network, model.spec.code_type(False))
