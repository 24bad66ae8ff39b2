import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
import torch

from wsi_screen.common.paths import bundled
from wsi_screen.detector.catalog import find_model
from wsi_screen.detector.runtime import compiled
from wsi_screen.detector.runtime.choice import load_stage_one
from wsi_screen.errors import ModelError


@pytest.fixture
def tiles(specimen):
    return [np.ascontiguousarray(specimen[0][200:520, x : x + 256]) for x in (300, 500, 700)]


def assert_same(found, expected, atol=1e-2):
    for a, b in zip(found, expected, strict=True):
        np.testing.assert_allclose(a.table[:, :7], b.table[:, :7], atol=atol)
        np.testing.assert_allclose(a.features(), b.features(), atol=0.2)


def test_compiled_and_batched_runs_agree_with_plain_pytorch(tiles):
    model, glass = find_model("lite"), np.full_like(tiles[0], 242)
    expected = load_stage_one(model, "cpu", threads=2, compiled=False).encode([*tiles, glass])
    assert [len(regions) > 0 for regions in expected] == [True, True, True, False]
    fast = load_stage_one(model, "cpu", threads=2)
    assert fast.name.startswith("OpenVINO")
    assert_same(fast.encode([*tiles, glass]), expected)
    assert_same(
        load_stage_one(model, "cpu", threads=2, compiled=False, batch_size=4).encode([*tiles, glass]),
        expected,
    )


def test_pytorch_takes_over_with_a_notice(monkeypatch, caplog, tiles):
    monkeypatch.setitem(sys.modules, "openvino", None)
    assert len(load_stage_one(find_model("lite"), "cpu", threads=1).encode(tiles)) == 3
    assert "OpenVINO cannot be used" in caplog.text


def test_openvino_is_imported_without_its_telemetry():
    code = (
        f"import sys, {compiled.__name__} as c; c.import_openvino(); "
        "print([m for m in sys.modules if 'telemetry' in m])"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "[]\n"


def test_running_out_of_memory_halves_the_batch(tiles, monkeypatch, caplog):
    stage_one = load_stage_one(find_model("lite"), "cpu", threads=2, compiled=False, batch_size=8)
    expected, run = stage_one.encode(tiles), stage_one._run

    def with_room_for_one(batch):
        if len(batch) > 1:
            raise torch.OutOfMemoryError
        return run(batch)

    monkeypatch.setattr(stage_one, "_run", with_room_for_one)
    assert_same(stage_one.encode(tiles), expected)
    assert "batches of 1" in caplog.text


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
def test_cuda_finds_the_cells_that_the_cpu_does(tiles):
    on_cpu, on_gpu = (
        load_stage_one(find_model("lite"), device, threads=2).encode(tiles) for device in ("cpu", "cuda")
    )
    for cpu, gpu in zip(on_cpu, on_gpu, strict=True):
        gaps = np.abs(cpu.box[cpu.objectness > 0.5, None] - gpu.box[None]).max(axis=2).min(axis=1)
        assert (gaps < 3).all()


def test_a_newer_or_damaged_model_is_refused(tmp_path):
    folder = shutil.copytree(bundled("models") / "lite", tmp_path / "model")
    (folder / "weights.safetensors").write_bytes(b"\x80\x04 a pickle, perhaps")
    with pytest.raises(ModelError, match="damaged"):
        find_model(folder).network()
    (folder / "model.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(ModelError, match="newer"):
        find_model(folder)
