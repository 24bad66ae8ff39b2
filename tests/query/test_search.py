import shutil
from dataclasses import replace

import numpy as np
import pytest
from typer.testing import CliRunner

import wsi_screen
from tests.encoders import mean_colour
from tests.support import qupath_features, rows_of
from wsi_screen.cli.main import app
from wsi_screen.heads.matcher import Matcher
from wsi_screen.query.encoded import EncodedSlide
from wsi_screen.query.findings import find
from wsi_screen.query.scoring import Scorer
from wsi_screen.query.search import Query
from wsi_screen.vocabulary.loading import from_yaml, load_vocabulary
from wsi_screen.vocabulary.writing import to_yaml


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


def test_criteria_may_stand_in_the_text(measured):
    plain = wsi_screen.search("large nucleus", where="nc_ratio < 0.99", out=measured)
    prose = wsi_screen.search("large nucleus with N:C ratio under 99%", out=measured)
    assert plain.matches == prose.matches != []
    assert [str(reading) for reading in prose.readings][1:] == ["nc_ratio < 0.99"]


def test_a_measurement_of_groups_or_the_id_of_one_asks_for_groups(measured):
    groups = wsi_screen.search(where="at least 3 nuclei", out=measured)
    assert groups.table == "groups" and groups.matches
    assert wsi_screen.search(like=groups.matches[0].id, out=measured).table == "groups"
    by_words = wsi_screen.search("large nucleus", table="groups", out=measured)
    assert {match.id for match in by_words.matches} == {match.id for match in groups.matches}
    with pytest.raises(wsi_screen.UsageError, match="Groups have no nc_ratio"):
        wsi_screen.search(where="nc_ratio > 0.5", table="groups", out=measured)


def test_an_added_embedding_answers_examples_and_refuses_words(out):
    [made] = wsi_screen.embed(out, encoder=mean_colour, table="patches")
    encoded = EncodedSlide(made.store)
    patch = encoded.ids(encoded.rows("patches"))[0]
    result = wsi_screen.search(like=patch, embedding=made.name, out=out, top=3)
    assert result.table == "patches" and {encoded.table_of(m.id) for m in result.matches} == {"patches"}
    with pytest.raises(wsi_screen.UsageError, match="reads no text"):
        wsi_screen.search("large nucleus", table="patches", out=out)


@pytest.fixture(scope="module")
def by_morph(screened_once, tmp_path_factory):
    [result] = wsi_screen.run(
        screened_once[0], domain="cervical", out=tmp_path_factory.mktemp("m"), report=False
    )
    return result.folder


def test_the_command_shows_its_reading_and_refuses_what_it_cannot_read(by_morph, tmp_path):
    def search(*words):
        return CliRunner().invoke(app, ["search", *map(str, words), str(by_morph), "--out", str(tmp_path)])

    assert "LSIL, perinuclear halo" in search("koilocytes").stdout
    assert search("comets").exit_code == 2
    (terms := tmp_path / "terms.yaml").write_text("comet: very elongated cell")
    assert "elongated cell (marked)" in search("--glossary", terms, "comets").stdout
    refused = wsi_screen.search("nuclear grooves", by_morph, out=tmp_path)
    assert refused.matches == [] and "does not see nuclear grooves" in refused.refusal
    assert wsi_screen.search("honeycomb sheets", by_morph, out=tmp_path).table == "groups"


def test_a_question_kept_as_a_class_takes_its_best_cells(by_morph):
    encoded, query = EncodedSlide(by_morph / "features.zarr"), Query.parse("large dark nucleus")
    bank = load_vocabulary("cervical")
    kept = replace(bank, classes=(*bank.classes, replace(query.as_class(encoded), name="Kept")))
    members = find(encoded, Scorer(encoded.head, from_yaml(to_yaml(kept), "kept"))).members(len(bank.classes))
    assert 12 <= len(members) < len(encoded.table) / 2
    assert {*members} == {*np.argsort(-query.scored(encoded).score)[: len(members)]}
