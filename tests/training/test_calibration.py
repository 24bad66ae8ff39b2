from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.special import expit

from wsi_screen.networks.model import read_spec
from wsi_screen.paths import bundled
from wsi_screen.training.lite import calibration


def calibrated(monkeypatch, cells):
    """Cells of one class whose true odds are known, seen by a model that is too sure and too eager."""
    rng = np.random.default_rng(0)
    objectness, honest = rng.normal(1.5, 1.5, cells), rng.normal(0.5, 2, (cells, 1))
    targets = (rng.random((cells, 1)) < expit(objectness)[:, None] * expit(honest)).astype(float)
    targets = np.hstack([targets, 0 * targets])  # a second class, which no cell is of
    logits = np.hstack([2 * honest + 2, np.full((cells, 1), -20)])
    from_words = rng.normal(size=(cells, 2)) + targets
    seen = [objectness / 1.5, logits, from_words, rng.normal(size=(cells, 4)), targets]
    monkeypatch.setattr(calibration, "_observe", lambda *_: seen)
    spec = replace(read_spec(bundled("models") / "lite"), calibrated=False, min_score=0.5)
    return calibration.calibrate(SimpleNamespace(spec=spec), None, None, "cpu"), seen


def test_calibrated_scores_are_the_odds_of_being_right(monkeypatch):
    fitted, (objectness, logits, _, unseen, targets) = calibrated(monkeypatch, 20_000)
    scores = expit(np.polyval(fitted.objectness, objectness)) * expit(
        np.polyval(fitted.classes, logits[:, 0])
    )
    is_right = targets[:, 0] == 1
    assert abs(np.mean(expit(objectness) * expit(logits[:, 0]) - is_right)) > 0.05  # there was work to do
    for rows in np.array_split(np.argsort(scores), 5):
        assert scores[rows].mean() == pytest.approx(is_right[rows].mean(), abs=0.02)

    spec, words = fitted.spec, fitted.spec.text_only
    assert spec.calibrated
    assert (scores[is_right] >= spec.min_score).mean() == pytest.approx(0.95, abs=0.01)
    false_calls = words.ceiling * expit(words.scale * unseen[is_right] + words.bias) >= spec.min_score
    assert false_calls.mean() == pytest.approx(0.15, abs=0.01)


def test_too_few_cells_leave_the_model_marked_uncalibrated(monkeypatch, caplog):
    fitted, _ = calibrated(monkeypatch, 40)
    assert not fitted.spec.calibrated and fitted.classes == (1, 0) and "too few" in caplog.text
