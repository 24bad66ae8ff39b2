"""Copy-paste aspirates: sheets of real nuclei among clots of real red cells.

The open data has blood without sheets and nuclei without clots. Taught on those alone, a network that rejects
a clot also rejects a dark sheet. Here both are equally dark, and differ as on a slide: in hue and in grain.
"""

from bisect import bisect

import cv2
import numpy as np

from wsi_screen.networks.morph.rays import MPP
from wsi_screen.training.augment import turning
from wsi_screen.training.morph.artefacts import noise
from wsi_screen.training.morph.scene import UNKNOWN, Scene
from wsi_screen.training.morph.sprites import Sprite, Sprites

_LATTICE = (np.indices((41, 41)).reshape(2, -1).T - 20) @ np.array([[1, 0], [0.5, 0.75**0.5]])
"""A honeycomb, whose neighbours are 1 apart."""
_FAINTEST_CONTRAST = 0.025
"""Of the light. A nucleus that darkens its place by less cannot be seen."""
# Each stain is a range of relative absorbances of red, green and blue.
_CHROMATIN = {
    "romanowsky": [(0.7, 1.9, 0.4), (1.0, 1.6, 0.4), (1.3, 1.45, 0.25), (1.15, 1.4, 0.45)],
    "papanicolaou": [(1.2, 1.15, 0.65), (1.15, 1.05, 0.8), (0.95, 1.2, 0.85), (1.35, 1.05, 0.6)],
}
_CYTOPLASM = {
    "romanowsky": [(1.5, 1.3, 0.2), (1.25, 1.5, 0.25), (1.65, 1.1, 0.25), (1.0, 1.6, 0.4)],
    "papanicolaou": [(1.6, 0.8, 0.6), (1.4, 0.8, 0.8), (1.15, 1.1, 0.75), (0.5, 1.35, 1.15)],
}
_HAEMOGLOBIN = {
    "romanowsky": [
        (1.05, 1.15, 0.8),
        (0.6, 1.25, 1.15),
        (0.75, 1.4, 0.85),
        (1.15, 1.2, 0.65),
        (1, 1.05, 0.95),
    ],
    "papanicolaou": [
        (0.3, 1.2, 1.5),
        (0.4, 1.45, 1.15),
        (0.6, 1.1, 1.3),
        (0.25, 1.7, 1.05),
        (1.1, 0.85, 1.05),
    ],
}


class Aspirate:
    """Paints on a scene, in one stain. Whatever paints nuclei returns the centres of those that show."""

    def __init__(self, scene: Scene, sprites: Sprites, rng: np.random.Generator, stain: str = "") -> None:
        self.scene, self._sprites, self._rng, self._side = scene, sprites, rng, len(scene.density)
        self.stain = stain or ("romanowsky" if rng.random() < 0.6 else "papanicolaou")
        self.is_dried = self.stain == "romanowsky"
        self._darkness = rng.uniform(0.8, 2.3) if self.is_dried else rng.uniform(0.55, 1.8)
        self._chromatin, self._cytoplasm, self._haemoglobin = map(
            self._pick, (_CHROMATIN, _CYTOPLASM, _HAEMOGLOBIN)
        )
        self.taken = np.zeros((self._side, self._side), np.float32)
        """Where cells lie, and blood gives way."""
        self.blood_thickness = np.zeros_like(self.taken)

    def nucleus_px(self) -> float:
        """Drying spreads a nucleus."""
        return float(np.exp(self._rng.uniform(*np.log((6, 14) if self.is_dried else (4.6, 11.5)))) / MPP)

    def sheet(self, middle: np.ndarray, diameter_px: float, count: int) -> np.ndarray:
        """About `count` epithelial cells: a sheet, a follicle, or a heap that is several cells thick."""
        rng = self._rng
        step = diameter_px * (rng.uniform(0.8, 1.25) if rng.random() < 0.55 else rng.uniform(1.2, 1.9))
        places = (_LATTICE + rng.normal(0, rng.uniform(0.07, 0.2), _LATTICE.shape)) @ turning(rng, step, 0.1)
        bend = 1 + 0.25 * np.cos(rng.integers(2, 5) * np.arctan2(*places.T) + rng.uniform(0, 7))
        distance = np.linalg.norm(places @ turning(rng, 1, 0.3), axis=1) * bend
        places = places[np.argsort(distance * rng.lognormal(0, 0.1, len(places)))[:count]]
        if 5 < count < 16 and rng.random() < 0.4:
            turns = (np.arange(count) + rng.normal(0, 0.12, count)) * 2 * np.pi / count
            places = np.column_stack([np.cos(turns), np.sin(turns)]) * step * count / (2 * np.pi)
        places = places[rng.random(len(places)) > rng.uniform(0, 0.15) * (count > 8)] + middle
        places = places[(np.abs(places - self._side / 2) < self._side / 2 + diameter_px / 2).all(axis=1)]
        body = np.zeros_like(self.taken)
        reach = int(max(0.75 * step, 0.62 * diameter_px) * rng.uniform(1, 1.35))
        for x, y in places.astype(int).tolist():
            cv2.circle(body, (x, y), reach, 1.0, -1)
        self.scene.sheet[body > 0] = 255 if count > 3 and step < 1.6 * diameter_px else UNKNOWN
        softness = rng.uniform(1.2, 5)
        body = cv2.GaussianBlur(body, (0, 0), softness)
        thickness = body * (1 + 0.22 * noise(self._side, 12, rng) + 0.06 * noise(self._side, 1, rng)).clip(
            0.2
        )
        self._lay(
            thickness * (self._darkness * rng.uniform(0.25, 0.9) ** 2), self._cytoplasm, clears=body * 0.7
        )
        pool = self._pool(diameter_px)
        if count > 10 and rng.random() < 0.45:
            self._deeper_layers(places, body, diameter_px, pool)
        self.taken = np.maximum(self.taken, body)
        return self._nuclei(places, diameter_px, pool)

    def scatter(self, diameter_px: float, count: int) -> np.ndarray:
        """Bare nuclei, which a smear strips from their cells."""
        places = self._free(self._rng.uniform(0, self._side, (count, 2)), diameter_px)
        return self._nuclei(places, diameter_px, self._pool(diameter_px))

    def leukocytes(self, middle: np.ndarray, count: int, spread_px: float) -> np.ndarray:
        diameter_px = self._rng.uniform(*((6, 8.5) if self.is_dried else (4.2, 6.2))) / MPP
        places = self._free(self._rng.normal(middle, spread_px, (count, 2)), 1.25 * diameter_px)
        body = np.zeros_like(self.taken)
        for x, y in places.astype(int).tolist():
            cv2.circle(body, (x, y), int(0.8 * diameter_px), 1.0, -1)
        body = cv2.GaussianBlur(body, (0, 0), 1)
        self._lay(body * self._rng.uniform(0.03, 0.4), self._cytoplasm, clears=body * 0.7)
        self.taken = np.maximum(self.taken, body)
        pool = self._sprites.lobed or self._pool(diameter_px)
        return self._nuclei(places, diameter_px, pool, box=1.6)

    def blood(self, darkest: float = 1.0) -> None:
        """Loose red cells, rouleaux, thick clots, or the ghosts that alcohol leaves."""
        rng, sprites = self._rng, self._sprites
        if not sprites.films:
            return
        kind = rng.random()
        thickness = (
            self._clumps() if kind < 0.7 and sprites.red_cells else self._films(int(rng.integers(1, 4)))
        )
        if kind < 0.15:
            thickness += self._films(2) * (noise(self._side, 24, rng) * 2).clip(0, 1)
        if not self.is_dried and rng.random() < 0.45:
            edges = cv2.morphologyEx(thickness, cv2.MORPH_GRADIENT, np.ones((2, 2)))
            thickness = rng.uniform(0.6, 1.8) * edges + rng.uniform(0.1, 1) * cv2.blur(thickness, (15, 15))
            self._lay(np.full_like(thickness, rng.uniform(0, 0.4)), self._cytoplasm)
        else:
            ceiling = rng.uniform(1.0, 3.5)  # scattered light flattens a thick clot
            thickness = ceiling * np.tanh(thickness / ceiling * rng.uniform(1, 1.8))
        thickness *= 1 - self.taken * rng.uniform(0.85 if self.is_dried else 0.3, 1)
        self.blood_thickness = thickness
        share = min(darkest * self._darkness * rng.uniform(0.12, 0.8), 1.5)
        # Crenation and drying mottle red cells as chromatin does a nucleus, and some take up its stain.
        mottle = 0.12 * noise(self._side, 24, rng) + rng.uniform(0, 0.22) * noise(
            self._side, rng.choice([1, 2]), rng
        )
        taken_up = self.is_dried * rng.uniform(0, 0.8) ** 2 * (share < 0.45 * self._darkness)
        self._lay(
            thickness * share * (1 + mottle), (1 - taken_up) * self._haemoglobin + taken_up * self._chromatin
        )
        if taken_up and rng.random() < 0.4:
            self._lay(thickness * share * 0.3 * noise(self._side, 3, rng).clip(0, 1), self._chromatin)

    def protein(self) -> None:
        """Thin colloid, mucus or serum, which takes the cytoplasm's stain."""
        rng = self._rng
        film = (1 + rng.uniform(0.1, 0.6) * noise(self._side, 24, rng)).clip(0)
        film += rng.uniform(0, 0.15) * noise(self._side, 1, rng)
        colour = self._chromatin if rng.random() < 0.4 else self._cytoplasm
        film += rng.uniform(0, 6) * (noise(self._side, 1, rng) - rng.uniform(1.8, 4)).clip(
            0, 1
        )  # precipitate
        self._lay(film * (rng.uniform(0.15, 0.75) ** 2 * self._darkness), colour)

    def _nuclei(
        self, places: np.ndarray, diameter_px: float, pool: list[Sprite], box: float = 1
    ) -> np.ndarray:
        rng, layer = self._rng, np.zeros_like(self.taken)
        diameters = diameter_px * rng.lognormal(0, rng.uniform(0.04, 0.17), len(places))
        shades = self._darkness * rng.uniform(0.6, 1.1) * rng.lognormal(0, 0.14, len(places))
        grain, overlap = rng.uniform(0.3 if self.is_dried else 0.6, 1.4), rng.uniform(0, 0.7)
        for place, diameter, shade in zip(places, diameters, shades.tolist(), strict=True):
            window, layers = pool[rng.integers(len(pool))].stamp(self._side, place, diameter, rng)
            nucleus = shade * (grain * layers[..., 0] + (1 - grain) * layers[..., 1])
            layer[window] = np.maximum(layer[window], nucleus) + overlap * np.minimum(layer[window], nucleus)
            self.taken[window] = np.maximum(self.taken[window], layers[..., 1])
        beneath = self.scene.density[tuple(places.astype(int).clip(0, self._side - 1).T[::-1])]
        self._lay(layer, self._chromatin, clears=layer.clip(0, 1) * rng.uniform(0, 0.35))
        contrast = (np.exp(-beneath) * (1 - np.exp(-shades[:, None] * self._chromatin))).max(
            axis=1, initial=0
        )
        is_seen = contrast > _FAINTEST_CONTRAST
        for x, y in places[~is_seen].astype(int).tolist():
            cv2.circle(self.scene.doubt, (x, y), int(diameter_px), 255, -1)
        sizes = diameters * box + 4
        self.scene.add(np.column_stack([places, sizes, sizes, np.ones(len(places))])[is_seen])
        return places[is_seen]

    def _deeper_layers(
        self, places: np.ndarray, body: np.ndarray, diameter_px: float, pool: list[Sprite]
    ) -> None:
        """Nuclei out of focus, under the middle of a heap."""
        rng, layer = self._rng, np.zeros_like(self.taken)
        for place in places[: int(len(places) * rng.uniform(0.3, 0.9))]:
            moved = (place + rng.normal(0, 0.6 * diameter_px, 2)).clip(0, self._side)
            window, layers = pool[rng.integers(len(pool))].stamp(self._side, moved, diameter_px, rng)
            layer[window] += layers[..., 0]
        layer = cv2.GaussianBlur(layer, (0, 0), rng.uniform(2, 5)) * rng.uniform(0.15, 0.5)
        layer += cv2.blur(layer, (25, 25)) * rng.exponential(1.2)
        self._lay(layer * body * self._darkness, (self._chromatin + self._cytoplasm) / 2)

    def _clumps(self) -> np.ndarray:
        rng, layer = self._rng, np.zeros_like(self.taken)
        pool = self._sprites.red_cells[rng.integers(len(self._sprites.red_cells))]
        diameter_px = rng.uniform(*((5.5, 9.5) if self.is_dried else (4.5, 7.5))) / MPP
        count = int(self._side**2 / diameter_px**2 * rng.uniform(0.15, 0.9) ** 2)
        # A random walk, which now and then starts afresh, makes chains and heaps.
        starts = np.cumsum(rng.random(count) < rng.uniform(0.2, 1) ** 1.5)
        turns = rng.normal(0, rng.uniform(0.6, 2), count).cumsum()
        steps = np.column_stack([np.cos(turns), np.sin(turns)]) * diameter_px * rng.uniform(0.5, 0.95)
        places = (rng.uniform(0, self._side, (count + 1, 2))[starts] + steps.cumsum(axis=0)) % self._side
        places = places[self.taken[tuple(places.astype(int).T[::-1])] < 0.5]
        # Only in a thin film has a red cell its pale middle. Elsewhere it is a plain disc, or a ball.
        pallor, overlap = rng.uniform(-0.6, 1.2), rng.uniform(0, 0.8)
        shades = rng.lognormal(0, rng.uniform(0.05, 0.25), len(places)).tolist()
        for place, size, shade in zip(
            places, diameter_px * rng.lognormal(0, 0.1, len(places)), shades, strict=True
        ):
            window, layers = pool[rng.integers(len(pool))].stamp(self._side, place, size, rng)
            cell = shade * (pallor * layers[..., 0] + (1 - pallor) * layers[..., 1])
            layer[window] = np.maximum(layer[window], cell) + overlap * np.minimum(layer[window], cell)
        if rng.random() < 0.4:
            layer *= 0.4 + 0.8 * cv2.GaussianBlur(layer.clip(0, 1), (0, 0), rng.uniform(1.5, 3.5))
        return layer

    def _films(self, count: int) -> np.ndarray:
        rng, zoom = self._rng, self._rng.uniform(0.85, 1.45)
        total = np.zeros_like(self.taken)
        for _ in range(count):
            film = self._sprites.films[rng.integers(len(self._sprites.films))]
            linear = turning(rng, zoom, 0.1)
            middle = np.array(film.shape[::-1]) * rng.uniform(0.4, 0.6, 2)
            matrix = np.column_stack([linear, self._side / 2 - linear @ middle])
            total += cv2.warpAffine(film, matrix, total.shape, borderMode=cv2.BORDER_REFLECT)
        return total

    def _pool(self, diameter_px: float) -> list[Sprite]:
        """Nuclei of one source and of about this size, as those of a sheet are alike."""
        sprites = self._sprites.nuclei[self._rng.integers(len(self._sprites.nuclei))]
        middle = bisect(
            sprites, diameter_px * self._rng.uniform(0.9, 1.4), key=lambda sprite: sprite.diameter_px
        )
        return sprites[max(middle - 60, 0) : middle + 60]

    def _free(self, places: np.ndarray, gap_px: float) -> np.ndarray:
        places = places[((places > 0) & (places < self._side)).all(axis=1)]
        gaps = np.linalg.norm(places[:, None] - np.vstack([self.scene.cells[:, :2], places]), axis=2)
        is_earlier = np.arange(gaps.shape[1]) < len(self.scene.cells) + np.arange(len(places))[:, None]
        is_on_glass = self.taken[tuple(places.astype(int).T[::-1])] < 0.5
        return places[is_on_glass & ~((gaps < gap_px) & is_earlier).any(axis=1)]

    def _pick(self, stains: dict[str, list]) -> np.ndarray:
        choices = np.array(stains[self.stain])
        mixed = self._rng.dirichlet(np.full(len(choices), 0.3)) @ choices
        return (mixed * self._rng.lognormal(0, 0.06, 3)).astype(np.float32)

    def _lay(self, amount: np.ndarray, colour: np.ndarray, clears: np.ndarray | None = None) -> None:
        if clears is not None:
            self.scene.density *= cv2.merge([(1 - clears).astype(np.float32)] * 3)
        self.scene.density += cv2.merge([amount.astype(np.float32, copy=False) * share for share in colour])
