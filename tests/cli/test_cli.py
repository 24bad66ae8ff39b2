import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import wsi_screen
from tests.support import cli, qupath_features


def modules_loaded_by(*arguments):
    code = (
        "import sys, atexit; from wsi_screen.cli.main import main; atexit.register(lambda: "
        "print(*sys.modules)); main()"
    )
    done = subprocess.run(
        [sys.executable, "-c", code, *map(str, arguments)], capture_output=True, text=True, check=True
    )
    return set(done.stdout.splitlines()[-1].split())


def test_light_commands_import_nothing_heavy(out, slide, tmp_path):
    assert not modules_loaded_by("--help") & {"numpy", "pydantic"}
    heavy = {"torch", "distributed"}
    assert not modules_loaded_by("requery", "--domain", "serous", "--no-report", "--out", out) & (
        heavy | {"openvino", "cv2"}
    )
    wsi_screen.run(slide, domain="serous", out=tmp_path / "first", report=False)  # compiling needs torch
    run = modules_loaded_by("run", slide, "--domain", "serous", "--device", "cpu", "--out", tmp_path / "next")
    assert not run & heavy


def test_the_demo_runs_offline_from_a_wheel_outside_the_checkout(tmp_path):
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target", tmp_path / "site"]
    subprocess.run([*pip, Path(__file__).parents[2]], check=True)
    environment = os.environ | {
        "PYTHONPATH": str(tmp_path / "site"),
        "WSI_SCREEN_CACHE": str(tmp_path / "cache"),
    }
    where = [sys.executable, "-c", "from wsi_screen.paths import bundled; print(bundled('models'))"]
    assert (
        str(tmp_path)
        in subprocess.run(where, env=environment, cwd=tmp_path, capture_output=True, text=True).stdout
    )
    done = cli("demo", env=environment, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert all(
        word in done.stdout
        for word in ("synthetic", "NILM", "trained", "Medullary", "text-only", "novel.html")
    )
    assert len(qupath_features(tmp_path / "wsi-screen-demo/synthetic-demo/cervical.geojson")) > 200


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("run gone.svs --domain thyroid", 1, "gone.svs: no such slide file"),
        ("run gone.svs --domain tyroid", 2, "Did you mean 'thyroid'"),
        ("run gone.svs", 2, "--domain"),
        ("run gone.svs --vocab bad.yaml", 2, "bad.yaml, line 1"),
        ("run gone.svs --domain thyroid --min-score 50", 2, "from 0 to 1"),
        ("requery --vocab novel.yaml", 2, "no feature store"),
        ("search", 2, "--like"),
        ("inspect bad.yaml", 1, "does not know this format"),
        ("train gone.yaml", 2, "no such file"),
        ("models pull cytospm", 1, "Cannot download"),
    ],
)
def test_a_mistake_gets_one_message_and_its_exit_status(tmp_path, arguments, status, message):
    (tmp_path / "bad.yaml").write_text("clases: [A]")
    done = cli(*arguments.split(), cwd=tmp_path)
    assert (done.returncode, done.stderr.count("Error:"), done.stdout) == (status, 1, "")
    assert message in done.stderr


def test_listing_showing_and_checking(tmp_path, slide):
    assert "thyroid-novel" in cli("vocab", "list").stdout and "bundled" in cli("models", "list").stdout
    assert "name: Medullary carcinoma" in cli("vocab", "show", "thyroid-novel").stdout
    assert "Aperio description" in cli("inspect", slide).stdout
    classes = {"Candida": ["large nucleus", "dark nucleus"], "Trichomonas": ["dark nucleus", "large nucleus"]}
    classes["Debris"] = ["small nucleus", "pale chromatin"]
    (tmp_path / "v.json").write_text(json.dumps({"classes": classes}))
    done = cli("vocab", "check", tmp_path / "v.json", "--model", "lite")
    assert (
        done.returncode == 0
        and done.stderr.count("hardly") == 1
        and "'Candida' and 'Trichomonas'" in done.stderr
    )
