"""How well `priority` puts the positive cases first, and what a threshold on it would spare and miss."""

from dataclasses import dataclass

import numpy as np

from wsi_screen.study.folds import leaving_out
from wsi_screen.study.statistics import Estimate, Rate, auroc, rate, threshold_for


@dataclass(frozen=True)
class Triage:
    auroc: Estimate
    threshold: float
    """For new cases. Each case here was judged by a threshold that was set without its patient."""
    is_flagged: np.ndarray
    sensitivity: Rate
    specificity: Rate
    spared: Rate


def triage(
    priority: np.ndarray,
    is_positive: np.ndarray,
    patients: np.ndarray,
    is_test: np.ndarray,
    sensitivity: float,
) -> Triage | None:
    """On the test set, or on all cases if there is none. None unless there are negatives and positives."""
    is_judged = is_test if is_test.any() else ~is_test
    area = auroc(is_positive[is_judged], priority[is_judged], patients[is_judged])
    if area is None:
        return None

    def threshold(rows: np.ndarray) -> float:
        positives = priority[rows][is_positive[rows]]
        return threshold_for(sensitivity, positives) if len(positives) else 0.0

    is_flagged = np.zeros(len(priority), bool)
    for members in [is_test] if is_test.any() else (patients == patient for patient in np.unique(patients)):
        train, test = leaving_out(members, patients)
        is_flagged[test] = priority[test] >= threshold(train)
    positives, negatives = is_judged & is_positive, is_judged & ~is_positive
    return Triage(
        area,
        threshold(~is_test),
        is_flagged,
        rate(is_flagged[positives], patients[positives]),
        rate(~is_flagged[negatives], patients[negatives]),
        rate(~is_flagged[is_judged], patients[is_judged]),
    )
