"""Search by example: the cosine between the embeddings of cells, groups or patches."""

from dataclasses import dataclass

import numpy as np

from wsi_screen.errors import StoreError, UsageError
from wsi_screen.heads.head import Head
from wsi_screen.heads.spm import unit
from wsi_screen.query.encoded import EncodedSlide
from wsi_screen.query.teach.rows import cells_named
from wsi_screen.store.regions import Regions
from wsi_screen.store.table import Table

_SURE_CELL_SCORE = 0.3
_ROWS_FOR_A_MEAN = (20, 2000)
_ROWS_AT_ONCE = 20_000


@dataclass(frozen=True)
class CosineSimilarity:
    """Negative cosines count as zero."""

    head: Head
    cell: Table
    """The one row to resemble, of any table."""
    table: str
    embedding: str | None
    identity: str
    """Of the embedding. Only a store with the same can be searched."""
    centre: np.ndarray | float
    """Another encoder's vectors share so large a mean that every cosine would be near 1."""
    direction: np.ndarray

    @classmethod
    def of(cls, row_id: str, encoded: EncodedSlide, embedding: str | None = None) -> "CosineSimilarity":
        table = kind if (kind := encoded.table_of(row_id)) in ("groups", "patches") else "cells"
        rows, [place] = cells_named(encoded, [row_id], table)
        if place < 0:
            raise UsageError(f"No store here has the cell {row_id}. Copy an id from a result.")
        row, head, identity = rows[np.array([place])], encoded.head, encoded.embedding_id(embedding, table)
        [vector], centre = encoded.embedding(row, embedding), 0.0
        if identity == head.sha256:
            # Without the surroundings, or the cells most like one would be its neighbours.
            vector = vector[: head.spec.embedding_channels - head.spec.group_channels]
        elif len(rows) >= _ROWS_FOR_A_MEAN[0]:
            centre = encoded.embedding(rows[:: 1 + len(rows) // _ROWS_FOR_A_MEAN[1]], embedding).mean(axis=0)
        return cls(head, row, table, embedding, identity, centre, unit(vector - centre))

    def check(self, encoded: EncodedSlide) -> None:
        if encoded.embedding_id(self.embedding, self.table) != self.identity:
            raise StoreError(
                f"It was screened by other weights ({self.embedding or encoded.spec.name}) than the cell "
                "was, so the two cannot be compared."
            )

    def scores(self, encoded: EncodedSlide, rows: Table) -> np.ndarray:
        """[rows, 1]."""
        parts = (rows[start : start + _ROWS_AT_ONCE] for start in range(0, len(rows), _ROWS_AT_ONCE))
        cosines = [self.cosines(encoded.embedding(part, self.embedding)) for part in parts]
        return self.conclude(np.concatenate([np.empty((0, 1), np.float32), *cosines]), rows)

    def cosines(self, vectors: np.ndarray) -> np.ndarray:
        vectors = vectors[:, : len(self.direction)] - self.centre
        lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))  # far faster than scaling each row
        # BLAS rounds a row by its place among the others, so an index would break ties in its own way.
        return (np.einsum("ij,j->i", vectors, self.direction) / lengths.clip(1e-12))[:, None]

    def match(self, regions: Regions) -> np.ndarray:
        """The cosines of a tile's regions, for the model's own embedding."""
        return self.cosines(self.head.embedding(regions.features(), regions.level))

    def conclude(self, cosines: np.ndarray, rows: Table) -> np.ndarray:
        return cosines.clip(0, 1) * (rows.objectness >= _SURE_CELL_SCORE)[:, None]
