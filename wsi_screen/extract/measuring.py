"""Morphometry: from the rays of a cell to what a cytologist would note of it.

All of it works alike on NumPy's arrays and on PyTorch's tensors, so that it runs where the networks do.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from array_api_compat import array_namespace

from wsi_screen.networks.morph.rays import DIRECTIONS, MPP, RADII_PX

Array = Any

_MOST_UNCERTAINTY = 0.2
"""Of a ray's length, on average. Beyond it an outline is withheld."""
_CYTOPLASM_PX = 12 / MPP
"""How far from the nucleus the cytoplasm's colour is read."""
_STEPS = np.arange(len(RADII_PX) + 1)
_RINGS = (_STEPS[:, None, None] <= _STEPS[:-1]) * (_STEPS[:, None] > _STEPS[:-1]) * RADII_PX**2
_RINGS += np.float32(1e-3) * (RADII_PX < 9)
"""[first step, end, steps]: the area that each step of a ray stands for. An empty ring reads the middle."""


def like(values: np.ndarray, other: Array) -> Array:
    """`values` as the kind of array that `other` is, on its device."""
    return array_namespace(other).asarray(values, device=other.device)


@dataclass(frozen=True)
class Shape:
    """One outline of each cell."""

    lengths_px: Array
    points_px: Array
    centre_px: Array
    area_um2: Array
    elongation: Array
    """The long axis over the short one, of the ellipse that fits."""
    irregularity: Array
    """How far the outline strays from that ellipse, as a share of its radius."""

    @classmethod
    def of(cls, origins_px: Array, lengths_px: Array) -> "Shape":
        xp = array_namespace(lengths_px)
        here = lengths_px[..., None] * like(DIRECTIONS, lengths_px)
        following = xp.roll(here, -1, axis=1)
        wedges = (here[..., 0] * following[..., 1] - here[..., 1] * following[..., 0]) / 2
        area = xp.sum(wedges, axis=1)
        shares, sums = (wedges / area[:, None])[..., None], here + following
        centre = xp.sum(shares * sums, axis=1) / 3
        moments: Array = sum((shares * points).mT @ points for points in (here, following, sums)) / 12
        covariance = moments - centre[:, :, None] * centre[:, None]
        xx, xy, yy = (covariance[:, i, j, None] for i, j in ((0, 0), (0, 1), (1, 1)))
        mean, gap = (xx + yy) / 2, xp.hypot((xx - yy) / 2, xy)
        # In Mahalanobis distance, an ellipse is a circle.
        x, y = (here[..., axis] - centre[:, axis, None] for axis in (0, 1))
        radii = xp.sqrt(yy * x**2 - 2 * xy * x * y + xx * y**2)
        return cls(
            lengths_px,
            here + origins_px[:, None],
            centre + origins_px,
            area * MPP**2,
            xp.sqrt((mean + gap) / (mean - gap))[:, 0],
            xp.std(radii, axis=1) / xp.mean(radii, axis=1),
        )


@dataclass(frozen=True)
class Outlines:
    """The segmenter's best guess for every cell, and which guesses are good enough to report."""

    nucleus: Shape
    cell: Shape
    has_nucleus: Array
    has_cell: Array
    nucleus_trust: Array
    """1 for a sharp outline, falling to 0 at the uncertainty for which it is withheld."""

    @classmethod
    def of(cls, origins_px: Array, lengths_px: Array, uncertainty: Array, clear: Array) -> "Outlines":
        xp = array_namespace(lengths_px)
        share = xp.mean(uncertainty, axis=2) / _MOST_UNCERTAINTY
        is_sure, trust = share < 1, (2 - 2 * share[:, 0]).clip(0, 1)
        nucleus, cell = (
            Shape.of(origins_px, part) for part in (lengths_px[:, 0], xp.max(lengths_px, axis=1))
        )
        return cls(nucleus, cell, is_sure[:, 0], xp.all(is_sure, axis=1) & (clear > 0.5), trust)

    @property
    def nc_ratio(self) -> Array:
        return self.nucleus.area_um2 / self.cell.area_um2


def shape_traits(outlines: Outlines) -> dict[str, Array]:
    """Of every outline, however unsure. Heads say how far to trust them."""
    nucleus, cell, xp = outlines.nucleus, outlines.cell, array_namespace(outlines.nucleus_trust)
    offset_px = xp.linalg.vector_norm(nucleus.centre_px - cell.centre_px, axis=1)
    return {
        "nucleus_um2": nucleus.area_um2,
        "elongation": nucleus.elongation,
        "irregularity": nucleus.irregularity,
        "nucleus_trust": outlines.nucleus_trust,
        "cell_um2": cell.area_um2,
        "cell_elongation": cell.elongation,
        "cell_irregularity": cell.irregularity,
        "has_cell": xp.astype(outlines.has_cell, xp.float32),
        "offset": offset_px / xp.mean(cell.lengths_px, axis=1),
    }


def stain_traits(rays: Array, glass: Array, outlines: Outlines) -> dict[str, Array]:
    """`rays` [cells, rays, steps, 4] hold colour and grain, and `glass` [cells, 3] the colour of empty glass.

    Darkness is optical density.
    """
    xp, count = array_namespace(rays), len(rays)
    inner, outer = outlines.nucleus.lengths_px, outlines.cell.lengths_px
    # Channels first, so that each is one run of memory.
    channels = xp.reshape(xp.permute_dims(rays, (3, 0, 1, 2)), (4, count, -1))
    red, green, blue, grain = (xp.astype(channel, xp.float32) for channel in channels)
    grain /= green + 8
    red, green, blue = (
        xp.log((glass[:, index, None] + 8) / (light + 8)).clip(min=0)
        for index, light in enumerate((red, green, blue))
    )
    # Nuclear stains absorb red light, which red cells and keratin let through.
    chromatin = 0.7 * red + 0.3 * green
    radii, rings, ring_areas = (like(values, rays) for values in (RADII_PX, _RINGS, _RINGS.sum(axis=2)))

    def ring(start: Array, end: Array) -> tuple[Array, Array]:
        steps = xp.searchsorted(radii, start), xp.searchsorted(radii, end)
        return xp.reshape(rings[steps], (count, -1, 1)), xp.sum(ring_areas[steps], axis=1)

    def mean(values: Array, over: tuple[Array, Array]) -> Array:
        areas, total = over
        return (values[:, None] @ areas)[:, 0, 0] / total

    darkness = mean(chromatin, ring(0 * inner, 0.85 * inner))
    variance = mean((chromatin - darkness[:, None]) ** 2, ring(0 * inner, 0.8 * inner))
    start, grey = inner + 1.5, (red + green + blue) / 3
    cytoplasm = ring(start, xp.maximum(xp.minimum(outer - 1, inner + _CYTOPLASM_PX), 1.1 * start))
    level = mean(grey, cytoplasm).clip(min=0.05)
    close, far = mean(grey, ring(start, start + 6)), mean(grey, ring(start + 10, start + 20))
    return {
        "darkness": darkness,
        "texture": xp.sqrt(variance) / darkness.clip(min=0.1),
        "density": level,
        "warmth": mean((green + 2 * blue) / 3 - red, cytoplasm) / level,
        "granularity": mean(grain, cytoplasm),
        "halo": ((far - close) / far.clip(min=0.1)).clip(min=-1),
    }


def holds_a_neighbour(outlines: Outlines, offsets_px: Array, their_um2: Array) -> Array:
    """Whether a cell's outline holds a second nucleus of its kind, and so may be that of two cells.

    `offsets_px` [cells, neighbours, 2] lead to them from where the cell's rays start.
    """
    xp, rays = array_namespace(offsets_px), len(DIRECTIONS)
    turns = xp.atan2(offsets_px[..., 1], offsets_px[..., 0]) / (2 * math.pi)
    ray, cell = (
        xp.astype(xp.round(turns * rays), xp.int64) % rays,
        like(np.arange(len(turns))[:, None], turns),
    )
    distances = xp.linalg.vector_norm(offsets_px, axis=2)
    is_inside = (distances > outlines.nucleus.lengths_px[cell, ray]) & (
        distances < outlines.cell.lengths_px[cell, ray]
    )
    return xp.any(is_inside & (their_um2 > 0.6 * outlines.nucleus.area_um2[:, None]), axis=1)
