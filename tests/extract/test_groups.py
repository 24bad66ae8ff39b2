import cv2
import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.nuclei import GRID, MPP, honeycomb, nuclei
from wsi_screen.extract.groups import find_groups, groups_of_members
from wsi_screen.geometry.group_measurements import GROUP_MEASUREMENTS
from wsi_screen.geometry.maps import empty_map


def grouped(points_um, epithelial=1.0, maps=None, roi=None, **columns):
    cells = nuclei(points_um, **columns)
    columns, groups = find_groups(cells, np.broadcast_to(epithelial, len(cells)), maps or {}, GRID, MPP, roi)
    return cells.add(**columns), groups


def row_of(x_um, y_um=100):
    return [(x, y_um) for x in x_um]


def dark_sheet(x_um, y_um, radius_um):
    mask = cv2.circle(empty_map(GRID), (x_um // 4, y_um // 4), radius_um // 4, 1, cv2.FILLED)
    return {"sheet": mask * 240, "density": mask * 80}


def test_a_sheet_is_one_group_and_pairs_junk_and_broad_squames_are_none():
    points = row_of([20, 30, *range(100, 220, 12), 220, 232, 400, 440, 480, 600, 624, 648])
    cell_score = [0.9] * 12 + [0.1] * 2 + [0.9] * 6
    cell_area = [np.nan] * 14 + [2500] * 3 + [500] * 3
    cells, groups = grouped(points, cell_score=cell_score, cell_area_um2=cell_area)
    assert cells["group_size"].tolist() == [1] * 2 + [10] * 10 + [1] * 5 + [3] * 3
    assert sorted(groups["nuclei"]) == [3, 10]


def test_where_the_detector_sees_no_sheet_it_takes_five_sure_nuclei():
    points = row_of([*range(100, 148, 12), *range(300, 360, 12), *range(500, 560, 12)])
    _, groups = grouped(points, maps={"sheet": empty_map(GRID)}, cell_score=[0.9] * 9 + [0.5] * 5)
    assert groups["nuclei"].tolist() == [5]


def test_pus_forms_no_group_even_if_a_few_of_its_cells_are_taken_for_epithelium():
    points = honeycomb((200, 200), 60)
    assert not len(grouped(points, epithelial=(np.arange(len(points)) % 6 == 0) * 0.9)[1])


def test_in_a_sheet_a_nucleus_taken_for_a_leukocyte_is_a_member():
    points = honeycomb((200, 200), 30)
    assert grouped(points, 0.1, dark_sheet(200, 200, 40))[1]["nuclei"].tolist() == [len(points)]


@pytest.mark.parametrize(("radius_um", "density", "groups"), [(12, 80, 0), (40, 20, 0), (40, 80, 1)])
def test_a_crowd_of_leukocytes_is_no_group_unless_it_is_large_and_dark(radius_um, density, groups):
    maps = dark_sheet(200, 200, radius_um)
    maps["density"] = maps["density"] // 80 * density
    points = honeycomb((200, 200), radius_um - 4, 7)
    assert len(grouped(points, 0.1, maps)[1]) == groups
    assert len(grouped(points, 0.9, maps)[1]) == 1


def test_a_dark_sheet_across_a_seam_is_one_group_though_no_nucleus_was_found():
    _, groups = grouped([], maps=dark_sheet(464, 464, 60))
    assert groups["nuclei"].tolist() == [0]
    assert groups["area_um2"][0] == pytest.approx(np.pi * 60**2, rel=0.1)
    assert groups["density"][0] == pytest.approx(0.8, abs=0.03)
    assert (groups["x"][0], groups["y"][0]) == pytest.approx(tuple(466 / MPP), abs=8)


def test_a_sheet_outside_the_region_of_interest_is_left_out():
    assert not len(grouped([], maps=dark_sheet(400, 400, 60), roi=shapely.box(0, 0, 900, 900))[1])


def test_the_outline_follows_a_bent_strip():
    _, groups = grouped([*row_of(range(100, 300, 10)), *((100, y) for y in range(110, 300, 10))])
    assert not shapely.Polygon(groups["outline"][0]).contains(shapely.Point(150 / MPP))
    assert groups["solidity"][0] < 0.4


def test_measurements_tell_a_honeycomb_from_a_heap_and_a_follicle():
    rng, angles = np.random.default_rng(0), np.arange(10) * np.pi / 5
    flat, heap = honeycomb((100, 100), 45), rng.normal((300, 300), 12, (50, 2))
    follicle = 500 + 14 * np.column_stack([np.cos(angles), np.sin(angles)])
    areas = np.concatenate([np.full(len(flat), 40), rng.uniform(25, 140, 50), np.full(10, 40)])
    _, groups = grouped(np.vstack([flat, heap, follicle]), nucleus_area_um2=areas)
    assert groups["spacing_regularity"][0] > 0.95 > 0.6 > groups["spacing_regularity"][1]
    assert groups["anisonucleosis"][0] == 0 < 0.3 < groups["anisonucleosis"][1]
    assert groups["crowding"][0] < 0.4 < 0.8 < groups["crowding"][1]
    assert groups["lumen"][0] < 0.3 < 0.9 < groups["lumen"][2]
    assert groups["nucleus_area_um2"][0] == 40


def test_an_id_does_not_depend_on_what_lies_elsewhere():
    here = honeycomb((600, 700), 30)
    alone, among = grouped(here)[1], grouped(np.vstack([honeycomb((100, 100), 30), here]))[1]
    assert (alone.tile[0], alone.location[0]) == (among.tile[1], among.location[1])


@settings(max_examples=25, deadline=None)
@given(st.integers(0, 2**32 - 1), st.integers(0, 400))
def test_outlines_are_valid_ids_differ_and_members_lie_within(seed, count):
    rng = np.random.default_rng(seed)
    sheet = cv2.resize(rng.integers(0, 170, (60, 60), np.uint8), empty_map(GRID).shape[::-1])
    cells, groups = grouped(rng.uniform(0, 300, (count, 2)), maps={"sheet": sheet})
    shapes, inside = (
        np.array([shapely.Polygon(ring) for ring in groups["outline"]]),
        cells[cells["group"] >= 0],
    )
    assert shapely.is_valid(shapes).all()
    assert len({*zip(groups.tile, groups.location, strict=True)}) == len(groups)
    assert shapely.dwithin(shapes[inside["group"]], shapely.points(inside["x"], inside["y"]), 9).all()


@pytest.mark.parametrize("points", [[], honeycomb((100, 100), 30)])
def test_an_old_store_s_groups_are_rebuilt_from_their_members(points):
    cells, groups = grouped(points)
    rebuilt = groups_of_members(cells, MPP)
    assert rebuilt["nuclei"].tolist() == groups["nuclei"].tolist()
    assert {*GROUP_MEASUREMENTS} < {*rebuilt.names}
