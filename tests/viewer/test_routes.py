"""The server's answers, against the files that the commands write."""

import json
import os
import shutil
import subprocess
import time

import numpy as np
import pytest
import simplejpeg

import wsi_screen
from tests.serving import Client, serving
from tests.support import COMMAND, DATA, qupath_features, rows_of, started, write_slide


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
    viewer.post("place", address="#slide=case")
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


def test_sorting_an_answer_keeps_to_its_best(viewer):
    def ids(**question):
        pages = (viewer.cells(ask="dark nucleus", **question, **{"from": start}) for start in (0, 48))
        return [cell["id"] for page in pages for cell in page]

    assert viewer.get("gallery", ask="dark nucleus").json()["total"] > 96
    assert sorted(ids(sort="box_side_um")) == sorted(ids()) and ids(sort="box_side_um") != ids()
    assert ids(order="reversed") == ids()[::-1]


def test_the_cohort_and_its_search_name_a_slide_that_is_left_out(two_slides, viewer):
    *progress, last = lines_of(viewer.get("cohort"))
    assert [line["done"] for line in progress] == [1, 2, 3]
    lost, case, _ = last["answer"]["cases"]
    assert lost["name"] == "lost" and "store is gone" in lost["alerts"][0]["words"]
    assert case["alerts"][0]["title"] == "Low cellularity."
    found = viewer.streamed("search", ask="dark nucleus")["answer"]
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
    discs = viewer.get("marks", outlines=False, **field).json()["discs"]
    assert sum(disc["count"] for disc in discs) == count
    assert discs[-1]["id"] == viewer.cells(**{"class": "NILM"})[0]["id"]


def test_flags_are_counted_apart_and_the_review_goes_on_where_it_stopped(viewer):
    [normal] = (entry for entry in viewer.get("slide").json()["classes"] if entry["name"] == "NILM")
    viewer.post("vocabulary/edit", name="NILM", role="abnormal", prompts=normal["prompts"])
    flags, first = viewer.get("progress").json()["undecided"], [cell["id"] for cell in viewer.cells()]
    missed = viewer.cells(**{"class": "Neutrophil"})[0]["id"]
    assert flags > 48 and missed not in first
    viewer.decide(dict.fromkeys(first[:40], "Not a finding") | dict.fromkeys(first[40:], "LSIL"))
    page = viewer.get("gallery").json()
    assert page["first"] == 48 and page["total"] == flags
    viewer.decide({missed: "LSIL"})

    tally = {"undecided": flags - 48, "confirmed": 9, "rejected": 40, "status": "in progress"}
    [row] = viewer.streamed("cohort")["answer"]["cases"]
    assert tally.items() <= viewer.get("progress").json().items() and tally.items() <= row["review"].items()
    for state in ("undecided", "confirmed", "rejected"):
        assert viewer.get("gallery", show=state).json()["total"] == tally[state]
    assert missed in [cell["id"] for cell in viewer.cells(**{"class": "LSIL"})]
    assert not {missed, *first} & {offered["id"] for offered in viewer.cells(set="offered")}


def test_a_new_label_needs_a_role(viewer):
    decision = {"slide": "case", "id": viewer.cells(set="all")[0]["id"], "label": "Pollen"}
    refusal = viewer.http.post("decisions", json={"tab": "one", "decisions": [decision]})
    assert refusal.is_client_error and "needs a role" in refusal.text
    viewer.decide({decision["id"]: "Pollen"}, role="background")
    assert viewer.get("progress").json()["confirmed"] == 0


def test_undo_returns_to_the_label_before(viewer):
    first, second = (cell["id"] for cell in viewer.cells(set="all")[:2])
    viewer.decide({first: "LSIL"})
    viewer.decide({first: "x'); DROP TABLE mark; --", second: "NILM"})
    assert viewer.get("labels").json() == {first: "x'); DROP TABLE mark; --", second: "NILM"}
    assert viewer.post("undo", tab="another") == []
    assert [mark["id"] for mark in viewer.post("undo", tab="one")] == [first, second]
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


def test_learning_agrees_with_requery_and_can_be_withdrawn(viewer, out, tmp_path):
    before, cells = viewer.counts(), [cell["id"] for cell in viewer.cells(**{"class": "Neutrophil"})[:4]]
    viewer.decide(dict.fromkeys(cells, "Pus cell"))
    learned, after = viewer.post("learn"), viewer.counts()
    [taught] = (entry for entry in learned["classes"] if entry["name"] == "Pus cell")
    assert taught["after"] == after["Pus cell"] >= 4 and taught["leftOut"].startswith("finds")
    moved = viewer.get("gallery", set="moved", since=learned["since"]).json()
    assert moved["total"] == learned["moved"] >= after["Pus cell"]

    (exported := tmp_path / "decisions.geojson").write_bytes(viewer.get("decisions.geojson").content)
    assert sorted(feature["id"] for feature in qupath_features(exported)) == sorted(cells)
    [taught] = wsi_screen.requery(domain="cervical", examples=exported, out=out, report=False)
    assert list(taught.counts.values()) == list(after.values())

    assert viewer.get("lessons").json() == [{"label": "Pus cell", "cells": 4, "slides": 1}]
    viewer.post("withdraw", label="Pus cell")
    assert viewer.counts() == before and len(viewer.get("labels").json()) == 4


def test_an_edit_outlasts_a_restart_and_every_version_can_be_restored(viewer, out):
    first = viewer.counts()
    assert viewer.post("vocabulary/remove", name="Lymphocyte")["before"] == first["Lymphocyte"] > 0
    counts = viewer.counts()
    assert "Lymphocyte" not in counts
    with serving(out) as restarted:
        assert restarted.counts() == counts
        edited, original = restarted.get("vocabulary/versions").json()["versions"]
        assert edited["isCurrent"] and edited["note"] == "Removed Lymphocyte"
        for version, expected in ((original, first), (edited, counts)):
            restarted.post("vocabulary/restore", key=version["key"])
            assert viewer.counts() == expected
    (out / "cervical-edited.yaml").write_text("another file")
    path = viewer.post("vocabulary/save")["path"]
    assert (out / "cervical-edited.yaml").read_text() == "another file"
    assert wsi_screen.requery(vocab=path, out=out, report=False)[0].counts == counts


def test_a_vocabulary_that_was_changed_outside_is_not_hidden_by_an_earlier_edit(viewer, out, tmp_path):
    def requery(*names):
        (path := tmp_path / "mine.yaml").write_text(json.dumps({"classes": [{"name": n} for n in names]}))
        wsi_screen.requery(vocab=path, out=out, report=False)
        os.utime(out / "case/mine.vocabulary.yaml", (time.time() + 5,) * 2)  # the journal counts in seconds

    requery("NILM", "LSIL")
    viewer.post("vocabulary/remove", name="LSIL", vocab="mine")
    requery("NILM", "LSIL")
    assert set(viewer.counts(vocab="mine")) == {"NILM"}
    requery("NILM", "Neutrophil")
    assert set(viewer.counts(vocab="mine")) == {"NILM", "Neutrophil"}


def test_a_slide_file_that_is_put_back_is_seen_again(specimen, tmp_path):
    slide = write_slide(tmp_path / "case.svs", specimen[0][:300, :300])
    wsi_screen.run(slide, domain="cervical", model="lite", out=tmp_path / "out", report=False)
    away = slide.rename(tmp_path / "away")
    with serving(tmp_path / "out") as viewer:
        assert not viewer.get("slide").json()["hasPixels"]
        away.rename(slide)
        assert viewer.get("progress").json()["hasPixels"] and viewer.get("overview")


def test_a_released_store_opens_without_its_slide(tmp_path):
    shutil.copytree(DATA / "v1/synthetic", tmp_path / "case")
    with serving(tmp_path) as viewer:
        slide = viewer.get("slide", vocab="cervical").json()
        assert not slide["hasPixels"] and "slide file is gone" in slide["alerts"][-1]["words"]
        [cell, *_] = viewer.cells(set="all", vocab="cervical")
        assert "picture" not in cell and viewer.get("cell", id=cell["id"], vocab="cervical").json()["reason"]
        viewer.decide({cell["id"]: "LSIL"}, vocab="cervical")
        assert viewer.post("learn", vocab="cervical")["moved"] >= 1
