"""Housekeeping in a results folder loses nothing, and hides nothing."""

import json
import os
import shutil
import subprocess
import sys

import pytest

import wsi_screen
from tests.support import rows_of
from wsi_screen.api import screening
from wsi_screen.cohort import replacing
from wsi_screen.cohort.stores import list_stores
from wsi_screen.errors import SlideError


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def run(slides, out, **options):
    return wsi_screen.run(
        slides, out=out, **{"domain": "cervical", "model": "lite", "report": False} | options
    )


def requery(out, stores=(), **options):
    return wsi_screen.requery(stores, out=out, **{"domain": "cervical", "report": False} | options)


def table(out, name="cervical"):
    return {row["slide"]: row for row in rows_of(out / f"{name}.cohort.csv")}


def statuses(out, name="cervical"):
    return {slide: row["status"] for slide, row in table(out, name).items()}


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path: path.read_bytes() for path in files if "/." not in f"/{path.relative_to(folder)}"}


def test_a_bad_slide_stops_nothing_heads_the_table_and_keeps_its_cause(put, out, tmp_path):
    put("good.svs")
    (tmp_path / "broken.svs").write_bytes(b"II*\0 not a slide")
    (tmp_path / "m.csv").write_text(
        "path,id,domain\ngood.svs,one,cervical\nbroken.svs,,\ngone.svs,,\ngood.svs,two,"
    )
    one, broken, gone, _ = run(tmp_path / "m.csv", out, domain="serous", report=True)
    rows = table(out, "all")
    assert [row["status"] for row in rows.values()] == ["failed", "failed", "done", "done"]
    assert (rows["one"]["count:NILM"], rows["two"]["count:NILM"]) == (str(one.counts["NILM"]), "")
    assert 'href="./one/cervical.html' in (out / "all.cohort.html").read_text()
    scores = [float(row["top_score"]) for row in list(rows.values())[2:]]
    assert scores == sorted(scores, reverse=True)
    requery(out, domain="thyroid")
    assert broken.error in table(out, "thyroid")["broken"]["message"]
    assert gone.error in table(out, "thyroid")["gone"]["message"]


def test_slides_run_one_by_one_make_one_table(put, out):
    run(put("a.svs"), out)
    assert not list(out.glob("*.cohort.*"))
    run(put("b.svs"), out)
    run(put("c.svs"), out, domain="serous")
    assert statuses(out) == {"a": "done", "b": "done", "c": "not scored"}
    assert list(statuses(out, "serous").values()) == ["done", "not scored", "not scored"]
    shutil.rmtree(out / "a")
    requery(out)
    assert statuses(out) == {"b": "done", "c": "done"}


@pytest.mark.parametrize("has_records", [True, False], ids=["now", "written by 0.1"])
def test_a_slide_keeps_its_name_when_a_namesake_comes_and_when_it_moves(put, out, tmp_path, has_records):
    put("in/may/case.svs")
    run(tmp_path / "in", out)
    if not has_records:
        (out / "case/.slide.json").unlink()
    put("in/june/case.svs")
    assert [result.name for result in run(tmp_path / "in", out)] == ["case-june", "case"]
    (tmp_path / "in/june").rename(tmp_path / "in/summer")
    archive = shutil.copytree(tmp_path / "in", tmp_path / "archive", copy_function=shutil.copyfile)
    assert [result.name for result in run(archive, out)] == ["case", "case-june"]
    assert statuses(out) == {"case": "done", "case-june": "done"}


def test_a_lone_namesake_is_refused_and_listed_until_the_user_chooses(put, out):
    run(put("may/case.svs"), out)
    june, before = put("june/case.svs"), contents(out / "case")
    for _ in range(2):
        assert "another slide of this name" in run(june, out)[0].error
    assert statuses(out) == {"case-june": "failed", "case": "done"} and contents(out / "case") == before
    run(june.parent, out)
    assert run(june, out, overwrite=True)[0].name == "case-june" and contents(out / "case") == before
    run(july := put("july/case.svs"), out)
    run(july, out, overwrite=True)
    assert statuses(out) == {"case": "done", "case-june": "done"} and contents(out / "case") != before


def test_links_take_part_and_slides_without_a_sound_store_are_named(put, out, tmp_path):
    run([put(f"{name}.svs") for name in ("linked", "gone", "unplugged", "damaged", "sound")], out)
    (out / "linked").symlink_to((out / "linked").rename(tmp_path / "elsewhere"))
    (out / "unplugged").symlink_to((out / "unplugged").rename(tmp_path / "usb"))
    shutil.rmtree(tmp_path / "usb")
    shutil.rmtree(out / "gone/features.zarr")
    (out / "gone/.slide.json").unlink()
    (out / "damaged/features.zarr/zarr.json").write_text("{")
    (out / "latest").symlink_to("sound")
    (out / "sound/up").symlink_to("..")
    causes = {"gone": "store is gone", "unplugged": "cannot be reached", "damaged": "is damaged"}

    listing = list_stores([out])
    assert listing.stores.keys() == {"linked", "sound"} and listing.left_out.keys() == causes.keys()
    assert wsi_screen.search("large nucleus", out=out).failures.keys() == causes.keys()
    requery(out, domain="serous")
    assert statuses(out, "serous") == dict.fromkeys(causes, "failed") | {"linked": "done", "sound": "done"}
    assert all(cause in table(out, "serous")[slide]["message"] for slide, cause in causes.items())
    assert (tmp_path / "elsewhere/serous.csv").exists()
    assert "store is gone" in table(out)["gone"]["message"]


def test_stores_that_lie_elsewhere_are_each_counted_once(put, out, tmp_path):
    may, june = (run(put(f"{month}/case.svs"), tmp_path / month)[0].folder for month in ("may", "june"))
    requery(out, may)
    before = contents(out / "case")
    assert "another store with the same name" in requery(out, june)[0].error
    assert contents(out / "case") == before
    assert [result.name for result in requery(out, [june, may])] == ["case-june", "case"]
    requery(out, domain="serous")
    assert statuses(out, "serous") == {"case": "done", "case-june": "done"}


def test_the_table_is_ordered_by_priority_and_ranks_other_weights_apart(put, out):
    run([put(f"{name}.svs") for name in "abcd"], out)
    assert "priority" not in table(out)["a"]
    for name, priority in (("a", 0.2), ("b", 0.9), ("c", 0.0)):
        summary = json.loads((path := out / name / "cervical.json").read_text())
        summary["provenance"]["model_identity"] = "f" * 64
        path.write_text(json.dumps(summary | {"priority": priority}))
    requery(out, out / "d")
    rows = table(out)
    assert [(name, row["priority"]) for name, row in rows.items()] == [
        ("d", ""),
        ("b", "0.9"),
        ("a", "0.2"),
        ("c", "0.0"),
    ]
    assert list(rows["a"])[-1] == "priority"
    assert rows["a"]["model"].endswith("(ffffffff)") and rows["d"]["model"] != rows["a"]["model"]


def test_no_report_keeps_the_report_and_says_that_it_is_older(put, out, caplog):
    [result, _] = run([put("a.svs"), put("b.svs")], out, report=True)
    page = result.files["report"].read_bytes()
    requery(out, min_score=0.9)
    assert result.files["report"].read_bytes() == page and caplog.text.count("an earlier scoring") == 1
    assert "cervical.html" not in (out / "cervical.cohort.html").read_text()


@pytest.mark.parametrize("step", ["encode_blocks", "write_results_of"])
def test_overwrite_keeps_everything_until_the_replacement_is_whole(put, out, monkeypatch, step):
    def fail(*_):
        raise SlideError("The disk went away.")

    run(put("case.svs"), out, domain="serous", report=True)
    [old] = run(put("case.svs", 0), out, report=True)
    before, rescan = contents(out / "case"), put("case.svs")
    with monkeypatch.context() as patch:
        patch.setattr(screening, step, fail)
        assert run(rescan, out, overwrite=True)[0].error
    assert contents(out / "case") == before
    assert requery(out)[0].summary["provenance"] == old.summary["provenance"]

    [new] = run(rescan, out, overwrite=True)
    assert new.summary["provenance"]["slide_fingerprint"] != old.summary["provenance"]["slide_fingerprint"]
    assert requery(out)[0].summary["provenance"] == new.summary["provenance"]
    left = {path for path in (out / "case").iterdir() if not path.name.endswith((".lock", ".slide.json"))}
    assert left == {*new.files.values(), out / "case/features.zarr"}


def test_a_kill_between_the_two_moves_of_an_overwrite_costs_no_encoding(put, out, monkeypatch):
    run(slide := put("case.svs"), out)
    store = out / "case/features.zarr"
    replacing.beside(store).parent.mkdir()
    store.rename(replacing.beside(store))
    monkeypatch.setattr("wsi_screen.extract.blocks.encode_tiles", None)
    assert run(slide, out)[0].error is None and requery(out)[0].error is None


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_a_latin_1_name_is_screened(put, out, tmp_path, caplog):
    caplog.set_level("CRITICAL", "wsi_screen")  # pytest's workers cannot pass on a log with such a name
    put(os.fsdecode(b"in/pr\xe9l\xe8vement.svs"))
    put("in/plain.svs")
    (tmp_path / os.fsdecode(b"in/cass\xe9.svs")).write_bytes(b"II*\0")
    for _ in range(2):
        run(tmp_path / "in", out, report=True)
        assert statuses(out) == {"cass_": "failed", "pr_l_vement": "done", "plain": "done"}


def test_scratch_files_of_a_killed_writer_are_cleared_and_a_live_ones_are_not(put, out):
    from wsi_screen.files import atomic

    run(slide := put("case.svs"), out)
    script = (
        "from wsi_screen.files import *; (a := atomic(Path(sys.argv[1]))).__enter__().touch(); os._exit(9)"
    )
    subprocess.run([sys.executable, "-c", f"import os, sys; {script}", out / "case/serous.csv"], check=False)
    assert len(list(out.rglob("*.partial"))) == 1
    with atomic(out / "case/notes.txt") as live:
        live.touch()
        run(slide, out)
        assert list(out.rglob("*.partial")) == [live]


def test_a_cohort_embeds_its_vocabulary_once(put, out, monkeypatch):
    from wsi_screen.api import shared

    run([put("a.svs"), put("b.svs")], out)
    calls, scorer = [], shared.Scorer
    monkeypatch.setattr(shared, "Scorer", lambda *arguments: calls.append(1) or scorer(*arguments))
    assert len(requery(out, domain="serous")) == 2 and len(calls) == 1
