"""An open slide: any rectangle, at any scale, from the cheapest level that is sharp enough."""

import io
from pathlib import Path
from typing import Self

import cv2
import numpy as np
from PIL import Image, ImageCms

from wsi_screen.files import sha256_of
from wsi_screen.slides.dicom import is_dicom, series_of
from wsi_screen.slides.pixel_size import PixelSize
from wsi_screen.slides.readers.base import GLASS, Reader

Box = tuple[float, float, float, float]
"""Left, top, right and bottom."""

_LEVEL_TOLERANCE = 1.02
_SALVAGE_STEP_PX = 256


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
        if is_dicom(self.path):
            return list(series_of(self.path).files)
        suffix = self.path.suffix.lower()
        if suffix == ".mrxs":
            return [self.path, *sorted(f for f in self.path.with_suffix("").iterdir() if f.is_file())]
        if suffix in (".vms", ".vmu"):
            index = self.path.read_text(errors="replace")
            return [self.path, *sorted(f for f in self.path.parent.iterdir() if f"={f.name}" in index)]
        return [self.path]

    def fingerprint(self) -> str:
        return sha256_of(*self.files())

    def level_for(self, downsample: float) -> int:
        scales = [level.downsample for level in self.reader.levels]
        return max((i for i, scale in enumerate(scales) if scale <= downsample * _LEVEL_TOLERANCE), default=0)

    def read(self, box_px: Box, size: tuple[int, int], plane: int = 0) -> tuple[np.ndarray, list[Box]]:
        """`box_px` as RGB of `size` (width, height), and the parts of it that could not be decoded.

        Those parts, and anything beyond the slide's edge, are glass.
        """
        left, top, right, bottom = box_px
        index = self.level_for(min((right - left) / size[0], (bottom - top) / size[1]))
        level = self.reader.levels[index]
        x1, y1, x2, y2 = (round(edge / level.downsample) for edge in box_px)
        inside = (max(x1, 0), max(y1, 0), min(x2, level.width), min(y2, level.height))
        if inside[0] >= inside[2] or inside[1] >= inside[3]:
            return np.full((size[1], size[0], 3), GLASS, np.uint8), []
        pixels, lost = self._salvage(index, inside, plane)
        borders = (inside[1] - y1, y2 - inside[3], inside[0] - x1, x2 - inside[2])
        if any(borders):
            pixels = cv2.copyMakeBorder(pixels, *borders, cv2.BORDER_CONSTANT, value=(GLASS,) * 3)
        if pixels.shape[1::-1] != size:
            shrinking = pixels.shape[1] > size[0]
            pixels = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA if shrinking else cv2.INTER_CUBIC)
        if self._to_srgb:
            pixels = np.asarray(self._to_srgb.apply(Image.fromarray(pixels)))
        scale = level.downsample
        return np.ascontiguousarray(pixels), [
            (a * scale, b * scale, c * scale, d * scale) for a, b, c, d in lost
        ]

    def _salvage(
        self, level: int, box: tuple[int, int, int, int], plane: int
    ) -> tuple[np.ndarray, list[Box]]:
        """Read the whole box or, failing that, each half, so that a bad tile costs only its own area."""
        x1, y1, x2, y2 = box
        try:
            return self.reader.read(level, x1, y1, x2 - x1, y2 - y1, plane), []
        except MemoryError:
            raise
        except Exception:  # decoders raise anything at all on damaged data
            step = max(32, int(_SALVAGE_STEP_PX / self.reader.levels[level].downsample))
        cuts_x, cuts_y = (range((low // step + 1) * step, high, step) for low, high in ((x1, x2), (y1, y2)))
        if not cuts_x and not cuts_y:
            return np.full((y2 - y1, x2 - x1, 3), GLASS, np.uint8), [box]
        if len(cuts_x) > len(cuts_y):
            axis, cut = 1, cuts_x[len(cuts_x) // 2]
            halves = (x1, y1, cut, y2), (cut, y1, x2, y2)
        else:
            axis, cut = 0, cuts_y[len(cuts_y) // 2]
            halves = (x1, y1, x2, cut), (x1, cut, x2, y2)
        (first, lost), (second, more) = (self._salvage(level, half, plane) for half in halves)
        return np.concatenate([first, second], axis), lost + more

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
