"""We replace only what we wrote."""

import pytest
import zarr

import wsi_screen

OPTIONS = {"domain": "cervical", "report": False}


@pytest.mark.parametrize("suffix", [".geojson", ".json", ".csv", ".html", ".geojson.gz"])
def test_a_users_file_with_the_name_of_a_result_is_kept(slide, out, suffix):
    (theirs := out / f"case/case{suffix}").write_text("{}")
    [screened] = wsi_screen.run(slide, out=out, name="case", model="lite", overwrite=True, **OPTIONS)
    [requeried] = wsi_screen.requery(out=out, name="case", **OPTIONS)
    assert str(theirs) in screened.error and str(theirs) in requeried.error
    assert theirs.read_text() == "{}"


def test_results_that_lost_their_summary_are_still_ours(out):
    (out / "case/cervical.json").unlink()
    assert wsi_screen.requery(out=out, **OPTIONS)[0].error is None


@pytest.mark.parametrize("zarr_format", [2, 3])
def test_another_programs_array_is_kept(slide, tmp_path, zarr_format):
    theirs = tmp_path / "case/features.zarr"
    zarr.create_array(theirs, shape=(3,), dtype="f4", zarr_format=zarr_format)
    [result] = wsi_screen.run(slide, out=tmp_path, model="lite", overwrite=True, **OPTIONS)
    assert "another program" in result.error and zarr.open_array(theirs).shape == (3,)
