import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from wsi_screen.geometry.groups import group_columns, members, touching


@given(st.integers(0, 2**32 - 1), st.integers(0, 60))
def test_discs_share_a_label_exactly_when_a_chain_of_contacts_joins_them(seed, count):
    rng = np.random.default_rng(seed)
    points, radii = rng.uniform(0, 150, (count, 2)), rng.uniform(2, 15, count)
    joined = np.linalg.norm(points[:, None] - points, axis=2) <= radii[:, None] + radii
    for _ in range(6):
        joined = joined @ joined
    labels = touching(points, radii)
    assert ((labels[:, None] == labels) == joined).all()


def test_a_sheet_is_one_group_and_pairs_junk_and_broad_squames_are_none():
    def cells(x_um, cell_area=np.nan, cell_score=0.9):
        return [(x * 4, 0, 40, cell_area, cell_score) for x in x_um]

    rows = [
        *cells([0, 10]),
        *cells(range(100, 220, 12)),
        *cells([220, 232], cell_score=0.1),
        *cells([400, 440, 480], cell_area=2500),
        *cells([600, 624, 648], cell_area=500),
    ]
    names = ("x", "y", "nucleus_area_um2", "cell_area_um2", "cell_score")
    found = group_columns(dict(zip(names, np.array(rows).T, strict=True)), np.array([0.25, 0.25]))
    assert found["group_size"].tolist() == [1] * 2 + [10] * 10 + [1] * 5 + [3] * 3
    assert [rows.tolist() for rows in members(found["group"])] == [list(range(2, 12)), [17, 18, 19]]
    assert members(group_columns(dict.fromkeys(names, np.empty(0)), np.ones(2))["group"]) == []
