"""With morph, words say which kind of abnormal cell it is. Whether it is one is for its atypia to say."""

from collections.abc import Sequence

import numpy as np

from wsi_screen.heads.atypia import logit, sigmoid
from wsi_screen.networks.spec import ModelSpec
from wsi_screen.qupath import class_key
from wsi_screen.store.table import Table
from wsi_screen.vocabulary.criteria import meets
from wsi_screen.vocabulary.schema import CellClass


class Lesions:
    def __init__(self, spec: ModelSpec, classes: Sequence[CellClass], ceiling: np.ndarray) -> None:
        """`ceiling` is each class's highest score, which is applied after `bounded`."""
        texts = [c.text_for(spec.architecture) for c in classes]
        is_trained = np.array([spec.was_trained_on(text) for text in texts])
        # The detector proposes nuclei, which an organism lacks or hardly shows.
        self.is_findable = is_trained | np.array([c.role != "organism" for c in classes])
        known = set(map(class_key, spec.options["abnormal_texts"]))
        self._trained = [index for index, text in enumerate(texts) if class_key(text) in known]
        self._criteria = [classes[index].where for index in self._trained]
        self._is_high_grade = np.array([classes[index].grade == "high" for index in self._trained])
        self._is_described = ~is_trained & np.array([c.role == "abnormal" for c in classes])
        self._ceiling = ceiling[self._is_described]

    def bounded(self, logits: np.ndarray, cells: Table) -> np.ndarray:
        """In place: no abnormal class goes beyond the cell's atypia."""
        atypia = (cells["atypia"] / cells.objectness)[:, None]
        if self._trained:
            graded = self._graded(logits[:, self._trained], cells)
            logits[:, self._trained] = graded - (graded.max(axis=1, keepdims=True) - logit(atypia)).clip(0)
        allowed = (atypia / self._ceiling).clip(max=1)
        logits[:, self._is_described] = logit(sigmoid(logits[:, self._is_described]) * allowed)
        return logits

    def _graded(self, logits: np.ndarray, cells: Table) -> np.ndarray:
        """A cell that fails its class's criteria passes to the next class, but never to a higher grade.

        Thus a cell that looks like LSIL, and whose nucleus is too small for that, is ASC-US.
        """
        columns = {c.column: cells[c.column] for where in self._criteria for c in where}
        is_met = np.column_stack([meets(where, columns, len(cells)) for where in self._criteria])
        is_open = is_met & (self._is_high_grade <= self._is_high_grade[logits.argmax(axis=1), None])
        rows = np.flatnonzero(is_open.any(axis=1))
        logits[rows, np.where(is_open, logits, -np.inf).argmax(axis=1)[rows]] = logits.max(axis=1)[rows]
        return logits
