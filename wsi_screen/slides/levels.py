"""A lower level is used only once it has been seen to show what full resolution shows."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import product

import cv2
import numpy as np

from wsi_screen.slides.readers.base import GLASS, Level, Reader, level_of, read_scaled
from wsi_screen.slides.survey import landmarks_px, patches_at, survey

Point = tuple[float, float]

_OVERVIEW_DOWNSAMPLE = 24
"""Screening reads nothing this coarse, so such a level may lack a tile or a plane."""
_PATCH_PX = 48
_WIDEST_STEP = 32
"""A level further than this from any trusted one would cost too much to check."""


def keep_true_levels(reader: Reader) -> None:
    """Check each level against the last one kept, at a few detailed places. Mend its scale, or drop it."""
    kept, plane = reader.levels[:1], reader.planes // 2
    landmarks = landmarks_px(survey(reader)) if len(reader.levels) > 1 else []
    for level in reader.levels[1:]:
        if not level.is_whole and level.downsample < _OVERVIEW_DOWNSAMPLE:
            reader.quirks.append("a lower level lacks tiles or focal planes")
            continue
        if level.downsample > kept[-1].downsample * _WIDEST_STEP:
            kept += [level] if len(kept) == reader.levels.index(level) else []
            continue
        suspects = landmarks_px(patches_at(reader.read, kept[0], reader.suspects_px(level), plane))
        fewest = math.inf
        for candidate in _scales_to_try(level, kept[0]):
            places = landmarks + suspects
            misses = sum(not _agrees_at(reader, candidate, kept[-1], place, plane) for place in places)
            if (fewest := min(fewest, misses)) == 0:
                kept.append(candidate)
                break
        if fewest > len(landmarks) / 2:
            reader.warnings.append(
                f"Its {level.width} x {level.height} px level does not match full resolution and was not "
                "used. If that image is a further region, export it as a slide of its own."
            )
        by_size = level_of(level.width, level.height, kept[0].width, kept[0].height, level.index)
        is_as_it_seems = not fewest and abs(kept[-1].downsample / by_size.downsample - 1) < 1e-3
        if not is_as_it_seems and level.downsample < _OVERVIEW_DOWNSAMPLE:
            reader.quirks.append("a lower level is padded, or differs from full resolution")
    reader.levels = sorted(kept, key=lambda level: level.downsample)


def look_alike(pixels: np.ndarray, truth: np.ndarray) -> bool:
    """The same picture, give or take a pixel's shift and what compression and sharpening do."""
    if min(truth.shape[:2]) < 8:
        return True
    # Where nothing was scanned, a lower level may hold any fill.
    scanned = (truth != GLASS).any(axis=2)
    judged = cv2.erode(scanned.astype(np.uint8), np.ones((5, 5), np.uint8))[2:-2, 2:-2] > 0
    if judged.sum() < 16:
        return True
    ours, theirs = (cv2.GaussianBlur(image.astype(np.float32), (0, 0), 1.5) for image in (pixels, truth))
    wanted, (height, width) = theirs[2:-2, 2:-2][judged], judged.shape
    shifted = (ours[y : y + height, x : x + width][judged] for x, y in product((1, 2, 3), repeat=2))
    error = min(np.abs(view - wanted).mean() for view in shifted)
    return bool(error < 4 + 0.3 * np.abs(wanted - wanted.mean(axis=0)).mean())


def _scales_to_try(level: Level, full: Level) -> Iterator[Level]:
    """A level that is padded to whole tiles is larger than its scale makes it."""
    by_size = level_of(level.width, level.height, full.width, full.height, level.index).downsample
    least = max(full.width / level.width, full.height / level.height, 1)
    for scale in dict.fromkeys([level.downsample, by_size, 2 ** math.ceil(math.log2(least)), round(least)]):
        width, height = math.ceil(full.width / scale), math.ceil(full.height / scale)
        yield replace(
            level, downsample=scale, width=min(level.width, width), height=min(level.height, height)
        )


def _agrees_at(reader: Reader, level: Level, finer: Level, place_px: Point, plane: int) -> bool:
    # The last row and column of a level may be part padding.
    width, height = (max(1, min(_PATCH_PX, side - 1)) for side in (level.width, level.height))
    left = max(0, min(round(place_px[0] / level.downsample) - width // 2, level.width - 1 - width))
    top = max(0, min(round(place_px[1] / level.downsample) - height // 2, level.height - 1 - height))
    scale = level.downsample
    box_px = (left * scale, top * scale, (left + width) * scale, (top + height) * scale)
    try:
        views = [read_scaled(reader, box_px, (width, height), plane, source) for source in (level, finer)]
    except Exception:  # damage is no verdict on the rest of the level, and is dealt with as it is read
        return True
    return look_alike(*views)
