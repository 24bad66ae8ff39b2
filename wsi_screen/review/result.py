"""The reviewed result: the model's findings, with a person's word wherever there is one."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from wsi_screen.query.findings import Findings
from wsi_screen.query.teach.labels import meaning_of, role_of
from wsi_screen.query.teach.lessons import same_cells
from wsi_screen.review.conclusions import CONCLUDED, IN_PROGRESS, NOT_STARTED, Conclusion
from wsi_screen.review.journal import Journal, Mark
from wsi_screen.review.standing import domain_of, standing
from wsi_screen.store.table import Table
from wsi_screen.vocabulary.schema import ROLES, CellClass, Vocabulary

CONFIRMED, REJECTED, UNDECIDED = STATES = ("confirmed", "rejected", "undecided")
_NO_CLASS = -1


@dataclass(frozen=True)
class Verdicts:
    """For one table. The arrays have an entry for each of its rows."""

    class_index: np.ndarray
    """Into `Reviewed.classes`, or -1."""
    labels: Mapping[int, str]
    """The person's last label, by row."""
    confirmed: np.ndarray
    """The rows that a person put in a flagged class."""
    rejected: Mapping[int, int]
    """The rows that a person took out of the flagged classes, each with the class that it had, or -1."""
    undecided: np.ndarray
    """The rows that are flagged on the model's word alone."""

    @cached_property
    def rows(self) -> np.ndarray:
        return np.array(sorted(self.labels), int)

    @cached_property
    def decided(self) -> np.ndarray:
        """The rows whose labels leave no flag open."""
        return self.rows[~np.isin(self.rows, self.undecided, kind="table")]

    @cached_property
    def decision(self) -> np.ndarray:
        labels = np.full(len(self.class_index), "", object)
        labels[list(self.labels)] = list(self.labels.values())
        return labels

    @cached_property
    def state(self) -> np.ndarray:
        """Empty for a row that neither the model nor a person has flagged."""
        states = np.full(len(self.class_index), "", object)
        states[self.confirmed], states[self.undecided] = CONFIRMED, UNDECIDED
        states[list(self.rejected)] = REJECTED
        return states

    def tally(self) -> dict[str, int]:
        return {CONFIRMED: len(self.confirmed), REJECTED: len(self.rejected), UNDECIDED: len(self.undecided)}

    def by_class(self, count: int) -> list[dict[str, int]]:
        kinds = {
            "count": self.class_index,
            CONFIRMED: self.class_index[self.confirmed],
            REJECTED: np.array(list(self.rejected.values()), int),
            UNDECIDED: self.class_index[self.undecided],
        }
        totals = {kind: np.bincount(of + 1, minlength=count + 1)[1:].tolist() for kind, of in kinds.items()}
        return [{kind: totals[kind][index] for kind in kinds} for index in range(count)]


@dataclass(frozen=True)
class Reviewed:
    classes: tuple[CellClass, ...]
    """The scorer's, and then the labels that the reviewer used and the vocabulary lacks."""
    cells: Verdicts
    groups: Verdicts | None
    conclusion: Conclusion | None
    labels: Mapping[str, list[str]]
    """The standing labels by id, of every table."""
    elsewhere: list[Mark]
    """The standing decisions on anything else: a patch, or a cell that this model did not find."""

    @property
    def is_reviewed(self) -> bool:
        return bool(self.labels or self.elsewhere or self.conclusion)

    def summary(self) -> dict[str, Any]:
        by_cell = self.cells.by_class(len(self.classes))
        by_group = self.groups and self.groups.by_class(len(self.classes))
        order = sorted(range(len(self.classes)), key=lambda k: ROLES.index(self.classes[k].role))
        return {
            "status": CONCLUDED if self.conclusion else IN_PROGRESS if self.is_reviewed else NOT_STARTED,
            "conclusion": self.conclusion and self.conclusion._asdict(),
            "cells": self.cells.tally(),
            "groups": self.groups and self.groups.tally(),
            "elsewhere": len(self.elsewhere),
            "classes": [
                {"name": self.classes[k].name, "role": self.classes[k].role, **by_cell[k]}
                | ({"groups": by_group[k]} if by_group else {})
                for k in order
            ],
        }


def reviewed(findings: Findings, journal: Journal) -> Reviewed:
    encoded, vocabulary = findings.encoded, findings.scorer.vocabulary
    decided = standing(journal, encoded, vocabulary)
    labels = decided.labels(encoded, vocabulary)
    marks = [mark for history in (*decided.marks.values(), decided.unplaced) for mark in history]
    vocabulary = _with_labels(vocabulary, marks, journal.labels(domain_of(vocabulary)) if marks else {})
    cells, found = _verdicts(findings, findings.cells, vocabulary, labels)
    groups = None
    if findings.has_groups:
        groups, found_groups = _verdicts(findings, findings.groups, vocabulary, labels)
        found |= found_groups
    elsewhere = [history[-1] for cell, history in decided.marks.items() if history and cell not in found]
    conclusion = journal.conclusion([encoded.provenance.slide["fingerprint"]])
    return Reviewed(vocabulary.classes, cells, groups, conclusion, labels, elsewhere + decided.unplaced)


def _with_labels(vocabulary: Vocabulary, marks: list[Mark], made: Mapping[str, str]) -> Vocabulary:
    roles = {mark.label: mark.role for mark in sorted(marks, key=lambda mark: mark.act) if mark.label}
    added = tuple(
        CellClass(label, role_of(label, vocabulary, made.get(label, role)), from_examples=True)
        for label, role in sorted(roles.items())
        if vocabulary.index_of(label) is None and not vocabulary.is_rejection(label)
    )
    return Vocabulary(vocabulary.name, vocabulary.classes + added, lessons=vocabulary.lessons)


def _verdicts(
    findings: Findings, table: Table, vocabulary: Vocabulary, labels: Mapping[str, list[str]]
) -> tuple[Verdicts, set[str]]:
    """And the ids that were found in the table."""
    is_flagged = np.array([c.is_flagged for c in vocabulary.classes] + [False])  # the last is for no class
    classes = np.where(table.score >= findings.min_score, table.best, _NO_CLASS)
    # A lesson has changed the class of the very cells that it came from, so go back to what the model said.
    untaught = {example.cell: example.was for slide in vocabulary.lessons for example in slide.examples}
    index_of = {was: vocabulary.index_of(was or "") for was in set(untaught.values())}
    for cell, row in _rows(findings, table, list(untaught)).items():
        classes[row] = _NO_CLASS if (index := index_of[untaught[cell]]) is None else index

    meanings = {label: meaning_of(label, vocabulary) for label in {k for ks in labels.values() for k in ks}}
    rows, is_open, rejected = _rows(findings, table, list(labels)), np.ones(len(table), bool), {}
    for cell, row in rows.items():
        was, denied = int(classes[row]), set()
        for meaning in filter(None, map(meanings.get, labels[cell])):
            denied |= set(meaning.denied)
            if meaning.member is not None:
                classes[row], is_open[row] = meaning.member, False
        if is_open[row] and was in denied:
            now = int(table.best[row]) if table.score[row] >= findings.min_score else _NO_CLASS
            classes[row] = _NO_CLASS if now in denied else now
        if not is_flagged[classes[row]] and (is_flagged[was] or is_flagged[list(denied)].any()):
            rejected[row] = was if is_flagged[was] else _NO_CLASS
    flagged, last = is_flagged[classes], {row: labels[cell][-1] for cell, row in rows.items()}
    confirmed, undecided = np.flatnonzero(flagged & ~is_open), np.flatnonzero(flagged & is_open)
    return Verdicts(classes, last, confirmed, rejected, undecided), set(rows)


def _rows(findings: Findings, table: Table, ids: list[str]) -> dict[str, int]:
    """Of those that are in the table. A dense model may now show the cell under another id."""
    encoded = findings.encoded
    rows = dict(zip(ids, encoded.rows_of(table, ids).tolist(), strict=True))
    for cell in (cell for cell in ids if rows[cell] < 0 and encoded.table_of(cell) == "regions"):
        if table is findings.cells and len(same := same_cells(encoded, [cell], table)):
            rows[cell] = int(same[table.score[same].argmax()])
    return {cell: row for cell, row in rows.items() if row >= 0}
