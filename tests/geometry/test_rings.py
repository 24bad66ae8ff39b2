import numpy as np
import pytest
import shapely

from wsi_screen.geometry.rings import are_simple


@pytest.mark.parametrize("laps", [1, -1, 2])
def test_the_shortcut_agrees_with_shapely(laps):
    rng = np.random.default_rng(0)
    turns = np.linspace(0, laps * 2 * np.pi, 9, endpoint=False) + rng.normal(0, 0.3, (2000, 9))
    points = np.stack([np.cos(turns), np.sin(turns)], axis=2) * rng.uniform(1, 9, (2000, 9, 1))
    rings = np.concatenate([points, points[:, :1]], axis=1).round() + 1e5
    expected = shapely.is_valid(shapely.polygons(rings))
    assert not expected.all()
    assert are_simple(rings).tolist() == expected.tolist()
    assert not len(are_simple(rings[:0]))
