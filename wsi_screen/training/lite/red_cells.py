"""Real red cells, cut out and laid among other cells in the colours of a thick or heavily stained smear.

Where the data has red cells they are pale, so paleness alone would tell them from nuclei. Drawn ones teach
only that red cells look drawn.
"""

import cv2
import numpy as np
from scipy.spatial import KDTree

from wsi_screen.training.blobs import nuclear_density, optical_density
from wsi_screen.training.lite.cells import Field, columns, new_cells

_SIDE = 32
_AREA_PX = (70, 300)
_PER_FIELD = 12
_STAINS = [
    *((1.0, 1.25, 0.75), (0.75, 1.35, 0.9), (1.15, 1.2, 0.65), (0.9, 1.15, 0.95)),
    *((1.1, 1.05, 0.85), (1.25, 1.25, 0.5), (0.6, 1.4, 1.0), (1.15, 0.95, 0.9)),
]
_DECOYS = 4
_PALEST_CYTOPLASM = 150


def cut_out(field: Field, paler_than: float) -> list[np.ndarray]:
    """The field's single red cells, each as a small map of its thickness, which is about 1 inside."""
    density = optical_density(field.pixels)
    level = density[..., 1] - cv2.blur(cv2.erode(density[..., 1], np.ones((21, 21))), (21, 21))
    matter = level > max(0.08, 0.5 * np.percentile(level * (nuclear_density(density) < paler_than), 95))
    outlines = cv2.findContours(matter.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]
    nuclei, sprites = KDTree(field.cells["centre"][field.cells["presence"] == 1]), []
    for outline in outlines:
        (x, y), radius = cv2.minEnclosingCircle(outline)
        area, left, top = cv2.contourArea(outline), round(x) - _SIDE // 2, round(y) - _SIDE // 2
        window = np.s_[max(top, 0) : top + _SIDE, max(left, 0) : left + _SIDE]
        is_round = _AREA_PX[0] < area < _AREA_PX[1] and area > 0.65 * np.pi * radius**2
        if not is_round or level[window].shape != (_SIDE, _SIDE) or nuclei.query((x, y))[0] < _SIDE / 2:
            continue
        mask = cv2.drawContours(np.zeros((_SIDE, _SIDE), np.uint8), [outline - (left, top)], 0, 1, -1)
        if nuclear_density(density[window])[mask > 0].mean() < paler_than:
            thickness = level[window] / np.percentile(level[window][mask > 0], 70)
            sprites.append(thickness.clip(0, 1.5) * cv2.dilate(mask, np.ones((3, 3))))
    return sprites[:_PER_FIELD]


def bleed(field: Field, sprites: list[np.ndarray], rng: np.random.Generator) -> Field:
    """`field` with red cells, single and in chains, wherever they hide no nucleus."""
    side, zoom = len(field.pixels), rng.uniform(0.7, 1.2)
    places = _chains(side, 14 * zoom, rng)
    radii = field.cells["size"].max(axis=1) / 2
    gaps = np.linalg.norm(places[:, None] - field.cells["centre"], axis=2) - radii
    # A dark disc on dense cytoplasm would be a nucleus to anyone.
    beneath = cv2.blur(field.pixels[..., 1], (9, 9))[tuple(places.astype(int).clip(0, side - 1).T[::-1])]
    places = places[(gaps > 7 * zoom).all(axis=1) & (beneath > _PALEST_CYTOPLASM)]
    # Red cells are flatter in a thick smear than in a blood film, and some bulge.
    filled, stacking, layer = rng.uniform(0, 1.6), rng.uniform(0, 0.6), np.zeros((side + 4 * _SIDE,) * 2, "f")
    for left, top in (places + 1.5 * _SIDE).astype(int):
        sprite = sprites[rng.integers(len(sprites))].astype(np.float32)
        disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (11, 11))
        closed = cv2.morphologyEx(sprite, cv2.MORPH_CLOSE, disc)
        turn = cv2.getRotationMatrix2D((_SIDE / 2,) * 2, rng.uniform(0, 360), zoom * rng.lognormal(0, 0.07))
        turn[0] = (turn[0] - [0, 0, _SIDE / 2]) * rng.uniform(0.8, 1.1) + [0, 0, _SIDE / 2]
        sprite = cv2.warpAffine(sprite + (closed - sprite) * min(filled, 1.15), turn, (_SIDE, _SIDE))
        sprite *= rng.lognormal(0, 0.12)
        under = layer[top : top + _SIDE, left : left + _SIDE]
        under[:] = np.maximum(under, sprite) + stacking * np.minimum(under, sprite)
    layer = layer[2 * _SIDE : -2 * _SIDE, 2 * _SIDE : -2 * _SIDE]
    layer = np.minimum(layer * rng.uniform(1, 1.5), 0.75 + 0.4 * layer)  # thicker cells have steeper edges
    layer += rng.uniform(0, 1.5) * (layer - cv2.GaussianBlur(layer, (0, 0), rng.uniform(0.8, 2))).clip(-0.05)
    stain = np.array(_STAINS[rng.integers(len(_STAINS))]) * rng.lognormal(0, 0.06, 3)
    density = np.exp(rng.uniform(np.log(0.25), np.log(1.5)))
    pixels = field.pixels * np.exp(-layer[..., None] * (stain * density).astype(np.float32))

    decoys = new_cells(rng.permutation(places)[:_DECOYS], 14 * zoom, 0.0)
    decoys["traits"][:, columns("red_cell", "debris")] = 1, 0
    return Field(pixels.clip(0, 255).astype(np.uint8), np.concatenate([field.cells, decoys]))


def _chains(side: int, diameter: float, rng: np.random.Generator) -> np.ndarray:
    length, count = rng.choice([1.1, 1.5, 3, 6]), rng.uniform(0.1, 1.1) * (side / diameter) ** 2
    chains = []
    for start in rng.uniform(0, side, (int(count / length**0.5 / 2) + 1, 2)):
        turns = rng.uniform(0, 2 * np.pi) + rng.normal(0, 1, rng.geometric(1 / length)).cumsum()
        steps = np.stack([np.cos(turns), np.sin(turns)], axis=1) * diameter * rng.uniform(0.5, 1)
        chains.append(start + steps.cumsum(axis=0))
    places = np.concatenate(chains)
    return places[((places > -diameter / 2) & (places < side + diameter / 2)).all(axis=1)]
