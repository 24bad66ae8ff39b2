"""Copy-paste aspirates: sheets of real nuclei among clots of real red cells.

The open data has blood without sheets and nuclei without clots. Taught on those alone, a network that rejects
a clot also rejects a dark sheet. Here both are equally dark, and differ as on a slide: in hue and in grain.
"""

from bisect import bisect

import cv2
import numpy as np

from wsi_screen.networks.morph.rays import MPP
from wsi_screen.training.augment import turning
from wsi_screen.training.morph import blood
from wsi_screen.training.morph.artefacts import noise
from wsi_screen.training.morph.scene import UNKNOWN, Scene
from wsi_screen.training.morph.sprites import Sprite, Sprites, ovals

_LATTICE = (np.indices((41, 41)).reshape(2, -1).T - 20) @ np.array([[1, 0], [0.5, 0.75**0.5]])
"""A honeycomb, whose neighbours are 1 apart."""
_FAINTEST_CONTRAST = 0.035
"""Of the light. A nucleus that darkens its place by less cannot be seen."""
# Each stain is a range of relative absorbances of red, green and blue.
_CHROMATIN = {
    "romanowsky": [
        (0.55, 1.95, 0.5),
        (0.75, 1.75, 0.5),
        (0.85, 1.75, 0.4),
        (1.0, 1.6, 0.4),
        (1.3, 1.45, 0.25),
        (1.15, 1.4, 0.45),
    ],
    "papanicolaou": [(1.2, 1.15, 0.65), (1.15, 1.05, 0.8), (0.95, 1.2, 0.85), (1.35, 1.05, 0.6)],
}
_CYTOPLASM = {
    "romanowsky": [(1.5, 1.3, 0.2), (1.25, 1.5, 0.25), (1.65, 1.1, 0.25), (1.0, 1.6, 0.4)],
    "papanicolaou": [(1.6, 0.8, 0.6), (1.4, 0.8, 0.8), (1.15, 1.1, 0.75), (0.5, 1.35, 1.15)],
}
_SERUM = {
    "romanowsky": [(0.2, 1.6, 1.2), (0.3, 2.0, 0.7), (0.8, 1.9, 0.3), (1.2, 1.6, 0.2)],
    "papanicolaou": [(1.5, 0.8, 0.7), (0.5, 1.35, 1.15)],
}
_AZURE = np.array([1.25, 1.42, 0.33], np.float32)
_DULL_PURPLE = np.array([0.92, 1.35, 0.73], np.float32)
_HAEMOGLOBIN = {
    "romanowsky": [
        (1.05, 1.15, 0.8),
        (0.6, 1.25, 1.15),
        (0.75, 1.4, 0.85),
        (1.15, 1.2, 0.65),
        (1, 1.05, 0.95),
        (1.2, 1.3, 0.5),
    ],
    "papanicolaou": [
        (0.3, 1.2, 1.5),
        (0.4, 1.45, 1.15),
        (0.6, 1.1, 1.3),
        (0.25, 1.7, 1.05),
        (1.1, 0.85, 1.05),
        (0.7, 1.15, 1.15),
    ],
}


class Aspirate:
    """Paints on a scene, in one stain. Whatever paints nuclei returns the centres of those that show."""

    def __init__(self, scene: Scene, sprites: Sprites, rng: np.random.Generator, stain: str = "") -> None:
        self.scene, self._sprites, self._rng, self._side = scene, sprites, rng, len(scene.density)
        self.stain = stain or ("romanowsky" if rng.random() < 0.65 else "papanicolaou")
        self.is_dried = self.stain == "romanowsky"
        self._darkness = float(np.exp(rng.uniform(*np.log((0.55, 2.1) if self.is_dried else (0.5, 1.8)))))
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
        step = diameter_px * (rng.uniform(0.8, 1.25) if rng.random() < 0.5 else rng.uniform(1.2, 2.1))
        places = (_LATTICE + rng.normal(0, rng.uniform(0.07, 0.2), _LATTICE.shape)) @ turning(rng, step, 0.1)
        bend = 1 + 0.25 * np.cos(rng.integers(2, 5) * np.arctan2(*places.T) + rng.uniform(0, 7))
        distance = np.linalg.norm(places @ turning(rng, 1, 0.3), axis=1) * bend
        places = places[np.argsort(distance * rng.lognormal(0, 0.1, len(places)))[:count]]
        if 5 < count < 16 and rng.random() < 0.4:
            turns = (np.arange(count) + rng.normal(0, 0.12, count)) * 2 * np.pi / count
            places = np.column_stack([np.cos(turns), np.sin(turns)]) * step * count / (2 * np.pi)
        places = places[rng.random(len(places)) > rng.uniform(0, 0.15) * (count > 8)] + middle
        places = places[(np.abs(places - self._side / 2) < self._side / 2 + diameter_px / 2).all(axis=1)]
        reach = int(max(0.75 * step, 0.62 * diameter_px) * rng.uniform(1, 1.35))
        body = self._discs(places, reach)
        self.scene.sheet[body > 0] = 255 if count > 3 and step < 1.75 * diameter_px else UNKNOWN
        softness = rng.uniform(1.2, 5)
        body = cv2.GaussianBlur(body, (0, 0), softness)
        thickness = body * (1 + 0.22 * noise(self._side, 12, rng) + 0.06 * noise(self._side, 1, rng)).clip(
            0.2
        )
        shade = self._darkness * rng.uniform(0.1, 0.9) ** 2
        self._lay(thickness * shade, self._cytoplasm, clears=body * 0.7)
        pool = self._pool(diameter_px)
        if count > 10 and rng.random() < 0.45:
            self._deeper_layers(places, body, diameter_px, pool)
        self.taken = np.maximum(self.taken, body)
        return self._nuclei(places, diameter_px, pool)

    def stripped_sheet(self, middle: np.ndarray) -> None:
        """Pale, plain nuclei that the smear has dragged apart, with only wisps of their cytoplasm left.

        A strong stain gives a blood film this very colour. Without these, such a sheet is missed whole.
        """
        rng, side = self._rng, self._side
        self._darkness, diameter_px = rng.uniform(0.55, 1.1), rng.uniform(6.3, 10.5) / MPP
        drag = turning(rng, 1, 0.2)
        places = (
            (_LATTICE + rng.normal(0, 0.2, _LATTICE.shape)) @ drag.T * diameter_px * rng.uniform(1.1, 1.9)
        )
        places = places[np.linalg.norm(places, axis=1) < side * rng.uniform(0.3, 1)] + middle
        places = places[((places > 0) & (places < side)).all(axis=1) & (rng.random(len(places)) > 0.12)]
        body = self._discs(places, int(diameter_px))
        self.scene.sheet[body > 0] = 255
        self.taken = cv2.GaussianBlur(body, (0, 0), 4)
        wisps = (1 + 0.5 * noise(side, 3, rng) + 0.5 * noise(side, 12, rng)).clip(0) * self.taken
        self._lay(wisps * rng.uniform(0.04, 0.22), (self._cytoplasm + rng.uniform(0, 1)) / 1.5)
        pool = ovals(1.5, rim=0.05, grain=0.05) if rng.random() < 0.8 else self._pool(diameter_px)
        self._nuclei(places, diameter_px, pool, drag=drag)

    def heap(self, middle: np.ndarray, diameter_px: float, count: int) -> None:
        """A hyperchromatic crowded group: so thick and dark that few of its nuclei can be told apart."""
        rng, body, layer = self._rng, np.zeros_like(self.taken), np.zeros_like(self.taken)
        spread = turning(rng, diameter_px * count**0.5 * rng.uniform(0.25, 0.45), 0.25)
        turns, radii = rng.uniform(0, 2 * np.pi, count), rng.random((count, 1)) ** 0.5
        places = middle + radii * np.column_stack([np.cos(turns), np.sin(turns)]) @ spread
        pool = self._pool(diameter_px)
        for place in places.clip(0, self._side):
            cv2.circle(body, place.astype(int).tolist(), int(diameter_px * rng.uniform(0.55, 0.85)), 1.0, -1)
            window, layers = pool[rng.integers(len(pool))].stamp(self._side, place, diameter_px, rng)
            layer[window] += layers[..., 0]
        self.scene.sheet[body > 0] = self.scene.ignored[body > 0] = 255
        body, darkness = cv2.GaussianBlur(body, (0, 0), rng.uniform(0.8, 2)), max(self._darkness, 1.1)
        self._lay(
            cv2.blur(body, (9, 9)) * body * darkness * rng.uniform(0.5, 1.2), self._cytoplasm, clears=body
        )
        self._lay(cv2.GaussianBlur(layer, (0, 0), rng.uniform(0.5, 2)) * darkness * 0.6, self._chromatin)
        self.taken = np.maximum(self.taken, body)

    def scatter(self, diameter_px: float, count: int) -> np.ndarray:
        """Bare nuclei, which a smear strips from their cells."""
        places = self._free(self._rng.uniform(0, self._side, (count, 2)), diameter_px)
        return self._nuclei(places, diameter_px, self._pool(diameter_px))

    def leukocytes(self, middle: np.ndarray, count: int, spread_px: float) -> np.ndarray:
        diameter_px = self._rng.uniform(*((6, 8.5) if self.is_dried else (4.2, 6.2))) / MPP
        places = self._free(self._rng.normal(middle, spread_px, (count, 2)), 1.25 * diameter_px)
        body = self._discs(places, int(0.8 * diameter_px))
        body = cv2.GaussianBlur(body, (0, 0), 1)
        self._lay(body * self._rng.uniform(0.03, 0.4), self._cytoplasm, clears=body * 0.7)
        self.taken = np.maximum(self.taken, body)
        pool = self._sprites.lobed or self._pool(diameter_px)
        return self._nuclei(places, diameter_px, pool, box=1.6)

    def blood(self, darkest: float = 1.0) -> None:
        """Loose red cells, rouleaux, thick clots, or the ghosts that alcohol leaves."""
        rng, sprites, side = self._rng, self._sprites, self._side
        if not sprites.films:
            return
        is_lysed, kind = not self.is_dried and rng.random() < 0.55, rng.random()
        if is_lysed and kind < 0.6:
            thickness = blood.ghosts(side, rng) + rng.uniform(0, 1.1) ** 2 * (
                1 + noise(side, 24, rng) / 2
            ).clip(0)
        elif kind < 0.75:
            diameter_px = rng.uniform(*((5.5, 10) if self.is_dried else (4.5, 7.5))) / MPP
            thickness = blood.clumps(self.taken, diameter_px, sprites, rng)
        else:
            thickness = blood.films(side, int(rng.integers(1, 4)), sprites, rng)
        if rng.random() < 0.12:
            thickness += blood.films(side, 2, sprites, rng) * (noise(side, 24, rng) * 2).clip(0, 1)
        if not is_lysed:
            ceiling = rng.uniform(1.0, 3.5)  # scattered light flattens a thick clot
            thickness = ceiling * np.tanh(thickness / ceiling * rng.uniform(1, 1.8))
        else:
            if kind >= 0.6:
                edges = cv2.morphologyEx(thickness, cv2.MORPH_GRADIENT, np.ones((2, 2)))
                thickness = rng.uniform(0.6, 1.8) * edges + rng.uniform(0.1, 1) * cv2.blur(
                    thickness, (15, 15)
                )
            haze = 1 + rng.uniform(0, 0.3) * noise(side, 3, rng) + rng.uniform(0, 0.4) * noise(side, 12, rng)
            self._lay(haze.clip(0) * rng.uniform(0, 0.8) ** 2, self._cytoplasm)
        thickness *= 1 - self.taken * rng.uniform(0.85 if self.is_dried else 0.3, 1)
        self.blood_thickness = thickness
        share = min(darkest * self._darkness * rng.uniform(0.15, 0.8), 1.5)
        # Crenation and drying mottle red cells as chromatin does a nucleus.
        mottle = rng.uniform(0, 0.3) * noise(side, 24, rng)
        mottle += rng.uniform(0, 0.45) ** 2 * noise(side, rng.choice([1, 2]), rng)
        amount = thickness * share * (1 + mottle).clip(0.2)
        if rng.random() < 0.5 and not is_lysed:
            self._serum(thickness.clip(0, 1))
        if self.is_dried and share < 0.62 * self._darkness and rng.random() < 0.6:
            amount = self._coat(amount, share)
        self._lay(amount, self._haemoglobin)

    def loose_blood(self) -> None:
        """Round red cells that lie mostly apart, in the dull purple of a strong stain."""
        rng = self._rng
        thickness = blood.clumps(self.taken, rng.uniform(6, 9.5) / MPP, self._sprites, rng, apart=0.5)
        share = rng.uniform(0.35, 1)
        amount = thickness.clip(0, 1.6) * share * (1 + rng.uniform(0, 0.15) * noise(self._side, 2, rng))
        if rng.random() < 0.4:
            self._serum(thickness.clip(0, 1))
        self._lay(amount, _DULL_PURPLE * rng.lognormal(0, 0.12, 3).astype(np.float32))

    def _serum(self, red_cells: np.ndarray) -> None:
        """It pools round red cells as cytoplasm lies round a nucleus, or draws back from them as it dries."""
        rng = self._rng
        if rng.random() < 0.3:
            rim = (2 * cv2.GaussianBlur(red_cells, (0, 0), rng.uniform(1, 2.5))).clip(0, 1) * (1 - self.taken)
            self._lay(0 * rim, self._cytoplasm, clears=rim * rng.uniform(0.2, 0.8))
            return
        pool = np.tanh(
            cv2.blur(cv2.blur(red_cells, (9, 9)), (int(rng.integers(3, 24)),) * 2) * rng.uniform(2, 8)
        )
        self._lay(pool * (1 - self.taken) * rng.uniform(0.04, 0.4), self._pick(_SERUM))

    def _coat(self, amount: np.ndarray, one_cell: float) -> np.ndarray:
        """A strong stain coats red cells blue, though never magenta, which only chromatin turns."""
        rng = self._rng
        patches = 1 + rng.uniform(0, 0.35) * noise(self._side, rng.choice([2, 3, 12]), rng)
        middles = cv2.GaussianBlur(amount, (0, 0), 3) / one_cell
        share = (rng.uniform(0.3, 1.15) * patches - rng.uniform(0, 0.5) * middles).clip(0, 0.95)
        self._lay(amount * share, _AZURE + rng.uniform(-0.1, 0.35) * (self._chromatin - _AZURE))
        return amount * (1 - share)

    def protein(self) -> None:
        """Thin colloid, mucus or serum, which takes the cytoplasm's stain."""
        rng = self._rng
        film = (1 + rng.uniform(0.1, 0.6) * noise(self._side, 24, rng)).clip(0)
        film += rng.uniform(0, 0.15) * noise(self._side, 1, rng)
        colour, darkness = self._pick(_SERUM), self._darkness
        self._lay(film * (rng.uniform(0.15, 0.7) ** 2 * darkness), colour)
        for grain_px in (1, 2):  # precipitate
            specks = (noise(self._side, grain_px, rng) - rng.uniform(1.9, 4.2)).clip(0, 0.5)
            self._lay(specks * darkness * rng.uniform(0.5, 3), self._chromatin)

    def _nuclei(
        self,
        places: np.ndarray,
        diameter_px: float,
        pool: list[Sprite],
        box: float = 1,
        drag: np.ndarray | None = None,
    ) -> np.ndarray:
        rng, (layer, cover) = self._rng, np.zeros((2, *self.taken.shape), np.float32)
        diameters = diameter_px * rng.lognormal(0, rng.uniform(0.04, 0.17), len(places))
        shades = self._darkness * rng.uniform(0.6, 1.1) * rng.lognormal(0, 0.14, len(places))
        grain, overlap = rng.uniform(0.15 if self.is_dried else 0.5, 1.4), rng.uniform(0, 0.7)
        if drag is None:  # smearing stretches them all one way
            drag = turning(rng, 1, 0.16 * (rng.random() < 0.4))
        for place, diameter, shade in zip(places, diameters, shades.tolist(), strict=True):
            window, layers = pool[rng.integers(len(pool))].stamp(self._side, place, diameter, rng, drag)
            nucleus = shade * (grain * layers[..., 0] + (1 - grain) * layers[..., 1])
            layer[window] = np.maximum(layer[window], nucleus) + overlap * np.minimum(layer[window], nucleus)
            cover[window] = np.maximum(cover[window], layers[..., 1])
        self.taken = np.maximum(self.taken, cover)
        beneath = self.scene.density[tuple(places.astype(int).clip(0, self._side - 1).T[::-1])]
        self._lay(layer, self._chromatin, clears=cover * rng.uniform(0, 0.9 if self.is_dried else 0.4))
        contrast = (np.exp(-beneath) * (1 - np.exp(-shades[:, None] * self._chromatin))).max(
            axis=1, initial=0
        )
        is_seen = contrast > _FAINTEST_CONTRAST
        for x, y in places[~is_seen].astype(int).tolist():
            cv2.circle(self.scene.ignored, (x, y), int(diameter_px), 255, -1)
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

    def _discs(self, places: np.ndarray, radius_px: int) -> np.ndarray:
        mask = np.zeros_like(self.taken)
        for x, y in places.astype(int).tolist():
            cv2.circle(mask, (x, y), radius_px, 1.0, -1)
        return mask

    def _pool(self, diameter_px: float) -> list[Sprite]:
        """Nuclei of one source and of about this size, as those of a sheet are alike."""
        if self._rng.random() < 0.4:
            return ovals(1.5, rim=0.05, grain=0.11)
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
