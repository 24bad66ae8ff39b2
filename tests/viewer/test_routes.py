"""The server's answers, against the files that the commands write."""

import json
import shutil
import subprocess

import numpy as np
import pytest
import simplejpeg

import wsi_screen
from tests.serving import Client, serving
from tests.support import COMMAND, DATA, qupath_features, rows_of, started


def lines_of(response):
    return [json.loads(line) for line in response.text.splitlines()]


def test_the_gallery_has_every_cell_of_the_stored_results(viewer, out):
    stored = [row for row in rows_of(out / "case/cervical.csv") if row["class"] == "NILM"]
    listed = []
    while len(listed) < len(stored):
        listed += viewer.cells(**{"class": "NILM", "from": len(listed)})
    assert len(stored) > 48 and sorted(cell["id"] for cell in listed) == sorted(row["id"] for row in stored)
    assert (np.diff([cell["score"] for cell in listed]) <= 0).all()
    summary = json.loads((out / "case/cervical.json").read_text())
    assert viewer.counts() == {entry["name"]: entry["count"] for entry in summary["classes"]}
    assert not (out / "review.sqlite").exists()


def test_sorting_and_filtering_by_a_measurement(viewer):
    cells = viewer.cells(set="all", sort="box_side_um", order="reversed", where="Box side>=8 and score>=0.3")
    sides = [(c["box"][2] - c["box"][0] + c["box"][3] - c["box"][1]) / 4 for c in cells]
    assert len(cells) > 5 and min(sides) > 7.9 and (np.diff(sides) > -0.1).all()
    assert min(cell["score"] for cell in cells) >= 0.3


def test_asking_agrees_with_the_search_command(viewer, out):
    expected = [match.id for match in wsi_screen.search("dark nucleus", out=out, top=10).matches]
    assert [cell["id"] for cell in viewer.cells(ask="dark nucleus")[:10]] == expected
    like = [match.id for match in wsi_screen.search(like=expected[0], out=out, top=10).matches]
    assert [cell["id"] for cell in viewer.cells(like=expected[0])[:10]] == like


def test_the_cohort_and_its_search_name_a_slide_that_is_left_out(two_slides, viewer):
    *progress, last = lines_of(viewer.get("cohort"))
    assert [line["done"] for line in progress] == [1, 2, 3]
    lost, case, _ = last["answer"]["slides"]
    assert lost["name"] == "lost" and "store is gone" in lost["error"]
    assert case["alerts"][0]["title"] == "Low cellularity."
    found = lines_of(viewer.get("search", ask="dark nucleus"))[-1]["answer"]
    assert {cell["slide"] for cell in found["cells"]} == {"case", "twin"}
    assert found["alerts"][0]["title"] == "lost was not searched."


def test_a_tile_shows_the_slides_own_pixels(viewer, specimen):
    for level, column, row in ((0, 2, 1), (1, 1, 0)):
        tile = simplejpeg.decode_jpeg(viewer.get("tile", level=level, column=column, row=row).content)
        expected = specimen[0][:: 2**level, :: 2**level][256 * row :, 256 * column :][:256, :256]
        assert np.abs(tile.astype(int) - expected).mean() < 4


def test_marks_are_outlines_close_up_and_density_from_afar(viewer):
    field = {"x1": 0, "y1": 0, "x2": 1300, "y2": 800, "bin_px": 200, "class": "NILM"}
    count, cells = viewer.counts()["NILM"], viewer.get("marks", outlines=True, **field).json()["cells"]
    assert sum(cell["isListed"] for cell in cells) == count < len(cells)
    assert (
        sum(spot[2] for spot in viewer.get("marks", outlines=False, **field).json()["density"]["spots"])
        == count
    )


def test_review_progress_and_the_report_follow_the_decisions(viewer):
    [normal] = (entry for entry in viewer.get("slide").json()["classes"] if entry["name"] == "NILM")
    vocab = viewer.post("vocabulary/edit", name="NILM", role="abnormal", prompts=normal["prompts"])["vocab"]
    cell = next(cell for cell in viewer.cells(set="offered", vocab=vocab) if cell["className"] == "NILM")
    viewer.decide({cell["id"]: "Looked at"}, vocab=vocab)
    [slide] = lines_of(viewer.get("cohort", vocab=vocab))[-1]["answer"]["slides"]
    assert slide["review"] == viewer.get("progress", vocab=vocab).json()["review"]
    assert slide["review"] == {"done": 1, "of": normal["count"]}
    assert cell["id"] not in [offered["id"] for offered in viewer.cells(set="offered", vocab=vocab)]
    assert '"label": "Looked at"' in viewer.get("report.html", vocab=vocab).text


def test_undo_returns_to_the_label_before(viewer):
    first, second = (cell["id"] for cell in viewer.cells(set="all")[:2])
    viewer.decide({first: "LSIL"})
    both = viewer.decide({first: "x'); DROP TABLE mark; --", second: "NILM"})
    assert viewer.get("labels").json() == {first: "x'); DROP TABLE mark; --", second: "NILM"}
    viewer.post("undo", act=both)
    assert viewer.get("labels").json() == {first: "LSIL"}
    assert [cell["id"] for cell in viewer.cells(set="all", show="decided")] == [first]


def test_a_confirmed_decision_survives_a_kill(out):
    with started([*COMMAND, "view", out, "--no-browser"], stdout=subprocess.PIPE, text=True) as process:
        client = Client(process.stdout.readline().strip())
        cell = client.cells(set="all")[0]["id"]
        client.decide({cell: "LSIL"})
    with serving(out) as viewer:
        assert viewer.get("labels").json() == {cell: "LSIL"}


def test_decisions_follow_their_cells_when_a_rerun_changes_the_ids(viewer, slide, out):
    cell = viewer.cells(**{"class": "NILM"})[0]
    viewer.decide({cell["id"]: "LSIL"})
    wsi_screen.run(
        slide, domain="cervical", model="lite", out=out, overwrite=True, lossless=True, report=False
    )
    [found] = viewer.cells(set="all", show="decided")
    assert found["id"] != cell["id"] and viewer.get("labels").json() == {found["id"]: "LSIL"}
    assert (found["x"], found["y"]) == pytest.approx((cell["x"], cell["y"]), abs=3)


def test_learning_agrees_with_requery_and_can_be_taken_back(viewer, out, tmp_path):
    before, cells = viewer.counts(), [cell["id"] for cell in viewer.cells(**{"class": "Neutrophil"})[:4]]
    act = viewer.decide(dict.fromkeys(cells, "Pus: cell"))
    learned = viewer.post("learn")
    after = viewer.counts(vocab=learned["vocab"])
    assert after["Pus: cell"] >= 4 and learned["classes"][0]["leftOut"].startswith("finds")
    moved = viewer.get("gallery", set="moved", vocab=learned["vocab"]).json()
    assert moved["total"] == learned["moved"] >= after["Pus: cell"]

    (exported := tmp_path / "decisions.geojson").write_bytes(viewer.get("decisions.geojson").content)
    assert [feature["id"] for feature in qupath_features(exported)] == cells
    [taught] = wsi_screen.requery(domain="cervical", examples=exported, out=out, report=False)
    assert list(taught.counts.values()) == list(after.values())

    assert viewer.get("lessons", vocab=learned["vocab"]).json() == [
        {"label": "Pus: cell", "cells": 4, "slides": 1}
    ]
    assert (
        viewer.counts(vocab=viewer.post("withdraw", vocab=learned["vocab"], label="Pus: cell")["vocab"])
        == before
    )
    viewer.post("undo", act=act)
    assert viewer.get("labels", vocab=learned["vocab"]).json() == {}
    assert viewer.counts(vocab=viewer.post("learn", vocab=learned["vocab"])["vocab"]) == before


def test_a_cell_rejected_from_two_classes_stays_out_of_both(viewer):
    cell = viewer.cells(**{"class": "NILM"})[0]["id"]
    for label in ("A slip", "NILM", "Not NILM", "Not LSIL"):
        viewer.decide({cell: label})
    vocab = viewer.post("learn")["vocab"]
    assert {lesson["label"] for lesson in viewer.get("lessons", vocab=vocab).json()} == {
        "Not NILM",
        "Not LSIL",
    }
    assert viewer.get("cell", id=cell, vocab=vocab).json()["className"] not in ("NILM", "LSIL")
    assert "A slip" not in viewer.counts(vocab=vocab)


def test_an_edited_vocabulary_is_kept_and_saved_for_requery(viewer, out):
    edited = viewer.post("vocabulary/edit", name="Lymphocyte", role="benign", prompts=[], is_removed=True)
    counts = viewer.counts(vocab=edited["vocab"])
    assert edited["before"] > 0 and "Lymphocyte" not in counts
    with serving(out) as restarted:
        assert restarted.counts(vocab=edited["vocab"]) == counts
    (out / "cervical-edited.yaml").write_text("another file")
    path = viewer.post("vocabulary/save", vocab=edited["vocab"])["path"]
    assert (out / "cervical-edited.yaml").read_text() == "another file"
    assert wsi_screen.requery(vocab=path, out=out, report=False)[0].counts == counts


def test_a_released_store_opens_without_its_slide(tmp_path):
    shutil.copytree(DATA / "v1/synthetic", tmp_path / "case")
    with serving(tmp_path) as viewer:
        slide = viewer.get("slide", vocab="cervical").json()
        assert not slide["hasPixels"] and "slide file is gone" in slide["alerts"][-1]["words"]
        [cell, *_] = viewer.cells(set="all", vocab="cervical")
        assert "picture" not in cell and viewer.get("cell", id=cell["id"], vocab="cervical").json()["reason"]
        viewer.decide({cell["id"]: "LSIL"}, vocab="cervical")
        assert viewer.post("learn", vocab="cervical")["moved"] >= 1
