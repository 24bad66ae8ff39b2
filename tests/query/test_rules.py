import numpy as np
import pytest
from typer.testing import CliRunner

import wsi_screen
from tests import measuring
from tests.support import qupath_features, rows_of, write_features
from wsi_screen.cli.main import app
from wsi_screen.heads.head import Head
from wsi_screen.heads.matcher import Matcher

UNEXPLAINED = "Atypical, unexplained"
NILM = "{name: NILM, role: benign, prompts: [small nucleus, abundant cytoplasm]}"


@pytest.fixture
def ask(tmp_path):
    def requery(out, *classes, more="", **options):
        (path := tmp_path / "words.yaml").write_text(f"{more}\nclasses: [{', '.join(classes)}]")
        [result] = wsi_screen.requery(out=out, vocab=path, report=False, **options)
        assert result.error is None
        labels = {row["id"]: row["class"] for row in rows_of(result.files["csv"])}
        return result, {entry["name"]: entry for entry in result.summary["classes"]}, labels

    return requery


def having(labels, name):
    return {cell for cell, label in labels.items() if label == name}


def ids(out, *where):
    return set(wsi_screen.cells(out, where=where, columns=["id"])["id"].to_pylist())


def test_a_class_of_criteria_alone_takes_exactly_the_cells_that_meet_them(measured, ask):
    where = ["nucleus_area_um2 > 15", "nc_ratio <= 0.25", "cell_score >= 0.5"]
    _, classes, labels = ask(measured, NILM, f"{{name: Never embedded, where: {where}}}")
    assert having(labels, "Never embedded") == ids(measured, *where) != set()
    assert (classes["Never embedded"]["trust"], classes["Never embedded"]["where"]) == ("criteria", where)


def test_criteria_narrow_a_class_with_words(measured, ask):
    plain = having(ask(measured, NILM)[2], "NILM")
    _, classes, labels = ask(measured, NILM.replace("}", ", where: [nc_ratio < 1]}"))
    assert set() < having(labels, "NILM") == plain & ids(measured, "nc_ratio < 1") < plain
    assert classes["NILM"]["trust"] == "transferred"


@pytest.mark.parametrize("where", [["nc_ratio > 70"], ["cell_area_um2 > 90", "cell_area_um2 < 9"]])
def test_criteria_that_nothing_can_meet_never_give_a_count_of_zero(measured, ask, where, caplog):
    _, classes, _ = ask(measured, NILM, f"{{name: Slip, where: {where}}}")
    assert classes["Slip"]["count"] is None and "nothing can meet" in classes["Slip"]["not_screened"]
    caplog.clear()
    assert not ids(measured, *where) and not wsi_screen.search("", out=measured, where=where).matches
    assert caplog.text.count("nothing can meet") == 2
    with pytest.raises(wsi_screen.UsageError, match=r"nothing can meet|between 0 and 1"):
        wsi_screen.search(" and ".join(where), out=measured)


def test_a_model_without_the_measurement_says_so(out, ask, caplog):
    plain = ask(out, NILM)[2]
    result, classes, labels = ask(
        out, NILM.replace("}", ", where: [nc_ratio < 1]}"), "{name: Big, where: [nucleus_area_um2 > 1]}"
    )
    assert labels == plain and classes["Big"]["count"] is None and list(result.counts) == ["NILM"]
    assert "'Big' is not screened for" in caplog.text and "criteria of 'NILM' are not applied" in caplog.text
    assert "priority" not in result.summary and "groups_geojson" not in result.files
    assert wsi_screen.requery(out=out, domain="urinary", report=False)[0].summary["notices"] == []


@pytest.mark.parametrize("min_score", [None, 0])
def test_no_vocabulary_hides_an_atypical_cell(measured, ask, min_score):
    atypical = ids(measured, f"atypia >= {measuring.ATYPIA_THRESHOLD}")
    catch_all = "{name: Fine, role: benign, where: [cell_score > 0]}"
    result, classes, labels = ask(measured, catch_all, min_score=min_score)
    assert having(labels, UNEXPLAINED) == atypical != set() and having(labels, "Fine")
    assert classes[UNEXPLAINED]["role"] == "abnormal" and 0 < result.summary["priority"] < 1
    assert all(row["score"] == row[f"score:{row['class']}"] for row in rows_of(result.files["csv"]))

    labels = ask(measured, "{name: Lesion, where: [nc_ratio < 1]}", catch_all, min_score=min_score)[2]
    assert set() < having(labels, UNEXPLAINED) == atypical - having(labels, "Lesion") < atypical


def test_the_users_word_settles_an_unexplained_cell(measured, ask, tmp_path):
    result, _, before = ask(measured, NILM)
    features = [f for f in qupath_features(result.files["geojson"]) if before[f["id"]] == UNEXPLAINED][:2]
    for feature, label in zip(features, ("NILM", f"Not {UNEXPLAINED}"), strict=True):
        feature["properties"]["classification"]["name"] = label
    _, classes, after = ask(measured, NILM, examples=write_features(tmp_path / "mine.geojson", features))
    assert after[features[0]["id"]] == "NILM" and after.get(features[1]["id"]) != UNEXPLAINED
    assert sorted(classes) == [UNEXPLAINED, "NILM"] and having(after, UNEXPLAINED)


class Limited(Matcher):
    def __init__(self, head, classes, use_names):
        super().__init__(head, classes, use_names)
        said = [c.prompts or (text,) for c, text in zip(classes, self.texts, strict=True)]
        self.unread = [tuple(p for p in prompts if p == "dark nucleus") for prompts in said]
        self.is_readable = np.array([u != p for u, p in zip(self.unread, said, strict=True)])
        self.is_findable = np.array([c.role != "organism" for c in classes])


def test_what_cannot_be_read_or_found_gets_words_and_never_a_count(
    measured, ask, monkeypatch, caplog, tmp_path
):
    monkeypatch.setattr(Head, "matcher_type", Limited)
    _, classes, labels = ask(
        measured,
        "{name: LSIL, prompts: [large nucleus, dark nucleus]}",
        "{name: Debris, prompts: [dark nucleus]}",
        "{name: Candida, role: organism, prompts: [small nucleus]}",
        min_score=0,
    )
    assert set(labels.values()) <= {"LSIL", UNEXPLAINED} and classes["LSIL"]["unread"] == ["dark nucleus"]
    assert classes["Debris"]["count"] is None and classes["Candida"]["count"] is None
    assert "Of 'LSIL', measuring cannot read 'dark nucleus'" in caplog.text
    model = measuring.write_model(tmp_path / "model")
    for command in (
        ["requery", "--no-report", "--out", measured, "--vocab"],
        ["vocab", "check", "--model", model],
    ):
        shown = CliRunner().invoke(app, [*map(str, command), str(tmp_path / "words.yaml")]).stdout
        assert [line.split()[0] for line in shown.splitlines() if "not screened for" in line] == [
            "Debris",
            "Candida",
        ]


def test_adequacy_counts_groups_but_not_those_of_other_cells(measured, measured_once, ask):
    largest = measured_once[1].summary["groups"]["largest"]

    def estimate(size, *others):
        rule = f"adequacy: {{description: Groups, classes: [Follicular cell], cells: {size}, groups: 6}}"
        follicular = "{name: Follicular cell, text: Thyroid follicular cell, role: benign}"
        return ask(measured, follicular, *others, more=rule)[0].summary["adequacy"]["estimate"]

    assert (estimate(largest), estimate(largest + 1)) == (1, 0)
    assert estimate(largest, "{name: Leukocyte, role: background, where: [nc_ratio < 1]}") == 0


def test_a_criterion_only_narrows_a_taught_class(measured, ask):
    _, classes, labels = ask(measured, NILM, "{name: Taught, from_examples: true, where: [cell_score > 0]}")
    assert not having(labels, "Taught") and classes["Taught"]["count"] is None
