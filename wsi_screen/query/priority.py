"""How soon a slide should be looked at. It orders a cohort, and is no probability of disease."""

import numpy as np

from wsi_screen.query.findings import Findings

GRADE_WEIGHT = {"high": 1.0, "low": 0.7}
UNEXPLAINED_WEIGHT = 0.85
_CELLS_HEARD = 20
_SMALL_SLIDE_CELLS = 500
_SUREST = 0.999


def priority(strength: np.ndarray, weight: np.ndarray) -> float:
    """From 0 to 1, given for every cell of a slide how surely it is abnormal, and the weight of its grade.

    The more normal cells a slide has, the worse the worst of them looks by chance. So each cell's odds are
    divided by the slide's size. Only the strongest few then count, the nth by 1/n, so that one cell can raise
    a slide and several raise it further.
    """
    strength = strength.clip(0, _SUREST)
    odds = strength / (1 - strength) / max(1, len(strength) / _SMALL_SLIDE_CELLS)
    strongest = np.sort(weight * odds / (1 + odds))[::-1][:_CELLS_HEARD]
    share = 1 / np.arange(1, _CELLS_HEARD + 1)
    return float(strongest @ share[: len(strongest)] / share.sum())


def priority_of(findings: Findings) -> float:
    """For a table with `atypia`."""
    cells, scorer = findings.cells, findings.scorer
    is_abnormal = np.array([c.role == "abnormal" for c in scorer.classes])
    weights = np.array([GRADE_WEIGHT[c.grade] for c in scorer.classes])
    weights[scorer.rules.unexplained] = UNEXPLAINED_WEIGHT
    abnormal = cells.scores * is_abnormal
    # A cell that is surely abnormal may still be torn between two grades, and score low for each.
    is_flagged = findings.classified & is_abnormal[cells.best]
    strength = np.fmax(abnormal.max(axis=1), cells["atypia"] * is_flagged)
    return round(priority(strength, weights[abnormal.argmax(axis=1)]), 4)
