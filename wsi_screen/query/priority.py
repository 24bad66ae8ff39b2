"""How soon a slide should be looked at. It orders a cohort, and is no probability of disease."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from wsi_screen.query.findings import Findings

GRADE_WEIGHT = {"high": 1.0, "low": 0.7}
UNEXPLAINED_WEIGHT = 0.85
_CELLS_THAT_COUNT = 20


def priority(evidence: Sequence[float] | np.ndarray) -> float:
    """From 0 to 1, given the evidence of each cell of a slide or a case.

    The strongest cell counts in full, the next by a half, the next by a third, and so on. No number of
    normal cells lowers it.
    """
    weights = 1 / np.arange(1, _CELLS_THAT_COUNT + 1)
    strongest = _strongest(evidence)
    return round(float(strongest @ weights[: len(strongest)] / weights.sum()), 4)


def priority_facts(findings: Findings) -> dict[str, Any]:
    """For a summary. The evidence of a case's slides, put together, gives the priority of the case."""
    evidence = _strongest(evidence_of(findings)).round(4).tolist()
    return {"priority": priority(evidence), "priority_evidence": evidence}


def evidence_of(findings: Findings) -> np.ndarray:
    """For each cell of a table with `atypia`: how surely it is abnormal, times the weight of its grade."""
    cells, classes, rules = findings.cells, findings.scorer.classes, findings.scorer.rules
    roles = np.array([c.role for c in classes])
    weights = np.array([GRADE_WEIGHT[c.grade] for c in classes])
    weights[rules.unexplained] = UNEXPLAINED_WEIGHT
    # The score of a class that is only criteria says that a cell meets them, and not that it is diseased.
    is_graded = (roles == "abnormal") & ~rules.by_criteria
    scores = cells.scores * is_graded
    is_flagged = findings.classified & np.isin(roles, ("abnormal", "unassigned"))[cells.best]
    is_unexplained = is_flagged & ~is_graded[cells.best] & (scores.max(axis=1) < findings.min_score)
    # A cell that is surely abnormal may still be torn between two grades, and score low for each.
    strength = np.fmax(scores.max(axis=1), cells["atypia"] * is_flagged)
    return strength * weights[np.where(is_unexplained, rules.unexplained, scores.argmax(axis=1))]


def _strongest(evidence: Sequence[float] | np.ndarray) -> np.ndarray:
    return np.sort(np.asarray(evidence, float))[::-1][:_CELLS_THAT_COUNT]
