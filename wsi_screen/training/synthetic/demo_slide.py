"""A small synthetic Pap-like slide."""

from pathlib import Path

import cv2
import numpy as np
import tifffile

from wsi_screen.files import atomic
from wsi_screen.training.synthetic.canvas import MPP, Canvas, Look

_HAEMATOXYLIN = (1.15, 1.2, 0.7)
_GREEN, _PINK, _ORANGE = (1.5, 0.8, 0.65), (0.35, 1.5, 1.05), (0.25, 1.15, 1.6)


def draw_specimen(width: int, height: int, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Pixels at 0.5 µm, and the centre of every nucleus."""
    rng = np.random.default_rng(seed)
    canvas = Canvas(width, height, rng)
    size = np.array([width, height])
    placed = np.empty((0, 3))
    for x, y in rng.uniform(0.04, 0.96, (width * height // 3000, 2)) * size:
        look = _look(rng)
        room = look.cell_um / MPP * 0.42
        in_deposit = np.hypot(*((x, y) / size - 0.5)) < 0.47
        if in_deposit and (np.hypot(placed[:, 0] - x, placed[:, 1] - y) > placed[:, 2] + room).all():
            canvas.cell(float(x), float(y), look)
            placed = np.vstack([placed, [x, y, room]])
    return canvas.pixels(blur_px=0.7), placed[:, :2]


def write_demo_slide(path: Path, width: int = 2700, height: int = 2200) -> None:
    pixels = draw_specimen(width, height)[0]
    with atomic(path) as scratch, tifffile.TiffWriter(scratch) as tiff:
        for shrink in (1, 4):
            tiff.write(
                cv2.resize(pixels, (width // shrink, height // shrink), interpolation=cv2.INTER_AREA),
                tile=(256, 256),
                compression="jpeg",
                compressionargs={"level": 92},
                resolution=(1e4 / MPP / shrink,) * 2,
                resolutionunit="CENTIMETER",
                subfiletype=int(shrink > 1),
                description="Synthetic slide drawn by wsi-screen",
                metadata=None,
            )


def _look(rng: np.random.Generator) -> Look:
    kind, vary = rng.random(), rng.lognormal(0, 0.07)
    stain = (_GREEN, _GREEN, _PINK, _ORANGE)[rng.integers(4)]
    if kind < 0.70:  # a mature squamous cell
        return Look(
            6.8 * vary, _HAEMATOXYLIN, 1.15, rng.uniform(40, 54), stain, 0.26, polygonal=True, elongation=1.25
        )
    if kind < 0.77:  # a koilocyte
        return Look(
            14 * vary, _HAEMATOXYLIN, 1.25, 46, stain, 0.4, 0.17, 1.3, 0.05, polygonal=True, halo=True
        )
    if kind < 0.80:  # a small cell with a large dark nucleus
        return Look(12 * vary, _HAEMATOXYLIN, 1.6, 17 * vary, _GREEN, 0.6, 0.18, 1.25, 0.07, eccentricity=0.5)
    if kind < 0.95:  # a neutrophil
        return Look(6 * vary, _HAEMATOXYLIN, 1.6, 10.5, _GREEN, 0.18, lobes=3)
    return Look(6 * vary, _HAEMATOXYLIN, 1.7, 7.2, _GREEN, 0.3)
