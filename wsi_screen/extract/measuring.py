"""From the rays of a cell to what a cytologist would note of it."""

from dataclasses import dataclass

import cv2
import numpy as np

from wsi_screen.networks.morph.rays import MPP, RADII_PX, polygons

_MOST_DOUBT = (0.2, 0.2)
"""Of a ray's length, on average, for the nucleus and the cell. Beyond it the outline is withheld."""
_CYTOPLASM_PX = 12 / MPP
"""How far from the nucleus the cytoplasm's colour is read."""


@dataclass(frozen=True)
class Shape:
    """One outline of each cell."""

    lengths_px: np.ndarray
    points_px: np.ndarray
    centre_px: np.ndarray
    area_um2: np.ndarray
    elongation: np.ndarray
    """The long axis over the short one, of the ellipse that fits."""
    irregularity: np.ndarray
    """How far the outline strays from that ellipse, as a share of its radius."""

    @classmethod
    def of(cls, origins_px: np.ndarray, lengths_px: np.ndarray) -> "Shape":
        here = polygons(np.zeros_like(origins_px), lengths_px).astype(np.float64)
        following = np.roll(here, -1, axis=1)
        wedges = (here[..., 0] * following[..., 1] - here[..., 1] * following[..., 0]) / 2
        area, sums = wedges.sum(axis=1), here + following
        share = wedges / area[:, None]
        centre = np.einsum("nr,nri->ni", share, sums) / 3
        moments = sum(np.einsum("nr,nri,nrj->nij", share, p, p) for p in (here, following, sums)) / 12
        spread, axes = np.linalg.eigh(moments - centre[:, :, None] * centre[:, None])
        # Squeezed along the ellipse's axes, an ellipse becomes a circle.
        radii = np.linalg.norm((here - centre[:, None]) @ axes / np.sqrt(spread[:, None]), axis=2)
        values = (
            here + origins_px[:, None],
            centre + origins_px,
            area * MPP**2,
            np.sqrt(spread[:, 1] / spread[:, 0]),
            radii.std(axis=1) / radii.mean(axis=1),
        )
        return cls(lengths_px, *(value.astype(np.float32) for value in values))


@dataclass(frozen=True)
class Outlines:
    """The outliner's best guess for every cell, and which guesses are good enough to report."""

    nucleus: Shape
    cell: Shape
    has_nucleus: np.ndarray
    has_cell: np.ndarray
    nucleus_trust: np.ndarray
    """1 for a sharp outline, falling to 0 at the doubt for which it is withheld."""

    @classmethod
    def of(
        cls, origins_px: np.ndarray, lengths_px: np.ndarray, doubt: np.ndarray, clear: np.ndarray
    ) -> "Outlines":
        share = doubt.mean(axis=2) / _MOST_DOUBT
        is_sure, trust = share < 1, (2 - 2 * share[:, 0]).clip(0, 1)
        nucleus, cell = Shape.of(origins_px, lengths_px[:, 0]), Shape.of(origins_px, lengths_px.max(axis=1))
        return cls(nucleus, cell, is_sure[:, 0], is_sure.all(axis=1) & (clear > 0.5), trust)

    @property
    def nc_ratio(self) -> np.ndarray:
        return self.nucleus.area_um2 / self.cell.area_um2


def with_grain(pixels: np.ndarray) -> np.ndarray:
    """A fourth channel, which says how far each pixel stands out from its neighbours."""
    green = cv2.extractChannel(pixels, 1)
    channels = cv2.cvtColor(pixels, cv2.COLOR_RGB2RGBA)
    return cv2.insertChannel(cv2.absdiff(green, cv2.blur(green, (3, 3))), channels, 3)


def glass_of(pixels: np.ndarray) -> np.ndarray:
    """The colour of empty glass. Where none shows, it is still taken to be bright."""
    return np.maximum(np.percentile(pixels[::8, ::8], 97, axis=(0, 1)), 200).astype(np.float32)


def stain_traits(rays: np.ndarray, glass: np.ndarray, outlines: Outlines) -> dict[str, np.ndarray]:
    """`rays` [cells, rays, steps, 4] are samples of `with_grain`. Darkness is optical density."""
    inner, outer = (shape.lengths_px[..., None] for shape in (outlines.nucleus, outlines.cell))
    light = rays.astype(np.float32).reshape(len(rays), -1, 4) + np.array([8, 8, 8, 0], np.float32)
    density = np.log((glass + 8) / light[..., :3]).clip(0)
    # Nuclear stains absorb red light, which red cells and keratin let through.
    chromatin = density @ np.array([[0.7], [0.3], [0]], np.float32)

    def mean(values: np.ndarray, start: np.ndarray | float, end: np.ndarray) -> np.ndarray:
        areas = ((start <= RADII_PX) & (end > RADII_PX)) * RADII_PX**2 + np.float32(1e-3) * (RADII_PX < 9)
        weights = areas.reshape(len(rays), 1, -1)
        return (weights @ values)[:, 0].T / weights.sum(axis=(1, 2))

    [darkness] = mean(chromatin, 0, 0.85 * inner)
    [variance] = mean((chromatin - darkness[:, None, None]) ** 2, 0, 0.8 * inner)
    start = inner + 1.5
    end = np.maximum(np.minimum(outer - 1, inner + _CYTOPLASM_PX), 1.1 * start)
    red, green, blue = mean(density, start, end)
    level = np.maximum((red + green + blue) / 3, 0.05)
    close, far = (mean(density, a, b).mean(axis=0) for a, b in ((start, start + 6), (start + 10, start + 20)))
    return {
        "darkness": darkness,
        "texture": np.sqrt(variance) / np.maximum(darkness, 0.1),
        "density": level,
        "warmth": ((green + 2 * blue) / 3 - red) / level,
        "granularity": mean(light[..., 3:] / light[..., 1:2], start, end)[0],
        "halo": ((far - close) / np.maximum(far, 0.1)).clip(-1),
    }
