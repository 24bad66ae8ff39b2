import numpy as np
import shapely
from hypothesis import given
from hypothesis import strategies as st

from wsi_screen.geometry import merge
from wsi_screen.geometry.boxes import centres, iou
from wsi_screen.geometry.grid import TileGrid
from wsi_screen.geometry.merge import overlapping, suppress, suppress_outlines
from wsi_screen.heads.head import Head
from wsi_screen.networks.spec import ModelSpec
from wsi_screen.query.adequacy import count_groups
from wsi_screen.query.detect import detect
from wsi_screen.query.encoded import Encoded
from wsi_screen.store.regions import Regions

SEEDS = st.integers(0, 2**32 - 1)


def boxes_at(points, sizes):
    return np.hstack([points - sizes / 2, points + sizes / 2])


@given(SEEDS, st.integers(0, 150), st.sampled_from([0.2, 0.4, 0.7]))
def test_suppression_equals_the_plain_greedy_algorithm(seed, count, limit):
    rng = np.random.default_rng(seed)
    boxes = boxes_at(rng.uniform(-50, 150, (count, 2)), rng.lognormal(3.3, 0.7, (count, 2)))
    priority, kept = rng.integers(20, size=count), []
    for index in np.argsort(-priority, kind="stable"):
        if not (iou(boxes[kept], boxes[index]) > limit).any():
            kept.append(index)
    assert np.flatnonzero(suppress(boxes, priority, limit)).tolist() == sorted(kept)


@given(SEEDS, st.integers(0, 40), st.integers(0, 150), st.sampled_from([0.2, 0.5]))
def test_overlaps_equal_those_of_every_pair(seed, count, others_count, limit):
    rng = np.random.default_rng(seed)
    boxes, others = (
        boxes_at(rng.uniform(-50, 150, (n, 2)), rng.lognormal(3.3, 0.7, (n, 2)))
        for n in (count, others_count)
    )
    expected = (iou(boxes[:, None], others) > limit).any(axis=0)
    assert overlapping(boxes, others, limit).tolist() == expected.tolist()


@given(SEEDS, st.integers(0, 60))
def test_no_two_nuclei_share_more_than_half_and_none_goes_without_cause(seed, count):
    rng, turns = np.random.default_rng(seed), np.linspace(0, 2 * np.pi, 32, endpoint=False)
    radii = rng.uniform(3, 12, (count, 1, 1)) * rng.uniform(0.8, 1.2, (count, 32, 1))
    rings = rng.uniform(0, 60, (count, 1, 2)) + radii * np.column_stack([np.cos(turns), np.sin(turns)])
    shapes, priority = shapely.polygons(rings), rng.random(count)
    areas = shapely.area(shapes)
    clash = (
        shapely.area(shapely.intersection(shapes[:, None].copy(), shapes))
        > np.minimum(areas[:, None], areas) / 2
    )
    undrawn = np.full((1, 32, 2), np.nan)
    *keep, keeps_undrawn = suppress_outlines(np.vstack([rings, undrawn]), np.append(priority, 0), 0.5)
    assert (
        keeps_undrawn
        and keep == (~(clash & np.array(keep, bool) & (priority[:, None] < priority)).any(axis=1)).tolist()
    )


def test_a_nucleus_inside_a_cluster_box_survives():
    assert suppress(np.array([[0, 0, 100, 100], [45, 45, 55, 55.0]]), np.array([1, 0]), 0.4).all()


def test_comparisons_grow_in_step_with_the_cells():
    def comparisons(count):
        boxes = boxes_at(np.random.default_rng(0).uniform(0, 40 * count**0.5, (count, 2)), 20)
        return sum(len(first) for first, _ in merge._neighbours(boxes, boxes, 0.4))

    assert comparisons(100_000) < 11 * comparisons(10_000)


@given(SEEDS, st.sampled_from([128, 320, 1024]), st.floats(0.8, 4.2), st.sampled_from(["lite", "cytospm"]))
def test_every_cell_comes_out_once_wherever_the_seams_fall(seed, tile, downsample, architecture):
    """The stand-in detector sees every cell, cut by the tile's edge and a little differently in each tile."""
    rng = np.random.default_rng(seed)
    grid = TileGrid(int(1100 * downsample), int(1000 * downsample), downsample, downsample, tile, 32)
    lattice = np.indices((32, 29)).reshape(2, -1).T * 32.0 + 32  # many lie exactly on seams and corners
    points = (
        lattice + rng.uniform(-4, 4, lattice.shape) * (rng.random((len(lattice), 1)) < 0.5)
    ) * downsample
    truth = boxes_at(points, rng.uniform(16, 34, points.shape) * downsample)

    def tiles():
        for index in range(len(grid)):
            window = grid.to_slide_px(index, np.array([0, 0, tile, tile]))
            seen = truth.clip(np.tile(window[:2], 2), np.tile(window[2:], 2))
            seen = seen[(seen[:, 2:] > seen[:, :2]).all(axis=1)]
            seen += np.tile(rng.uniform(-1.5, 1.5, (len(seen), 2)), 2) * downsample
            table = np.column_stack([seen, rng.uniform(0.5, 1, len(seen)), np.zeros((len(seen), 4))])
            yield index, Regions(table.astype(np.float32), np.zeros((len(seen), 1)))

    spec = ModelSpec("perfect", architecture, "", 0.5, tile, 32, nms_iou=0.4, min_score=0.1, calibrated=False)
    encoded = Encoded(Head(spec, "", {}), grid, np.ones(2), dict(tiles()))
    cells = detect(encoded, lambda regions: regions.objectness[:, None], 1, min_score=0.1)
    nearest = np.hypot(*(centres(cells.box_px)[:, None] - points[None]).T).argmin(axis=0)
    assert sorted(nearest) == list(range(len(points)))


def test_groups_are_counted_by_contact():
    chain = np.column_stack([np.arange(10) * 12.0, np.zeros(10)])
    assert count_groups(np.vstack([chain, chain + 500, chain[:9] + 1000]), 10) == 2
