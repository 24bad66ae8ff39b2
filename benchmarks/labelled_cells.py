"""Labelled cells paired with the regions that the model proposed for them."""

from collections.abc import Callable

import numpy as np

from wsi_screen.geometry.boxes import centres
from wsi_screen.models.matcher import sigmoid
from wsi_screen.query.teach.lessons import learn
from wsi_screen.store.regions import Regions
from wsi_screen.training.evaluation.fields import EncodedImage

_HIT_UM = 8


class LabelledCells:
    """A cell takes the surest proposal near it, favouring the nearer. One with none scores zero."""

    def __init__(self, fields: list[EncodedImage]) -> None:
        self._fields = fields
        self.labels = np.array([label for field in fields for label in field.image.labels])
        self.found = self.values(lambda regions: np.ones((len(regions), 1)))[:, 0] > 0

    def values(self, function: Callable[[Regions], np.ndarray]) -> np.ndarray:
        """[cells, columns] of whatever `function` says about a tile's regions."""
        columns = function(next(regions for field in self._fields for _, regions in field.tiles())).shape[1]
        parts = []
        for field in self._fields:
            image, cells = field.image, field.cells(function, columns)
            own = np.zeros((len(image.labels), columns))
            for row, box in enumerate(image.boxes):
                gaps = centres(cells.box_px) - centres(box)
                distance_um = np.hypot(*gaps.T) * image.mpp
                near = (distance_um <= _HIT_UM) | (np.abs(gaps) <= (box[2:] - box[:2]) / 2).all(axis=1)
                if near.any():
                    own[row] = cells.scores[
                        np.where(near, (distance_um + 2) / cells.objectness, np.inf).argmin()
                    ]
            parts.append(own)
        return np.concatenate(parts)


def few_shot(
    embeddings: np.ndarray,
    labels: np.ndarray,
    usable: np.ndarray,
    background: np.ndarray,
    rng: np.random.Generator,
    group_channels: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Teach each class from five random cells, with no text.

    Returns every score, and which cells were not used.
    """
    count = labels.max() + 1
    chosen = np.concatenate(
        [rng.choice(np.flatnonzero(usable & (labels == k)), 5, replace=False) for k in range(count)]
    )
    no_text = [np.zeros((rows, count)) for rows in (len(chosen), len(background))]
    targets = np.eye(count)[labels[chosen]]
    lessons = learn(
        embeddings[chosen], no_text[0], targets, background, no_text[1], ["unknown"] * count, group_channels
    )
    logits = embeddings @ np.array([lesson.weights for lesson in lessons]).T + [
        lesson.bias for lesson in lessons
    ]
    return sigmoid(logits), ~np.isin(np.arange(len(labels)), chosen)
