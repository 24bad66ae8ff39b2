"""Which matcher a morph head needs."""

from collections.abc import Sequence

import numpy as np

from wsi_screen.heads.adapter import AdapterMatcher
from wsi_screen.heads.head import Head
from wsi_screen.heads.matcher import Matcher
from wsi_screen.heads.traits import trait_columns
from wsi_screen.heads.words import GlossaryMatcher, reads_glossary
from wsi_screen.store.table import Table
from wsi_screen.vocabulary.schema import CellClass


class _WithTraits(GlossaryMatcher):
    def __init__(self, head: Head, classes: Sequence[CellClass], use_names: bool) -> None:
        super().__init__(head, classes, use_names)
        self._head = head

    def logits(self, matched: np.ndarray, cells: Table) -> np.ndarray:
        return super().logits(matched, cells.add(**trait_columns(cells, self._head)))

    def scores(self, logits: np.ndarray, cells: Table) -> np.ndarray:
        return super().scores(logits, cells.add(**trait_columns(cells, self._head)))


def MorphMatcher(head: Head, classes: Sequence[CellClass], use_names: bool = True) -> Matcher:
    return (_WithTraits if reads_glossary(head) else AdapterMatcher)(head, classes, use_names)
