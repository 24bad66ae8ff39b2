import numpy as np
import pytest

from wsi_screen.query.priority import GRADE_WEIGHT, priority


def slide(normal, abnormal=0, strength=0.97, grade="high", seed=0):
    """Normal cells have log odds with an exponential tail, as those of a calibrated score do."""
    odds = np.exp(np.random.default_rng(seed).exponential(size=normal) - 7)
    strengths = np.append(odds / (1 + odds), [strength] * abnormal)
    return priority(strengths, np.full(len(strengths), GRADE_WEIGHT[grade]))


def test_it_rises_with_grade_strength_and_number():
    assert slide(2000) < slide(2000, 1) < slide(2000, 5) < slide(2000, 50) <= 1
    assert slide(2000, 5, grade="low") < slide(2000, 5) > slide(2000, 5, strength=0.6)
    assert slide(0) == 0


def test_it_does_not_grow_with_the_normal_cells():
    small, large = (np.median([slide(count, seed=seed) for seed in range(15)]) for count in (1000, 100_000))
    assert large < 1.5 * small and large < slide(100_000, 30)
    assert slide(20_000, 5) <= slide(2000, 5)


def test_a_large_slide_full_of_tumour_ranks_with_a_small_one():
    assert slide(50_000, 50_000) == pytest.approx(0.97, abs=0.001) == slide(200, 200)
