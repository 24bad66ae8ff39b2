"""How soon a slide should be looked at. It orders a cohort, and is no probability of disease."""

import numpy as np

from wsi_screen.query.findings import Findings

GRADE_WEIGHT = {"high": 1.0, "low": 0.7}
UNEXPLAINED_WEIGHT = 0.85
_BANDS = 20
_SMALL_SLIDE_CELLS = 500


def priority(strength: np.ndarray, weight: np.ndarray) -> float:
    """From 0 to 1, given for every cell of a slide how surely it is abnormal, and the weight of its grade.

    The more normal cells a slide has, the worse the worst of them looks by chance. So shares of the slide
    count, not single cells: the strongest 0.2% in full, the next 0.2% by a half, the next by a third, and so
    on. On a small slide each share is one cell.
    """
    totals = np.append(0, np.sort(weight * strength)[::-1].cumsum(dtype=float))
    width, bands = max(1, len(strength) / _SMALL_SLIDE_CELLS), np.arange(_BANDS + 1)
    means = np.diff(np.interp(bands * width, np.arange(len(totals)), totals)) / width
    return float(np.average(means, weights=1 / bands[1:]))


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
