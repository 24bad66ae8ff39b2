"""The few cells or groups of each class that a reviewer should see."""

from dataclasses import dataclass

import numpy as np

from wsi_screen.geometry.boxes import centres
from wsi_screen.query.findings import Findings
from wsi_screen.vocabulary.schema import ROLES

_SHOWN = {"abnormal": 30, "organism": 20, "unassigned": 10, "benign": 10, "background": 10}
_MAX_SHOWN = 500
_NEAR_MISSES = 10
FAINTEST_NEAR_MISS = 0.01
_CLUSTER_UM = 120
_PER_CLUSTER = 3
_CANDIDATES = 2000


@dataclass(frozen=True)
class Pick:
    row: int
    class_index: int
    is_near_miss: bool
    """It is not counted in this class, but is among the closest to it on the slide."""


def review_order(findings: Findings) -> list[int]:
    classes = findings.scorer.classes
    return sorted(range(len(classes)), key=lambda index: ROLES.index(classes[index].role))


def shortlist(findings: Findings, table: str = "cells") -> list[Pick]:
    classes, cells = findings.scorer.classes, findings.table(table)
    share = min(1.0, _MAX_SHOWN / sum(_SHOWN[c.role] for c in classes))
    points_um = centres(cells.box_px) * findings.encoded.mpp
    picks = []
    for index in review_order(findings):
        room, scores = max(1, int(_SHOWN[classes[index].role] * share)), cells.scores[:, index]
        members = findings.members(index, table)
        picks += [Pick(row, index, False) for row in spread_out(members, scores, points_um, room)]
        if classes[index].is_flagged and len(members) < min(room, _NEAR_MISSES):
            others = np.setdiff1d(np.flatnonzero(scores >= FAINTEST_NEAR_MISS), members, assume_unique=True)
            closest = spread_out(others, scores, points_um, min(room, _NEAR_MISSES) - len(members))
            picks += [Pick(row, index, True) for row in closest]
    return picks


def spread_out(rows: np.ndarray, scores: np.ndarray, points_um: np.ndarray, count: int) -> list[int]:
    """The best `count` of `rows`, best first, with only a few from any one cluster while others remain."""
    chosen: list[int] = []
    passed_over = []
    for row in rows[np.argsort(-scores[rows], kind="stable")[:_CANDIDATES]].tolist():
        if len(chosen) == count:
            break
        if (np.hypot(*(points_um[chosen] - points_um[row]).T) < _CLUSTER_UM).sum() < _PER_CLUSTER:
            chosen.append(row)
        else:
            passed_over.append(row)
    return sorted(chosen + passed_over[: count - len(chosen)], key=lambda row: -scores[row])
