import numpy as np
import pytest

from tests.support import write_slide, zero_tiles
from wsi_screen.slides.crops import Squares, read_crops, side_to_read
from wsi_screen.slides.opening import open_slide
from wsi_screen.slides.readers.base import GLASS


def squares(centres, side_um):
    return Squares(np.array(centres, float), np.full(len(centres), side_um), np.zeros(len(centres), int))


@pytest.fixture(scope="module")
def slide(tmp_path_factory, specimen):
    with open_slide(
        write_slide(
            tmp_path_factory.mktemp("crops") / "a.svs", specimen[0], compression="zlib", compressionargs={}
        )
    ) as slide:
        yield slide


def test_a_crop_is_the_slides_own_pixels_and_glass_past_its_edge(slide, specimen):
    assert (side_to_read(slide, 56, 224), side_to_read(slide, 200, 224)) == (112, 224)
    (inner, corner), is_lost = read_crops(slide, squares([(600, 400), (0, 0)], 56), 112)
    assert np.array_equal(inner, specimen[0][344:456, 544:656]) and not is_lost.any()
    assert np.array_equal(corner[56:, 56:], specimen[0][:56, :56]) and (corner[:56] == GLASS).all()


@pytest.mark.parametrize(("side_um", "side_px"), [(56, 112), (56, 50), (150, 64), (700, 32)])
def test_a_crop_does_not_depend_on_its_company(slide, side_um, side_px):
    some = squares(np.random.default_rng(0).uniform(0, (1300, 800), (60, 2)), side_um)
    alone = [read_crops(slide, some[row : row + 1], side_px)[0][0] for row in range(len(some))]
    assert np.array_equal(read_crops(slide, some, side_px)[0], alone)


def test_a_wide_crop_is_read_from_a_coarse_level(slide, monkeypatch):
    levels, read = set(), slide.reader.read
    monkeypatch.setattr(
        slide.reader, "read", lambda level, *rest: levels.add(level.downsample) or read(level, *rest)
    )
    read_crops(slide, squares([(600, 400), (650, 400)], 128), 64)
    assert levels == {4}


def test_a_crop_on_a_damaged_tile_is_told(tmp_path, specimen):
    zero_tiles(write_slide(tmp_path / "a.svs", specimen[0]), [7])
    with open_slide(tmp_path / "a.svs") as slide:
        assert read_crops(slide, squares([(300, 300), (240, 300)], 56), 112)[1].tolist() == [True, False]
