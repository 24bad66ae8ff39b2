"""Dusty glass is shown to the network in small windows, and no cell on it is lost."""

import shutil

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import wsi_screen
from tests.extract.dusty import MPP, NeverSkipping, blood_cells, dusty_glass, lay, screen
from tests.slides.writers import write_ome
from tests.support import write_slide, zero_tiles
from wsi_screen.geometry.boxes import centres
from wsi_screen.geometry.grid import TileGrid
from wsi_screen.geometry.windows import REACH, SIDE, windows_round
from wsi_screen.slides.opening import open_slide
from wsi_screen.slides.pixel_size import PixelSize
from wsi_screen.slides.readers.camera_reader import CameraReader
from wsi_screen.slides.slide import Slide
from wsi_screen.slides.tiles import TileReader
from wsi_screen.store.reading import Store

PLACES = [(22, 22), (300, 200), (380, 200), (928, 100), (1100, 100), (1300, 264)]
"""In a corner, side by side, on the seam between two tiles, alone, and at the edge."""
NUCLEUS = cv2.GaussianBlur(
    cv2.circle(np.ones((40, 40, 3), np.float32), (20, 20), 8, (0.4, 0.25, 0.6), -1), (5, 5), 1
)


def read_tiles(slide):
    grid = TileGrid(slide.width_px, slide.height_px, 1, 1, 1024, 48)
    reader = TileReader(slide, grid, grid.snug_size(), in_windows=True, between_windows=False)
    return [reader.read(index) for index in range(len(grid))]


def strewn(path, cells):
    glass = dusty_glass(1400, 288, np.random.default_rng(2), specks_per_mm2=20)
    for cell, place, stain_share in zip(cells, PLACES, (1, 1, 0.3, 1, 0.2, 0.3), strict=True):
        lay(glass, cell, place, stain_share)
    return write_slide(path, glass, MPP, levels=(1,))


@pytest.mark.parametrize(("is_real", "compiled"), [(False, True), (False, False), (True, True)])
def test_windows_give_the_cells_and_ids_of_whole_tiles(tmp_path, request, is_real, compiled):
    cells = blood_cells(request.getfixturevalue("data"), 6) if is_real else [NUCLEUS] * 6
    with open_slide(strewn(tmp_path / "a.svs", cells)) as slide:
        ours, theirs = (screen(slide, reader_type=r, compiled=compiled) for r in (TileReader, NeverSkipping))
    found = []
    for (tile, regions), (_, whole) in zip(ours, theirs, strict=True):
        assert tile.windows and regions.location.tolist() == whole.location.tolist()
        assert regions.box == pytest.approx(whole.box, abs=1)
        found += centres(regions.box).tolist()
    assert (np.abs(np.array(PLACES)[:, None] - found).max(axis=2).min(axis=1) < 12).all()


def test_morphs_close_look_reaches_past_a_window(tmp_path):
    with open_slide(strewn(tmp_path / "a.svs", [NUCLEUS] * 6)) as slide:
        [(tile, ours)], [(whole, theirs)] = (
            screen(slide, "morph", [0], r) for r in (TileReader, NeverSkipping)
        )
    assert tile.windows and np.array_equal(tile.pixels, whole.pixels)
    assert len(ours) >= 4 and ours.location.tolist() == theirs.location.tolist()
    for name in ("x", "y"):
        assert ours.columns[name] == pytest.approx(theirs.columns[name], abs=1)


def test_a_preset_can_ask_for_whole_tiles(tmp_path):
    path, options = strewn(tmp_path / "a.svs", [NUCLEUS] * 6), {"domain": "cervical", "model": "lite"}
    with open_slide(path) as slide:
        whole = [regions.codes.tolist() for _, regions in screen(slide, reader_type=NeverSkipping)]

    def stored():
        return [regions.codes.tolist() for _, regions in Store(tmp_path / "a/features.zarr").read()]

    [result] = wsi_screen.run(path, out=tmp_path, report=False, **options)
    assert stored() != whole
    shutil.rmtree(result.folder)
    (preset := tmp_path / "whole.yaml").write_text("windows: false")
    wsi_screen.run(path, out=tmp_path, report=False, pipeline=preset, **options)
    assert stored() == whole


@given(st.lists(st.tuples(*[st.integers(0, 1024)] * 2), min_size=1, max_size=10))
def test_windows_answer_for_every_mark_and_show_its_surroundings(points):
    windows = windows_round(marks := np.array(points, float), (1024, 1024))
    assert windows or len(marks) > 8
    for mark in marks if windows else ():
        window = min(windows, key=lambda window: np.abs(mark - window.mark).max())
        assert np.abs(mark - window.mark).max() < REACH
        assert (window.box[:2] <= (mark - 32).clip(0)).all() and (
            window.box[2:] >= (mark + 32).clip(0, 1024)
        ).all()


@given(st.integers(0, 400), st.integers(0, 400), st.integers(5, 120), st.integers(10, 40), st.integers(0, 99))
def test_a_pale_cell_of_any_size_is_shown_to_the_network(x, y, radius, contrast, seed):
    glass = dusty_glass(410, 410, np.random.default_rng(seed), specks_per_mm2=50)
    glass = cv2.subtract(glass, cv2.circle(np.zeros_like(glass), (x, y), radius, (0, contrast, 0), -1))
    [tile] = read_tiles(Slide(None, CameraReader(glass), PixelSize(MPP, MPP, ""), [], icc=False))
    assert (tile.pixels[y + 48, x + 48] == glass[y, x]).all()
    reaches = [np.abs(window.mark - 48 - (x, y)).max() for window in tile.windows]
    assert min(reaches, default=0) <= REACH


def test_ten_specks_a_square_millimetre_cost_an_eighth_of_the_pixels_at_most(tmp_path):
    path = write_slide(tmp_path / "a.svs", dusty_glass(1856, 1856, np.random.default_rng(0)), MPP)
    with open_slide(path) as slide:
        tiles = read_tiles(slide)
    assert all(tile.pixels is None or tile.windows for tile in tiles)
    assert 0 < sum(len(tile.windows) for tile in tiles) * SIDE**2 < len(tiles) * 1024**2 / 8


def test_damage_under_a_window_is_measured(tmp_path):
    path = write_slide(tmp_path / "a.svs", dusty_glass(512, 512, np.random.default_rng(0), 100), MPP)
    zero_tiles(path, [0])
    with open_slide(path) as slide:
        [tile] = read_tiles(slide)
    assert tile.windows and tile.unreadable_share == pytest.approx(0.25)


def test_windows_find_a_cell_in_any_plane_and_take_the_sharpest(tmp_path):
    stack = np.stack([dusty_glass(400, 400, np.random.default_rng(0), specks_per_mm2=0)] * 3)
    lay(stack[2], NUCLEUS, (100, 300))
    with open_slide(write_ome(tmp_path / "z.ome.tif", stack, "ZYXS")) as slide:
        [tile] = read_tiles(slide)
    assert tile.plane == 2
    assert [window.mark.tolist() for window in tile.windows] == [pytest.approx([148, 348], abs=5)]
