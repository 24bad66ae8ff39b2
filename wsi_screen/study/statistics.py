"""AUROC, rates and their 95% intervals, in which the cases of one patient are not counted as independent."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import optimize, stats
from sklearn.metrics import roc_auc_score


@dataclass(frozen=True)
class Estimate:
    value: float
    interval: tuple[float, float]

    def __str__(self) -> str:
        return "{:.2f} ({:.2f} to {:.2f})".format(self.value, *self.interval)


@dataclass(frozen=True)
class Rate(Estimate):
    count: int
    of: int

    def __str__(self) -> str:
        return "{:.0%} ({:.0%} to {:.0%})".format(self.value, *self.interval)


def auroc(
    truth: np.ndarray, scores: np.ndarray, patients: np.ndarray, inflation: float = 1
) -> Estimate | None:
    """For `scores` [cases, classes], the mean of one against the rest. None if the cases are of one class.

    The interval is Newcombe's score interval. A bootstrap's shrinks to a point when a few cases happen to be
    ranked perfectly, and this does not. It is widened where DeLong's variance, summed by patient, is larger.
    `inflation` multiplies both variances.
    """
    classes = np.unique(truth).astype(int)
    if len(classes) < 2:
        return None
    if scores.ndim == 1:
        scores = np.column_stack([-scores, scores])
    sides = [(truth == index, scores[:, index]) for index in classes]
    value = float(np.mean([roc_auc_score(*side) for side in sides]))

    def variance(area: float) -> float:
        # The areas of K classes are K - 1 pieces of information: those of two are one and the same.
        mean = np.mean([_newcombe_variance(area, side[0]) for side in sides])
        return inflation * float(mean) / (len(classes) - 1)

    influence = inflation**0.5 * np.mean([_influence(*side) for side in sides], axis=0)
    return Estimate(value, _score_interval(value, variance, influence, patients))


def rate(hits: np.ndarray, patients: np.ndarray) -> Rate:
    """The share of `hits` that are true, with Wilson's interval, widened in the same way."""
    value, count = float(hits.mean()), len(hits)
    interval = _score_interval(value, lambda p: p * (1 - p) / count, (hits - value) / count, patients)
    return Rate(value, interval, int(hits.sum()), count)


def threshold_for(sensitivity: float, positives: np.ndarray) -> float:
    """The highest score that a new positive case reaches with at least this chance, as in split conformal
    prediction. With fewer than `positives_needed`, none does, and this is the lowest of them."""
    allowed_misses = math.floor((1 - sensitivity) * (len(positives) + 1) + 1e-9)
    return float(np.sort(positives)[max(allowed_misses - 1, 0)])


def positives_needed(sensitivity: float) -> int:
    return math.ceil(sensitivity / (1 - sensitivity) - 1e-9)


def _newcombe_variance(area: float, is_positive: np.ndarray) -> float:
    positives, count = int(is_positive.sum()), len(is_positive)
    shared = (count / 2 - 1) * ((1 - area) / (2 - area) + area / (1 + area))
    return area * (1 - area) * (1 + shared) / (positives * (count - positives))


def _influence(is_positive: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Each case's pull on the AUROC, from DeLong's placement values."""
    ranks, influence = stats.rankdata(scores), np.empty(len(scores))
    for side, sign in ((is_positive, 1), (~is_positive, -1)):
        placement = sign * (ranks[side] - stats.rankdata(scores[side])) / (~side).sum()
        influence[side] = (placement - placement.mean()) / side.sum()
    return influence


def _score_interval(
    value: float, variance: Callable[[float], float], influence: np.ndarray, patients: np.ndarray
) -> tuple[float, float]:
    """The true values that would leave `value` within about two of their own standard deviations."""
    _, patient, sizes = np.unique(patients, return_inverse=True, return_counts=True)
    if variance(value) and len(sizes) > 1:
        observed = (np.bincount(patient, influence) ** 2).sum() * len(sizes) / (len(sizes) - 1)
        design_effect = max(1, observed / variance(value))
    else:  # nothing shows how alike a patient's cases are, so they are taken to be the same
        design_effect = (sizes**2).sum() / sizes.sum()

    deviations = stats.t.ppf(0.975, max(len(sizes) - 1, 1))

    def excess(true: float) -> float:
        return (true - value) ** 2 - deviations**2 * design_effect * variance(true)

    inside = min(max(value, 1e-9), 1 - 1e-9)
    low, high = (end if value == end else optimize.brentq(excess, end, inside) for end in (0.0, 1.0))
    return float(low), float(high)
