"""The fastest model's network: the detector, with an embedding read from its trunk at each peak."""

import torch
from torch import Tensor, nn

from wsi_screen.networks.detector import Detector, find_peaks
from wsi_screen.networks.lite.pooling import (
    CELL_RINGS,
    GROUP_CHANNELS,
    WIDE_RINGS,
    group_means,
    ring_channels,
    ring_means,
)
from wsi_screen.networks.proposals import Proposals

MATCHED_CHANNELS = 64
"""The first part of the feature, which text is matched against."""
NAMED_CHANNELS = 32
"""The second, which only the names of trained classes read."""
GENERAL_CHANNELS = 64
"""Each of the last two: projections of the cell and of its group, which no label has shaped into classes."""
DESCRIPTION_CHANNELS = ring_channels(CELL_RINGS)
SURVEY_CHANNELS = DESCRIPTION_CHANNELS + ring_channels(WIDE_RINGS)
_CELLS_STEP = 32
"""The last cell is repeated up to a multiple of this. OpenVINO keeps megabytes of kernels for each number of
cells that it meets, so memory would otherwise grow with the slide."""


class LiteNetwork(Detector):
    def __init__(self) -> None:
        super().__init__(lite=True)
        self.standardise = nn.BatchNorm1d(DESCRIPTION_CHANNELS, affine=False, momentum=0.03)
        self.matched = nn.Sequential(
            nn.Dropout(0.15),
            nn.Linear(DESCRIPTION_CHANNELS, 384),
            nn.ReLU(),
            nn.Linear(384, MATCHED_CHANNELS),
        )
        self.named = nn.Sequential(
            nn.BatchNorm1d(SURVEY_CHANNELS, eps=0.01, affine=False),
            nn.Dropout(0.5),
            nn.Linear(SURVEY_CHANNELS, 256),
            nn.ReLU(),
            nn.Dropout(0.5),
            nn.Linear(256, NAMED_CHANNELS),
        ).requires_grad_(False)
        self.cell = nn.Linear(DESCRIPTION_CHANNELS, GENERAL_CHANNELS).requires_grad_(False)
        self.group = nn.Linear(GROUP_CHANNELS, GENERAL_CHANNELS).requires_grad_(False)

    def survey(self, levels: list[Tensor], image: Tensor, centres: Tensor) -> Tensor:
        """The cells at `centres`, followed by their surroundings."""
        return torch.cat([ring_means(levels, image, centres, rings) for rings in (CELL_RINGS, WIDE_RINGS)], 1)

    def feature(self, pixels: Tensor, levels: list[Tensor], image: Tensor, centres: Tensor) -> Tensor:
        survey = self.survey(levels, image, centres)
        description = survey[:, :DESCRIPTION_CHANNELS]
        # In half precision, the far ends of a Gaussian would underflow.
        with torch.autocast(pixels.device.type, enabled=False):
            group = group_means(levels, pixels, image, centres)
        parts = [self.matched(self.standardise(description)), self.named(survey), self.cell(description)]
        return torch.cat([*parts, self.group(group)], dim=1).float()

    def forward(self, pixels: Tensor) -> Proposals:
        levels, maps = self.dense(pixels)
        image, location, box, logit = find_peaks(maps)
        objectness = self.objectness(logit)
        cells = image.shape[0]
        rows = torch.arange((cells + _CELLS_STEP - 1) // _CELLS_STEP * _CELLS_STEP, device=image.device)
        rows = rows.clamp(max=cells - 1)
        feature = self.feature(pixels, levels, image[rows], (box[rows, :2] + box[rows, 2:]) / 2)[:cells]
        return Proposals(image, location, torch.zeros_like(image), box, objectness, feature, maps[:, 0])
