import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from wsi_screen.geometry.groups import members, pooled, touching


@given(st.integers(0, 2**32 - 1), st.integers(0, 60))
def test_discs_share_a_label_exactly_when_a_chain_of_contacts_joins_them(seed, count):
    rng = np.random.default_rng(seed)
    points, radii = rng.uniform(0, 150, (count, 2)), rng.uniform(2, 15, count)
    joined = np.linalg.norm(points[:, None] - points, axis=2) <= radii[:, None] + radii
    for _ in range(6):
        joined = joined @ joined
    labels = touching(points, radii)
    assert ((labels[:, None] == labels) == joined).all()


def test_members_and_their_mean_allow_for_a_group_without_any():
    group = np.array([2, -1, 0, 2])
    assert [rows.tolist() for rows in members(group, 4)] == [[2], [], [0, 3], []]
    assert pooled(np.array([1.0, 9, 5, 3]), group, 4).tolist() == [5, 0, 2, 0]
    assert members(np.array([-1])) == []
