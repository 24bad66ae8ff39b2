import errno
import json
import os
import random
import resource
import shutil
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
import zarr

import wsi_screen
from tests.support import (
    COMMAND,
    blocks_written,
    cli,
    small_tiled_model,
    started,
    wait_until,
    write_slide,
)
from wsi_screen.outputs import detections
from wsi_screen.store import layout, writing
from wsi_screen.store.reading import Store


def run(slide, out, **options):
    return wsi_screen.run(
        slide, **{"domain": "cervical", "model": "lite", "report": False, "out": out} | options
    )[0]


def requery(out):
    return wsi_screen.requery(domain="cervical", out=out, report=False)[0]


@pytest.fixture(scope="module")
def long_run(tmp_path_factory, specimen):
    """Arguments for a run of many blocks, and its uninterrupted result."""
    folder = tmp_path_factory.mktemp("long")
    slide = write_slide(folder / "long.svs", np.tile(specimen[0], (2, 1, 1)))
    model = small_tiled_model(folder / "model")
    expected = run(slide, folder, model=model).files["csv"].read_bytes()
    return ["run", str(slide), "--domain", "cervical", "--model", str(model), "--no-report"], expected


def test_a_run_killed_at_random_points_ends_with_the_same_result(long_run, tmp_path):
    (arguments, expected), rng = long_run, random.Random(0)
    store, unfinished = tmp_path / "long/features.zarr", 0
    for blocks in (0, *sorted(rng.sample(range(1, 8), 3)), 12):
        with started([*COMMAND, *arguments, "--out", tmp_path], stderr=subprocess.DEVNULL) as process:
            wait_until(lambda n=blocks: store.parent.exists() and blocks_written(store) >= n)
            time.sleep(rng.uniform(0, 0.05))
            process.kill()
        if store.exists() and (result := requery(tmp_path)).error:
            assert "unfinished" in result.error and blocks_written(store) >= blocks
            unfinished += 1
    assert unfinished
    assert cli(*arguments, "--out", tmp_path).returncode == 0
    assert (tmp_path / "long/cervical.csv").read_bytes() == expected
    assert not list(tmp_path.rglob("*.partial"))


def test_ctrl_c_says_how_to_resume(long_run, tmp_path):
    command = [*COMMAND, *long_run[0], "--out", tmp_path]

    def default_interrupt():
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    with started(command, stderr=subprocess.PIPE, text=True, preexec_fn=default_interrupt) as process:
        wait_until(lambda: blocks_written(tmp_path / "long/features.zarr"))
        process.send_signal(signal.SIGINT)
        message = process.communicate(timeout=90)[1]
    assert process.returncode == 130 and "repeat the same command" in message and "Traceback" not in message
    assert wsi_screen.inspect(tmp_path / "long")["state"] == "unfinished"


def test_a_block_is_saved_part_way_and_taken_up_again(out, monkeypatch):
    monkeypatch.setattr(writing, "FLUSH_EVERY_S", 0)
    store = Store(out / "case/features.zarr")
    tiles, expected = list(store.read()), (out / "case/cervical.csv").read_bytes()
    writing.clear_block(store, 0)
    for index, regions in tiles:
        writer = writing.BlockWriter(store, 0)
        writer.add(index, layout.Status.SCREENED, regions)
        assert len(list(Store(store.path).read())) == index + 1
        writer.close()
    assert requery(out).files["csv"].read_bytes() == expected


def test_a_finished_slide_is_not_encoded_again_even_after_it_moves(slide, out, tmp_path, monkeypatch):
    monkeypatch.setattr("wsi_screen.extract.blocks.encode_tiles", None)
    result = run(shutil.copy(slide, tmp_path), out, model="auto")
    assert result.error is None
    assert wsi_screen.inspect(out / "case")["slide"] == str(tmp_path / "case.svs")


@pytest.mark.parametrize("change", ["slide", "setting", "model"])
def test_another_store_is_replaced_only_on_request(slide, out, tmp_path, specimen, change):
    options = {"mpp": 0.52} if change == "setting" else {}
    if change == "slide":
        slide = write_slide(tmp_path / "case.svs", specimen[0][::-1])
    if change == "model":
        options = {"model": small_tiled_model(tmp_path / "model")}
        weights = bytearray((tmp_path / "model/weights.safetensors").read_bytes())
        weights[-2] ^= 1
        (tmp_path / "model/weights.safetensors").write_bytes(weights)
    (out / "case/notes.json").write_text("{}")
    assert f"another {change}" in run(slide, out, domain="serous", **options).error
    assert requery(out).error is None
    if change != "model":
        assert run(slide, out, domain="serous", overwrite=True, **options).error is None
        assert not (out / "case/cervical.csv").exists() and (out / "case/notes.json").exists()


@pytest.mark.parametrize("chunk", ["features/c.0.0.0", "regions/c.0.0.0", "tiles/c.0.0.0", "cells/x1/c.0"])
@pytest.mark.parametrize(
    "harm", [lambda path: path.unlink(), lambda path: path.write_bytes(path.read_bytes()[:-9])]
)
def test_damage_is_refused_by_requery_and_repaired_by_run(slide, out, chunk, harm):
    expected = (out / "case/cervical.csv").read_bytes()
    harm(out / "case/features.zarr" / chunk)
    assert "Repeat the `wsi-screen run` command" in requery(out).error
    assert wsi_screen.inspect(out / "case")["state"] != "complete"
    assert run(slide, out).files["csv"].read_bytes() == expected


@pytest.mark.parametrize("part", ["features", "maps/density"])
def test_a_damaged_chunk_costs_only_its_own_block(long_run, tmp_path, part):
    slide, model = Path(long_run[0][1]), long_run[0][5]
    store = shutil.copytree(slide.parent / "long", tmp_path / "long") / "features.zarr"
    next(store.glob(f"{part}/c.3.*")).write_bytes(b"damaged")
    others = {path: path.stat().st_mtime_ns for path in store.glob("features/c.*") if ".3." not in path.name}
    assert run(slide, tmp_path, model=model).files["csv"].read_bytes() == long_run[1]
    assert others and others == {path: path.stat().st_mtime_ns for path in others}
    assert all(maps["density"].any() for maps in Store(store).maps.values())


def test_a_newer_format_is_refused(out):
    path = out / "case/features.zarr/zarr.json"
    document = json.loads(path.read_text())
    document["attributes"]["wsi_screen"] = {"format": layout.FORMAT_VERSION + 1}
    path.write_text(json.dumps(document))
    assert "Upgrade wsi-screen" in requery(out).error


def test_a_second_process_on_the_same_store_is_turned_away(slide, out):
    with writing.exclusive(out / "case/features.zarr"):
        done = cli("run", slide, "--domain", "cervical", "--out", out)
    assert done.returncode == 1 and "another process" in done.stderr


def test_a_full_disk_while_writing_results_keeps_the_earlier_ones(out, monkeypatch):
    def fill_the_disk(path, *_):
        path.write_text("half")
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    before = {path: path.read_bytes() for path in (out / "case").iterdir() if path.is_file()}
    monkeypatch.setattr(detections, "write_csv", fill_the_disk)
    assert "Free some space" in requery(out).error
    after = {path: path.read_bytes() for path in (out / "case").iterdir() if path.is_file()}
    record = out / "case/.slide.json"  # which now holds the cause
    assert after | {record: b""} == before | {record: b""}


def test_no_room_while_encoding_loses_nothing(long_run, tmp_path):
    arguments, store = [*long_run[0], "--out", tmp_path], tmp_path / "long/features.zarr"
    assert cli(*arguments).returncode == 0
    writing.clear_block(Store(store), 3)
    done = cli(*arguments, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000)))
    assert done.returncode == 1 and "Free some space" in done.stderr
    assert "82 of 90 tiles are already in the store" in cli(*arguments).stderr
    assert (tmp_path / "long/cervical.csv").read_bytes() == long_run[1]


def test_an_unwritable_folder_is_named(slide, tmp_path):
    (tmp_path / "file").touch()
    assert "cannot be written" in run(slide, tmp_path / "file/out").error


def test_a_large_slide_needs_few_files():
    assert 3 * 20_000 / layout.tiles_per_block(20_000) < 300


def test_a_run_killed_just_before_its_cell_table_gives_the_same_results(slide, out):
    expected = (out / "case/cervical.csv").read_bytes()
    (out / "case/features.zarr/cells").rename(out / "case/features.zarr/.cells.new")
    assert requery(out).files["csv"].read_bytes() == expected
    assert run(slide, out).files["csv"].read_bytes() == expected
    assert [path.name for path in (out / "case/features.zarr").glob("*cells*")] == ["cells"]


def test_an_older_store_is_scored_but_never_resumed(slide, out):
    expected = (out / "case/cervical.csv").read_bytes()
    store = Store(out / "case/features.zarr")
    root = zarr.open_group(store.path)
    root.attrs[layout.ATTRIBUTE] = {**root.attrs[layout.ATTRIBUTE], "format": 2}
    assert run(slide, out).files["csv"].read_bytes() == expected
    writing.clear_block(store, 0)
    assert "--overwrite" in run(slide, out).error and "--overwrite" in requery(out).error
    assert run(slide, out, overwrite=True).files["csv"].read_bytes() == expected
