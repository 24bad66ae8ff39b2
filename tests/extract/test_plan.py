"""From an awkward file to results, and stores of slides that were once misread."""

import json

import cv2
import numpy as np
import pytest
import zarr

import wsi_screen
from tests.slides.writers import write_dicom, write_ome, write_ome_zarr
from tests.support import centres_of, rows_of, share_near
from wsi_screen.store import layout


def run(path, out, **options):
    [result] = wsi_screen.run(path, domain="cervical", model="lite", out=out, report=False, **options)
    return result


def as_first_written(result, **grid):
    """Make a store as it was before slides were checked."""
    store = zarr.open_group(result.folder / "features.zarr")
    facts = dict(store.attrs[layout.ATTRIBUTE])
    del facts["slide"]["quirks"]
    store.attrs[layout.ATTRIBUTE] = facts | {"format": 1, "grid": facts["grid"] | grid}


@pytest.fixture
def field(specimen):
    return np.ascontiguousarray(specimen[0][200:456, 300:556])


def test_cells_carry_their_tiles_plane_into_qupath(tmp_path, specimen):
    sharp = specimen[0][200:456]
    stack = np.stack([cv2.GaussianBlur(sharp, (0, 0), 5)] * 3)
    stack[2, :, :928], stack[1, :, 928:] = sharp[:, :928], sharp[:, 928:]
    result = run(write_dicom(tmp_path / "z.dcm", stack), tmp_path / "out", min_score=0)
    planes = {False: set(), True: set()}
    for feature in json.loads(result.files["geojson"].read_text())["features"]:
        x = np.mean(feature["geometry"]["coordinates"][0], axis=0)[0]
        if abs(x - 928) > 20:
            planes[bool(x > 928)].add(feature["geometry"]["plane"]["z"])
    assert planes == {False: {2}, True: {1}}


def test_a_cell_that_is_sharp_only_in_another_plane_of_its_tile_is_found_there(tmp_path, specimen):
    sharp, island = specimen[0][200:600, 300:900], np.s_[100:300, 50:230]
    stack = np.stack([sharp, *[cv2.GaussianBlur(sharp, (0, 0), 9)] * 2])
    stack[0][island], stack[2][island] = stack[1][island], sharp[island]
    flat, stacked = (
        wsi_screen.cells(out=run(path, tmp_path / path.stem, min_score=0).folder.parent).to_pandas()
        for path in (
            write_ome(tmp_path / "a.ome.tif", sharp),
            write_ome(tmp_path / "z.ome.tif", stack, "ZYXS"),
        )
    )
    wanted, found = (
        cells.query("70 < x < 210 and 120 < y < 280 and cell_score > 0.5") for cells in (flat, stacked)
    )
    assert len(wanted) > 3 and share_near(wanted[["x", "y"]].values, found[["x", "y"]].values, 2) == 1
    assert set(found["plane"]) == {2} and set(stacked.query("x > 270")["plane"]) == {0}


def test_an_ome_zarr_folder_gives_the_cells_of_a_tiff(tmp_path, field):
    write_ome_zarr(tmp_path / "slides/a.ome.zarr", [field])
    expected = run(write_ome(tmp_path / "b.ome.tif", field), tmp_path / "tiff", min_score=0)
    found = run(tmp_path / "slides", tmp_path / "zarr", min_score=0)
    assert found.folder.name == "a"
    assert share_near(*(centres_of(rows_of(r.files["csv"])) for r in (expected, found)), 0.1) == 1
    assert wsi_screen.inspect(tmp_path / "slides/a.ome.zarr")["kind"] == "slide"


@pytest.mark.parametrize(("grid", "cause"), [({}, "its channels"), ({"width_px": 200}, "left out a region")])
def test_an_earlier_store_of_a_misread_slide_is_not_added_to(tmp_path, field, grid, cause):
    names = {"Name": ["Blue", "Green", "Red"]}
    path = write_ome(tmp_path / "a.ome.tif", field.transpose(2, 0, 1)[::-1], "CYX", Channel=names)
    as_first_written(run(path, tmp_path / "out"), **grid)
    error = run(path, tmp_path / "out").error
    assert cause in error and "--overwrite" in error
    assert run(path, tmp_path / "out", overwrite=True).error is None
