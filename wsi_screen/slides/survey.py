"""A first look at a few places on a slide, on which every check of its pixels rests."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise, product

import cv2
import numpy as np

from wsi_screen.slides.readers.base import Level, Reader, Window

Read = Callable[[Level, Window, int], np.ndarray]

_PATCH_PX = 256
_SWEEP_PX = 1024
_BLOCK_PX = 16
_DARK_FIELD_GREY = 25
_DIMMEST_GLASS = 100


@dataclass(frozen=True)
class Patch:
    level: Level
    window: Window
    pixels: np.ndarray

    def landmark(self) -> tuple[float, float, float]:
        """The contrast at its most detailed point, and that point's x and y at full resolution."""
        grey = cv2.blur(self.pixels[..., 1].astype(np.float32), (3, 3))
        contrast = cv2.blur(np.abs(grey - cv2.blur(grey, (15, 15))), (15, 15))
        _, most, _, (x, y) = cv2.minMaxLoc(contrast)
        return (
            most,
            (self.window[0] + x) * self.level.downsample,
            (self.window[1] + y) * self.level.downsample,
        )


def survey(reader: Reader, read: Read | None = None) -> list[Patch]:
    """The busiest tiles, and nine places across the coarsest level, as far as they can be decoded."""
    read, plane = read or reader.read, reader.planes // 2
    coarsest = next(level for level in reversed(reader.levels) if level.is_whole)
    busiest = reader.busiest_px()
    patches = [
        *patches_at(read, reader.levels[0], busiest, plane),
        *patches_at(read, coarsest, spread_over(coarsest), plane),
    ]
    if patches and not busiest and all(_is_flat(patch.pixels) for patch in patches):
        # A small scan can lie anywhere in a wide field of fill.
        corners = product(range(0, coarsest.width, _SWEEP_PX), range(0, coarsest.height, _SWEEP_PX))
        sweep = patches_at(read, coarsest, ((x, y, x + _SWEEP_PX, y + _SWEEP_PX) for x, y in corners), plane)
        patches.append(next((patch for patch in sweep if not _is_flat(patch.pixels)), patches[0]))
    return patches


def spread_over(level: Level) -> list[Window]:
    columns, rows = (
        sorted({max(0, side * sixths // 6 - _PATCH_PX // 2) for sixths in (1, 3, 5)})
        for side in (level.width, level.height)
    )
    return [(x, y, x + _PATCH_PX, y + _PATCH_PX) for x, y in product(columns, rows)]


def patches_at(read: Read, level: Level, windows: Iterable[Window], plane: int) -> Iterator[Patch]:
    for left, top, right, bottom in windows:
        window = (left, top, min(right, level.width), min(bottom, level.height))
        try:
            pixels = read(level, window, plane)
        except MemoryError:
            raise
        except Exception:  # damage is measured, and reported, when the slide is screened
            continue
        if pixels.size:
            yield Patch(level, window, pixels)


def landmarks_px(patches: Iterable[Patch], count: int = 4) -> list[tuple[float, float]]:
    return [(x, y) for _, x, y in sorted((patch.landmark() for patch in patches), reverse=True)[:count]]


def is_dark_field(patches: list[Patch]) -> bool:
    """Mostly dark and nowhere like glass, once the even blocks of unscanned fill are set aside."""
    if not patches:
        return False
    blocks = np.concatenate([_blocks(patch.pixels) for patch in patches])
    scanned = blocks[np.ptp(blocks.reshape(len(blocks), -1), axis=1) > 0]
    scanned = scanned if len(scanned) else blocks
    is_dark = np.median(scanned, axis=(1, 2)) < _DARK_FIELD_GREY
    is_glass = np.percentile(scanned.min(axis=2), 10, axis=1) > _DIMMEST_GLASS
    return bool(is_dark.mean() > 0.5 and is_glass.mean() < 0.05)


def planes_show_one_field(reader: Reader) -> bool:
    """Focal planes differ only in sharpness. Pages that merely have one size may be different scenes."""
    places = [(patch.level, patch.window) for patch in survey(reader)]

    def coarse_view(plane: int) -> dict[Window, np.ndarray]:
        patches = (p for level, window in places for p in patches_at(reader.read, level, [window], plane))
        return {patch.window: _coarse_detail(patch.pixels) for patch in patches}

    for one, other in pairwise(map(coarse_view, range(reader.planes))):
        if shared := sorted(one.keys() & other.keys()):
            a, b = (np.concatenate([view[window] for window in shared]) for view in (one, other))
            if max(a.std(), b.std()) > 0.5 and a @ b <= 0.5 * np.linalg.norm(a) * np.linalg.norm(b):
                return False
    return True


def _coarse_detail(pixels: np.ndarray) -> np.ndarray:
    grey = cv2.resize(pixels[..., 1].astype(np.float32), (16, 16), interpolation=cv2.INTER_AREA)
    return (grey - grey.mean()).ravel()


def _is_flat(pixels: np.ndarray) -> bool:
    return bool(pixels.min() == pixels.max())


def _blocks(pixels: np.ndarray) -> np.ndarray:
    """Block, pixel, channel, of every second pixel each way."""
    side = _BLOCK_PX // 2
    rows, columns = (max(1, length // _BLOCK_PX) for length in pixels.shape[:2])
    sparse = cv2.resize(pixels, (columns * side, rows * side), interpolation=cv2.INTER_NEAREST)
    return sparse.reshape(rows, side, columns, side, 3).swapaxes(1, 2).reshape(-1, side * side, 3)
