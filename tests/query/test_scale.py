from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from PIL import Image

import wsi_screen
from tests.nuclei import nuclei
from tests.support import write_slide
from wsi_screen.query.encoded import EncodedSlide
from wsi_screen.query.scale import check_scale
from wsi_screen.slides.red_cells import red_cells_in

# For each kind of cell: how many, the diameter of its nucleus, and its N:C ratio.
SPECIMENS = {
    "smear": [(200, 7, 0.03), (150, 5.7, 0.5)],
    "pus": [(10, 7, 0.03), (400, 5.8, 0.5)],
    "aspirate": [(400, 9.5, 0.6)],
}


def slide_of(kinds, factor=1, override=None):
    counts, diameters, ratios = np.transpose(kinds)
    diameter, ratio = (np.repeat(values, counts.astype(int)) for values in (diameters, ratios))
    area = np.pi / 4 * (factor * diameter * np.random.default_rng(0).lognormal(0, 0.12, len(ratio))) ** 2
    cells = nuclei(
        np.zeros((len(area), 2)), nucleus_area_um2=area, nc_ratio=ratio, cell_area_um2=area / ratio
    )
    return SimpleNamespace(
        provenance=SimpleNamespace(slide={"mpp_override": override}),
        mpp=np.full(2, 0.25 * factor),
        has=lambda name: True,
        rows=lambda name: cells,
    )


@pytest.mark.parametrize("kinds", SPECIMENS.values(), ids=SPECIMENS)
def test_a_pixel_size_wrong_by_two_is_caught_and_a_right_one_passes(kinds):
    assert check_scale(slide_of(kinds)) is None
    assert "0.5 µm, is probably too large" in check_scale(slide_of(kinds, 2))
    assert "too small" in check_scale(slide_of(kinds, 0.5))


def test_mpp_settles_it_and_a_few_giant_cells_prove_nothing():
    assert check_scale(slide_of(SPECIMENS["smear"], 2, override=0.5)) is None
    assert check_scale(slide_of([(150, 25, 0.6)])) is None


def film(diameter_px, colour=(225, 150, 150)):
    pixels = np.full((12 * diameter_px, 12 * diameter_px, 3), 240, np.uint8)
    for centre in (np.indices((6, 6)).reshape(2, -1).T * 2 + 1) * diameter_px:
        cv2.circle(pixels, centre.tolist(), diameter_px // 2, colour, cv2.FILLED, cv2.LINE_AA)
    return cv2.GaussianBlur(pixels, (0, 0), diameter_px / 25)


@pytest.mark.parametrize("diameter_px", [14, 28, 46])
def test_inspect_suggests_a_pixel_size_from_red_cells(tmp_path, diameter_px):
    Image.fromarray(film(diameter_px)).save(tmp_path / "field.jpg", quality=90)
    facts = wsi_screen.inspect(tmp_path / "field.jpg")
    assert facts["mpp"] is None and "--mpp" in facts["warnings"][0]
    assert facts["suggested_mpp"] == pytest.approx(7 / diameter_px, rel=0.12)


def doubt_of(folder, pixels, mpp):
    [result] = wsi_screen.run(
        write_slide(folder / "film.svs", pixels, mpp),
        domain="thyroid",
        model="lite",
        out=folder,
        report=False,
    )
    return check_scale(EncodedSlide(result.folder / "features.zarr"))


@pytest.mark.parametrize(("mpp", "fault"), [("0.125", "small"), ("0.25", None), ("0.5", "large")])
def test_red_cells_give_away_a_pixel_size_where_there_are_no_nuclei(tmp_path, mpp, fault):
    doubt = doubt_of(tmp_path, np.tile(film(28), (3, 3, 1)), mpp)
    assert f"too {fault}: it makes a red cell" in doubt if fault else doubt is None


def test_large_discs_that_are_dark_or_of_many_sizes_stop_no_slide(tmp_path):
    dark = np.tile(film(28, (125, 100, 115)), (3, 3, 1))
    varied = np.hstack([np.tile(film(size), (3, 3, 1))[:640, :320] for size in (22, 28, 36, 28)])
    assert len(red_cells_in(dark)) and doubt_of(tmp_path / "dark", dark, "0.5") is None
    assert doubt_of(tmp_path / "varied", varied, "0.5") is None


def test_round_nuclei_are_not_red_cells():
    assert not len(red_cells_in(film(20, (60, 50, 140))))
