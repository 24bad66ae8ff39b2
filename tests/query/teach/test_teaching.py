import json
import logging
import shutil

import numpy as np
import pytest
import shapely
from typer.testing import CliRunner

import wsi_screen
from tests.support import annotation, centres_of, qupath_features, rows_of, write_features, write_slide
from wsi_screen.cli.main import app
from wsi_screen.query.encoded import EncodedSlide
from wsi_screen.query.findings import find
from wsi_screen.query.scoring import Scorer
from wsi_screen.query.teach import learning
from wsi_screen.query.teach.decisions import Decision, decision_feature
from wsi_screen.vocabulary.lessons import labels_by_cell
from wsi_screen.vocabulary.loading import load_vocabulary


@pytest.fixture(scope="module")
def cells(screened_once, tmp_path_factory):
    """Every stored cell, as CSV rows and as features, and the sure ones from most to least like NILM."""
    out = tmp_path_factory.mktemp("all")
    [result] = wsi_screen.requery(
        screened_once[1].folder, domain="cervical", out=out, min_score=0, report=False
    )
    rows = rows_of(result.files["csv"])
    sure = [i for i, row in enumerate(rows) if float(row["cell_score"]) > 0.5]
    ranked = sorted(sure, key=lambda i: -float(rows[i]["score:NILM"]))
    return rows, qupath_features(result.files["geojson"]), ranked


@pytest.fixture(scope="module")
def second(tmp_path_factory, specimen):
    """Another slide's folder, whose cells lie where the first one's do."""
    folder = tmp_path_factory.mktemp("second")
    slide = write_slide(folder / "other.svs", (specimen[0] * 0.97).astype(np.uint8))
    return wsi_screen.run(slide, domain="cervical", model="lite", out=folder, report=False)[0].folder


def teach(out, features, **options):
    """The first slide's result, and its cells."""
    path = write_features(out.parent / "examples.geojson", features)
    options = {"domain": "cervical", "min_score": 0} | options
    results = wsi_screen.requery(**options, out=out, examples=path, report=False)
    result = next((r for r in results if r.name == "case"), results[0])
    return result, rows_of(result.files["csv"])


def relabelled(feature, classification):
    return feature | {"properties": feature["properties"] | {"classification": classification}}


def column(rows, name):
    return np.array([float(row[f"score:{name}"]) for row in rows])


def trust_of(result):
    return {entry["name"]: entry["trust"] for entry in result.summary["classes"]}


def lessons(*arguments):
    return CliRunner().invoke(app, ["lessons", *map(str, arguments)], catch_exceptions=False).stdout


def test_five_examples_teach_a_class_that_has_no_text(out, cells, caplog):
    _, features, ranked = cells
    plain = (out / "case/cervical.csv").read_bytes()
    split_by_qupath = {"names": ["High N", "C ratio"]}
    with caplog.at_level(logging.INFO, "wsi_screen"):
        result, rows = teach(out, [relabelled(features[i], split_by_qupath) for i in ranked[-10::2]])
    scores = column(rows, "High N:C ratio")
    assert scores[ranked[-9::2]].mean() > scores[ranked[:10]].mean() + 0.25
    assert trust_of(result)["High N:C ratio"] == "examples"
    changed = sum(old["class"] != new["class"] for old, new in zip(cells[0], rows, strict=True))
    assert f" {changed} cell(s) changed class" in caplog.text and "of its 5" in caplog.text
    assert result.files["csv"].name == "cervical-examples.csv"
    assert (out / "case/cervical.csv").read_bytes() == plain
    saved = out / "cervical-examples.yaml"
    [reused] = wsi_screen.requery(vocab=saved, out=out, min_score=0, name="reused", report=False)
    assert rows_of(reused.files["csv"]) == rows


@pytest.mark.parametrize("draw", [lambda p: p, lambda p: p.buffer(14).envelope, lambda p: p.buffer(12)])
def test_points_boxes_and_outlines_name_the_cell_under_them(out, cells, draw):
    rows, _, ranked = cells
    shapes = [annotation(draw(shapely.Point(p + 1)), "Mine") for p in centres_of(rows)[ranked[:5]]]
    teach(out, [*shapes, annotation(shapely.box(0, 0, 1300, 800), "Region*")])
    taught = labels_by_cell(load_vocabulary(out / "cervical-examples.yaml").lessons)
    assert taught == {rows[i]["id"]: ["Mine"] for i in ranked[:5]}


def test_what_is_said_of_a_cell_overrides_the_area_round_it(out, cells):
    _, features, ranked = cells
    area = annotation(shapely.box(0, 0, 1300, 800), "Ignore*")
    _, rows = teach(out, [relabelled(features[ranked[0]], "LSIL"), area])
    assert [rows[i]["class"] for i in ranked] == ["LSIL"] + ["Ignore*"] * (len(ranked) - 1)


def assert_each_rejection_is_local(encoded, vocabulary, name):
    def members(words):
        findings = find(encoded, Scorer(encoded.head, words))
        cells = findings.cells[findings.members(findings.scorer.vocabulary.index_of(name))]
        return np.array(encoded.ids(cells))[np.argsort(cells.score)].tolist()

    before = members(vocabulary)
    assert len(before) > 8
    for cell in (before[0], before[len(before) // 2], before[-1]):
        after = members(learning.learn(vocabulary, [Decision(f"Not {name}", cell)], {"": encoded}).vocabulary)
        assert cell not in after and len(set(after) & set(before)) >= 0.8 * (len(before) - 1)


def test_a_rejection_takes_its_cell_and_spares_the_class(out, cells):
    rows, _, ranked = cells
    encoded, cervical = EncodedSlide(out / "case/features.zarr", keep=True), load_vocabulary("cervical")
    assert_each_rejection_is_local(encoded, cervical, "NILM")
    mine = [Decision("Mine", rows[i]["id"]) for i in ranked[:6]]
    assert_each_rejection_is_local(encoded, learning.learn(cervical, mine, {"": encoded}).vocabulary, "Mine")


def test_only_the_class_that_was_moved_changes_and_it_says_so(out, cells):
    before, features, ranked = cells
    result, after = teach(out, [relabelled(features[i], "Not NILM") for i in ranked[:2]])
    assert (column(after, "NILM")[ranked[:2]] == 0).all()
    assert (column(after, "LSIL") == column(before, "LSIL")).all()
    assert (trust_of(result)["NILM"], trust_of(result)["LSIL"]) == ("examples", "trained")


def test_rounds_add_up_as_if_given_in_one_file_and_can_be_withdrawn(out, cells):
    before, features, ranked = cells
    first = [relabelled(features[i], "Not NILM") for i in ranked[:2]] + [
        relabelled(features[ranked[2]], "LSIL")
    ]
    later = [relabelled(features[i], "Mine") for i in [*ranked[-4:], ranked[2]]]
    _, together = teach(out, first + later, name="once")
    _, after_first = teach(out, first)
    saved = out / "cervical-examples.yaml"
    assert teach(out, later, domain=None, vocab=saved)[1] == together
    assert teach(out, later)[1] == together != after_first

    listed = lessons("list", saved)
    assert before[ranked[0]]["id"] in listed and "7 decision(s)" in listed
    with pytest.raises(wsi_screen.UsageError, match="nothing was withdrawn"):
        lessons("withdraw", saved, "Mine", "Yours")
    assert "1 decision(s)" in lessons("withdraw", saved, "mine", before[ranked[0]]["id"])
    [withdrawn] = wsi_screen.requery(vocab=saved, out=out, min_score=0, report=False)
    assert rows_of(withdrawn.files["csv"]) == teach(out, first[1:2], name="one")[1]


def test_lessons_add_up_over_slides_and_outlive_their_store(out, cells, second):
    _, features, ranked = cells
    teach(out, [relabelled(features[i], "Mine") for i in ranked[:4]])
    shutil.rmtree(out / "case")
    theirs = qupath_features(shutil.copytree(second, out / "other") / "cervical.geojson")
    result, _ = teach(out, [relabelled(theirs[0], "Yours")])
    assert result.counts["Mine"] >= 4 and result.counts["Yours"] >= 1


def test_decisions_are_never_applied_to_another_slide(out, cells, second):
    rows, features, ranked = cells
    released = [relabelled(features[i], "HSIL") for i in ranked[:3]]
    pixels = EncodedSlide(out / "case/features.zarr").provenance.slide["fingerprint"]
    box = [rows[ranked[0]][edge] for edge in ("x1", "y1", "x2", "y2")]
    by_another_model = decision_feature("LSIL", "00000000-0000-8000-a000-000000000001", box, "case", pixels)
    point = annotation(shapely.Point(centres_of(rows)[ranked[5]]), "HSIL")
    for foreign in (released, [by_another_model], [*released, point]):
        with pytest.raises(wsi_screen.UsageError, match="whose store is not among"):
            teach(out, foreign, stores=second)
    shutil.copytree(second, out / "another")
    with pytest.raises(wsi_screen.UsageError, match="which slide it was drawn on"):
        teach(out, [point])
    teach(out, [by_another_model])
    taught = labels_by_cell(load_vocabulary(out / "cervical-examples.yaml").lessons)
    assert taught == {rows[ranked[0]]["id"]: ["LSIL"]}


@pytest.mark.parametrize("lost", ["zarr.json", "features/c.0.0.0"])
def test_another_slides_damaged_store_is_named_and_stops_nothing(out, cells, second, caplog, lost):
    _, features, ranked = cells
    theirs = qupath_features(shutil.copytree(second, out / "bad") / "cervical.geojson")
    teach(out, [relabelled(theirs[0], "Mine")])
    (out / "bad/features.zarr" / lost).write_text("{")
    _, rows = teach(out, [relabelled(features[ranked[0]], "LSIL")])
    assert rows[ranked[0]]["class"] == "LSIL" and "bad failed" in caplog.text


def test_accuracy_is_of_examples_left_out(out, cells):
    rows, _, ranked = cells
    slides = {"case": EncodedSlide(out / "case/features.zarr", keep=True)}

    def found(labels, chosen):
        given = [Decision(label, rows[i]["id"]) for label, i in zip(labels, chosen, strict=True)]
        reports = learning.learn(load_vocabulary("novel"), given, slides).classes
        return sum(report.members_found for report in reports)

    chosen = ranked[:8] + ranked[-8:]
    assert found("A" * 8 + "B" * 8, chosen) >= 12 > found("AB" * 8, chosen)


def test_every_decision_holds_beyond_the_examples_that_are_kept(out, cells, monkeypatch):
    monkeypatch.setattr(learning, "MAX_EXAMPLES", 4)
    _, features, ranked = cells
    _, rows = teach(out, [relabelled(features[i], "AB"[n % 2]) for n, i in enumerate(ranked[:12])])
    assert "".join(rows[i]["class"] for i in ranked[:12]) == "AB" * 6
    assert len(load_vocabulary(out / "cervical-examples.yaml").lessons[0].examples) == 4


def test_offered_cells_teach_only_once_classified_and_are_not_offered_again(out):
    lessons("offer", "--domain", "cervical", "--out", out, "--top", 4)
    offered = json.loads((out / "case/cervical.offered.geojson").read_text())["features"]
    with pytest.raises(wsi_screen.UsageError, match="no cell that you classified"):
        teach(out, offered)
    teach(out, [relabelled(feature, "Not LSIL") for feature in offered])
    lessons("offer", "--vocab", out / "cervical-examples.yaml", "--out", out, "--top", 4, "--class", "NILM")
    again = json.loads((out / "case/cervical-examples.offered.geojson").read_text())["features"]
    assert len({feature["id"] for feature in offered + again}) == 8


def test_a_wholesale_export_teaches_only_what_was_changed(out, cells):
    features, first = list(cells[1]), cells[2][0]
    features[first] = relabelled(features[first], "LSIL")
    result, _ = teach(out, features)
    assert {e["name"]: e["examples"] for e in result.summary["classes"] if e["examples"]} == {"LSIL": 1}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (json.dumps([annotation(shapely.Point(5, 5), "Mine")]), "none of its objects"),
        (json.dumps(annotation(shapely.Point(600, 400))), "no cell that you classified"),
        (json.dumps(annotation(shapely.box(0, 0, 900, 700), "Not Koilocyte")), "that the vocabulary lacks"),
        ('{"type": "Feature", "geometry": {"type": "Polygon"}}', "malformed"),
        ("not json", "not readable as GeoJSON"),
    ],
)
def test_useless_examples_are_refused(out, content, message):
    (out / "e.geojson").write_text(content)
    with pytest.raises(wsi_screen.UsageError, match=message):
        wsi_screen.requery(domain="cervical", out=out, examples=out / "e.geojson")


def test_damaged_lessons_are_named_by_their_line(out, cells):
    teach(out, [relabelled(cells[1][0], "Mine")])
    saved = out / "cervical-examples.yaml"
    saved.write_text(saved.read_text().replace("embedding: ", "embedding: AAAA"))
    with pytest.raises(wsi_screen.UsageError, match=r"line \d+: this slide's lessons are damaged"):
        load_vocabulary(saved)


def test_a_rejection_spares_the_class_on_a_real_pap_smear(data, tmp_path):
    field = data / "train/cric/images/cric_070.jpg"
    [result] = wsi_screen.run(field, domain="cervical", model="lite", mpp=0.247, out=tmp_path, report=False)
    encoded = EncodedSlide(result.folder / "features.zarr", keep=True)
    assert_each_rejection_is_local(encoded, load_vocabulary("cervical"), "LSIL")


def test_three_examples_on_one_real_slide_do_not_flood_another(data, tmp_path):
    def screened(path, mpp=None):
        [result] = wsi_screen.run(path, domain="cervical", model="lite", mpp=mpp, out=tmp_path, report=False)
        return EncodedSlide(result.folder / "features.zarr", keep=True)

    fluid = screened(data / "slides/csf-breast-pap-small.svs")
    smear = screened(data / "train/cric/images/cric_070.jpg", 0.247)
    scorer = Scorer(fluid.head, cervical := load_vocabulary("cervical"))
    index, cells = scorer.vocabulary.index_of("Neutrophil"), find(fluid, scorer).cells
    best = cells[np.argsort(-cells.scores[:, index])[:3]]
    given = [Decision("Neutrophil", cell) for cell in fluid.ids(best)]
    taught = Scorer(fluid.head, learning.learn(cervical, given, {"": fluid}).vocabulary)
    before, after = find(smear, scorer), find(smear, taught)
    assert len(np.setdiff1d(after.members(index), before.members(index))) <= 0.05 * len(before.cells)
