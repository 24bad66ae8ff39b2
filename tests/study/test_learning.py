import numpy as np

from tests.study.made_up import cohort, rows_of
from wsi_screen.heads.case import softmax
from wsi_screen.study.bags import Bag
from wsi_screen.study.learning import ATTENTION, Cases, learn


def test_attention_finds_rare_evidence_that_is_not_atypia():
    truth = np.arange(60) % 2
    bags = [case.bag for case in cohort(60, abnormal=2, atypia=0)]
    model = learn(Cases(bags, truth, np.arange(60), 2))
    probabilities, added = model.classifier.judge(rows_of(np.random.default_rng(1), 2, atypia=0).features)
    assert model.pooling == ATTENTION and probabilities[1] > 0.5 and added[:, 1].argmax() < 2


def test_a_bags_sample_keeps_rare_rows_and_pools_as_the_whole_does():
    features = rows_of(np.random.default_rng(0), abnormal=5, count=30_000, atypia=0).features
    bag, attention = (
        Bag.of(features, True, 1000),
        np.eye(features.shape[1], dtype=np.float32)[:1] * [[0], [2]],
    )
    assert len(bag.sample) == 1000
    assert np.abs(bag.pooled_by(attention) - softmax(attention @ features.T) @ features).max() < 0.3
