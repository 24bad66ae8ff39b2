import numpy as np
import pytest

from wsi_screen.query.teach.active_learning import most_informative
from wsi_screen.query.teach.correction import Correction, Evidence

KINDS = np.arange(900) % 3


def three_kinds(channels):
    rng = np.random.default_rng(0)
    return (rng.normal(size=(3, channels))[KINDS] * 1.5 + rng.normal(size=(900, channels))).astype(np.float32)


def taught(embedding, rows):
    """Classes without words for the first two kinds, from `rows`."""
    member = KINDS[rows, None] == np.arange(2)
    nothing, spread = (
        np.zeros(member.shape, bool),
        (embedding.mean(axis=0)[None], embedding.var(axis=0)[None]),
    )
    reach, slide = np.full(len(member), 0.5), np.zeros(len(member), int)
    evidence = Evidence(embedding[rows], nothing * 0.0, member, ~member, nothing, reach, slide, *spread)
    return Correction(evidence, np.zeros(2, bool))


@pytest.mark.parametrize(("channels", "examples"), [(24, 8), (250, 8), (100, 600)])
def test_examples_spread_to_their_kind_and_no_further(channels, examples):
    embedding = three_kinds(channels)
    correction = taught(embedding, np.flatnonzero(KINDS < 2)[:examples])
    given = correction(embedding, np.zeros((900, 2))) > 0.4
    assert (given == (KINDS[:, None] == np.arange(2))).all(axis=1).mean() > 0.9
    elsewhere = np.random.default_rng(1).uniform(size=(900, 2))
    assert correction(embedding + 5, elsewhere) == pytest.approx(elsewhere, abs=0.01)


def test_the_units_of_the_channels_do_not_matter():
    embedding, rng, rows = three_kinds(60), np.random.default_rng(1), np.flatnonzero(KINDS < 2)[:8]
    rescaled = ((embedding + 30) * rng.uniform(1, 10, 60) * 1e-5).astype(np.float32)
    plain, other = (taught(e, rows)(e, np.zeros((900, 2))) for e in (embedding, rescaled))
    assert other == pytest.approx(plain, abs=0.002)


def test_the_cells_offered_are_doubtful_and_of_different_kinds():
    doubt = np.where(np.arange(900) < 90, 0.3 + 0.02 * (KINDS == 0), 0.01)
    picks = most_informative(three_kinds(40), doubt, 3)
    assert picks.max() < 90 and sorted(KINDS[picks]) == [0, 1, 2]
