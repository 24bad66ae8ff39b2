import shutil

import numpy as np
import pytest

import wsi_screen
from tests.support import qupath_features, rows_of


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


def test_a_cell_is_most_like_itself_and_then_like_its_kind(out):
    rows = {row["id"]: row for row in rows_of(out / "case/cervical.csv")}
    cell = max(rows, key=lambda cell_id: float(rows[cell_id]["score:NILM"]))
    matches = wsi_screen.search(like=cell, out=out, top=4).matches
    assert (matches[0].id, matches[0].score) == (cell, pytest.approx(1))
    assert {rows[match.id]["class"] for match in matches} == {"NILM"}
    with pytest.raises(wsi_screen.UsageError, match="No store here has"):
        wsi_screen.search(like="0" + cell, out=out)


def test_a_damaged_store_is_named_and_the_rest_are_searched(out):
    shutil.copytree(out / "case", out / "bad")
    (out / "bad/features.zarr/features/c.0.0.0").unlink()
    result = wsi_screen.search("large nucleus", out=out, top=3)
    assert list(result.failures) == ["bad"] and len(result.matches) == 3
    assert "bad was not searched" in (result.folder / "matches.html").read_text()
