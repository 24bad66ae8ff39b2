"""Real nuclei, leukocytes and red cells, cut out so that copy-paste can lay them together in any stain."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from wsi_screen.networks.morph.rays import MPP
from wsi_screen.training.augment import density_of, turning
from wsi_screen.training.blobs import nuclear_density
from wsi_screen.training.morph.artefacts import noise
from wsi_screen.training.morph.fields import Field
from wsi_screen.training.morph.masks import Mask, real_cells, solidity, steepest_nucleus
from wsi_screen.training.morph.recipe import MorphRecipe
from wsi_screen.training.morph.scene import LabelledField

_MOST_PER_SOURCE = 600
_SMALLEST_NUCLEUS_PX = 5.5 / MPP
_RED_CELL_AREA_PX = (80, 330)
_UNMOVED = np.eye(2)
_LOBED = ("neutrophil", "eosinophil")


@dataclass(frozen=True)
class Sprite:
    layers: np.ndarray
    """[y, x, 2]: its shade, which is 1 on average, and its opacity."""
    diameter_px: float

    @classmethod
    def of(cls, shade: np.ndarray, mask: Mask) -> "Sprite":
        left, top = mask.corner
        height, width = mask.inside.shape
        patch = cv2.getRectSubPix(shade, (width, height), (left + (width - 1) / 2, top + (height - 1) / 2))
        opacity = cv2.GaussianBlur(mask.inside, (3, 3), 0.6)
        shade = (patch / max(patch[mask.inside > 0].mean(), 0.05)).clip(0.2, 2)
        return cls(np.dstack([shade * opacity, opacity]), 2 * mask.radius_px)

    def stamp(
        self,
        side: int,
        centre: np.ndarray,
        diameter_px: float,
        rng: np.random.Generator,
        drag: np.ndarray = _UNMOVED,
    ) -> tuple[tuple[slice, slice], np.ndarray]:
        """The part of a square picture that it covers when turned and resized, and its layers there."""
        zoom = diameter_px / self.diameter_px
        reach = 0.65 * zoom * max(self.layers.shape[:2])
        left, top = (min(max(int(at - reach), 0), side - 1) for at in centre)
        right, bottom = (min(max(int(at + reach) + 1, 1), side) for at in centre)
        linear = drag @ turning(rng, zoom, 0.07)
        shift = centre - (left + 0.5, top + 0.5) - linear @ (np.array(self.layers.shape[1::-1]) - 1) / 2
        layers = cv2.warpAffine(self.layers, np.column_stack([linear, shift]), (right - left, bottom - top))
        return np.s_[top:bottom, left:right], layers


@cache
def ovals(longest: float, *, rim: float, grain: float) -> list[Sprite]:
    """Drawn ones. A cut-out has a ragged edge, and the detector must not come to need that.

    `longest` is the most that length exceeds width by, and `rim` how much darker the edge is than the middle.
    """
    rng, radius_px, sprites = np.random.default_rng(0), 10, []
    down, across = np.indices((29, 29), np.float32) - 14
    for _ in range(200):
        stretch, turn = rng.uniform(1, longest) ** 0.5, np.arctan2(down, across)
        wobble = sum(rng.normal(0, 0.05 / k) * np.cos(k * turn + rng.uniform(0, 7)) for k in (3, 4, 5))
        out = np.hypot(across / stretch, down * stretch) / radius_px * (1 + wobble)
        opacity = ((1 - out) * radius_px / 1.5 + 0.5).clip(0, 1)
        shade = 1 + rng.normal(rim, 0.18) * (out**2 - 0.5) + rng.uniform(0.3, 1.3) * grain * noise(29, 1, rng)
        sprites.append(Sprite(np.dstack([shade * opacity, opacity]).astype(np.float32), 2 * radius_px))
    return sprites


class Sprites:
    def __init__(
        self, fields: Sequence[Field], labelled: Sequence[LabelledField], recipe: MorphRecipe
    ) -> None:
        self.nuclei: list[list[Sprite]] = []
        """For each source, by size."""
        self.lobed: list[Sprite] = []
        self.red_cells: list[list[Sprite]] = []
        self.films: list[np.ndarray] = []
        """The thickness of blood, in red cells."""
        for number, source in enumerate(recipe.data):
            pairs = [pair for pair in zip(fields, labelled, strict=True) if pair[0].source == number]
            nuclei: list[Sprite] = []
            for field, known in pairs:
                if source.blood:
                    self._add_blood(known)
                if any(label.casefold() in _LOBED for label in field.labels) and len(field.labels) == 1:
                    self.lobed += (
                        _nuclei(field, known, lobed=True) if len(self.lobed) < _MOST_PER_SOURCE else []
                    )
                elif not source.blood and len(nuclei) < _MOST_PER_SOURCE:
                    nuclei += _nuclei(field, known)[: max(12, 2 * _MOST_PER_SOURCE // len(pairs))]
            if nuclei:
                self.nuclei.append(sorted(nuclei, key=lambda sprite: sprite.diameter_px))

    def _add_blood(self, known: LabelledField) -> None:
        thickness = _above_glass(known)[..., 1].copy()
        is_lit = cv2.erode((known.pixels.max(axis=2) > 70).astype(np.uint8), np.ones((13, 13))) > 0
        is_blood = is_lit & (known.rasters[..., 0] == 0)  # neither the eyepiece's surround nor a leukocyte
        for x, y, width, height, _ in known.cells.tolist():
            is_blood[max(int(y - height), 0) : int(y + height), max(int(x - width), 0) : int(x + width)] = (
                False
            )
        if is_blood.mean() < 0.4:
            return
        thickness = (thickness / max(np.percentile(thickness[is_blood], 85), 0.05) * is_blood).clip(0, 1.8)
        self.films.append(thickness.astype(np.float32))
        outlines = cv2.findContours(
            (thickness > 0.45).astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
        )
        singles: list[Sprite] = []
        for outline in outlines[0]:
            area = cv2.contourArea(outline)
            is_round = area > 0.72 * np.pi * cv2.minEnclosingCircle(outline)[1] ** 2
            if is_round and _RED_CELL_AREA_PX[0] < area < _RED_CELL_AREA_PX[1] and len(singles) < 8:
                filled = cv2.drawContours(np.zeros(thickness.shape, np.uint8), [outline], -1, 1, -1)
                singles.append(Sprite.of(self.films[-1], Mask.of(filled)))
        if singles:
            self.red_cells.append(singles)


def _above_glass(known: LabelledField) -> np.ndarray:
    return density_of(known.pixels) - density_of(known.glass[None, None].astype(np.uint8))


def _is_oval(mask: Mask) -> bool:
    return solidity(mask.inside) > 0.93 and max(mask.inside.shape) < 4 * mask.radius_px


def _nuclei(field: Field, known: LabelledField, *, lobed: bool = False) -> list[Sprite]:
    shade, sprites = nuclear_density(_above_glass(known)), []
    for cell in list(real_cells(field))[:40]:
        is_known = (np.linalg.norm(known.cells[:, :2] - cell.centre, axis=1) < 8).any()
        is_whole = (np.minimum(cell.centre, np.array(shade.shape[::-1]) - cell.centre) > 14).all()
        mask = is_known and is_whole and (cell.nucleus or steepest_nucleus(cell))
        if mask and 2 * mask.radius_px > _SMALLEST_NUCLEUS_PX and (lobed or _is_oval(mask)):
            sprites.append(Sprite.of(shade, mask))
    return sprites
