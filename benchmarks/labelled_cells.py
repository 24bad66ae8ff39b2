"""Labelled cells paired with the cells that the model found for them."""

from collections.abc import Callable

import numpy as np

from wsi_screen.geometry.boxes import centres
from wsi_screen.heads.probe import fit_probe
from wsi_screen.query.detect import score_cells
from wsi_screen.query.scoring import Scorer
from wsi_screen.store.table import Table
from wsi_screen.training.datasets.images import LabelledImage
from wsi_screen.training.evaluation.fields import EncodedImage

_HIT_UM = 8


class LabelledCells:
    """A cell that was not found scores zero."""

    def __init__(self, fields: list[EncodedImage]) -> None:
        self._fields = fields
        self.labels = np.array([label for field in fields for label in field.image.labels])
        self.found = self.values(lambda field: np.ones((len(field.rows()), 1)))[:, 0] > 0

    def values(self, function: Callable[[EncodedImage], np.ndarray]) -> np.ndarray:
        """[labelled cells, columns] of whatever `function` says about the cells of a field."""
        padded = (np.pad(function(field), [(0, 1), (0, 0)]) for field in self._fields)
        rows = (rows_of_labels(field.image, field.rows()) for field in self._fields)
        return np.concatenate([values[chosen] for values, chosen in zip(padded, rows, strict=True)])

    def scores(self, scorer: Scorer) -> np.ndarray:
        return self.values(lambda field: score_cells(field, scorer).scores)


def rows_of_labels(image: LabelledImage, cells: Table) -> np.ndarray:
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
    embeddings: np.ndarray, labels: np.ndarray, usable: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """A linear probe on five random cells a class. Returns the logits, and which cells were not used."""
    classes = range(labels.max() + 1)
    chosen = np.concatenate(
        [rng.choice(np.flatnonzero(usable & (labels == k)), 5, replace=False) for k in classes]
    )
    standard = (embeddings - embeddings.mean(axis=0)) / (embeddings.std(axis=0) + 1e-3)
    probes = [fit_probe(standard[chosen], labels[chosen] == k, l2=10, standardise=False) for k in classes]
    return np.column_stack([probe(standard) for probe in probes]), ~np.isin(np.arange(len(labels)), chosen)
