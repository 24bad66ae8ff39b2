"""Drawn things that are dark or round and yet no nucleus: bubbles, dust, colloid, precipitate and ink."""

from functools import cache

import cv2
import numpy as np

_NOISE_SIDE = 768


@cache
def _noise_field(grain_px: float) -> np.ndarray:
    white = np.random.default_rng(0).standard_normal((_NOISE_SIDE, _NOISE_SIDE), np.float32)
    field = cv2.GaussianBlur(white, (0, 0), grain_px)
    return field / field.std()


def noise(side: int, grain_px: float, rng: np.random.Generator) -> np.ndarray:
    """A square of smooth noise with unit spread."""
    top, left = rng.integers(_NOISE_SIDE - side, size=2)
    return _noise_field(grain_px)[top : top + side, left : left + side]


def draw_artefact(side: int, centres: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The optical density of one kind of artefact, with one of them at each centre."""
    layer = np.zeros((side, side), np.float32)
    draw = (_bubbles, _bubbles, _dust, _colloid, _precipitate, _ink)[rng.integers(6)]
    amount, colour = draw(layer, centres, rng)
    return cv2.transform(amount.astype(np.float32), np.array(colour, np.float32)[:, None])


def _bubbles(
    layer: np.ndarray, centres: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Air under the coverslip bends light away at its rim, which is most of a small bubble."""
    rim_px, inside = rng.uniform(2, 12), rng.uniform(0, 0.15)
    for x, y in centres.tolist():
        radius = np.exp(rng.uniform(np.log(6), np.log(90)))
        hole = max(radius - rim_px, 0.28 * radius)
        # In half the cases the centre is on the rim, which is where a detector would err.
        middle = np.array([x, y]) + (radius + hole) / 2 * (radius > 14) * np.array([1, 0]) * rng.integers(2)
        for size, shade in ((radius, 1), (hole, inside)):
            cv2.ellipse(layer, (middle.tolist(), (2 * size, 2 * size), 0), shade, -1)
    light = cv2.GaussianBlur(np.exp(-layer * rng.uniform(0.8, 3)), (0, 0), rng.uniform(0.6, 2.2))
    return -np.log(light), rng.lognormal(0, 0.06, 3)


def _dust(layer: np.ndarray, centres: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """On the coverslip, so far out of focus that it is as large and as dark as a malignant nucleus."""
    for centre in centres.tolist():
        cv2.ellipse(layer, (centre, rng.uniform(16, 46, 2).tolist(), rng.uniform(0, 180)), 1, -1)
    return cv2.GaussianBlur(layer, (0, 0), rng.uniform(4, 7)) * rng.uniform(0.6, 2.2), rng.lognormal(
        0, 0.12, 3
    )


def _colloid(
    layer: np.ndarray, centres: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Thick colloid: glassy, cracked flakes that are larger than any nucleus."""
    for centre in centres:
        turns = np.sort(rng.uniform(0, 2 * np.pi, 9))
        corners = (
            np.column_stack([np.cos(turns), np.sin(turns)])
            * rng.uniform(26, 70)
            * rng.uniform(0.7, 1.2, (9, 1))
        )
        cv2.fillPoly(layer, [(centre + corners).astype(np.int32)], rng.uniform(0.6, 1.2))
    cracks = np.abs(noise(len(layer), 12, rng)) > rng.uniform(0, 0.1)
    amount = cv2.GaussianBlur(layer * cracks, (0, 0), rng.uniform(0.6, 3)) * rng.uniform(0.4, 2.2)
    colours = np.array([(1.3, 1.4, 0.3), (0.9, 1.6, 0.5), (1.5, 0.7, 0.8), (0.3, 1.3, 1.4)])
    return amount * (1 + 0.15 * noise(len(layer), 12, rng)), colours[rng.integers(4)]


def _precipitate(
    layer: np.ndarray, centres: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Grains of stain, platelets or gel: as purple as chromatin, but far smaller than a nucleus."""
    for centre in centres:
        for x, y in rng.normal(centre, rng.uniform(8, 50), (rng.integers(5, 60), 2)).tolist():
            cv2.ellipse(
                layer, ((x, y), rng.uniform(1, 5, 2).tolist(), rng.uniform(0, 180)), rng.uniform(0.4, 1), -1
            )
    amount = cv2.GaussianBlur(layer, (0, 0), 0.7) * rng.uniform(0.6, 2.2)
    return amount, np.array([1.05, 1.45, 0.5]) * rng.lognormal(0, 0.2, 3)


def _ink(layer: np.ndarray, centres: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """A pen's stroke or an eyepiece's surround if wide, and a fibre if thin."""
    t, (start, end) = np.linspace(0, 1, 24)[:, None], rng.normal(0, len(layer), (2, 2))
    curve = centres[0] + (2 * t - 1) * start + (2 * t - 1) ** 2 * end / 3
    cv2.polylines(layer, [curve.astype(np.int32)], False, 1.0, int(np.exp(rng.uniform(0.5, 5))))
    mottle = 1 + rng.uniform(0, 0.25) * noise(len(layer), 3, rng)
    amount = cv2.GaussianBlur(layer, (0, 0), rng.uniform(1, 4)) * mottle * rng.uniform(0.4, 3)
    return amount, rng.lognormal(0, rng.uniform(0, 0.6), 3)
