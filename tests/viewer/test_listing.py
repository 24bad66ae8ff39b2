import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from wsi_screen.viewer.listing import PAGE, Listing


def listing_of(scores):
    return Listing([], np.zeros(len(scores), int), np.arange(len(scores)), np.asarray(scores))


def test_a_ranking_keeps_tied_cells_in_order():
    scores = np.r_[np.random.default_rng(0).random(500).round(1), -0.0, 1e-30].astype(np.float32)
    assert listing_of(scores).best_first().row.tolist() == np.argsort(-scores, kind="stable").tolist()


@given(st.integers(0, 5 * PAGE), st.floats(0, 1), st.integers(0, 99))
def test_deciding_while_paging_through_the_undecided_skips_none(length, share, seed):
    is_undecided, seen, start = np.ones(length, bool), [], 0

    class UnderReview(Listing):
        def is_in(self, state):
            return is_undecided

    listing, rng = UnderReview(**vars(listing_of(np.zeros(length)))), np.random.default_rng(seed)
    while start is not None:
        page = listing.page("undecided", start)
        is_undecided[page.places] = rng.random(len(page.places)) > share
        seen, start = seen + page.places.tolist(), page.next
    assert seen == list(range(length))
