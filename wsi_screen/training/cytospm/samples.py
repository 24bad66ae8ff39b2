"""Training images for cytospm: letterboxed as in the paper, or cut at the model's scale."""

from functools import lru_cache

import cv2
import numpy as np

from wsi_screen.geometry.boxes import centres
from wsi_screen.slides.readers.base import GLASS
from wsi_screen.training.blobs import find_blobs
from wsi_screen.training.datasets.classes import NO_CLASS, Classes
from wsi_screen.training.datasets.images import letterbox
from wsi_screen.training.recipe import CytoSpmRecipe

KNOWN_STRIDE = 4
"""Of `known`, which tells for each place and class whether no mark there means that there is no such cell."""
_KEPT_IMAGES = 512
"""A crop is a small part of an image, so decoding it anew would take longer than training on it."""


class Samples:
    def __init__(self, recipe: CytoSpmRecipe, classes: Classes, mpp: float) -> None:
        self._recipe, self._classes, self._mpp = recipe, classes, mpp
        self._images = [(image, source) for source in recipe.data for image in source.read()]
        weights = np.array([source.weight for _, source in self._images])
        self._odds = weights / weights.sum()
        self._zoomed = lru_cache(_KEPT_IMAGES)(self._read)
        labels = np.concatenate([classes.of(image, source.rename) for image, source in self._images])
        self.labels = np.unique(labels[labels != NO_CLASS]).tolist()

    def __len__(self) -> int:
        return len(self._images)

    def batch(self, size: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
        chosen = rng.choice(len(self), size, replace=size > len(self), p=self._odds).tolist()
        samples = [self._sample(index, rng) for index in chosen]
        batch = {
            key: np.stack([sample[key] for sample in samples]) for key in ("pixels", "in_domain", "known")
        }
        batch |= {key: np.concatenate([sample[key] for sample in samples]) for key in ("boxes", "labels")}
        return batch | {"image": np.repeat(np.arange(size), [len(sample["labels"]) for sample in samples])}

    def _read(self, index: int, zoom: float) -> np.ndarray:
        return self._images[index][0].pixels(zoom)

    def _sample(self, index: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
        image, source = self._images[index]
        labels = self._classes.of(image, source.rename)
        side, boxes = self._recipe.crop, image.boxes.copy()
        if (is_point := boxes[:, 2] == boxes[:, 0]).any():
            boxes[is_point] += (
                np.array([-0.5, -0.5, 0.5, 0.5]) * self._recipe.point_box_um / image.zoom_to(1.0)
            )
        if self._recipe.letterbox:
            pixels, scale, shift = letterbox(_recolour(image.pixels(), rng), side)
            boxes, mpp = boxes * scale + shift, image.mpp / scale[0] if image.mpp else self._mpp
        else:
            zoom, mpp = image.zoom_to(self._mpp), self._mpp
            pixels, boxes = _cut(self._zoomed(index, zoom), boxes * zoom, side, rng)
            pixels = _recolour(pixels, rng)
        for axis in np.flatnonzero(rng.random(2) < 0.5).tolist():
            pixels = np.flip(pixels, 1 - axis)
            boxes[:, [axis, axis + 2]] = side - boxes[:, [axis + 2, axis]]
        pixels = np.ascontiguousarray(pixels)

        is_object = (np.abs(centres(boxes) - side / 2).max(axis=1) < side / 2) & (labels != NO_CLASS)
        is_object[list(image.crowd)] = False
        ignored = np.zeros((side, side), np.uint8)
        for x, y, diameter in [] if image.complete else find_blobs(pixels, mpp).astype(int).tolist():
            cv2.circle(ignored, (x, y), diameter, 1, -1)
        known = np.repeat(ignored[::KNOWN_STRIDE, ::KNOWN_STRIDE, None] == 0, len(self._classes), axis=2)
        is_denied = (self._classes.targets(image, source.rename) == 0) & (labels == NO_CLASS)[:, None]
        spans = np.ceil(boxes / KNOWN_STRIDE).astype(int).clip(min=0)
        for (x1, y1, x2, y2), denied in zip(spans[~is_object], is_denied[~is_object], strict=True):
            known[y1:y2, x1:x2] = denied
        return {
            "pixels": pixels,
            "boxes": boxes[is_object].clip(0, side).astype(np.float32),
            "labels": labels[is_object],
            "in_domain": self._classes.domain_of(labels),
            "known": known,
        }


def _cut(
    pixels: np.ndarray, boxes: np.ndarray, side: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    spare = np.array(pixels.shape[1::-1]) - side
    left, top = rng.integers(np.minimum(spare, 0), np.maximum(spare, 0) + 1).tolist()
    shift = np.array([[1, 0, -left], [0, 1, -top]], np.float32)
    return cv2.warpAffine(pixels, shift, (side, side), borderValue=(GLASS,) * 3), boxes - [left, top] * 2


def _recolour(pixels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Brightness, contrast, saturation and hue, each changed half of the time."""
    brightness, contrast, saturation, hue = np.where(
        rng.random(4) < 0.5, rng.uniform([-32, 0.8, 0.8, -10], [32, 1.2, 1.2, 10]), [0, 1, 1, 0]
    ).tolist()
    hsv = cv2.cvtColor(((pixels.astype(np.float32) + brightness) * contrast).clip(0, 255), cv2.COLOR_RGB2HSV)
    hsv[..., 0], hsv[..., 1] = (hsv[..., 0] + hue) % 360, (hsv[..., 1] * saturation).clip(0, 1)
    return cv2.cvtColor(hsv, cv2.COLOR_HSV2RGB).clip(0, 255).astype(np.uint8)
