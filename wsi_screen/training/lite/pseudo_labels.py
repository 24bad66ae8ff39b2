"""The cells that nobody labelled, from a teacher model and classical cues.

All of these are model-labelled.
"""

import cv2
import numpy as np
import torch
from scipy.spatial import KDTree
from scipy.special import expit

from wsi_screen.networks.lite.network import LiteNetwork, find_peaks
from wsi_screen.slides.readers.base import GLASS
from wsi_screen.training.blobs import find_blobs, nuclear_density, optical_density
from wsi_screen.training.lite.cells import columns, new_cells
from wsi_screen.training.recipe import Source

_FAINTEST = 0.15
_SURE = 0.5
_SURE_IF_DARK = 0.22
_CLEAR_BLOB = 0.11
_SMALLEST_BLOB_CELL_UM = 6
_RED_CELLS_PER_FIELD = 6


def with_unlabelled(
    labelled: np.ndarray, pixels: np.ndarray, mpp: float, source: Source, teacher: LiteNetwork | None
) -> np.ndarray:
    """`labelled`, followed by cells that are sure, in doubt, or red cells."""
    if teacher is None:
        blobs = find_blobs(pixels, mpp)
        return _joined(labelled, new_cells(blobs[:, :2], blobs[:, 2:], np.nan), mpp)
    peaks, confidence = _teacher_cells(teacher, pixels)
    # A teacher's misses must not become lessons, so the clearer blobs are kept too.
    found = find_blobs(pixels, mpp, _CLEAR_BLOB)
    blobs = new_cells(found[:, :2], found[:, 2:], np.nan)
    density = cv2.blur(nuclear_density(optical_density(pixels)), (7, 7))

    def darkness(cells: np.ndarray) -> np.ndarray:
        return density[tuple(cells["centre"].astype(int).clip(0).T[::-1])]

    is_dark = darkness(peaks) > source.cells_darker_than
    peaks["presence"][confidence >= np.where(is_dark, _SURE_IF_DARK, _SURE)] = 1
    if source.labels is None:
        peaks["presence"][is_dark] = 1
        is_large = found[:, 2] * mpp > _SMALLEST_BLOB_CELL_UM
        blobs["presence"][is_large & (darkness(blobs) > source.cells_darker_than)] = 1
    cells = _joined(_joined(labelled, peaks, mpp), blobs, mpp)
    is_red = darkness(cells) < source.red_cells_paler_than
    is_red[: len(labelled)] = False
    red_cells = cells[is_red][:_RED_CELLS_PER_FIELD]
    red_cells["presence"], red_cells["traits"][:, columns("red_cell", "debris")] = 0, (1, 0)
    return np.concatenate([cells[~is_red], red_cells])


def _joined(cells: np.ndarray, more: np.ndarray, mpp: float) -> np.ndarray:
    """`cells`, and those of `more` that are not the same cell again."""
    if len(cells) and len(more):
        distance, nearest = KDTree(cells["centre"]).query(more["centre"])
        more = more[distance > np.maximum(4 / mpp, 0.42 * cells["size"][nearest].mean(axis=1))]
    return np.concatenate([cells, more])


@torch.inference_mode()
def _teacher_cells(teacher: LiteNetwork, pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """In random order, with the teacher's confidence in each."""
    height, width = pixels.shape[:2]
    padded = np.pad(pixels, [(0, -height % 16), (0, -width % 16), (0, 0)], constant_values=GLASS)
    maps = teacher.dense(torch.from_numpy(padded[None]).to(teacher.predict.weight.device))[1].cpu()
    _, _, boxes, logit = (tensor.numpy() for tensor in find_peaks(maps, _FAINTEST))
    cells = new_cells((boxes[:, :2] + boxes[:, 2:]) / 2, boxes[:, 2:] - boxes[:, :2], np.nan)
    inside = np.flatnonzero((cells["centre"] < (width, height)).all(axis=1))
    rows = np.random.default_rng(0).permutation(inside)
    return cells[rows], expit(logit[rows])
