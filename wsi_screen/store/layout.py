"""What a store holds, and where."""

import hashlib
import json
import math
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import Any

import numpy as np

from wsi_screen.store.regions import Regions

FORMAT_VERSION = 3
STORE_NAME = "features.zarr"
CELL_STORE = "morph"
"""Within a dense model's store: a whole store of the same slide, from which its cells come."""
ATTRIBUTE = "wsi_screen"
MAX_UNREADABLE_SHARE = 0.10
"""Of the area that is not blank. Beyond it the slide fails."""

MAP_NAMES = ("density", "saturation", "sheet", "plane")
MAPS_PER_CHUNK = 64

TILE_COLUMNS = ("status", "rows", "crc32", "plane", "blur_um", "unreadable_share")
TILE = np.dtype([(name, np.float64) for name in TILE_COLUMNS])


class Status(IntEnum):
    PENDING = 0
    SCREENED = 1
    BLANK = 2
    OUTSIDE_ROI = 3


@dataclass(frozen=True)
class Provenance:
    slide: Mapping[str, Any]
    model: Mapping[str, Any]
    settings: Mapping[str, Any]
    """Everything besides the slide and the model that decides the features."""
    grid: Mapping[str, Any]
    written_by: Mapping[str, Any]

    @cached_property
    def identity(self) -> str:
        """The same for any two stores of one slide, model and settings, wherever they were made."""
        return self._digest(self.model["identity"], self.settings)

    @cached_property
    def id_prefix(self) -> str:
        """All but the last 48 bits of a version 8 UUID. Those say which cell it is."""
        detector = self.model["spec"].get("detector_sha256")
        digits = (
            self._digest(detector, self.grid)
            if detector
            else self._digest(self.model["sha256"], self.settings)
        )
        return f"{digits[:8]}-{digits[8:12]}-8{digits[12:15]}-a{digits[15:18]}-"

    def _digest(self, *parts: object) -> str:
        return digest([self.slide["fingerprint"], *parts])


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def tiles_per_block(tile_count: int) -> int:
    """Small enough to spread a slide over workers, and large enough to keep the files few."""
    return min(256, max(8, math.ceil(tile_count / 48)))


def checksum(regions: Regions) -> int:
    return zlib.crc32(regions.codes.ravel().data, zlib.crc32(regions.table.ravel().data))
