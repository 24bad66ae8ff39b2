"""A 3 x 3 convolution with a quarter of the multiplications: F(4 x 4, 3 x 3) of Lavin and Gray, 2016.

OpenVINO has no such kernel for AVX2, so it is spelled out in gathers and matrix products.
"""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

_BLOCK, _WINDOW = 4, 6


def _transforms() -> list[Tensor]:
    """For kernel, input and output. They evaluate polynomials at 0, ±1, ±2 and infinity, and interpolate."""
    points = torch.tensor([0, 1, -1, 2, -2], dtype=torch.float64)

    def evaluate(terms: int) -> Tensor:
        return torch.cat([points[:, None] ** torch.arange(terms), torch.eye(terms, dtype=torch.float64)[-1:]])

    along_one_axis = [evaluate(3), evaluate(_WINDOW).inverse().T, evaluate(_BLOCK).T]
    return [torch.kron(matrix.contiguous(), matrix.contiguous()) for matrix in along_one_axis]


class WinogradConvolution(nn.Module):
    """For one image at a time, at stride 1 and with a padding of 1."""

    def __init__(self, convolution: nn.Conv2d) -> None:
        super().__init__()
        of_kernel, of_input, of_output = _transforms()
        kernel = torch.einsum("pk,oik->pio", of_kernel, convolution.weight.double().flatten(2))
        self.kernel, self.of_input, self.of_output = (
            nn.Parameter(matrix.float().contiguous()) for matrix in (kernel, of_input, of_output)
        )
        self.bias = convolution.bias

    def forward(self, x: Tensor) -> Tensor:
        channels, height, width = map(int, x.shape[1:])
        windows, places = _indices(height, width)
        pixels = functional.pad(x.permute(0, 2, 3, 1).reshape(-1, channels), (0, 0, 0, 1))
        spectra = (self.of_input @ pixels[windows].reshape(_WINDOW**2, -1)).reshape(_WINDOW**2, -1, channels)
        blocks = self.of_output @ (spectra @ self.kernel).reshape(_WINDOW**2, -1)
        result = blocks.reshape(-1, self.kernel.shape[2])[places][None].permute(0, 3, 1, 2)
        return result if self.bias is None else result + self.bias[:, None, None]


def _indices(height: int, width: int) -> tuple[Tensor, Tensor]:
    """The pixel at each place of each window, or one past the last for padding; and each output's row."""
    down, across = -(-height // _BLOCK), -(-width // _BLOCK)
    numbers = np.full((down * _BLOCK + 2, across * _BLOCK + 2), height * width)
    numbers[1 : height + 1, 1 : width + 1] = np.arange(height * width).reshape(height, width)
    windows = np.lib.stride_tricks.sliding_window_view(numbers, (_WINDOW, _WINDOW))[::_BLOCK, ::_BLOCK]
    rows = np.arange(_BLOCK**2 * down * across).reshape(_BLOCK, _BLOCK, down, across).transpose(2, 0, 3, 1)
    places = rows.reshape(down * _BLOCK, -1)[:height, :width]
    return torch.tensor(windows.transpose(2, 3, 0, 1).ravel()), torch.tensor(places)
