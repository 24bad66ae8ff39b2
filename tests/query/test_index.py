import shutil
import signal
import subprocess
import sys

import numpy as np
import pytest
from typer.testing import CliRunner

import wsi_screen
from tests.encoders import mean_colour
from tests.support import DATA, write_slide
from wsi_screen.api.index import update_index
from wsi_screen.cli.main import app
from wsi_screen.query.encoded import EncodedSlide
from wsi_screen.query.index import building, probing
from wsi_screen.query.index.entries import FOLDER, Entry, entry_name
from wsi_screen.store.reading import Store
from wsi_screen.store.table import Table
from wsi_screen.store.writing import clear_block, exclusive, write_table


def search(out, text="large nucleus", **options):
    return wsi_screen.search(text, out=out, **{"top": 4} | options)


def with_twin(out):
    """A copy with new times, and so with an entry of its own."""
    store = shutil.copytree(out / "case", out / "twin", copy_function=shutil.copyfile) / "features.zarr"
    assert entry_name(store) != entry_name(out / "case/features.zarr")
    return store


def test_the_index_gives_the_exact_answer_without_reading_the_stores(measured, monkeypatch):
    with_twin(measured)
    questions = [{"text": "large nucleus"}, {"text": "dark nucleus", "where": "nc_ratio > 0"}]
    questions += [
        {"text": None, "where": own} for own in ("nucleus_area_um2 < 30", "x > 900", "nc_ratio > 2")
    ]
    exact = [search(measured, **question, top=7) for question in questions]
    assert [len(result.matches) for result in exact] == [7, 7, 7, 7, 0]
    assert CliRunner().invoke(app, ["index", "--out", str(measured)]).exit_code == 0
    monkeypatch.delattr(Store, "read")
    for question, expected in zip(questions, exact, strict=True):
        result = search(measured, **question, top=7)
        assert (result.matches, result.failures, result.notices) == (expected.matches, {}, expected.notices)
    elsewhere = search(measured.with_name("elsewhere"), stores=measured, top=7)
    assert elsewhere.matches == exact[0].matches
    assert (
        CliRunner().invoke(app, ["search", "large nucleus", "--out", str(measured), "--exact"]).exit_code == 1
    )


def test_a_part_of_the_clusters_holds_the_best_cells_and_the_result_says_so(out, monkeypatch):
    cells = wsi_screen.cells(out).sort_by("cell_score")
    monkeypatch.setattr(building, "_CELLS_PER_CLUSTER", 3)
    monkeypatch.setattr(probing, "FIRST_ROUND_CELLS", len(cells) // 8)
    monkeypatch.setattr(probing, "_PROBED_PER_MATCH", 1)
    update_index(out)
    for question in ({}, {"where": "x > 400"}, {"text": None, "like": cells["id"][-1].as_py()}):
        result, exact = (search(out, **question, top=2, exact=flag) for flag in (False, True))
        assert (result.matches, result.query) == (exact.matches, exact.query)
        assert "--exact" in result.notices[0] and not exact.notices


@pytest.mark.parametrize("change", ["added", "cut off"])
def test_what_the_index_lacks_is_read_from_the_store_until_it_is_updated(out, change):
    update_index(out)
    twin = with_twin(out)
    if change == "cut off":
        update_index(out)
        entry = out / FOLDER / entry_name(twin)
        entry.write_bytes(entry.read_bytes()[:-1])
    result = search(out)
    assert [match.slide for match in result.matches] == ["case", "twin"] * 2
    assert "1 slide(s) are not in the index" in result.notices[0]
    assert update_index(out).written == 1 and not search(out).notices


def test_a_slide_screened_again_is_never_answered_from_its_old_entry(out, slide):
    update_index(out)
    before = search(out).matches
    wsi_screen.run(slide, domain="cervical", model="lite", out=out, mpp=0.6, overwrite=True, report=False)
    assert before != search(out).matches == search(out, exact=True).matches
    assert update_index(out).written == 1 and len(list((out / FOLDER).iterdir())) == 1


def test_a_store_that_is_being_repaired_is_named_and_a_removed_one_leaves(out):
    twin = with_twin(out)
    update_index(out)
    clear_block(Store(twin), 0)
    assert "unfinished" in search(out).failures["twin"]
    assert CliRunner().invoke(app, ["index", "--out", str(out)]).exit_code == 1
    shutil.rmtree(twin.parent)
    assert {match.slide for match in search(out).matches} == {"case"}
    assert update_index(out).slides == 1 == len(list((out / FOLDER).iterdir()))


@pytest.mark.parametrize("array", ["codes", "row.x1"])
def test_a_damaged_entry_gives_no_wrong_score(out, caplog, array):
    update_index(out)
    entry = Entry.find(out / FOLDER, out / "case/features.zarr")
    with entry.path.open("r+b") as file:
        file.seek(entry.start + entry.layout[array]["data_offsets"][0])
        file.write(bytes(entry.open()[array].nbytes))
    assert search(out).matches == search(out, exact=True).matches
    assert "cannot be read" in caplog.text


def test_a_kill_while_an_entry_is_written_loses_only_that_entry(out):
    with_twin(out)
    script = (
        "import os, pathlib, sys; from wsi_screen.api.index import update_index; synced = [];"
        "os.fsync = lambda file: os.kill(os.getpid(), 9) if synced else synced.append(file);"
        "update_index(pathlib.Path(sys.argv[1]))"
    )
    assert subprocess.run([sys.executable, "-c", script, out]).returncode == -signal.SIGKILL
    assert search(out).matches == search(out, exact=True).matches
    assert update_index(out).written == 1 and len(list((out / FOLDER).iterdir())) == 2


def test_one_process_updates_an_index_at_a_time(out):
    with exclusive(out / FOLDER), pytest.raises(wsi_screen.WsiScreenError, match="another process"):
        update_index(out)


def test_a_slide_with_no_cells_keeps_its_warning_and_lite_its_refusal(out, tmp_path):
    blank = write_slide(tmp_path / "blank.svs", np.full((600, 600, 3), 240, np.uint8))
    wsi_screen.run(blank, domain="cervical", model="lite", out=out, report=False)
    assert update_index(out).slides == 2
    result, exact = search(out), search(out, exact=True)
    assert result.matches == exact.matches and result.notices == exact.notices != []
    with pytest.raises(wsi_screen.UsageError, match="lite does not measure"):
        search(out, where="nc_ratio > 0")


def test_a_store_of_the_first_release_is_indexed(tmp_path):
    out = shutil.copytree(DATA / "v1", tmp_path / "v1")
    assert update_index(out).written == 1
    assert search(out).matches == search(out, exact=True).matches != []


def test_morph_answers_alike_with_and_without_the_index(slide, tmp_path, monkeypatch):
    wsi_screen.run(slide, domain="cervical", model="morph", out=tmp_path, report=False)
    monkeypatch.setattr(building, "_CELLS_PER_CLUSTER", 3)
    monkeypatch.setattr(probing, "FIRST_ROUND_CELLS", 4)
    monkeypatch.setattr(probing, "_PROBED_PER_MATCH", 1)
    monkeypatch.setattr(probing, "_SHARE_OF_NEWCOMERS", -1)  # only the peaks may stop it early
    update_index(tmp_path)
    cell = search(tmp_path, exact=True).matches[0].id
    questions = [{"text": text} for text in ("small nucleus", "LSIL", "scant cytoplasm")]
    for question in (*questions, {"where": "nucleus_area_um2 > 20"}, {"text": None, "like": cell}):
        result, exact = (search(tmp_path, **question, exact=flag) for flag in (False, True))
        assert result.matches == exact.matches and len(exact.matches) == 4
        assert (result.notices == exact.notices) == ("like" in question)  # words pass over some clusters


def test_cells_that_tie_come_in_the_same_order_with_the_index(measured, monkeypatch):
    monkeypatch.setattr(building, "_CELLS_PER_CLUSTER", 3)
    monkeypatch.setattr(probing, "_SPARE_CANDIDATES", 0)
    table = EncodedSlide(store := measured / "case/features.zarr").table
    columns = {name: table[name] for name in table.names} | {"cell_score": np.ones(len(table), np.float32)}
    shutil.rmtree(store / "cells")
    write_table(Store(store), Table(columns), {})
    with_twin(measured)
    update_index(measured)
    result, exact = (search(measured, None, where="x > 0", top=2, exact=flag) for flag in (False, True))
    assert result.matches == exact.matches and [match.score for match in exact.matches] == [1, 1]


@pytest.mark.parametrize("table", ["cells", "patches"])
def test_an_added_embedding_is_searched_from_the_index_until_it_is_replaced(out, monkeypatch, table):
    def like(**options):
        return search(out, None, like=example, embedding="mine", top=2, **options)

    with_twin(out)
    update_index(out)
    wsi_screen.embed(out, encoder=mean_colour, table=table, name="mine", crop_um=30)
    rows = wsi_screen.cells(out, table=table, columns=["id", "x"])
    example = rows["id"][len(rows) // 4].as_py()
    exact = like(exact=True)
    assert not search(out).notices and "2 slide(s) are not in the index" in like().notices[0]
    monkeypatch.setattr(building, "_CELLS_PER_CLUSTER", 3)
    monkeypatch.setattr(probing, "FIRST_ROUND_CELLS", len(rows) // 8)
    monkeypatch.setattr(probing, "_PROBED_PER_MATCH", 1)
    assert update_index(out).written == 2
    assert like().matches == exact.matches != [] and "--exact" in like().notices[0]
    wsi_screen.embed(out / "twin", encoder=mean_colour, table=table, name="mine", crop_um=40, overwrite=True)
    assert list(like().failures) == ["twin"]
