import json
import shutil

import cv2
import numpy as np
import pytest
import shapely
import tifffile

import wsi_screen
from tests.support import (
    annotation,
    centres_of,
    qupath_features,
    rows_of,
    share_near,
    write_features,
    write_slide,
    zero_tiles,
)


def run(slide, out, **options):
    [result] = wsi_screen.run(
        slide, **{"domain": "cervical", "model": "lite", "report": False, "out": out} | options
    )
    return result


def sure_centres(result):
    return centres_of([row for row in rows_of(result.files["csv"]) if float(row["cell_score"]) > 0.5])


def test_drawn_cells_are_found_and_the_files_agree(screened_once, specimen):
    result = screened_once[1]
    rows, features = rows_of(result.files["csv"]), qupath_features(result.files["geojson"])
    assert share_near(centres_of(rows), specimen[1], 10) > 0.9
    assert len(rows) > 0.7 * len(specimen[1])
    assert list(rows[0])[:8] == ["id", "x1", "y1", "x2", "y2", "class", "score", "cell_score"]
    assert [(f["id"], f["properties"]["classification"]["name"]) for f in features] == [
        (r["id"], r["class"]) for r in rows
    ]
    assert all(row["score"] == row[f"score:{row['class']}"] for row in rows)
    assert result.counts == {name: sum(row["class"] == name for row in rows) for name in result.counts}
    assert json.loads(result.files["summary"].read_text()) == result.summary
    assert {f["id"] for f in qupath_features(result.files["top_geojson"])} <= {row["id"] for row in rows}


def test_requery_equals_run_with_the_slide_gone(slide, tmp_path, caplog):
    copy = shutil.copy(slide, tmp_path)
    first = run(copy, tmp_path / "out", domain=None, vocab="novel.yaml", min_score=0)
    expected = first.files["csv"].read_bytes(), first.files["geojson"].read_bytes()
    (tmp_path / slide.name).unlink()
    [again] = wsi_screen.requery(vocab="novel.yaml", out=tmp_path / "out", min_score=0)
    assert (again.files["csv"].read_bytes(), again.files["geojson"].read_bytes()) == expected
    assert "no cell pictures" in again.files["report"].read_text() and "no cell pictures" in caplog.text


def test_ids_repeat_across_vocabularies_and_no_cell_goes_uncounted(out):
    [everything] = wsi_screen.requery(domain="thyroid", out=out, min_score=0, report=False)
    [usual] = wsi_screen.requery(domain="cervical", out=out, report=False, gzip=True)
    ids = {row["id"] for row in rows_of(everything.files["csv"])}
    assert {feature["id"] for feature in qupath_features(usual.files["geojson"])} <= ids
    assert usual.summary["cells"] + usual.summary["unclassified"] == len(ids)
    assert not (out / "case/cervical.geojson").exists() and (out / "case/cervical.html").exists()


def test_text_only_classes_are_never_confident_nor_counted_for_adequacy(out, screened_once):
    [result] = wsi_screen.requery(domain="thyroid", out=out, report=False)
    abnormal = [entry for entry in result.summary["classes"] if entry["role"] == "abnormal"]
    assert all(entry["trust"] == "text-only" and entry["top_score"] <= 0.6 for entry in abnormal)
    assert result.summary["adequacy"]["estimate"] is None
    cervical = screened_once[1]
    squamous = [name for name in cervical.counts if name.startswith(("NILM", "ASC", "LSIL", "HSIL"))]
    assert cervical.summary["adequacy"]["estimate"] == sum(cervical.counts[name] for name in squamous) > 0


def test_non_square_pixels_give_the_same_cells(tmp_path, specimen, screened_once):
    stretched = cv2.resize(specimen[0], None, fx=2.5, fy=1.25, interpolation=cv2.INTER_CUBIC)
    tifffile.imwrite(
        tmp_path / "a.tif", stretched, tile=(256, 256), resolution=(5e4, 2.5e4), resolutionunit="CENTIMETER"
    )
    found = centres_of(rows_of(run(tmp_path / "a.tif", tmp_path, min_score=0).files["csv"])) / (2.5, 1.25)
    assert share_near(sure_centres(screened_once[1]), found, 3) > 0.95


def test_a_coarse_scan_and_a_blank_one_are_warned_of(tmp_path, specimen):
    coarse = run(write_slide(tmp_path / "a.svs", specimen[0][::4, ::4], "2"), tmp_path)
    blank = run(write_slide(tmp_path / "b.svs", np.full((256, 256, 3), 240, np.uint8)), tmp_path, report=True)
    assert "too coarse" in coarse.summary["warnings"][0]
    assert "nothing was screened" in blank.summary["warnings"][0]
    assert qupath_features(blank.files["geojson"]) == []


def test_an_roi_with_a_hole_and_a_second_part(slide, tmp_path, screened_once):
    roi = (
        shapely.box(200, 100, 700, 700)
        .difference(shapely.box(350, 300, 550, 500))
        .union(shapely.box(800, 300, 900, 500))
    )
    result = run(slide, tmp_path, roi=write_features(tmp_path / "roi.geojson", [annotation(roi)]))
    whole, area = sure_centres(screened_once[1]), result.summary["area_mm2"]
    assert sorted(sure_centres(result).tolist()) == sorted(whole[shapely.contains_xy(roi, *whole.T)].tolist())
    assert area["screened"] == pytest.approx(roi.area * 0.25e-6)
    assert area["screened"] + area["outside_roi"] == pytest.approx(area["slide"])
    assert result.summary["tiles"]["outside_roi"] == 1
    elsewhere = write_features(tmp_path / "far.geojson", [annotation(shapely.box(5000, 0, 6000, 100))])
    assert "lies outside" in run(slide, tmp_path / "far", roi=elsewhere).error


def test_a_little_unreadable_area_is_recorded_and_much_fails_the_slide(slide, tmp_path, caplog):
    copy = tmp_path / "case.svs"
    shutil.copy(slide, copy)
    zero_tiles(copy, [8])
    summary = run(copy, tmp_path / "little").summary
    assert summary["area_mm2"]["unreadable"] == pytest.approx(256**2 * 0.25e-6)
    assert len(summary["unreadable_tiles"]) == 1 and "was not screened" in caplog.text
    zero_tiles(copy, [7, 9, 13, 14])
    assert "more than 10%" in run(copy, tmp_path / "much").error
    assert "more than 10%" in wsi_screen.requery(domain="cervical", out=tmp_path / "much")[0].error
    assert not list((tmp_path / "much").rglob("*.geojson"))


def test_a_result_never_replaces_its_own_vocabulary(out):
    (out / "case/mine.csv").write_text("class,prompt\nNILM,")
    with pytest.raises(wsi_screen.UsageError, match="written over"):
        wsi_screen.requery(vocab=out / "case/mine.csv", out=out)


def test_inspect_describes_a_slide_and_a_store(slide, out):
    before, after = wsi_screen.inspect(slide), wsi_screen.inspect(out / "case")
    assert (before["size_px"], before["mpp"], before["tiles_to_screen"]) == ([1300, 800], [0.5, 0.5], 2)
    assert before["likely_store_mb"][0] * 0.8 <= after["size_mb"] <= before["likely_store_mb"][1]
    assert (after["state"], after["tiles_done"], after["model"]) == ("complete", 2, "lite")


def test_morph_refuses_another_scale_and_names_the_model_that_has_seen_the_domain(tmp_path, caplog):
    (slide := tmp_path / "no-slide.svs").touch()
    with pytest.raises(wsi_screen.UsageError, match="takes no --model-mpp"):
        wsi_screen.run(slide, domain="cervical", model_mpp=1.0, out=tmp_path)
    caplog.set_level("INFO", "wsi_screen")
    for domain, model in (("cervical", None), ("thyroid", "morph"), ("thyroid", None)):
        wsi_screen.run(slide, domain=domain, model=model, out=tmp_path)
    assert ["thyroid" in line for line in caplog.messages if "--model cytospm" in line] == [True]


def test_a_doubted_pixel_size_heads_the_cohort_until_mpp_settles_it(specimen, tmp_path, monkeypatch):
    def too_coarse(encoded):
        is_doubted = encoded.provenance.slide["mpp_override"] is None and encoded.mpp[0] == 1
        return "Give the true pixel size with --mpp." if is_doubted else None

    monkeypatch.setattr("wsi_screen.outputs.summary.check_scale", too_coarse)
    monkeypatch.setattr("wsi_screen.api.screening.check_scale", too_coarse)
    for name, mpp in (("right", "0.5"), ("wrong", "1.0"), ("unusual", "1.00")):
        write_slide(tmp_path / f"in/{name}.svs", specimen[0][300:500, 500:700], mpp)
    options = {"domain": "cervical", "out": tmp_path / "out", "report": False}
    wsi_screen.run(tmp_path / "in", **options)
    *doubted, right = rows_of(tmp_path / "out/cervical.cohort.csv")
    assert all(row["priority"] == "" and "--mpp" in row["message"] for row in doubted)
    assert right["slide"] == "right" and right["priority"]

    for name, mpp in (("wrong", 0.5), ("unusual", 1.0)):
        [settled] = wsi_screen.run(tmp_path / f"in/{name}.svs", mpp=mpp, **options)
        assert settled.summary["priority"] is not None and settled.summary["slide"]["mpp"] == [mpp, mpp]
    assert "--overwrite" in wsi_screen.run(tmp_path / "in/right.svs", mpp=0.4, **options)[0].error
