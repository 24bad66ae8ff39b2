import json
from dataclasses import replace

import numpy as np
import pytest
import shapely

import wsi_screen
from tests.support import qupath_features
from wsi_screen.outputs.qupath_objects import write_cells, write_groups
from wsi_screen.query.encoded import EncodedSlide
from wsi_screen.query.findings import find
from wsi_screen.query.scoring import Scorer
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
    write_groups(tmp_path / "groups.geojson", findings, offset)
    group = json.loads((tmp_path / "groups.geojson").read_text())["features"][0]
    for geometry in (crossed["geometry"], sound["geometry"], sound["nucleusGeometry"], group["geometry"]):
        assert geometry["plane"] == {"c": -1, "z": 2, "t": 0}
