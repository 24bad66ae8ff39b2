"""Labelled cells paired with the regions that the model proposed for them."""

from collections.abc import Callable

import numpy as np

from wsi_screen.geometry.boxes import centres
from wsi_screen.query.teach.correction import Correction, Evidence, Space, distances
from wsi_screen.query.teach.describing import NEIGHBOURS, SAMPLE
from wsi_screen.store.cells import Cells
from wsi_screen.store.regions import Regions
from wsi_screen.training.datasets.images import LabelledImage
from wsi_screen.training.evaluation.fields import EncodedImage

_HIT_UM = 8


class LabelledCells:
    """A cell that was not found scores zero."""

    def __init__(self, fields: list[EncodedImage]) -> None:
        self._fields = fields
        self.labels = np.array([label for field in fields for label in field.image.labels])
        self.found = self.values(lambda regions: np.ones((len(regions), 1)))[:, 0] > 0

    def values(self, function: Callable[[Regions], np.ndarray]) -> np.ndarray:
        """[cells, columns] of whatever `function` says about a tile's regions."""
        columns = function(next(regions for field in self._fields for _, regions in field.tiles())).shape[1]
        parts = []
        for field in self._fields:
            cells = field.cells(function, columns)
            parts.append(np.vstack([cells.scores, np.zeros(columns)])[rows_of_labels(field.image, cells)])
        return np.concatenate(parts)


def rows_of_labels(image: LabelledImage, cells: Cells) -> np.ndarray:
    """A labelled cell takes the surest proposal near it, favouring the nearer, or else -1."""
    rows = np.full(len(image.labels), -1)
    for number, box in enumerate(image.boxes):
        gaps = centres(cells.box_px) - centres(box)
        distance_um = np.hypot(*gaps.T) * image.mpp
        near = (distance_um <= _HIT_UM) | (np.abs(gaps) <= (box[2:] - box[:2]) / 2).all(axis=1)
        if near.any():
            rows[number] = np.where(near, (distance_um + 2) / cells.objectness, np.inf).argmin()
    return rows


def few_shot(
    embeddings: np.ndarray,
    labels: np.ndarray,
    usable: np.ndarray,
    background: np.ndarray,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """Teach each class from five random cells, with no text.

    Returns every score, and which cells were not used.
    """
    count = labels.max() + 1
    chosen = np.concatenate(
        [rng.choice(np.flatnonzero(usable & (labels == k)), 5, replace=False) for k in range(count)]
    )
    sample = rng.permutation(background)[:SAMPLE].astype(np.float32)
    examples, spread = (
        embeddings[chosen].astype(np.float32),
        (sample.mean(axis=0)[None], sample.var(axis=0)[None]),
    )
    space, is_member = Space(*spread), np.eye(count, dtype=bool)[labels[chosen]]
    reach = np.sort(distances(space(examples), space(sample)), axis=1)[:, NEIGHBOURS]
    nothing, one_slide = np.zeros(is_member.shape, bool), np.zeros(len(chosen), int)
    evidence = Evidence(examples, nothing * 0.0, is_member, ~is_member, nothing, reach, one_slide, *spread)
    correction = Correction(evidence, np.zeros(count, bool))
    scores = correction(embeddings.astype(np.float32), np.zeros((len(labels), count)))
    return scores, ~np.isin(np.arange(len(labels)), chosen)
