"""Crops of what no data set labels: aspirates, blood, artefacts, and drawn cells whose traits are known."""

import cv2
import numpy as np

from wsi_screen.networks.morph.crops import CROP_PX
from wsi_screen.networks.morph.rays import MPP
from wsi_screen.training.morph import views
from wsi_screen.training.morph.artefacts import draw_artefact
from wsi_screen.training.morph.aspirates import Aspirate
from wsi_screen.training.morph.labels import DEBRIS, RED_CELL
from wsi_screen.training.morph.recipe import MorphRecipe
from wsi_screen.training.morph.scene import Scene
from wsi_screen.training.morph.sprites import Sprites
from wsi_screen.training.morph.views import View
from wsi_screen.training.synthetic.scenes import draw_scene

_SIDE, _PASTED_SIDE = 160, 112
_STEPS_PER_SCENE = 6
_NORMAL_NUCLEUS_UM = 8
_BLAND_UM = {True: 9.0, False: 6.8}
"""Air-dried, and wet-fixed: a sheet's nuclei up to this size are normal. Larger ones may be either."""
_RESTAINING = 0.45
_Spot = tuple[np.ndarray, np.ndarray, dict[str, float]]


class Distractors:
    def __init__(self, sprites: Sprites, recipe: MorphRecipe) -> None:
        rng, self._sprites = np.random.default_rng(recipe.seed), sprites
        self._spots: dict[str, list[_Spot]] = {RED_CELL: [], DEBRIS: [], "nucleated": [], "squamous": []}
        for _ in range(8 + min(recipe.steps or 1000, 1500) // _STEPS_PER_SCENE):
            scene = draw_scene(_SIDE, rng)
            self._add(RED_CELL, scene.pixels, scene.red_cells[:2])
            self._add(DEBRIS, scene.pixels, scene.debris)
            for cell in scene.cells[:12]:
                look = cell.look
                traits = {"lobed": look.lobes > 1, "vacuoles": look.vacuoles > 0}
                is_squame = look.polygonal and look.nucleus_um < _NORMAL_NUCLEUS_UM
                self._add("squamous" if is_squame else "nucleated", scene.pixels, [cell.centre], **traits)

    def drawn(self, rng: np.random.Generator) -> View:
        if rng.random() < 0.2:
            artefact = draw_artefact(CROP_PX, np.full((1, 2), CROP_PX / 2), rng)
            return View(self.background(rng) * np.float32(rng.random() ** 3) + artefact, DEBRIS, {}, 0.6)
        kinds = [
            kind for kind in (RED_CELL, DEBRIS, "nucleated", "nucleated", "squamous") if self._spots[kind]
        ]
        kind = kinds[rng.integers(len(kinds))]
        pixels, centre, traits = self._spots[kind][rng.integers(len(self._spots[kind]))]
        return View(views.cut(pixels, centre, rng.lognormal(0, 0.1), rng)[0], kind, traits, 0.6)

    def pasted(self, rng: np.random.Generator) -> View:
        """An epithelial nucleus, a leukocyte or a red cell, in the middle of an aspirate."""
        if not self._sprites.nuclei:
            return self.drawn(rng)
        aspirate, middle = (
            Aspirate(Scene.of_glass(_PASTED_SIDE), self._sprites, rng),
            np.full(2, _PASTED_SIDE / 2),
        )
        if rng.random() < 0.5:
            aspirate.protein()
        diameter_px, luck = aspirate.nucleus_px(), rng.random()
        places: np.ndarray = np.empty((0, 2))
        is_bland, traits = diameter_px * MPP < _BLAND_UM[aspirate.is_dried], {"lobed": 0.0}
        if luck < 0.55:
            kind, count = "glandular" if is_bland else "epithelial", rng.integers(2, rng.choice([8, 90]))
            places = aspirate.sheet(rng.normal(middle, count / 3), diameter_px, count)
        elif luck < 0.67:
            kind, places = "nucleated" if is_bland else "epithelial", aspirate.scatter(diameter_px, 12)
        elif luck < 0.82 and self._sprites.lobed:
            kind, traits = "granulocyte", {}
            places = aspirate.leukocytes(middle, int(rng.integers(1, 14)), rng.uniform(6, 30))
        if rng.random() < 0.7 or not len(places):
            aspirate.blood()
        if not len(places):
            kind, traits, thickness = RED_CELL, {}, cv2.blur(aspirate.blood_thickness, (7, 7))
            places = np.argwhere(thickness >= np.quantile(thickness, 0.85))[:, ::-1].astype(float)
        centre = places[np.linalg.norm(places - middle, axis=1).argmin()] + rng.normal(0, 0.9, 2)
        channels = [
            cv2.getRectSubPix(c, (CROP_PX, CROP_PX), centre.tolist())
            for c in cv2.split(aspirate.scene.density)
        ]
        return View(cv2.merge(channels), kind, traits, _RESTAINING)

    def background(self, rng: np.random.Generator) -> np.ndarray:
        """Blood. An abnormal cell must be as much at home in it as a leukocyte is."""
        aspirate = Aspirate(Scene.of_glass(CROP_PX), self._sprites, rng)
        aspirate.blood()
        return aspirate.scene.density

    def _add(self, kind: str, pixels: np.ndarray, centres: list, **traits: float) -> None:
        inside = [centre for centre in centres if 24 < min(centre) <= max(centre) < _SIDE - 24]
        self._spots[kind] += [(pixels, np.array(centre), traits) for centre in inside]
