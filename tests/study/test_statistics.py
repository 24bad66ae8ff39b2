import numpy as np
import pytest
from scipy import stats

from wsi_screen.study.statistics import auroc, positives_needed, rate, threshold_for


def test_intervals_hold_the_true_auroc():
    rng, truth = np.random.default_rng(0), np.arange(40) < 14
    scores = rng.normal(size=(100, 40)) + truth * stats.norm.ppf(0.9) * 2**0.5
    intervals = np.array([auroc(truth, row, np.arange(40)).interval for row in scores])
    assert ((intervals[:, 0] < 0.9) & (intervals[:, 1] > 0.9)).mean() >= 0.9
    assert np.diff(intervals).mean() < 0.3


def test_a_perfect_ranking_of_a_few_cases_is_no_certainty():
    area = auroc(np.arange(10) < 5, -np.arange(10.0), np.arange(10))
    assert area.value == area.interval[1] == 1 and area.interval[0] < 0.7


@pytest.mark.parametrize("gap", [1, 100])
def test_copies_of_a_patients_case_narrow_nothing(gap):
    truth = np.arange(30) % 2
    scores, patients = np.random.default_rng(0).normal(size=30) + gap * truth, np.arange(30)
    once, copied = (auroc(*(np.tile(v, copies) for v in (truth, scores, patients))) for copies in (1, 5))
    assert copied.interval == pytest.approx(once.interval, abs=0.03)


def test_a_rate_has_wilsons_interval():
    wilson = stats.binomtest(180, 200).proportion_ci(method="wilson")
    assert rate(np.arange(200) < 180, np.arange(200)).interval == pytest.approx(wilson, abs=0.001)


def test_a_threshold_meets_its_sensitivity_on_new_cases():
    draws = np.random.default_rng(0).random((2000, 50))
    assert 0.9 <= 1 - np.mean([threshold_for(0.9, positives) for positives in draws]) < 0.92
    assert positives_needed(0.95) == 19
