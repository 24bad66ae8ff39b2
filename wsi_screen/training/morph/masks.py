"""Cells with masks, for the segmenter to learn from.

Few data sets have masks that people drew, and those are of nuclei alone. The rest are model-labelled: a
cell that lies alone is what is stained round its nucleus, and a nucleus ends at its steepest edge.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import cv2
import numpy as np

from wsi_screen.networks.morph.rays import MPP
from wsi_screen.training.blobs import optical_density
from wsi_screen.training.morph import thresholding
from wsi_screen.training.morph.fields import Field
from wsi_screen.training.synthetic.scenes import Scene

_SURE = 0.4
_CROWD_PX, _CROWD = 15 / MPP, 4
"""This many nuclei so near each other, in one stained mass, hide each other's cytoplasm."""
_STAINED = 0.13
_BARE_NUCLEUS_PX = 4.2 / MPP
"""A larger radius with glass round it is more likely a whole cell's."""
_LARGEST_CELL_PX = np.pi * (40 / MPP) ** 2


@dataclass(frozen=True)
class Mask:
    corner: np.ndarray
    inside: np.ndarray
    """0 or 1, in float32 so that it can be sampled between pixels."""

    @classmethod
    def of(cls, inside: np.ndarray, corner: np.ndarray | tuple[int, int] = (0, 0)) -> "Mask":
        left, top, width, height = cv2.boundingRect(inside.astype(np.uint8))
        part = np.pad(inside[top : top + height, left : left + width], 1).astype(np.float32)
        return cls(np.add(corner, (left - 1, top - 1)), part)

    @property
    def radius_px(self) -> float:
        return float(np.sqrt(self.inside.sum() / np.pi))

    @property
    def centre(self) -> np.ndarray:
        return self.corner + np.mean(np.nonzero(self.inside), axis=1)[::-1] + 0.5


@dataclass(frozen=True)
class MaskedCell:
    pixels: np.ndarray
    """Its whole field."""
    centre: np.ndarray
    nucleus: Mask | None = None
    body: Mask | None = None
    clear: float = np.nan
    """1 if most of its border can be seen, 0 if not, NaN if that is not known."""


def real_cells(field: Field) -> Iterator[MaskedCell]:
    """With what is known of each without a network."""
    density = optical_density(field.pixels)
    if len(field.boxes) and (field.boxes[:, 2] > field.boxes[:, 0]).all():
        yield from _boxed(field, density)
        return
    stain = cv2.GaussianBlur(density.max(axis=2), (0, 0), 0.8)
    matter = cv2.morphologyEx((stain > _STAINED).astype(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
    masses = cv2.connectedComponents(matter, connectivity=4)[1]
    is_cell = (field.objectness > _SURE) | (np.arange(len(field.centres)) < len(field.labels))
    centres = field.centres[is_cell]
    places = tuple(centres.astype(int).clip(0, np.array(stain.shape[::-1]) - 1).T[::-1])
    for number, (centre, mass) in enumerate(zip(centres, masses[places], strict=True)):
        cell, together = MaskedCell(field.pixels, centre), masses[places] == mass
        if mass and together.sum() == 1 and (body := _lone_body(masses == mass, stain)):
            cell = replace(cell, body=body, clear=1.0)
        elif (together & (np.hypot(*(centres - centre).T) < _CROWD_PX)).sum() >= _CROWD:
            cell = replace(cell, clear=0.0)
        if field.nuclei is not None and (nucleus := field.nuclei[places][number]):
            cell = replace(cell, nucleus=Mask.of(field.nuclei == nucleus))
        yield cell


def steepest_nucleus(cell: MaskedCell) -> Mask | None:
    """The steepest edge of a dense cell is its border, so that is hidden where known, and else refused."""
    corner = np.round(cell.centre).astype(int) - thresholding.REACH
    side = (2 * thresholding.REACH,) * 2
    patch = cv2.getRectSubPix(cell.pixels, side, (corner + thresholding.REACH - 0.5).tolist())
    density = optical_density(patch)
    if cell.body and cell.body.radius_px > _BARE_NUCLEUS_PX * 1.3:
        shift = np.column_stack([np.eye(2), cell.body.corner - corner])
        body = _grown(cv2.warpAffine(cell.body.inside, shift, side) > 0.5, -1)
        density[~body] = np.median(density[body & ~_grown(body, -2)], axis=0)
    mask = thresholding.outline_at_point(density)
    if mask is None or solidity(mask) < 0.85:
        return None
    nucleus, round_it = Mask.of(mask, corner), density[_grown(mask, 3) & ~_grown(mask, 1)]
    is_bare = np.percentile(round_it.max(axis=1), 30) < _STAINED
    return None if is_bare and nucleus.radius_px > _BARE_NUCLEUS_PX else nucleus


def _grown(mask: np.ndarray, pixels: int) -> np.ndarray:
    change = cv2.dilate if pixels > 0 else cv2.erode
    return change(mask.astype(np.uint8), np.ones((3, 3), np.uint8), iterations=abs(pixels)) > 0


def drawn_cells(scene: Scene) -> Iterator[MaskedCell]:
    for cell in scene.cells:
        if 8 < min(cell.centre) <= max(cell.centre) < len(scene.pixels) - 8:
            # A nucleus without a body of its own is in a sheet, or is the second of its cell.
            body = Mask.of(cell.body, cell.corner) if cell.look.cell_um else None
            nucleus = Mask.of(cell.nucleus, cell.corner)
            yield MaskedCell(scene.pixels, np.array(cell.centre), nucleus, body, float(body is not None))


def _boxed(field: Field, density: np.ndarray) -> Iterator[MaskedCell]:
    reach = thresholding.REACH
    padded = np.pad(density, [(reach, reach)] * 2 + [(0, 0)], mode="edge")
    for box in field.boxes:
        x, y = np.round((box[:2] + box[2:]) / 2).astype(int)
        patch = padded[y : y + 2 * reach, x : x + 2 * reach]
        if masks := thresholding.outline_in_box(patch, box[2:] - box[:2]):
            nucleus, body = (Mask.of(mask, (x - reach, y - reach)) for mask in masks)
            yield MaskedCell(field.pixels, nucleus.centre, nucleus, body, 1.0)


def _lone_body(mass: np.ndarray, stain: np.ndarray) -> Mask | None:
    if mass.sum() > _LARGEST_CELL_PX or mass[[0, -1]].any() or mass[:, [0, -1]].any():
        return None
    # Blur spreads a dark cell beyond the low threshold that a pale one needs.
    inside = mass & (stain > 0.45 * np.percentile(stain[mass], 35))
    outlines = cv2.findContours(inside.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    filled = cv2.drawContours(np.zeros(mass.shape, np.uint8), outlines, -1, 1, -1) > 0
    return Mask.of(filled) if len(outlines) == 1 and solidity(filled) > 0.87 else None


def solidity(mask: np.ndarray) -> float:
    outline = np.concatenate(
        cv2.findContours(mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    )
    return cv2.contourArea(outline) / max(cv2.contourArea(cv2.convexHull(outline)), 1)
