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
from wsi_screen.slides.readers.base import glass
from wsi_screen.slides.red_cells import RED_CELL_UM, red_cells_in
from wsi_screen.slides.slide import Slide

_SIDE_PX = 2048
_FIRST_MPP, _ROUNDS, _TILE_PX = 0.3, 3, 640
_NEUTROPHIL_UM = 6.0
"""The median nucleus of an inflamed smear that was fixed in alcohol, as the segmenter outlines it."""
_RESPONSE = 0.7
"""At twice the scale nuclei measure only 2 ** 0.7 times as much, as the detector begins to find lobes."""
_FEWEST_NEUTROPHILS, _LEAST_SHARE = 12, 0.4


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
    elif found := _from_neutrophils(pixels):
        mpp, basis = found[0], f"{found[1]} neutrophils, with nuclei taken as {_NEUTROPHIL_UM:g} µm"
    else:
        return None
    return (
        Suggestion(float(f"{mpp:.2g}"), f"{basis} across; it may be out by a quarter")
        if MIN_MPP <= mpp <= MAX_MPP
        else None
    )


def _from_neutrophils(pixels: np.ndarray) -> tuple[float, int] | None:
    """The scale that gives the nuclei a neutrophil's size, and their number if many then are neutrophils."""
    model, mpp = find_model("morph"), _FIRST_MPP
    spec, head, stage_one = model.spec, Head.of(model), load_stage_one(model, "cpu", threads=1)
    for _ in range(_ROUNDS):
        tile = _middle(pixels, mpp / spec.mpp)
        grid = TileGrid(_TILE_PX, _TILE_PX, 1, 1, _TILE_PX, 0)
        cells = Encoded(head, grid, np.full(2, spec.mpp), dict(enumerate(stage_one.encode([tile])))).rows()
        nuclei = cells[(cells.objectness >= 0.5) & np.isfinite(cells["nucleus_area_um2"])]
        if len(nuclei) < _FEWEST_NEUTROPHILS:
            return None
        mpp *= float(_NEUTROPHIL_UM / np.median(diameter_um(nuclei["nucleus_area_um2"]))) ** (1 / _RESPONSE)
    count = int(
        (nuclei["head.class_logits"].argmax(axis=1) == spec.options["classes"].index("Neutrophil")).sum()
    )
    return (mpp, count) if count >= max(_FEWEST_NEUTROPHILS, _LEAST_SHARE * len(nuclei)) else None


def _middle(pixels: np.ndarray, zoom: float) -> np.ndarray:
    """A tile of the zoomed picture, filled with glass where that ends."""
    zoomed = cv2.resize(pixels, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    top, left = (max(0, side - _TILE_PX) // 2 for side in zoomed.shape[:2])
    part, tile = zoomed[top : top + _TILE_PX, left : left + _TILE_PX], glass(_TILE_PX, _TILE_PX)
    tile[: part.shape[0], : part.shape[1]] = part
    return tile
