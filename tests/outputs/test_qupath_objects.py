import json
from dataclasses import replace

import numpy as np
import pytest
import shapely

import wsi_screen
from tests.support import qupath_features, rows_of
from wsi_screen.outputs.qupath_objects import write_cells, write_groups, write_reviewed
from wsi_screen.query.encoded import EncodedSlide
from wsi_screen.query.findings import find
from wsi_screen.query.scoring import Scorer
from wsi_screen.qupath import read_labels
from wsi_screen.review.desk import Choice, Desk
from wsi_screen.review.result import reviewed
from wsi_screen.vocabulary.lessons import NOT_A_FINDING
from wsi_screen.vocabulary.loading import load_vocabulary


def test_measured_cells_are_cell_objects_with_a_nucleus(measured):
    table = {cell["id"]: cell for cell in wsi_screen.cells(measured).to_pylist()}
    for name in ("cervical.geojson", "cervical.top.geojson"):
        features = qupath_features(measured / "case" / name)
        assert {"nc_ratio" in f["properties"]["measurements"] for f in features} == {True, False}
        for feature in features:
            cell, numbers = table[feature["id"]], feature["properties"]["measurements"]
            body, nucleus = (shapely.geometry.shape(feature[key]) for key in ("geometry", "nucleusGeometry"))
            assert nucleus.centroid.coords[0] == pytest.approx((cell["x"], cell["y"]), abs=0.1)
            assert nucleus.area * 0.25**2 == pytest.approx(numbers["nucleus_area_um2"], rel=0.02)
            assert nucleus.area / body.area == pytest.approx(numbers.get("nc_ratio", 1), rel=0.02)


def test_groups_enclose_their_cells_and_count_them(measured):
    cells = wsi_screen.cells(measured).to_pylist()
    groups = json.loads((measured / "case/cervical.groups.geojson").read_text())["features"]
    assert len(groups) == len({cell["group"] for cell in cells} - {None}) > 0
    for group in groups:
        numbers = group["properties"]["measurements"]
        own = [cell for cell in cells if cell["group"] == numbers["Group"]]
        assert {cell["group_size"] for cell in own} == {len(own)} == {numbers["Nuclei"]}
        points = shapely.points([(c["x"], c["y"]) for c in own])
        assert shapely.dwithin(shapely.geometry.shape(group["geometry"]), points, 8).all()


def test_planes_and_offsets_are_kept_and_a_crossed_outline_becomes_a_box(measured, tmp_path):
    encoded = EncodedSlide(measured / "case/features.zarr")
    findings = find(encoded, Scorer(encoded.head, load_vocabulary("cervical")))
    cells, offset = findings.cells, np.array([1000, 50])
    outlines = {name: cells[name].copy() for name in ("nucleus", "cytoplasm")}
    for points in outlines.values():
        points[0, [0, 12]] = points[0, [12, 0]]
    findings = replace(findings, cells=cells.add(plane=np.full(len(cells), 2), **outlines))
    write_cells(tmp_path / "cells.geojson", findings, np.arange(2), offset)
    crossed, sound = qupath_features(tmp_path / "cells.geojson")
    assert shapely.geometry.shape(crossed["geometry"]).bounds == pytest.approx(
        cells.box_px[0] + np.tile(offset, 2), abs=0.06
    )
    assert sound["nucleusGeometry"]["coordinates"][0][0] == pytest.approx(
        cells["nucleus"][1, 0] + offset, abs=0.06
    )
    vars(findings)["groups"] = findings.groups.add(plane=np.full(len(findings.groups), 2))
    write_groups(tmp_path / "groups.geojson", findings, offset)
    group = json.loads((tmp_path / "groups.geojson").read_text())["features"][0]
    for geometry in (crossed["geometry"], sound["geometry"], sound["nucleusGeometry"], group["geometry"]):
        assert geometry["plane"] == {"c": -1, "z": 2, "t": 0}


def test_an_untouched_object_is_told_from_a_corrected_one_without_metadata(measured, tmp_path):
    for name in ("cervical.geojson", "cervical.groups.geojson"):
        document = json.loads((measured / "case" / name).read_text())
        assert document["shows"] == "model"
        assert not any("metadata" in feature["properties"] for feature in document["features"])
        document["features"][0]["properties"]["classification"] = {"name": "Mine", "color": [0, 0, 0]}
        (tmp_path / name).write_text(json.dumps(document))
        assert [item.label for item in read_labels(tmp_path / name)] == ["Mine"]


def test_the_reviewed_file_shows_decisions_on_cells_and_groups_locked(measured, tmp_path):
    encoded, vocabulary = EncodedSlide(measured / "case/features.zarr"), load_vocabulary("cervical")
    findings, desk = find(encoded, Scorer(encoded.head, vocabulary)), Desk(measured)
    ids = encoded.ids(findings.cells[:2]) + encoded.ids(findings.groups[:1])
    decided = dict(zip(ids, ["LSIL", NOT_A_FINDING, "ASC-H"], strict=True))
    desk.decide(findings.scorer.vocabulary, [Choice("case", encoded, *pair) for pair in decided.items()])
    write_reviewed(tmp_path / "r.geojson", findings, reviewed(findings, desk.journal), np.zeros(2))
    assert json.loads((tmp_path / "r.geojson").read_text())["shows"] == "reviewed"
    assert {item.id: item.label for item in read_labels(tmp_path / "r.geojson")} == decided


def test_a_class_that_is_not_screened_for_has_no_score(measured):
    (path := measured / "words.yaml").write_text("classes: [NILM, {name: Mine, from_examples: true}]")
    [result] = wsi_screen.requery(out=measured, vocab=path, report=False)
    for table in ("words.csv", "words.groups.csv"):
        rows = rows_of(result.folder / table)
        assert {row["score:Mine"] for row in rows} == {""} and all(row["score:NILM"] for row in rows)
