"""Set the threshold of atypia on held-out cells: those of negative slides, and high-grade ones."""

import logging
from dataclasses import replace

import numpy as np
from scipy.optimize import brentq

from wsi_screen.heads.atypia import AtypiaHead

log = logging.getLogger(__name__)

MIN_SCORE = 0.3
_HIGH_GRADE_FLAGGED = 0.9
_WIDEST_BIAS = 4.0


def calibrated_bias(
    logits: np.ndarray,
    head: AtypiaHead,
    nucleus_um2: np.ndarray,
    centres_um: np.ndarray,
    trust: np.ndarray,
    cell_score: np.ndarray,
    is_of_negative_slide: np.ndarray,
    is_high_grade: np.ndarray,
    *,
    false_alarms: float,
) -> float | None:
    """Halfway between the bias that gives `false_alarms` and the one that flags nine high-grade cells in ten.

    The arrays are by cell. None if the cells have neither kind.
    """
    aims = [
        ("cells of negative slides", is_of_negative_slide, false_alarms),
        ("high-grade cells", is_high_grade, _HIGH_GRADE_FLAGGED),
    ]
    aims = [aim for aim in aims if aim[1].any()]

    def atypia(bias: float) -> np.ndarray:
        return replace(head, bias=bias).atypia(logits, nucleus_um2, centres_um, trust) * cell_score

    def bias_for(rows: np.ndarray, share: float) -> float:
        def excess(bias: float) -> float:
            return float(np.quantile(atypia(bias)[rows], 1 - share)) - MIN_SCORE

        if excess(-_WIDEST_BIAS) > 0 or excess(_WIDEST_BIAS) < 0:
            return -_WIDEST_BIAS * float(np.sign(excess(0)))
        return float(brentq(excess, -_WIDEST_BIAS, _WIDEST_BIAS))

    if not aims:
        return None
    biases = [bias_for(rows, share) for _, rows, share in aims]
    bias = round(float(np.mean(biases)), 3)
    for (name, rows, _), alone in zip(aims, biases, strict=True):
        share = 100 * (atypia(bias)[rows] >= MIN_SCORE).mean()
        log.info(
            "Flagged: %.1f%% of %d held-out %s, which ask for a bias of %.2f", share, rows.sum(), name, alone
        )
    return bias
