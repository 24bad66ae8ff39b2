"""A pixel size for a photograph that states none, from its red cells or else its neutrophils."""

from dataclasses import dataclass

import cv2
import numpy as np

from wsi_screen.extract.stage_one import load_stage_one
from wsi_screen.geometry.grid import TileGrid
from wsi_screen.heads.head import Head
from wsi_screen.networks.catalog import find_model
from wsi_screen.query.encoded import Encoded
from wsi_screen.query.scale import diameter_um
from wsi_screen.slides.pixel_size import MAX_MPP, MIN_MPP
from wsi_screen.slides.red_cells import RED_CELL_UM, red_cells_in
from wsi_screen.slides.slide import Slide

_SIDE_PX = 2048
_TRIED_MPP = 0.125 * 2 ** (np.arange(6) / 2)
_NEUTROPHIL_UM = 5.9
"""Across the nucleus as the segmenter outlines it, in a smear fixed in alcohol."""
_FEWEST_NEUTROPHILS = 12


@dataclass(frozen=True)
class Suggestion:
    mpp: float
    basis: str


def suggest_scale(slide: Slide) -> Suggestion | None:
    """From the middle of the picture, which an eyepiece's dark rim leaves free."""
    size = np.array([slide.width_px, slide.height_px])
    (width, height), (left, top) = size.clip(max=_SIDE_PX).tolist(), ((size - _SIDE_PX).clip(0) // 2).tolist()
    pixels, _ = slide.read((left, top, left + width, top + height), (width, height), slide.reader.planes // 2)
    if len(diameters_px := red_cells_in(pixels)):
        mpp, basis = (
            RED_CELL_UM / diameters_px.mean(),
            f"{len(diameters_px)} red cells, taken as {RED_CELL_UM:g} µm",
        )
    elif len(diameters_px := _neutrophils_in(pixels)) >= _FEWEST_NEUTROPHILS:
        mpp = _NEUTROPHIL_UM / np.median(diameters_px)
        basis = f"the nuclei of {len(diameters_px)} neutrophils, taken as {_NEUTROPHIL_UM:g} µm"
    else:
        return None
    return Suggestion(float(f"{mpp:.2g}"), f"{basis} across") if MIN_MPP <= mpp <= MAX_MPP else None


def _neutrophils_in(pixels: np.ndarray) -> np.ndarray:
    """The diameters of their nuclei in pixels, at the scale at which the model recognises the most."""
    model = find_model("morph")
    spec, head, stage_one = (
        model.spec,
        Head.of(model),
        load_stage_one(model, "cpu", threads=1, compiled=False),
    )
    found = []
    for mpp in _TRIED_MPP:
        zoom = mpp / spec.mpp
        tile = cv2.resize(pixels, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
        tile = np.pad(tile, [(0, -side % 32) for side in tile.shape[:2]] + [(0, 0)], "edge")
        grid = TileGrid(tile.shape[1], tile.shape[0], 1, 1, max(tile.shape), 0)
        cells = Encoded(head, grid, np.full(2, spec.mpp), dict(enumerate(stage_one.encode([tile])))).rows()
        is_sure = (
            cells["head.class_probabilities"][:, spec.options["classes"].index("Neutrophil")]
            * cells.objectness
            > 0.8
        )
        found.append(diameter_um(cells["trait.nucleus_um2"][is_sure]) / mpp)
    return max(found, key=len)
