import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import KDTree

from wsi_screen.geometry.neighbours import pairs_within


@given(st.integers(0, 2**32 - 1), st.integers(0, 200), st.sampled_from([1, 30, 500]), st.floats(1, 60))
def test_the_pairs_are_those_of_a_k_d_tree(seed, count, width, radius):
    points = np.random.default_rng(seed).uniform(-1, 1, (count, 2)) * (width, 100)
    found = [
        sorted(pair)
        for first, second, _ in pairs_within(points, radius)
        for pair in zip(first, second, strict=True)
    ]
    assert sorted(map(tuple, found)) == sorted(KDTree(points).query_pairs(radius))
