import numpy as np
from sklearn.linear_model import LogisticRegression

from wsi_screen.heads.probe import fit_probe

RNG = np.random.default_rng(0)
FEATURES = RNG.normal(size=(200, 4))
LABELS = FEATURES @ [2, -1, 0, 0] + 0.5 + RNG.logistic(size=200) > 0


def test_it_agrees_with_scikit_learn():
    weights = np.linspace(0.2, 2, 200)
    ours = fit_probe(FEATURES, LABELS, weights=weights, l2=2, bias_l2=0, standardise=False)
    theirs = LogisticRegression(C=0.5, tol=1e-8).fit(FEATURES, LABELS, weights)
    np.testing.assert_allclose(ours(FEATURES), theirs.decision_function(FEATURES), atol=1e-3)


def test_the_scale_and_origin_of_the_features_do_not_matter():
    moved = FEATURES * 50 + 7
    np.testing.assert_allclose(
        fit_probe(moved, LABELS)(moved), fit_probe(FEATURES, LABELS)(FEATURES), atol=1e-3
    )


def test_an_offset_that_explains_the_targets_is_left_alone():
    offset = FEATURES[:, 0]
    probe = fit_probe(FEATURES, 1 / (1 + np.exp(-offset)), offset=offset, bias_l2=np.inf)
    np.testing.assert_allclose(probe(FEATURES), 0, atol=1e-6)
