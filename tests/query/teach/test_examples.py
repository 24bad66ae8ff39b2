import json

import numpy as np
import pytest
import shapely

import wsi_screen
from tests.support import annotation, centres_of, qupath_features, rows_of, write_features
from wsi_screen.query.teach import examples as examples_module
from wsi_screen.query.teach.lessons import learn


@pytest.fixture
def cells(out):
    """Every stored cell, as CSV rows and as features, and the sure ones from small to large."""
    [result] = wsi_screen.requery(domain="cervical", out=out, min_score=0, name="all", report=False)
    rows = rows_of(result.files["csv"])
    sure = [i for i, row in enumerate(rows) if float(row["cell_score"]) > 0.5]
    return (
        rows,
        qupath_features(result.files["geojson"]),
        sorted(sure, key=lambda i: -float(rows[i]["score:NILM"])),
    )


def teach(out, features, **options):
    path = write_features(out.parent / "examples.geojson", features)
    [result] = wsi_screen.requery(
        **{"domain": "cervical"} | options, out=out, examples=path, min_score=0, report=False
    )
    return result, rows_of(result.files["csv"])


def relabelled(feature, classification):
    return feature | {"properties": feature["properties"] | {"classification": classification}}


def test_five_examples_teach_a_class_that_has_no_text(out, cells):
    _, features, ranked = cells
    plain = (out / "case/cervical.csv").read_bytes()
    split_by_qupath = {"names": ["High N", "C ratio"]}
    result, rows = teach(out, [relabelled(features[i], split_by_qupath) for i in ranked[-10::2]])
    scores = np.array([float(row["score:High N:C ratio"]) for row in rows])
    assert scores[ranked[-9::2]].mean() > scores[ranked[:10]].mean() + 0.25
    assert {entry["name"]: entry["trust"] for entry in result.summary["classes"]}[
        "High N:C ratio"
    ] == "examples"
    assert (
        result.files["csv"].name == "cervical-examples.csv"
        and (out / "case/cervical.csv").read_bytes() == plain
    )

    [reused] = wsi_screen.requery(
        vocab=out / "cervical-examples.yaml", out=out, min_score=0, name="reused", report=False
    )
    assert rows_of(reused.files["csv"]) == rows
    exported = [
        f
        for f in qupath_features(result.files["geojson"])
        if "High" in f["properties"]["classification"]["name"]
    ]
    second, _ = teach(out, exported[:3], domain=None, vocab=out / "cervical-examples.yaml")
    assert second.counts.keys() == result.counts.keys()


@pytest.mark.parametrize("draw", [lambda p: p, lambda p: p.buffer(14).envelope, lambda p: p.buffer(12)])
def test_points_boxes_and_outlines_teach_what_the_detections_do(out, cells, draw):
    rows, features, ranked = cells
    chosen = ranked[:5]
    _, by_id = teach(out, [relabelled(features[i], "Mine") for i in chosen])
    _, drawn = teach(out, [annotation(draw(shapely.Point(p + 1)), "Mine") for p in centres_of(rows)[chosen]])
    assert [float(r["score:Mine"]) for r in drawn] == pytest.approx(
        [float(r["score:Mine"]) for r in by_id], abs=0.01
    )


def test_rejecting_cells_lowers_only_that_class(out, cells):
    before, features, ranked = cells
    _, after = teach(out, [relabelled(features[i], "Not NILM") for i in ranked[:5]])
    assert all(float(after[i]["score:NILM"]) < float(before[i]["score:NILM"]) - 0.15 for i in ranked[:5])
    assert [row["score:LSIL"] for row in after] == [row["score:LSIL"] for row in before]


@pytest.mark.parametrize("telling", [np.s_[:8], np.s_[8:]], ids=["the cell", "its group"])
def test_surroundings_are_learned_from_only_where_examples_agree_in_them(telling):
    rng, labels = np.random.default_rng(0), np.arange(400) % 2
    embeddings = rng.normal(size=(400, 40)) * np.repeat([1, 3], [8, 32])
    embeddings[:, telling] += (labels[:, None] - 0.5) * 2.5
    no_text, kinds = np.zeros((400, 2)), ["unknown"] * 2
    lessons = learn(embeddings[:10], no_text[:10], np.eye(2)[labels[:10]], embeddings, no_text, kinds, 32)
    logits = embeddings @ np.array([own.weights for own in lessons]).T + [own.bias for own in lessons]
    assert (logits.argmax(axis=1) == labels).mean() > 0.9


def test_a_wholesale_export_teaches_only_what_was_changed(out, cells, monkeypatch, caplog):
    monkeypatch.setattr(examples_module, "_MAX_UNTOUCHED", 10)
    _, features, ranked = cells
    features[ranked[0]] = relabelled(features[ranked[0]], "LSIL")
    result, _ = teach(out, features)
    assert {entry["name"]: entry["examples"] for entry in result.summary["classes"] if entry["examples"]} == {
        "LSIL": 1
    }
    assert "still have their predicted class" in caplog.text


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (json.dumps([annotation(shapely.Point(5, 5), "Mine")]), "none of its objects"),
        (json.dumps(annotation(shapely.Point(600, 400))), "no cell that you classified"),
        ('{"type": "Feature", "geometry": {"type": "Polygon"}}', "malformed"),
        ("not json", "not readable as GeoJSON"),
    ],
)
def test_useless_examples_are_refused(out, content, message):
    (out / "e.geojson").write_text(content)
    with pytest.raises(wsi_screen.UsageError, match=message):
        wsi_screen.requery(domain="cervical", out=out, examples=out / "e.geojson")
