import numpy as np
import pytest

from wsi_screen.viewer.listing import Question, _best_first


@pytest.mark.parametrize(
    ("ask", "words", "criteria"),
    [
        ("large and dark nucleus; scant cytoplasm", "large and dark nucleus, scant cytoplasm", []),
        ("dark nucleus and n:c RATIO ≥ 0,7", "dark nucleus", ["nc_ratio >= 0.7"]),
        ("atypia>.5, halo, Nuclear area < 90", "halo", ["atypia > 0.5", "nucleus_area_um2 < 90"]),
    ],
)
def test_a_question_is_split_into_words_and_criteria(ask, words, criteria):
    found, parsed = Question(slide="case", ask=ask).words_and_criteria()
    assert (found, list(map(str, parsed))) == (words, criteria)


def test_a_ranking_keeps_tied_cells_in_order():
    scores = np.r_[np.random.default_rng(0).random(500).round(1), -0.0, 1e-30].astype(np.float32)
    assert _best_first(scores).tolist() == np.argsort(-scores, kind="stable").tolist()
