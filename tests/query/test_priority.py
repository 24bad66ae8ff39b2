import shutil

import numpy as np
import pytest

import wsi_screen
from tests.support import DATA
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


def test_a_few_sure_cells_of_high_grade_lead_any_number_of_low_grade():
    assert slide(30_000, 20, 0.99) > slide(0, 5000, 0.99, grade="low")


def test_meeting_a_criterion_is_no_evidence(minilm, tmp_path):
    out = shutil.copytree(DATA / "morph-v2", tmp_path / "out")
    everything = "\n  - {name: Any size, role: abnormal, where: [cell_score > 0]}\n"
    (tmp_path / "plain.yaml").write_text(
        plain := "domain: cervical\nclasses:\n  - {name: HSIL, role: abnormal}"
    )
    (tmp_path / "more.yaml").write_text(plain + everything)
    before, after = (
        wsi_screen.requery(vocab=tmp_path / f"{name}.yaml", out=out, report=False)[0]
        for name in ("plain", "more")
    )
    assert after.counts["Any size"] > 10
    assert after.summary["priority"] == pytest.approx(before.summary["priority"], abs=0.01)
