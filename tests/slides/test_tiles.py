import cv2
import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st

from tests.support import write_slide
from wsi_screen.geometry.grid import TileGrid, downsample_for
from wsi_screen.query.coverage import BLURRED_ABOVE_UM
from wsi_screen.slides.opening import open_slide
from wsi_screen.slides.tiles import TileReader


def read_tiles(path, plane=None):
    with open_slide(path, mpp=0.5) as slide:
        grid = TileGrid(slide.width_px, slide.height_px, 1, 1, 512, 32)
        reader = TileReader(slide, grid, grid.snug_size(), plane)
        return [reader.read(index) for index in range(len(grid))]


@given(st.integers(1, 5000), st.integers(1, 5000), st.floats(0.5, 9), st.floats(0.5, 9))
def test_cores_cover_the_slide_exactly_once(width, height, across, down):
    grid = TileGrid(width, height, across, down, 256, 32)
    cores = grid.core_px(np.arange(len(grid)))
    assert np.prod(cores[:, 2:] - cores[:, :2], axis=1).sum() == pytest.approx(width * height)
    assert (grid.tile_at((cores[:, :2] + cores[:, 2:]) / 2) == np.arange(len(grid))).all()
    last = grid.to_slide_px(len(grid) - 1, np.array([0, 0, *grid.snug_size()]))
    assert last[2] > width and last[3] > height


def test_a_nearly_native_scale_is_not_resampled():
    assert [downsample_for(mpp, 0.5) for mpp in (0.2528, 0.5056, 0.2)] == [2, 1, 2.5]


@pytest.mark.parametrize("place", [(700, 200), (893, 200), (1337, 440)])
def test_one_pale_cell_keeps_its_tile_while_noisy_shaded_glass_is_skipped(tmp_path, place):
    glass = np.linspace(232, 244, 1344)[None, :, None] + np.random.default_rng(0).normal(
        0, 1.5, (448, 1344, 3)
    )
    cell = cv2.circle(np.zeros(glass.shape[:2]), place, 7, 12, -1)[..., None]
    tiles = read_tiles(write_slide(tmp_path / "a.svs", (glass - cell).astype(np.uint8)))
    assert tiles[0].pixels is None
    assert tiles[place[0] // 448].pixels is not None


def test_an_evenly_dark_tile_is_not_blank(tmp_path):
    [tile] = read_tiles(write_slide(tmp_path / "a.svs", np.full((400, 400, 3), 120, np.uint8)))
    assert tile.pixels is not None


def test_each_tile_takes_its_sharpest_plane_unless_one_is_named(tmp_path, specimen):
    sharp = specimen[0][200:600, 200:1096]
    stack = np.stack([cv2.GaussianBlur(sharp, (0, 0), 5)] * 3)
    stack[1, :, :448], stack[2, :, 448:] = sharp[:, :448], sharp[:, 448:]
    tifffile.imwrite(tmp_path / "z.ome.tif", stack, tile=(128, 128), metadata={"axes": "ZYXS"})
    best, named = read_tiles(tmp_path / "z.ome.tif"), read_tiles(tmp_path / "z.ome.tif", plane=0)
    assert [tile.plane for tile in best + named] == [1, 2, 0, 0]
    assert [tile.blur_um > BLURRED_ABOVE_UM for tile in best + named] == [False, False, True, True]
