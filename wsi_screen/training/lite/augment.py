"""Other angles, scales, stains and scanners. A measurement that a change spoils is forgotten."""

import cv2
import numpy as np

from wsi_screen.training.lite.cells import UNLABELLED, Field, columns

_SIZES = columns("nucleus_um", "cell_um")
_COLOURS = columns("darkness", "warmth", "density", "granularity")
_DETAILS = columns("texture", "granularity", "vacuoles", "nucleoli", "groove", "inclusion")


def cut(field: Field, around: np.ndarray, side: int, zoom: float, rng: np.random.Generator) -> Field:
    """A turned and perhaps mirrored square centred on `around`, with glass beyond the field's edge."""
    angle = rng.integers(4) * np.pi / 2 + (rng.uniform(0, np.pi / 2) if rng.random() < 0.5 else 0)
    mirror = [rng.choice([-1, 1]), 1]
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]) * mirror
    matrix = turn * zoom
    shift = side / 2 - matrix @ around
    on_pixel_centres = np.column_stack([matrix, shift + matrix.sum(axis=1) / 2 - 0.5])
    glass = np.maximum(field.pixels[::8, ::8].max(axis=(0, 1)), 225).tolist()
    pixels = cv2.warpAffine(
        field.pixels, on_pixel_centres, (side, side), flags=cv2.INTER_CUBIC, borderValue=glass
    )
    cells = field.cells.copy()
    cells["centre"] = cells["centre"] @ matrix.T + shift
    cells = cells[((cells["centre"] > -8) & (cells["centre"] < side + 8)).all(axis=1)]
    cells["size"] = np.sqrt(cells["size"] ** 2 @ (matrix**2).T)  # the box of the turned ellipse
    cells["traits"][:, _SIZES] *= zoom
    if not 0.8 < zoom < 1.25:  # size is a large part of what makes a class
        cells["label"], cells["source"] = UNLABELLED, -1
    return doubt_the_edges(Field(pixels, cells))


def doubt_the_edges(field: Field) -> Field:
    centres = field.cells["centre"]
    field.cells["presence"][((centres < 1) | (centres >= len(field.pixels) - 1)).any(axis=1)] = np.nan
    return field


def paste(field: Field, donor: Field, index: int, rng: np.random.Generator) -> Field:
    """One boxed cell of `donor` laid on a free spot, so that no class is known by its background."""
    cell = donor.cells[index : index + 1].copy()
    radius = float(cell["size"].max()) / 2
    side = 2 * int(radius) + 8
    if side >= len(field.pixels):
        return field
    left, top = rng.integers(0, len(field.pixels) - side, 2)
    cell["centre"] = (left + side / 2, top + side / 2)
    gaps = np.hypot(*(field.cells["centre"] - cell["centre"]).T) - field.cells["size"].max(axis=1) * 0.45
    if (gaps < radius * 0.95).any():
        return field
    patch = cv2.getRectSubPix(donor.pixels, (side, side), (donor.cells["centre"][index] - 0.5).tolist())
    patch = np.rot90(patch, int(rng.integers(4))) / np.maximum(donor.pixels[::4, ::4].max(axis=(0, 1)), 200)
    distance = np.hypot(*(np.indices((side, side)) - side / 2 + 0.5))
    alpha = ((radius * 0.97 - distance) / 2 + 0.5).clip(0, 1)[..., None]
    pixels = field.pixels.copy()
    under = pixels[top : top + side, left : left + side]
    light = 0.6 * np.percentile(under, 90, axis=(0, 1)) + 0.4 * 245
    under[:] = (under * (1 - alpha) + patch * light * alpha).clip(0, 255)
    return Field(pixels, np.concatenate([field.cells, cell]))


def stretch(candidates: list[Field], rng: np.random.Generator) -> Field:
    """A heavy stain or a camera's automatic contrast, under which red cells are as dark as nuclei.

    The candidate with the most pale matter is taken, since dark matter would only saturate.
    """
    share = rng.uniform(65, 90)

    def density_of(field: Field) -> np.ndarray:
        light = field.pixels.astype(np.float32) + 4
        white = np.maximum(np.percentile(light[::3, ::3], share, axis=(0, 1)), 150).astype(np.float32)
        return np.log(white / light).clip(0)

    field = max(candidates, key=lambda own: (np.abs(density_of(own)[..., 1] - 0.3) < 0.17).mean())
    density, darkest = density_of(field), rng.uniform(1.5, 2.6)
    level = density.mean(axis=2, keepdims=True) + 1e-3
    gain = min(rng.uniform(2.5, 8), max(1.5 / np.percentile(level[::3, ::3], 75), 1.2))
    new_level = darkest * (1 - np.exp(-gain * level / darkest))
    hue = 1 + (density / level - 1) * rng.uniform(0.8, 1.5) * (level / 0.1).clip(max=1)
    cells = field.cells.copy()
    cells["label"], cells["source"] = UNLABELLED, -1
    cells["traits"][:, _COLOURS + _DETAILS] = np.nan
    return Field((250 * np.exp(-(new_level * hue).clip(0))).astype(np.uint8), cells)


def restain(field: Field, rng: np.random.Generator) -> Field:
    cells, is_strong = field.cells.copy(), rng.random() < 0.35
    spread = 0.2 if is_strong else 0.04
    mixing = (np.eye(3) + rng.normal(0, spread, (3, 3)) * 0.7) * rng.lognormal(0, spread * 1.5)
    if is_strong:
        cells["traits"][:, _COLOURS] = np.nan
        grey = rng.uniform(-0.4, 0.5)
        mixing = mixing @ ((1 - grey) * np.eye(3) + grey / 3)
    density = -np.log((field.pixels.astype(np.float32) + 4) / 259)
    light = 259 * rng.uniform(0.9, 1.04) * rng.lognormal(0, 0.02, 3)
    pixels = (np.exp(-cv2.transform(density, mixing).clip(0)) * light - 4).astype(np.float32)
    if is_strong and rng.random() < 0.4:  # a camera's contrast, which burns out the glass
        pixels = (pixels - (black := rng.uniform(0, 35))) * 255 / (rng.uniform(215, 255) - black)
    if rng.random() < 0.3:
        sigma = 0.3 + rng.exponential(0.5) % 1.8
        pixels = cv2.GaussianBlur(pixels, (0, 0), sigma)
        if sigma > 0.7:
            cells["traits"][:, _DETAILS] = np.nan
    elif rng.random() < 0.2:
        pixels += rng.uniform(0, 1.2) * (pixels - cv2.GaussianBlur(pixels, (0, 0), 1.0))
    pixels += rng.standard_normal(pixels.shape, np.float32) * rng.uniform(0, 2.5)
    result = pixels.clip(0, 255).astype(np.uint8)
    if rng.random() < 0.35:
        quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(55, 95))]
        encoded = cv2.imencode(".jpg", result[..., ::-1], quality)[1]
        result = cv2.imdecode(encoded, cv2.IMREAD_COLOR)[..., ::-1]
    return Field(result, cells)
