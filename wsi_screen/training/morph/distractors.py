"""What no data set labels: red cells, debris, and drawn cells whose fine traits are known."""

import cv2
import numpy as np

from wsi_screen.networks.morph.crops import CROP_PX
from wsi_screen.training.lite import cells as lite_cells
from wsi_screen.training.lite import red_cells
from wsi_screen.training.morph import views
from wsi_screen.training.morph.fields import Field
from wsi_screen.training.morph.labels import DEBRIS, RED_CELL
from wsi_screen.training.morph.recipe import MorphRecipe
from wsi_screen.training.synthetic.scenes import draw_scene

_SIDE = 160
_STEPS_PER_SCENE = 6
_FIELDS_SEARCHED = 100
_NORMAL_NUCLEUS_UM = 8
_DUST_SHARE = 0.08
_Spot = tuple[np.ndarray, np.ndarray, dict[str, float]]


class Distractors:
    def __init__(self, fields: list[Field], recipe: MorphRecipe) -> None:
        rng = np.random.default_rng(recipe.seed)
        count = 8 + (recipe.steps or 1000) // _STEPS_PER_SCENE
        self._spots: dict[str, list[_Spot]] = {RED_CELL: [], DEBRIS: [], "nucleated": [], "squamous": []}
        for scene in (draw_scene(_SIDE, rng) for _ in range(count)):
            self._add(RED_CELL, scene.pixels, scene.red_cells[:2])
            self._add(DEBRIS, scene.pixels, scene.debris)
            for cell in scene.cells[:12]:
                look = cell.look
                traits = {"lobed": look.lobes > 1, "vacuoles": look.vacuoles > 0}
                is_squame = look.polygonal and look.nucleus_um < _NORMAL_NUCLEUS_UM
                self._add("squamous" if is_squame else "nucleated", scene.pixels, [cell.centre], **traits)
        sprites = [own for number in range(len(recipe.data)) if (own := _red_cells(fields, number, recipe))]
        large = [field for field in fields if min(field.pixels.shape[:2]) >= _SIDE]
        for _ in range(count if sprites and large else 0):
            bloody = red_cells.bleed(
                _part(large[rng.integers(len(large))], rng), sprites[rng.integers(len(sprites))], rng
            )
            self._add(RED_CELL, bloody.pixels, bloody.cells["centre"][bloody.cells["presence"] == 0].tolist())

    def view(self, rng: np.random.Generator) -> tuple[np.ndarray, str, dict[str, float], float]:
        if rng.random() < _DUST_SHARE:
            return self.background(rng) * np.float32(rng.random() ** 3) + _dust(rng), DEBRIS, {}, 0.6
        kinds = [
            kind
            for kind in (RED_CELL, RED_CELL, DEBRIS, "nucleated", "nucleated", "squamous")
            if self._spots[kind]
        ]
        kind = kinds[rng.integers(len(kinds))]
        pixels, centre, traits = self._spots[kind][rng.integers(len(self._spots[kind]))]
        return views.cut(pixels, centre, rng.lognormal(0, 0.1), rng)[0], kind, traits, 0.6

    def background(self, rng: np.random.Generator) -> np.ndarray:
        """Blood, mostly. An abnormal cell must be as much at home in it as a leukocyte is."""
        spots = self._spots[RED_CELL] or self._spots["nucleated"]
        pixels, centre, _ = spots[rng.integers(len(spots))]
        return views.cut(pixels, centre, 1, rng)[0]

    def _add(self, kind: str, pixels: np.ndarray, centres: list, **traits: float) -> None:
        inside = [centre for centre in centres if 24 < min(centre) <= max(centre) < _SIDE - 24]
        self._spots[kind] += [(pixels, np.array(centre), traits) for centre in inside]


def _dust(rng: np.random.Generator) -> np.ndarray:
    """On the coverslip, so far out of focus that it is as large and as dark as a malignant nucleus."""
    speck = np.zeros((CROP_PX, CROP_PX), np.float32)
    cv2.ellipse(speck, ((CROP_PX / 2,) * 2, rng.uniform(16, 46, 2).tolist(), rng.uniform(0, 180)), 1, -1)
    colour = rng.uniform(0.6, 2.2) * rng.lognormal(0, 0.12, 3)
    return (cv2.GaussianBlur(speck, (0, 0), rng.uniform(3.5, 7))[..., None] * colour).astype(np.float32)


def _red_cells(fields: list[Field], source: int, recipe: MorphRecipe) -> list[np.ndarray]:
    limit = recipe.data[source].red_cells_paler_than
    own = [field for field in fields if limit and field.source == source][:_FIELDS_SEARCHED]
    return [sprite for f in own for sprite in red_cells.cut_out(_for_lite(f.pixels, f.centres), limit)]


def _part(field: Field, rng: np.random.Generator) -> lite_cells.Field:
    top, left = rng.integers(np.array(field.pixels.shape[:2]) - _SIDE + 1)
    return _for_lite(field.pixels[top : top + _SIDE, left : left + _SIDE], field.centres - (left, top))


def _for_lite(pixels: np.ndarray, centres: np.ndarray) -> lite_cells.Field:
    return lite_cells.Field(pixels, lite_cells.new_cells(centres, 20.0, 1.0))
