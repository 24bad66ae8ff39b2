import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from wsi_screen.extract.measuring import Outlines, Shape
from wsi_screen.heads.atypia import AtypiaHead
from wsi_screen.networks.morph import rays

TURNS = np.arctan2(rays.DIRECTIONS[:, 1], rays.DIRECTIONS[:, 0])
ORIGIN = np.array([[100.0, 50.0]], np.float32)


def ellipse(long_px, short_px, turn=0.0):
    return 1 / np.hypot(np.cos(TURNS - turn) / long_px, np.sin(TURNS - turn) / short_px)


@given(st.lists(st.floats(3, 90), min_size=rays.RAYS, max_size=rays.RAYS))
def test_any_rays_give_a_valid_outline_with_its_true_area_and_centre(lengths):
    shape = Shape.of(ORIGIN, np.array([lengths]))
    polygon = shapely.Polygon(shape.points_px[0])
    assert polygon.is_valid
    assert shape.area_um2[0] == pytest.approx(polygon.area * rays.MPP**2, rel=1e-3)
    assert shape.centre_px[0] == pytest.approx(polygon.centroid.coords[0], abs=0.01)


@given(st.floats(5, 20), st.floats(1, 2.2), st.floats(0, 7))
def test_an_ellipse_is_elongated_but_not_irregular(short_px, ratio, turn):
    shape = Shape.of(ORIGIN, ellipse(short_px * ratio, short_px, turn)[None])
    assert shape.elongation[0] == pytest.approx(ratio, rel=0.03)
    assert shape.irregularity[0] < 0.015


def test_a_notched_outline_is_irregular():
    assert Shape.of(ORIGIN, 12 * (1 + 0.2 * np.cos(5 * TURNS))[None]).irregularity[0] > 0.1


@pytest.mark.parametrize(
    ("doubt", "clear", "reported"),
    [
        ((0.05, 0.05), 0.9, (1, 1)),
        ((0.05, 0.5), 0.9, (1, 0)),
        ((0.05, 0.05), 0.1, (1, 0)),
        ((0.5, 0), 1, (0, 0)),
    ],
)
def test_an_unsure_outline_is_withheld(doubt, clear, reported):
    lengths = np.stack([ellipse(10, 10), ellipse(20, 20)])[None]
    outlines = Outlines.of(ORIGIN, lengths, np.zeros_like(lengths) + np.c_[list(doubt)], np.array([clear]))
    assert (outlines.has_nucleus[0], outlines.has_cell[0]) == reported
    assert outlines.nc_ratio[0] == pytest.approx(0.25)


def test_a_nucleus_never_sticks_out_of_its_cell():
    lengths = np.stack([ellipse(20, 8), ellipse(10, 10)])[None]
    assert Outlines.of(ORIGIN, lengths, np.zeros_like(lengths), np.ones(1)).nc_ratio[0] <= 1


def test_rays_sample_the_pixel_that_they_point_at():
    x, y = np.meshgrid(np.arange(300) + 0.5, np.arange(300) + 0.5)
    centre = np.array([[150.25, 140.75]])
    seen = rays.around(np.dstack([x, y]).astype(np.float32), centre)[0]
    np.testing.assert_allclose(seen, centre + rays.OFFSETS_PX, atol=0.05)


def test_a_larger_nucleus_is_more_atypical_only_in_a_cell_that_looks_suspect():
    judge, areas = AtypiaHead(np.array([True, False]), bias=0.0), np.array([40.0, 100.0, 200.0])
    suspect, bland = (
        judge.atypia(np.tile(logits, (3, 1)), areas, np.eye(3, 2) * 100)
        for logits in ([2.0, 0.0], [0.0, 6.0])
    )
    assert (np.diff(suspect) > 0.05).all() and bland.max() < 0.01


def test_a_small_nucleus_tells_against_a_low_grade_lesion_and_never_against_a_high_grade_one():
    judge = AtypiaHead(np.array([True, True, False]), 0.0, is_low_grade=np.array([False, True, False]))
    areas, apart = np.array([30.0, 60.0]), np.eye(2) * 100
    high, low = (judge.atypia(np.tile(own, (2, 1)), areas, apart) for own in ([1.0, -9, 0], [-9, 1.0, 0]))
    assert high[0] == pytest.approx(high[1], abs=0.001) and low[0] < 0.1 < 0.5 < low[1]
    assert judge.atypia(np.array([[-9, 1.0, 0]]), areas[:1], apart[:1], trust=0.0)[0] == pytest.approx(low[1])


def test_a_size_counts_only_as_far_as_its_outline_is_sure():
    doubt = np.array([0.02, 0.09, 0.15, 0.25])[:, None, None] * np.ones((2, rays.RAYS))
    outlines = Outlines.of(np.zeros((4, 2)), np.full((4, 2, rays.RAYS), 18.0), doubt, np.ones(4))
    judge, logits, apart = (
        AtypiaHead(np.array([True, False]), 0.0),
        np.tile([2.0, 0], (4, 1)),
        np.arange(8).reshape(4, 2) * 99,
    )
    sharp, usual, vague, withheld = judge.atypia(
        logits, outlines.nucleus.area_um2, apart, outlines.nucleus_trust
    )
    assert outlines.has_nucleus.tolist() == [True, True, True, False]
    assert sharp == usual > vague > withheld
    assert withheld == judge.atypia(logits, np.full(4, 40.0), apart)[0] > 0.3, (
        "it is still flagged on its looks"
    )


def test_suspect_neighbours_raise_a_doubtful_cell_and_bland_ones_do_not_lower_it():
    judge, areas = AtypiaHead(np.array([True, False]), bias=0.0), np.full(3, 50.0)
    together = np.array([[0.0, 0], [12, 0], [0, 12]])

    def doubtful(neighbours, centres_um):
        return judge.atypia(np.array([[-1.5, 0], [neighbours, 0], [neighbours, 0]]), areas, centres_um)[0]

    alone = doubtful(3, together * 10)
    assert alone < 0.3 < doubtful(3, together)
    assert doubtful(-8, together) == pytest.approx(alone, abs=0.001)
