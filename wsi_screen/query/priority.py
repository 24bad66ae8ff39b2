"""How soon a slide should be looked at. It orders a cohort, and is no probability of disease."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from wsi_screen.query.findings import Findings
from wsi_screen.query.groups import flagged

GRADE_WEIGHT = {"high": 1.0, "low": 0.7}
UNEXPLAINED_WEIGHT = 0.85
_DARK_GROUP_WEIGHT = 0.6
"""A group that is flagged for being too dark to judge is mostly benign, or debris."""
_STRONGEST, _FAINTEST = 200, 0.05
"""How many findings count, and the least evidence that is worth keeping."""
_POWER = 4
"""So that one sure cell outweighs sixteen of half its strength."""
_SCALE = 3
"""With this, twenty sure cells of high grade give 0.9."""


def priority(evidence: Sequence[float] | np.ndarray) -> float:
    """From 0 to 1, given the evidence of each finding of a slide or a case.

    Findings add up, and are no share of the slide, so no number of normal cells lowers it. Each counts for
    less than the one before, so that a few of high grade still lead hundreds of low grade.
    """
    strongest = _strongest(evidence)
    total = (strongest**_POWER / np.sqrt(np.arange(len(strongest)) + 1)).sum()
    return round(float(1 - np.exp(-total / _SCALE)), 6)


def priority_facts(findings: Findings) -> dict[str, Any]:
    """For a summary. The evidence of a case's slides, put together, gives the priority of the case."""
    evidence = _strongest(evidence_of(findings)).round(4).tolist()
    return {"priority": priority(evidence), "priority_evidence": evidence}


def evidence_of(findings: Findings) -> np.ndarray:
    """For each cell, then for each flagged group that has no flagged cell, as a dark one may not."""
    groups, unexplained = findings.groups, findings.scorer.rules.unexplained
    weights = np.where(groups.best == unexplained, _DARK_GROUP_WEIGHT, UNEXPLAINED_WEIGHT)
    is_unseen = flagged(findings) & (groups["flagged_cells"] == 0)
    return np.append(_of_cells(findings), (weights * groups.score)[is_unseen])


def _of_cells(findings: Findings) -> np.ndarray:
    """For a table with `atypia`: how surely each is abnormal, times the weight of its grade."""
    cells, classes, rules = findings.cells, findings.scorer.classes, findings.scorer.rules
    roles = np.array([c.role for c in classes])
    weights = np.array([GRADE_WEIGHT[c.grade] for c in classes])
    weights[rules.unexplained] = UNEXPLAINED_WEIGHT
    # The score of a class that is only criteria says that a cell meets them, and not that it is diseased.
    is_graded = (roles == "abnormal") & ~rules.by_criteria
    scores = cells.scores * is_graded
    likeliest = scores.argmax(axis=1)
    score = scores[np.arange(len(cells)), likeliest]
    is_flagged = findings.classified & np.isin(roles, ("abnormal", "unassigned"))[cells.best]
    is_unexplained = is_flagged & ~is_graded[cells.best] & (score < findings.min_score)
    # A cell that is surely abnormal may still be torn between two grades, and score low for each.
    strength = np.fmax(score, cells["atypia"] * is_flagged)
    return strength * weights[np.where(is_unexplained, rules.unexplained, likeliest)]


def _strongest(evidence: Sequence[float] | np.ndarray) -> np.ndarray:
    values = np.asarray(evidence, float)
    return np.sort(values[values >= _FAINTEST])[::-1][:_STRONGEST]
