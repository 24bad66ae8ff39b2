import shutil

import numpy as np
import pytest
from typer.testing import CliRunner

import wsi_screen
from tests.support import qupath_features, rows_of
from wsi_screen.cli.main import app
from wsi_screen.heads.matcher import Matcher
from wsi_screen.query.encoded import EncodedSlide


def test_text_finds_the_best_cells_of_every_store(out):
    shutil.copytree(out / "case", out / "twin")
    result = wsi_screen.search("large nucleus", out=out, top=6)
    assert [match.slide for match in result.matches] == ["case", "twin"] * 3
    assert [row["id"] for row in rows_of(result.folder / "matches.csv")] == [
        match.id for match in result.matches
    ]
    assert len(qupath_features(result.folder / "geojson/twin.geojson")) == 3
    assert (result.folder / "matches.html").read_text().count("data:image/jpeg") == 6


def test_opposite_words_find_opposite_cells(out, minilm):
    def mean_width(text):
        return np.mean([m.box_px[2] - m.box_px[0] for m in wsi_screen.search(text, out=out, top=4).matches])

    assert mean_width("a cell whose nucleus is greatly enlarged") > 1.25 * mean_width(
        "cells with a tiny nucleus"
    )


def test_a_cell_is_shown_apart_from_those_like_it(out):
    rows = {row["id"]: row for row in rows_of(out / "case/cervical.csv")}
    cell = max(rows, key=lambda cell_id: float(rows[cell_id]["score:NILM"]))
    result = wsi_screen.search(like=cell, out=out, top=4)
    matches = result.matches
    assert result.query.id == cell and len({match.id for match in matches} - {cell}) == 4
    assert cell not in (result.folder / "matches.csv").read_text()
    assert {rows[match.id]["class"] for match in matches} == {"NILM"}
    with pytest.raises(wsi_screen.UsageError, match="No store here has"):
        wsi_screen.search(like="0" + cell, out=out)


def test_a_damaged_store_is_named_and_the_rest_are_searched(out):
    shutil.copytree(out / "case", out / "bad")
    (out / "bad/features.zarr/features/c.0.0.0").unlink()
    result = wsi_screen.search("large nucleus", out=out, top=3)
    assert list(result.failures) == ["bad"] and len(result.matches) == 3
    assert "bad was not searched" in (result.folder / "matches.html").read_text()


def test_a_store_of_other_weights_is_named_even_when_it_comes_first(out):
    shutil.copytree(out / "case", out / "twin")
    metadata = shutil.copytree(out / "case", out / "another") / "features.zarr/zarr.json"
    weights = EncodedSlide(metadata.parent).head.sha256
    metadata.write_text(metadata.read_text().replace(weights, "0" * 64))
    cell = rows_of(out / "case/cervical.csv")[0]["id"]
    for question in ({"text": "large nucleus"}, {"like": cell}):
        result = wsi_screen.search(**question, out=out, top=4)
        assert {match.slide for match in result.matches} == {"case", "twin"}
        assert list(result.failures) == ["another"] and "other weights" in result.failures["another"]


def test_criteria_choose_cells_with_or_without_words(measured):
    cells = wsi_screen.cells(measured).to_pylist()
    limit = float(np.median([cell["nucleus_area_um2"] for cell in cells])) + 1e-3
    where = [f"nucleus_area_um2 < {limit}", "nc_ratio > 0"]
    expected = {c["id"] for c in cells if c["nucleus_area_um2"] < limit and c["nc_ratio"] is not None}
    assert 3 < len(expected) < len(cells) / 2
    assert {m.id for m in wsi_screen.search(where=where, out=measured, top=999).matches} == expected
    ranked = [m.id for m in wsi_screen.search("large nucleus", out=measured, top=999).matches]
    both = wsi_screen.search("large nucleus", where=where, out=measured, top=3)
    assert [m.id for m in both.matches] == [cell for cell in ranked if cell in expected][:3]


def test_a_store_without_the_measurement_is_named(out, measured):
    with pytest.raises(wsi_screen.UsageError, match="lite does not measure nc_ratio"):
        wsi_screen.search(where="nc_ratio > 0", out=out)
    shutil.copytree(out / "case", measured / "plain")
    done = CliRunner().invoke(
        app, ["search", str(measured), "--where", "nc_ratio > 0", "--out", str(measured)]
    )
    [table] = measured.glob("searches/*/matches.csv")
    assert done.exit_code == 1 and {row["slide"] for row in rows_of(table)} == {"case"}
    assert "does not measure nc_ratio" in table.with_suffix(".html").read_text()


@pytest.mark.parametrize("is_readable", [True, False])
def test_words_that_the_model_cannot_read_are_named(out, monkeypatch, is_readable):
    def half_literate(self, *arguments):
        literate(self, *arguments)
        self.unread, self.is_readable = [("dark nucleus",)], np.array([is_readable])

    literate = Matcher.__init__
    monkeypatch.setattr(Matcher, "__init__", half_literate)
    result = wsi_screen.search("large nucleus, dark nucleus", out=out, top=3)
    assert "dark nucleus" in result.notices[0] and len(result.matches) == 3 * is_readable
