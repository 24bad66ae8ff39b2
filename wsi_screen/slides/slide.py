"""An open slide: any rectangle, at any scale, from the cheapest level that is sharp enough."""

import io
from collections.abc import Sequence
from pathlib import Path
from typing import Self

import numpy as np
from PIL import Image, ImageCms

from wsi_screen.files import sha256_of
from wsi_screen.remote import reaching
from wsi_screen.slides.fill import without_black_fill
from wsi_screen.slides.formats import files_of
from wsi_screen.slides.pixel_size import PixelSize
from wsi_screen.slides.readers.base import Box, Level, Reader, Window, glass, level_for, resample
from wsi_screen.slides.readers.mosaic import MosaicReader, Part

_SALVAGE_STEP_PX = 256
_COARSEST_REPAIRED = 16
"""Damage to a level up to this downsample is made good from a finer one. Beyond, that is too slow."""


class Slide:
    def __init__(
        self, path: Path, reader: Reader, pixel_size: PixelSize, warnings: list[str], *, icc: bool
    ) -> None:
        self.path = path
        self.reader = reader
        self.pixel_size = pixel_size
        self.warnings = warnings
        self.width_px, self.height_px = reader.levels[0].width, reader.levels[0].height
        self._to_srgb = self._colour_transform() if icc and reader.icc_profile else None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.reader.close()

    @property
    def applies_icc(self) -> bool:
        return self._to_srgb is not None

    def files(self) -> list[Path]:
        """Every file that holds a part of the slide."""
        return files_of(self.path)

    def fingerprint(self) -> str:
        with reaching(self.path):
            return sha256_of(*self.files())

    def in_frame(self, offset_px: Sequence[int], size_px: Sequence[int]) -> "Slide | None":
        """The slide as a store saw it, whose coordinates start at `offset_px`. None, and closed, if unknown.

        A store in format 1 can be of one region of several, or of a sparse scan cropped to its tiles.
        """
        (left, top), (width, height) = np.subtract(offset_px, self.reader.bounds_offset_px).tolist(), size_px
        if (width, height) == (self.width_px, self.height_px) or left == top == 0 == sum(offset_px):
            return self
        if not any(offset_px):
            self.reader.close()
            return None
        cropped = MosaicReader([Part(self.reader)], (left, top, left + width, top + height))
        return Slide(self.path, cropped, self.pixel_size, self.warnings, icc=self.applies_icc)

    def level_for(self, downsample: float) -> int:
        return self.reader.levels.index(level_for(self.reader.levels, downsample))

    def read(self, box_px: Box, size: tuple[int, int], plane: int = 0) -> tuple[np.ndarray, list[Box]]:
        """`box_px` as RGB of `size` (width, height), and the parts of it that could not be decoded.

        Those parts, unscanned fill, and anything beyond the slide's edge, are glass.
        """
        left, top, right, bottom = box_px
        level = level_for(self.reader.levels, min((right - left) / size[0], (bottom - top) / size[1]))
        mpp = self.pixel_size.x_um * level.downsample
        lost: list[Box] = []

        def read(window: Window) -> np.ndarray:
            with reaching(self.path):
                return without_black_fill(self._salvage(level, window, plane, lost), mpp)

        pixels = resample(level, box_px, size, read)
        if self._to_srgb:
            pixels = np.asarray(self._to_srgb.apply(Image.fromarray(pixels)))
        return np.ascontiguousarray(pixels), lost

    def _salvage(self, level: Level, window: Window, plane: int, lost: list[Box]) -> np.ndarray:
        """Read the whole window or, failing that, each half, so that a bad tile costs only its own area."""
        try:
            return self.reader.read(level, window, plane)
        except MemoryError:
            raise
        except Exception:  # decoders raise anything at all on damaged data
            step = max(32, int(_SALVAGE_STEP_PX / level.downsample))
        x1, y1, x2, y2 = window
        cuts_x, cuts_y = (range((low // step + 1) * step, high, step) for low, high in ((x1, x2), (y1, y2)))
        if not cuts_x and not cuts_y:
            return self._repair(level, window, plane, lost)
        if len(cuts_x) > len(cuts_y):
            axis, cut = 1, cuts_x[len(cuts_x) // 2]
            halves = (x1, y1, cut, y2), (cut, y1, x2, y2)
        else:
            axis, cut = 0, cuts_y[len(cuts_y) // 2]
            halves = (x1, y1, x2, cut), (x1, cut, x2, y2)
        return np.concatenate([self._salvage(level, half, plane, lost) for half in halves], axis)

    def _repair(self, level: Level, window: Window, plane: int, lost: list[Box]) -> np.ndarray:
        """Take from full resolution what a lower level cannot give."""
        (x1, y1, x2, y2), scale, full = window, level.downsample, self.reader.levels[0]
        box_px, size = (x1 * scale, y1 * scale, x2 * scale, y2 * scale), (x2 - x1, y2 - y1)
        if level == full or scale > _COARSEST_REPAIRED:
            lost.append(box_px)
            return glass(*size)
        return resample(full, box_px, size, lambda part: self._salvage(full, part, plane, lost))

    def _colour_transform(self) -> ImageCms.ImageCmsTransform | None:
        try:
            profile = ImageCms.ImageCmsProfile(io.BytesIO(self.reader.icc_profile or b""))
            transform = ImageCms.buildTransform(profile, ImageCms.createProfile("sRGB"), "RGB", "RGB")
        except (OSError, ImageCms.PyCMSError):
            self.warnings.append("Its ICC profile cannot be used, so colours were taken as stored.")
            return None
        swatches = (np.indices((6, 6, 6)).reshape(3, 1, -1).T * 51).astype(np.uint8, order="C")
        change = np.asarray(transform.apply(Image.fromarray(swatches))).astype(int) - swatches
        return transform if np.abs(change).max() > 1 else None  # an sRGB profile is not worth the time
