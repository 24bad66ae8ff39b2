"""Random small scenes with exact labels: what the real training data lacks or leaves unlabelled."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from wsi_screen.training.synthetic.canvas import MPP, Canvas, DrawnCell, Look, Stain

NUCLEAR_STAINS = [
    (1.15, 1.2, 0.65),
    (1.15, 1.1, 0.8),
    (1.0, 1.6, 0.45),
    (1.25, 1.5, 0.35),
    (0.9, 1.15, 0.95),
    (0.8, 1.7, 0.55),
]
COOL_STAINS = [(1.6, 0.8, 0.6), (1.4, 0.7, 0.9), (1.4, 1.15, 0.45), (1.1, 1.15, 0.75), (1.05, 1.45, 0.5)]
WARM_STAINS = [(0.3, 1.7, 1.0), (0.2, 1.1, 1.7), (0.75, 1.2, 1.05), (0.55, 1.4, 1.05)]
RED_CELL_STAINS = [(0.55, 1.35, 1.1), (1.05, 1.2, 0.75), (0.4, 1.2, 1.4), (1.2, 0.9, 0.9), (0.85, 1.45, 0.7)]
THICK_BLOOD_STAINS = [(1.05, 1.1, 0.85), (1.15, 1.0, 0.85), (0.75, 1.25, 1.0), (0.9, 1.25, 0.8)]
ROMANOWSKY_STAINS = [(1.2, 1.5, 0.3), (1.0, 1.65, 0.4), (1.4, 1.35, 0.3)]
INKS = [(1.0, 1.05, 0.95), (0.2, 1.5, 1.3), (1.5, 1.2, 0.3), (1.5, 0.5, 1.0)]


@dataclass(frozen=True)
class Scene:
    pixels: np.ndarray
    cells: list[DrawnCell]
    red_cells: list[tuple[float, float]]
    debris: list[tuple[float, float]]


def draw_scene(side: int, rng: np.random.Generator) -> Scene:
    painter = _Painter(side, rng)
    painter.background()
    layouts = [painter.sheet, painter.scatter, painter.cluster, painter.squames, painter.pen]
    if rng.random() < 0.36:
        red_cells = painter.bloody_aspirate()
    else:
        layouts[rng.choice(len(layouts), p=[0.3, 0.2, 0.22, 0.21, 0.07])]()
        red_cells = painter.red_cells() if rng.random() < 0.45 else []
    debris = (painter.flocs() if rng.random() < 0.25 else []) + painter.debris()
    red, green, blue = rng.uniform(225, 250) + rng.normal(0, 4, 3)
    pixels = painter.canvas.pixels((red, green, blue), rng.uniform(0.4, 1.1))
    return Scene(pixels, painter.cells, red_cells, debris)


class _Painter:
    def __init__(self, side: int, rng: np.random.Generator) -> None:
        self.side, self.rng = side, rng
        self.canvas = Canvas(side, side, rng)
        self.cells: list[DrawnCell] = []
        self.nuclear_stain = self._pick(NUCLEAR_STAINS)
        self.darkness = rng.uniform(0.45, 1.6)
        self._taken = np.empty((0, 3))

    def background(self) -> None:
        if self.rng.random() < 0.45:  # mucus, colloid or a protein film
            shape = (self.side, self.side)
            film = 1 + 0.3 * self.canvas.noise(shape, 12.0)
            film = film + self.rng.uniform(0, 0.15) * self.canvas.noise(shape, 1.3)
            film *= (self.canvas.noise(shape, 3.0) < self.rng.uniform(1.8, 4)) * self.rng.uniform(0.03, 0.55)
            self.canvas.stain((0, 0), film * self.darkness, self._pick(COOL_STAINS + WARM_STAINS[2:]))
        for _ in range(self.rng.poisson(0.5)):
            width = int(self.rng.integers(1, 7))
            stain = self._pick(COOL_STAINS + NUCLEAR_STAINS)
            self.canvas.stroke(width, stain, self.rng.uniform(0.1, 0.7), 1.0)

    def pen(self) -> None:
        width = int(self.rng.integers(30, 200))
        self.canvas.stroke(width, self._pick(INKS), self.rng.uniform(0.4, 2.5), self.rng.uniform(1, 9))

    def bloody_aspirate(self) -> list[tuple[float, float]]:
        """A sheet or a few cells among clumped red cells, whose places are returned."""
        rng = self.rng
        self.nuclear_stain, self.darkness = self._pick(ROMANOWSKY_STAINS), rng.uniform(0.9, 2.2)
        if rng.random() < 0.7:
            self.sheet(empty_share=rng.uniform(0.5, 0.9))
        else:
            self.scatter()
        diameter_um, places = rng.uniform(5.5, 9), []
        for start in rng.uniform(0, self.side, (int(self.side**2 / rng.uniform(450, 1800)), 2)):
            turns = rng.uniform(0, 2 * np.pi) + rng.normal(0, 1, rng.geometric(0.22)).cumsum()
            steps = np.stack([np.cos(turns), np.sin(turns)], axis=1) * diameter_um / MPP
            places.append(start + (steps * rng.uniform(0.5, 0.95)).cumsum(axis=0))
        every = rng.permutation(np.concatenate(places))
        gaps = np.linalg.norm(every[:, None] - self._taken[:, :2], axis=2) - self._taken[:, 2]
        free = every[(gaps > diameter_um / MPP * 0.6).all(axis=1)]
        density = self.darkness * rng.uniform(0.2, 0.85)
        self.canvas.blood(free, diameter_um, self._pick(THICK_BLOOD_STAINS), density)
        return [(x, y) for x, y in free.tolist() if 0 < min(x, y) <= max(x, y) < self.side]

    def sheet(self, empty_share: float | None = None) -> None:
        """Crowded nuclei in shared cytoplasm, as in an aspirate."""
        rng = self.rng
        kind = replace(self._look(rng.uniform(4.5, 12), 0), darkness=self.darkness * rng.uniform(0.5, 1))
        spacing, patch = rng.uniform(0.78, 1.5), self.canvas.noise((self.side, self.side), 25.0)
        inside = patch > np.quantile(patch, empty_share or rng.uniform(0.1, 0.7))
        layer = np.zeros((self.side, self.side), np.float32)
        for x, y in rng.uniform(0, self.side, (int(self.side**2 / 70), 2)):
            size_um = kind.nucleus_um * rng.lognormal(0, 0.1)
            is_wanted = inside[int(y), int(x)] or rng.random() < 0.01
            if is_wanted and self._claim(x, y, size_um / MPP / 2 * spacing):
                self._draw(x, y, self._vary(kind, size_um))
                cv2.circle(layer, (int(x), int(y)), int(size_um / MPP * 0.75 * spacing), 1.0, -1)
        layer = cv2.GaussianBlur(layer, (0, 0), rng.uniform(1, 4))
        layer = layer * (1 + 0.25 * self.canvas.noise(layer.shape, 12.0))
        stain = self._pick([*COOL_STAINS, self.nuclear_stain, self.nuclear_stain])
        self.canvas.stain((0, 0), layer * kind.darkness * rng.uniform(0.15, 1.1), stain)

    def scatter(self) -> None:
        for x, y in self.rng.uniform(0, self.side, (self.rng.integers(3, 30), 2)):
            look = self._leukocyte() if self.rng.random() < 0.45 else self._whole_cell()
            if self._claim(x, y, max(look.cell_um, look.nucleus_um) / MPP / 2 * 0.9):
                self._draw(x, y, look)

    def cluster(self) -> None:
        kind = self._whole_cell()
        middle = self.rng.uniform(0.2, 0.8, 2) * self.side
        for x, y in middle + self.rng.normal(0, self.side / 4, (90, 2)):
            look = self._vary(kind, kind.nucleus_um * self.rng.lognormal(0, 0.17))
            if self._claim(x, y, max(look.cell_um, look.nucleus_um) / MPP / 2 * 0.88):
                self._draw(x, y, look)

    def squames(self) -> None:
        rng = self.rng
        for x, y in rng.uniform(0, self.side, (rng.integers(1, 7), 2)):
            look = self._look(rng.uniform(4.5, 16), rng.uniform(32, 62))
            density = min(rng.uniform(0.1, 0.45), look.darkness / 2.5)
            if self._claim(x, y, look.nucleus_um / MPP):
                halo = rng.random() < 0.3
                self._draw(x, y, replace(look, polygonal=True, spindle=False, density=density, halo=halo))
                if rng.random() < 0.3:
                    self._second_nucleus(x, y, look)
        for x, y in rng.uniform(0, self.side, (rng.integers(0, 50), 2)):
            if self._claim(x, y, 8):
                self._draw(x, y, self._leukocyte())

    def red_cells(self) -> list[tuple[float, float]]:
        rng = self.rng
        stain, diameter_um, pallor = self._pick(RED_CELL_STAINS), rng.uniform(5, 8), rng.uniform(0, 0.7)
        density = rng.uniform(0.1, 0.45) * min(self.darkness, 1.2)
        places = [
            (x, y)
            for x, y in rng.uniform(0, self.side, (int(rng.lognormal(3, 1)) % 200, 2))
            if self._claim(x, y, diameter_um / MPP * 0.4)
        ]
        for x, y in places:
            size_um, shade = diameter_um * rng.uniform(0.9, 1.1), density * rng.uniform(0.8, 1.2)
            self.canvas.red_cell(x, y, size_um, stain, shade, pallor)
        return places

    def debris(self) -> list[tuple[float, float]]:
        places = []
        for x, y in self.rng.uniform(0, self.side, (int(self.rng.lognormal(1, 1)) % 40, 2)):
            diameter_um = self.rng.uniform(0.8, 2.5) if self.rng.random() < 0.7 else self.rng.uniform(4, 16)
            if self._claim(x, y, diameter_um / MPP * 0.6):
                stain = self._pick([INKS[0], INKS[0], *COOL_STAINS, *WARM_STAINS])
                density = self.rng.uniform(0.2, 1.3 if stain[0] < 1.1 else 0.6)
                self.canvas.speck(x, y, diameter_um, stain, density)
                places.append((x, y))
        return places

    def flocs(self) -> list[tuple[float, float]]:
        """Heaps of fine granules, as lysed blood and necrosis leave."""
        rng, places = self.rng, []
        stain, density = self._pick(COOL_STAINS + WARM_STAINS + THICK_BLOOD_STAINS), rng.uniform(0.2, 0.7)
        for x, y in rng.uniform(0, self.side, (rng.integers(2, 9), 2)):
            if self._claim(x, y, radius := rng.uniform(5, 16)):
                for a, b in rng.normal((x, y), radius / 2, (int(radius), 2)):
                    self.canvas.speck(a, b, rng.uniform(1.5, 6), stain, density)
                places.append((x, y))
        return places

    def _second_nucleus(self, x: float, y: float, look: Look) -> None:
        turn, gap = self.rng.uniform(0, 2 * np.pi), look.nucleus_um / MPP * self.rng.uniform(0.7, 1.1)
        if gap > 9:
            self._draw(x + gap * np.cos(turn), y + gap * np.sin(turn), replace(look, cell_um=0))

    def _whole_cell(self) -> Look:
        nucleus_um = self.rng.uniform(5.5, 17)
        cell_um = nucleus_um * self.rng.choice([1.12, 1.25, 1.45, 1.7, 2.1, 2.6])
        return self._look(nucleus_um, min(cell_um, 34))

    def _leukocyte(self) -> Look:
        rng = self.rng
        nucleus_um, lobes = rng.uniform(4.5, 8), int(rng.choice([1, 1, 2, 3, 3, 4]))
        cell_um = nucleus_um * (rng.uniform(1.05, 1.3) if lobes == 1 else rng.uniform(1.5, 1.9))
        return Look(
            nucleus_um,
            self.nuclear_stain,
            darkness=self.darkness * rng.uniform(1, 1.5),
            cell_um=cell_um,
            cytoplasm_stain=self._pick(COOL_STAINS + WARM_STAINS * (lobes == 2)),
            density=rng.uniform(0.05, 0.45),
            lobes=lobes,
            granules=rng.uniform(0, 0.4) * (lobes == 2),
        )

    def _look(self, nucleus_um: float, cell_um: float) -> Look:
        rng = self.rng
        darkness = self.darkness * rng.uniform(0.65, 1.25)
        return Look(
            nucleus_um,
            self.nuclear_stain,
            darkness,
            cell_um,
            cytoplasm_stain=self._pick(COOL_STAINS + WARM_STAINS),
            density=darkness * rng.uniform(0.12, 0.85),
            texture=rng.uniform(0.03, 0.24),
            elongation=1 + rng.exponential(0.25) % 1.2,
            irregularity=rng.choice([0.01, 0.025, 0.05, 0.11]),
            eccentricity=rng.uniform(0, 1),
            nucleoli=int(rng.choice([0, 0, 0, 1, 1, 2])) * (nucleus_um > 7),
            groove=nucleus_um > 7 and rng.random() < 0.15,
            inclusion=nucleus_um > 8 and rng.random() < 0.1,
            spindle=cell_um > 0 and rng.random() < 0.1,
            granules=rng.uniform(0.1, 0.4) * (rng.random() < 0.25),
            vacuoles=int(rng.choice([0, 0, 0, 0, 0, 1, 2, 14, 25])),
        )

    def _vary(self, kind: Look, nucleus_um: float) -> Look:
        return replace(
            kind,
            nucleus_um=nucleus_um,
            cell_um=kind.cell_um * nucleus_um / kind.nucleus_um,
            darkness=kind.darkness * self.rng.uniform(0.8, 1.2),
            elongation=1 + (kind.elongation - 1) * self.rng.uniform(0.3, 1.5),
            groove=kind.groove and self.rng.random() < 0.6,
            inclusion=kind.inclusion and self.rng.random() < 0.4,
        )

    def _pick(self, stains: list[Stain]) -> Stain:
        red, green, blue = np.array(stains[self.rng.integers(len(stains))]) * self.rng.lognormal(0, 0.08, 3)
        return red, green, blue

    def _claim(self, x: float, y: float, radius: float) -> bool:
        if (np.hypot(self._taken[:, 0] - x, self._taken[:, 1] - y) < self._taken[:, 2] + radius).any():
            return False
        self._taken = np.vstack([self._taken, [x, y, radius]])
        return True

    def _draw(self, x: float, y: float, look: Look) -> None:
        self.cells.append(self.canvas.cell(float(x), float(y), look))
