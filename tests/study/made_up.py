"""Cases of random rows, whose truth is known. The last channel is the logit of atypia."""

import numpy as np

from wsi_screen.heads.case import Inputs
from wsi_screen.study.bags import Bag
from wsi_screen.study.conduct import Protocol, Specimen, conduct
from wsi_screen.study.controls import SlideClues, clues_of
from wsi_screen.study.rows import Rows

CHANNELS = 12
INPUTS = Inputs("cells", None, "embedding", ("atypia",), "model")


def rows_of(rng, abnormal=0, count=100, stain=0.0, kind=0, atypia=5.0):
    """The first `abnormal` rows stand out in the channel `kind`. Stain moves them all."""
    features = rng.normal(size=(count, CHANNELS)) + rng.normal(size=CHANNELS) * 0.3
    features[:, 4:-1] += stain
    features[:, -1] -= 4
    features[:abnormal, kind] += 6
    features[:abnormal, -1] += atypia
    ids = np.array([f"{'abnormal' if row < abnormal else 'normal'}-{row}" for row in range(count)], object)
    slide = np.full(count, "slide", object)
    return Rows(features.astype(np.float32), slide, ids, np.zeros((count, 4)), np.zeros(count, int))


def specimen(name, diagnosis, rows, colour=230, **about):
    clues = clues_of([SlideClues(np.full((1, 3), colour), rows.features, len(rows))])
    priority = float(1 / (1 + np.exp(-rows.features[:, -1].max())))
    return Specimen(name, diagnosis, priority, Bag.of(rows.features, True, 64), clues, lambda: rows, **about)


def cohort(count=24, about=lambda number: {}, seed=0, **positive):
    """Every other case is HSIL, and has rows made with `positive`."""
    rng = np.random.default_rng(seed)
    return [
        specimen(
            f"case-{n}", ("NILM", "HSIL")[n % 2], rows_of(rng, **(positive if n % 2 else {})), **about(n)
        )
        for n in range(count)
    ]


def studied(specimens, negatives=("NILM",), **options):
    return conduct(specimens, Protocol("trial", INPUTS, negatives, **options))
