"""Augmentation: the same cells at another angle, as another laboratory would stain and photograph them."""

import cv2
import numpy as np

_GREY = np.full(3, 3**-0.5)
_ACROSS = np.cross(np.eye(3), _GREY)
_DENSITY = -np.log((np.arange(256, dtype=np.float32) + 8) / 253)


def density_of(pixels: np.ndarray) -> np.ndarray:
    """Optical density, in which overlapping things add."""
    return cv2.LUT(pixels, _DENSITY)


def turning(rng: np.random.Generator, zoom: float = 1.0, squeeze: float = 0.0) -> np.ndarray:
    """A 2 × 2 matrix that turns by any angle, perhaps mirrors, and stretches one axis by about `squeeze`."""
    stretch = rng.lognormal(0, squeeze)
    rotation = cv2.getRotationMatrix2D((0, 0), rng.uniform(0, 360), zoom)[:, :2]
    return rotation * [stretch, rng.choice([-1, 1]) / stretch]


def restain(density: np.ndarray, rng: np.random.Generator, strength: float = 1.0) -> np.ndarray:
    """RGB pixels. The hue is turned, so that no colour belongs to one laboratory or to one diagnosis."""
    turn = rng.normal(0, 0.7 * strength)
    colour = (np.eye(3) - 1 / 3) * np.cos(turn) + _ACROSS * np.sin(turn)
    mixing = 1 / 3 + colour * rng.lognormal(-0.05, 0.35 * strength) + rng.normal(0, 0.04 * strength, (3, 3))
    density = cv2.transform(density, mixing.astype(np.float32)).clip(1e-3)
    density = cv2.pow(density, rng.lognormal(0, 0.17 * strength)) * np.float32(
        rng.lognormal(0, 0.25 * strength)
    )
    glass = 253 * (1 - strength * (rng.uniform(-0.06, 0.2) + rng.normal(0, 0.025, 3)))
    noise = rng.standard_normal(density.shape, np.float32) * np.float32(rng.exponential(1.2))
    return (np.exp(-density) * glass.astype(np.float32) - 8 + noise).clip(0, 255).astype(np.uint8)


def refocus(pixels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Blurred, sharpened or compressed, or left alone."""
    kind = rng.random()
    if kind < 0.4:
        pixels = cv2.GaussianBlur(pixels, (0, 0), rng.uniform(0.4, 1.4))
    elif kind < 0.6:
        amount = rng.uniform(0.3, 1.2)
        pixels = cv2.addWeighted(pixels, 1 + amount, cv2.GaussianBlur(pixels, (0, 0), 1.0), -amount, 0)
    if rng.random() < 0.25:
        encoded = cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(40, 95))])[1]
        pixels = cv2.imdecode(encoded, cv2.IMREAD_COLOR)
    return pixels


def overexpose(pixels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A microscope camera's automatic contrast and saturation, which burn out glass and flatten nuclei."""
    saturation, black, white = rng.uniform(1, 1.45), rng.uniform(0, 35), rng.uniform(195, 255)
    mixing = saturation * np.eye(3) + (1 - saturation) / 3
    return cv2.transform(pixels, np.column_stack([mixing, np.full(3, -black)]) * 255 / (white - black))
