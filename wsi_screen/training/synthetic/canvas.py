"""A stained specimen in optical density, where overlapping things simply add. One pixel is 0.5 µm."""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

MPP = 0.5
Stain = tuple[float, float, float]
"""Relative absorbance of red, green and blue light."""

_NOISE_SIDE = 512


@dataclass(frozen=True)
class Look:
    """One cell. Lengths are diameters in µm; densities are optical densities."""

    nucleus_um: float
    nucleus_stain: Stain
    darkness: float
    cell_um: float = 0.0
    """Zero for a bare nucleus, or one in a shared sheet."""
    cytoplasm_stain: Stain = (1.5, 0.9, 0.6)
    density: float = 0.25
    texture: float = 0.08
    elongation: float = 1.1
    irregularity: float = 0.02
    eccentricity: float = 0.0
    lobes: int = 1
    nucleoli: int = 0
    groove: bool = False
    inclusion: bool = False
    polygonal: bool = False
    spindle: bool = False
    granules: float = 0.0
    vacuoles: int = 0
    halo: bool = False


@dataclass(frozen=True)
class DrawnCell:
    look: Look
    centre: tuple[float, float]
    """Of the nucleus."""
    corner: tuple[int, int]
    """Where the two masks start on the canvas."""
    nucleus: np.ndarray
    body: np.ndarray


@cache
def _noise_field(grain_px: float) -> np.ndarray:
    white = np.random.default_rng(0).standard_normal((_NOISE_SIDE, _NOISE_SIDE), np.float32)
    field = cv2.GaussianBlur(white, (0, 0), grain_px)
    return field / field.std()


class Canvas:
    def __init__(self, width: int, height: int, rng: np.random.Generator) -> None:
        self.rng = rng
        self.density = np.zeros((height, width, 3), np.float32)

    def pixels(self, glass: tuple[float, float, float] = (243, 243, 243), blur_px: float = 0.6) -> np.ndarray:
        light = cv2.GaussianBlur(np.exp(-self.density.clip(0)), (0, 0), blur_px) * np.array(glass, np.float32)
        return light.clip(0, 255).astype(np.uint8)

    def noise(self, shape: tuple[int, ...], grain_px: float) -> np.ndarray:
        top, left = self.rng.integers(_NOISE_SIDE, size=2)
        rows, columns = np.arange(top, top + shape[0]), np.arange(left, left + shape[1])
        return _noise_field(grain_px).take(rows, 0, mode="wrap").take(columns, 1, mode="wrap")

    def stain(
        self, corner: tuple[int, int], amount: np.ndarray, stain: Stain, clears: np.ndarray | None = None
    ) -> None:
        """Add `amount` of a stain, after thinning what lies beneath by the share `clears`."""
        left, top = corner
        bottom, right = max(top + amount.shape[0], 0), max(left + amount.shape[1], 0)
        target = self.density[max(top, 0) : bottom, max(left, 0) : right]
        rows, columns = max(-top, 0), max(-left, 0)
        window = np.s_[rows : rows + target.shape[0], columns : columns + target.shape[1], None]
        if clears is not None:
            target *= 1 - clears[window]
        target += amount[window] * np.array(stain, np.float32)

    def cell(self, x: float, y: float, look: Look) -> DrawnCell:
        reach_um = max(look.cell_um * (1.0 if look.spindle else 0.72), look.nucleus_um * 0.95)
        corner, u, v = self._frame(x, y, reach_um / MPP + 2)
        nucleus = self._nucleus(u, v, look)
        body = nucleus
        if look.cell_um:
            body = np.maximum(nucleus, self._body(u, v, look))
            amount = self._cytoplasm(u, v, body, look) * (1 - 0.7 * nucleus)
            self.stain(corner, amount, look.cytoplasm_stain, clears=body * (0.1 if look.polygonal else 0.6))
        self.stain(corner, self._chromatin(u, v, nucleus, look), look.nucleus_stain, clears=nucleus * 0.3)
        return DrawnCell(look, (x, y), corner, nucleus > 0.5, body > 0.5)

    def red_cell(
        self, x: float, y: float, diameter_um: float, stain: Stain, density: float, pallor: float
    ) -> None:
        radius = diameter_um / MPP / 2
        corner, u, v = self._frame(x, y, radius * 1.4 + 2)
        disc = self._blob(u, v, radius, self.rng.uniform(1, 1.25), 0.02)
        hollow = 1 - pallor * np.exp(-(u**2 + v**2) / (0.3 * radius**2))
        self.stain(corner, disc * hollow * density, stain, clears=disc * 0.5)

    def blood(self, places: np.ndarray, diameter_um: float, stain: Stain, density: float) -> None:
        """Red cells that touch and overlap, which in a thick smear are as dark as nuclei."""
        rng, layer = self.rng, np.zeros(self.density.shape[:2], np.float32)
        pallor, seam = rng.uniform(-0.3, 0.45), rng.uniform(0.75, 1.3)
        for x, y in places.tolist():
            axes = diameter_um / MPP * rng.uniform(0.75, 1.2, 2)
            turn, shade = rng.uniform(0, 180), rng.uniform(0.8, 1.2)
            for size, amount in ((1.0, seam), (0.85, 1.0), (0.4, 1 - max(pallor, 0) * rng.random())):
                cv2.ellipse(layer, ((x, y), (axes * size).tolist(), turn), shade * amount, -1)
        layer = cv2.GaussianBlur(layer, (0, 0), 0.7)
        thickness = 1 + rng.uniform(0, 0.25) * self.noise(layer.shape, 12.0)
        thickness += rng.uniform(0, 0.15) * self.noise(layer.shape, 1.3)
        self.stain((0, 0), layer * thickness * density, stain, clears=layer.clip(0, 1) * 0.5)

    def speck(self, x: float, y: float, diameter_um: float, stain: Stain, density: float) -> None:
        """Dust, precipitate or a shred of debris."""
        radius = diameter_um / MPP / 2
        corner, u, v = self._frame(x, y, radius * 2 + 2)
        grain = self.noise(u.shape, 1.3 if radius > 3 else 3.0)
        shape = self._blob(u, v, radius, self.rng.uniform(1, 3), 0.25) * (grain + 0.4).clip(0, 1)
        self.stain(corner, shape * density, stain)

    def stroke(self, width_px: int, stain: Stain, density: float, softness_px: float) -> None:
        """A curve across the canvas: pen if wide, a fibre or a strand of mucus if thin."""
        layer = np.zeros(self.density.shape[:2], np.float32)
        start, bend, end = self.rng.uniform(-0.3, 1.3, (3, 2)) * layer.shape[::-1]
        t = np.linspace(0, 1, 24)[:, None]
        curve = (1 - t) ** 2 * start + 2 * t * (1 - t) * bend + t**2 * end
        cv2.polylines(layer, [curve.astype(np.int32)], False, 1.0, width_px)
        strength, grain_px = self.rng.uniform(0, 0.25), float(self.rng.choice([1.3, 3.0, 12.0]))
        mottle = 1 + strength * self.noise(layer.shape, grain_px)
        self.stain((0, 0), cv2.GaussianBlur(layer, (0, 0), softness_px) * mottle * density, stain)

    def _frame(self, x: float, y: float, reach: float) -> tuple[tuple[int, int], np.ndarray, np.ndarray]:
        """A patch round (x, y), and its pixels' coordinates along randomly turned axes."""
        left, top, side = int(np.floor(x - reach)), int(np.floor(y - reach)), int(2 * reach) + 2
        steps = np.arange(side, dtype=np.float32) + 0.5
        across, down = (steps + float(left - x))[None], (steps + float(top - y))[:, None]
        turn = self.rng.uniform(0, 2 * np.pi)
        cos, sin = float(np.cos(turn)), float(np.sin(turn))
        return (left, top), across * cos + down * sin, down * cos - across * sin

    def _blob(
        self, u: np.ndarray, v: np.ndarray, radius: float, elongation: float, wobble: float
    ) -> np.ndarray:
        u, v = u / elongation**0.5, v * elongation**0.5
        angle, edge = np.arctan2(v, u), np.ones_like(u)
        for order in (3, 4, 5, 7):
            swing = wobble * self.rng.normal() * 2.5 / order
            edge += swing * np.cos(order * angle + self.rng.uniform(0, 6.3))
        return (radius * edge - np.hypot(u, v) + 0.5).clip(0, 1)

    def _nucleus(self, u: np.ndarray, v: np.ndarray, look: Look) -> np.ndarray:
        radius = look.nucleus_um / MPP / 2
        if look.lobes == 1:
            return self._blob(u, v, radius, look.elongation, look.irregularity)
        turns = np.arange(look.lobes) * self.rng.uniform(4.4, 6.3) / look.lobes
        size = radius / look.lobes**0.5
        xs, ys = (np.cos(turns) * radius * 0.72).tolist(), (np.sin(turns) * radius * 0.72).tolist()
        places = zip(xs, ys, strict=True)
        lobes = [self._blob(u - a, v - b, size * self.rng.uniform(0.85, 1.2), 1.3, 0.06) for a, b in places]
        return np.max(lobes, 0)

    def _body(self, u: np.ndarray, v: np.ndarray, look: Look) -> np.ndarray:
        radius = look.cell_um / MPP / 2
        v = v - look.eccentricity * min(radius - look.nucleus_um / MPP / 2, 0.4 * radius)
        if not look.polygonal:
            return self._blob(u, v, radius, 3.2 if look.spindle else self.rng.uniform(1, 1.3), 0.03)
        sides = self.rng.integers(5, 8)
        corners = np.arange(sides) + self.rng.uniform(-0.25, 0.25, sides)
        turns = (corners * 2 * np.pi / sides).astype(np.float32)
        inside = [radius * self.rng.uniform(0.8, 1.05) - u * np.cos(t) - v * np.sin(t) for t in turns]
        return np.min(inside, axis=0).clip(0, 1)

    def _cytoplasm(self, u: np.ndarray, v: np.ndarray, body: np.ndarray, look: Look) -> np.ndarray:
        shade = 1 + 0.1 * self.noise(u.shape, 3.0) + (0.04 + look.granules) * self.noise(u.shape, 0.7)
        if look.polygonal:  # a folded edge
            shade += 0.6 * (u - look.cell_um / MPP * self.rng.uniform(0.2, 0.5)).clip(0, 1)
        for _ in range(look.vacuoles):
            a, b = (self.rng.uniform(-0.35, 0.35, 2) * look.cell_um / MPP).tolist()
            size = self.rng.uniform(1.2, 2.5 if look.vacuoles > 3 else 7)
            shade *= 1 - 0.8 * (size - np.hypot(u - a, v - b)).clip(0, 1)
        if look.halo:
            reach = look.nucleus_um / MPP * self.rng.uniform(0.85, 1.2)
            shade *= 1.3 - 1.1 * self._blob(u, v, reach, 1.2, 0.06)
        return body * shade.clip(0) * look.density

    def _chromatin(self, u: np.ndarray, v: np.ndarray, nucleus: np.ndarray, look: Look) -> np.ndarray:
        radius = look.nucleus_um / MPP / 2
        shade = 1 + look.texture * self.noise(u.shape, 1.3 if look.texture > 0.12 else 0.7)
        shade += self.rng.uniform(0, 0.8) * (nucleus - cv2.blur(nucleus, (5, 5)))  # the membrane
        for _ in range(look.nucleoli):
            a, b = (self.rng.uniform(-0.4, 0.4, 2) * radius).tolist()
            shade += 0.8 * (self.rng.uniform(1.8, 3.2) - np.hypot(u - a, v - b)).clip(0, 1)
        if look.groove:
            shade += 0.55 * (1.2 - np.abs(v - self.rng.uniform(-0.2, 0.2) * radius)).clip(0, 1)
        if look.inclusion:
            reach = radius * self.rng.uniform(0.4, 0.6)
            shade *= 1 - 0.65 * (reach - np.hypot(u - 0.15 * radius, v)).clip(0, 1)
        return nucleus * shade.clip(0) * look.darkness
