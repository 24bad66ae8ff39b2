"""The best cells of one store for free text, or for likeness to a given cell."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from wsi_screen.errors import StoreError, UsageError
from wsi_screen.models.head import Head
from wsi_screen.models.spm import unit
from wsi_screen.query.detect import detect, score_cells
from wsi_screen.query.encoded import EncodedSlide
from wsi_screen.query.scoring import Scorer
from wsi_screen.store.cells import Cells
from wsi_screen.store.regions import Regions
from wsi_screen.vocabulary.schema import CellClass, Vocabulary

_SOUND_OBJECTNESS = 0.3
_CANDIDATES_PER_TILE = 400


def text_matcher(head: Head, text: str) -> Scorer:
    """One class, with each clause as a prompt."""
    clauses = tuple(filter(None, (clause.strip() for clause in re.split(r"[,;]", text))))
    if (spec := head.spec).text_only and spec.spm.lambda1:
        # The scale for a whole bank of prompts would saturate on one or two, leaving the best cells tied.
        gentle = replace(spec.text_only, scale=1 / spec.spm.lambda1, bias=0.0)
        head = replace(head, spec=replace(spec, text_only=gentle))
    return Scorer(head, Vocabulary("search", (CellClass(text, prompts_by_attribute={"": clauses}),)))


@dataclass(frozen=True)
class Likeness:
    """Scores by the cosine between the cells' own embeddings, with negative ones as zero."""

    head: Head
    embedding: np.ndarray

    @classmethod
    def of(cls, cell_id: str, stores: Iterable[Path]) -> "Likeness":
        for path in stores:
            try:
                encoded = EncodedSlide(path)
            except StoreError:  # reported when its turn to be searched comes
                continue
            if place := encoded.locate(cell_id):
                for _, regions in encoded.store.read([place[0]]):
                    if cell := regions[regions.location == place[1]]:
                        return cls(encoded.head, _direction(encoded.head, cell)[0])
        raise UsageError(
            f"No store here has the cell {cell_id}. Copy an id from a result, and include its store."
        )

    def scores(self, regions: Regions) -> np.ndarray:
        cosine = _direction(self.head, regions) @ self.embedding
        return (cosine.clip(0, 1) * (regions.objectness >= _SOUND_OBJECTNESS))[:, None]


def _direction(head: Head, regions: Regions) -> np.ndarray:
    """Without the surroundings, or the cells most like one would be its neighbours."""
    own_channels = head.spec.embedding_channels - head.spec.group_channels
    return unit(head.embedding(regions.features(), regions.level)[:, :own_channels])


def best_cells(encoded: EncodedSlide, matcher: Scorer | Likeness, top: int) -> Cells:
    if matcher.head.sha256 != encoded.provenance.model["sha256"]:
        raise StoreError(
            f"{encoded.store.path}: made by another model, so its cells cannot be compared. Search it apart."
        )
    if encoded.table is None:
        cells = detect(encoded, _only_the_best(matcher.scores, top), 1)
    else:
        cells = (
            score_cells(encoded, matcher)
            if isinstance(matcher, Scorer)
            else detect(encoded, matcher.scores, 1)
        )
    return cells[np.argsort(-cells.score, kind="stable")[:top]]


def _only_the_best(score: Callable[[Regions], np.ndarray], top: int) -> Callable[[Regions], np.ndarray]:
    """Without objectness every location is a candidate, and merging them all would be wasted."""

    def limited(regions: Regions) -> np.ndarray:
        scores = score(regions)
        count = min(len(scores), max(_CANDIDATES_PER_TILE, 20 * top))
        return np.where(scores >= np.partition(scores[:, 0], -count)[-count], scores, 0)

    return limited
