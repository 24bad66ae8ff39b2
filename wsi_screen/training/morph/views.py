"""A cell's crop in optical density: turned, cut out, or with other cytoplasm."""

from typing import NamedTuple

import cv2
import numpy as np

from wsi_screen.networks.morph.crops import CROP_PX
from wsi_screen.slides.readers.base import GLASS
from wsi_screen.training.augment import density_of, turning

_MIDDLE = (slice(CROP_PX // 2 - 3, CROP_PX // 2 + 3),) * 2
_ACROSS, _DOWN = np.meshgrid(*[np.arange(CROP_PX, dtype=np.float32) - CROP_PX / 2 + 0.5] * 2)
_DISTANCE_PX, _TURN = np.hypot(_ACROSS, _DOWN), np.arctan2(_DOWN, _ACROSS)


class View(NamedTuple):
    density: np.ndarray
    kind: str
    attributes: dict[str, float]
    """Those that are known, as 0 or 1."""
    restaining: float


def cut(
    pixels: np.ndarray, centre: np.ndarray, zoom: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The turned crop's optical density, and the 2 × 3 matrix from offsets at `centre` to its pixels."""
    linear = turning(rng, zoom, 0.1)
    middle = CROP_PX / 2 - 0.5 + rng.normal(0, 0.9, 2)
    matrix = np.column_stack([linear, middle - linear @ (centre - 0.5)])
    crop = cv2.warpAffine(pixels, matrix, (CROP_PX, CROP_PX), flags=cv2.INTER_CUBIC, borderValue=(GLASS,) * 3)
    return density_of(crop), np.column_stack([linear, middle])


def mask_of(outline_px: np.ndarray, matrix: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """[side, side, 1], with a soft edge."""
    points = cv2.transform(outline_px[None].astype(np.float32), matrix)
    inside = cv2.fillPoly(np.zeros((CROP_PX, CROP_PX), np.float32), np.round(points).astype(np.int32), 1.0)
    return cv2.GaussianBlur(inside, (0, 0), rng.uniform(0.5, 1.5))[..., None]


def with_other_counterstain(density: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Laboratories differ in how strongly they stain the cytoplasm."""
    share = density.mean(axis=2, keepdims=True) / _nucleus_level(density)
    return density * share.clip(0.15, 1) ** np.float32(rng.uniform(-0.4, 0.3))


def with_dense_cytoplasm(density: np.ndarray, filled: float, rng: np.random.Generator) -> np.ndarray:
    """At `filled` 1 the cytoplasm is as dark as the nucleus, as it nearly is in an immature cell."""
    nucleus = density[_MIDDLE].mean(axis=(0, 1))
    lack = (1 - density.mean(axis=2, keepdims=True) / _nucleus_level(density)).clip(0, 1)
    return density + lack * (filled * nucleus * rng.lognormal(0, 0.1, 3)).astype(np.float32)


def opaque(density: np.ndarray, inside: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A rounded cell, darkest where it is thickest."""
    thickness = cv2.GaussianBlur(inside, (0, 0), rng.uniform(1.5, 4))[..., None]
    darkening = np.float32(rng.uniform(1.1, 2.3) / _nucleus_level(density))
    return cv2.GaussianBlur(density, (0, 0), rng.uniform(0.6, 1.6)) * thickness * darkening


def with_halo(density: np.ndarray, nucleus_px: float, rng: np.random.Generator) -> np.ndarray:
    """A koilocyte's cavity: clear, uneven, and sharply rimmed by dense cytoplasm."""
    wobble = sum(rng.normal(0, 0.25 / k) * np.cos(k * _TURN + rng.uniform(0, 7)) for k in (1, 2, 3, 5))
    beyond = _DISTANCE_PX - min(nucleus_px * rng.uniform(1.7, 3.2), 28) * np.maximum(1 + wobble, 0.7)
    cavity = (-beyond / rng.uniform(1, 2.5)).clip(0, 1) * ((_DISTANCE_PX - nucleus_px) / 2).clip(0, 1)
    rim = np.exp(-beyond.clip(0) / rng.uniform(3, 10)) * (beyond + 1).clip(0, 1)
    shade = 1 - rng.uniform(0.35, 0.8) * cavity + rng.uniform(0.2, 0.9) * rim
    return density * shade[..., None].astype(np.float32)


def with_second_nucleus(density: np.ndarray, nucleus_px: float, rng: np.random.Generator) -> np.ndarray:
    linear, middle = turning(rng, rng.lognormal(0, 0.08), 0.08), np.full(2, CROP_PX / 2 - 0.5)
    place = middle + turning(rng)[0] * nucleus_px * rng.uniform(1.6, 2.4)
    nucleus = density * ((nucleus_px + 2 - _DISTANCE_PX) / 2).clip(0, 1)[..., None]
    matrix = np.column_stack([linear, place - linear @ middle])
    return np.maximum(density, cv2.warpAffine(nucleus, matrix, (CROP_PX, CROP_PX)))


def _nucleus_level(density: np.ndarray) -> float:
    return max(float(density[_MIDDLE].mean()), 0.2)
