"""Which cases are learned from and which are judged. No patient is ever on both sides."""

import warnings
from collections.abc import Iterable, Sequence

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from sklearn.model_selection import StratifiedGroupKFold

FOLDS = 5

Fold = tuple[np.ndarray, np.ndarray]
"""The rows to learn from, and those to judge."""


def patients_of(marks: Sequence[Iterable[str]]) -> np.ndarray:
    """A number for each case. Cases that share any mark, such as a patient or a picture, share a number."""
    nodes: dict[str, int] = {}
    edges = [
        (case, nodes.setdefault(mark, len(marks) + len(nodes)))
        for case, some in enumerate(marks)
        for mark in some
    ]
    graph = coo_array(
        (np.ones(len(edges)), np.array(edges, int).reshape(-1, 2).T), (len(marks) + len(nodes),) * 2
    )
    return connected_components(graph, directed=False)[1][: len(marks)]


def folds_of(
    truth: np.ndarray, patients: np.ndarray, is_test: np.ndarray | None = None, count: int = FOLDS
) -> list[Fold]:
    """The fixed test set if there is one. Otherwise stratified folds, of which few patients give fewer."""
    if is_test is not None and is_test.any():
        return [(np.flatnonzero(~is_test), np.flatnonzero(is_test))]
    count = min(count, len(np.unique(patients)), np.bincount(truth).max())
    if count < 2:
        return []
    with warnings.catch_warnings(action="ignore"):  # that a rare diagnosis cannot be in every fold
        folds = StratifiedGroupKFold(count, shuffle=True, random_state=0).split(truth, truth, patients)
        return [(train, test) for train, test in folds if len(train) and len(test)]


def leaving_out(members: np.ndarray, patients: np.ndarray) -> Fold:
    """A fold that judges `members`, and learns from none of their patients' other cases."""
    return np.flatnonzero(~np.isin(patients, patients[members])), np.flatnonzero(members)


def judged(folds: Sequence[Fold]) -> np.ndarray:
    return np.concatenate([test for _, test in folds])
