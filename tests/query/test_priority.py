import numpy as np

from wsi_screen.query.priority import GRADE_WEIGHT, priority


def slide(normal, abnormal=0, strength=0.97, grade="high", seed=0):
    """Normal cells have log odds with an exponential tail, as those of a calibrated score do."""
    odds = np.exp(np.random.default_rng(seed).exponential(size=normal) - 9)
    return priority(np.append(odds / (1 + odds), [strength * GRADE_WEIGHT[grade]] * abnormal))


def test_it_rises_with_grade_strength_and_number():
    assert slide(2000) < slide(2000, 1) < slide(2000, 5) < slide(2000, 50) <= 1
    assert slide(2000, 5, grade="low") < slide(2000, 5) > slide(2000, 5, strength=0.6)
    assert slide(0) == 0


def test_normal_cells_do_not_dilute_rare_strong_evidence():
    assert slide(30_000, 20, 0.99) >= slide(0, 20, 0.99) > 0.9
    assert slide(30_000, 5) >= slide(200, 5) > slide(30_000)
