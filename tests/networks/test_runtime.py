import json
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.spatial import KDTree
from timm.models.convnext import ConvNeXt

from wsi_screen.errors import ModelError
from wsi_screen.geometry.boxes import centres
from wsi_screen.geometry.windows import SIDE
from wsi_screen.networks.catalog import find_model
from wsi_screen.networks.cytospm.rewrites import rewrite
from wsi_screen.networks.lite import int8
from wsi_screen.networks.lite.network import LiteNetwork
from wsi_screen.networks.runtime import compiled, cpu
from wsi_screen.networks.runtime.choice import load_stage_one
from wsi_screen.paths import bundled
from wsi_screen.query.scoring import Scorer
from wsi_screen.vocabulary.loading import load_vocabulary


@pytest.fixture
def tiles(specimen):
    return [np.ascontiguousarray(specimen[0][200:520, x : x + 256]) for x in (300, 500, 700)]


def assert_same(found, expected, atol=1e-2):
    for a, b in zip(found, expected, strict=True):
        np.testing.assert_allclose(a.table[:, :7], b.table[:, :7], atol=atol)
        np.testing.assert_allclose(a.features(), b.features(), atol=0.2)


def test_batching_changes_nothing(tiles):
    model, glass = find_model("lite"), np.full_like(tiles[0], 242)
    singly, together = (
        load_stage_one(model, "cpu", threads=2, compiled=False, batch_size=size).encode([*tiles, glass])
        for size in (1, 4)
    )
    assert [len(regions) > 0 for regions in singly] == [True, True, True, False]
    assert_same(together, singly)


@torch.no_grad()
def test_tiles_with_different_numbers_of_cells_share_their_kernels(tiles):
    network, described = find_model("lite").network().eval(), set()
    network.matched.register_forward_pre_hook(lambda _, given: described.add(len(given[0])))
    found = {len(network(torch.from_numpy(tile[None, :side])).box) for tile in tiles for side in (160, 320)}
    assert len(described) <= 2 < len(found)


def test_the_integer_network_agrees_with_float32(specimen):
    model, pixels = find_model("lite"), np.ascontiguousarray(specimen[0][:768, :1024])
    fast, plain = (load_stage_one(model, "cpu", threads=2, compiled=c) for c in (True, False))
    assert fast.name.startswith("OpenVINO")
    assert b"QuantizeLinear" in compiled.exported(model, False).read_bytes()
    [found], [expected] = fast.encode([pixels]), plain.encode([pixels])
    distance, nearest = KDTree(centres(found.box)).query(centres(expected.box))
    scorer = Scorer(model.head, load_vocabulary("cervical"))
    error = np.abs(scorer.scores(found)[nearest] - scorer.scores(expected)).max(axis=1)
    assert len(expected) > 50 and ((distance < 2) & (error < 0.05)).mean() > 0.95


@torch.no_grad()
def test_a_rewritten_convnext_computes_the_same():
    torch.manual_seed(0)
    network, pixels = ConvNeXt(depths=(1, 1, 1, 1), dims=(8, 8, 16, 16)).eval(), torch.rand(1, 3, 64, 64)
    for parameter in network.parameters():
        parameter.normal_(0, 0.5)
    expected = network.forward_features(pixels)
    rewrite(network)
    assert not [module for module in network.stages.modules() if isinstance(module, torch.nn.Linear)]
    torch.testing.assert_close(network.forward_features(pixels), expected, atol=1e-3, rtol=1e-3)


def test_bounds_are_set_once_and_cut_off_the_largest_inputs(tiles):
    network, batch = LiteNetwork(), torch.from_numpy(np.stack(tiles))
    layer, inputs = network.get_submodule("trunk.1.0.conv1"), []
    layer.register_forward_pre_hook(lambda _, given: inputs.append(given[0]))
    int8.bound(network, batch)
    top = layer.top.item()
    assert 0.001 < (inputs[0] > top).float().mean() < 0.01
    int8.bound(network, batch // 2)
    assert layer.top == top
    flat = torch.ones_like(inputs[0])
    torch.testing.assert_close(layer(flat * top * 9), layer(flat * top))


def test_a_compiled_network_is_kept_and_gives_the_same_numbers_even_after_damage(tiles):
    model, window = find_model("lite"), np.ascontiguousarray(tiles[0][:SIDE, :SIDE])
    model = replace(model, spec=replace(model.spec, tile=SIDE))
    folder = compiled.exported(model, False).parent

    def codes():
        return load_stage_one(model, "cpu", threads=3).encode([window])[0].codes.tolist()

    before = set(folder.iterdir())
    expected, [kept] = codes(), set(folder.iterdir()) - before
    written = kept.stat().st_mtime_ns
    assert expected and codes() == expected and kept.stat().st_mtime_ns == written
    kept.write_bytes(kept.read_bytes()[:-9000] + bytes(9000))
    assert codes() == expected


def test_pytorch_takes_over_with_a_notice(monkeypatch, caplog, tiles):
    monkeypatch.setitem(sys.modules, "openvino", None)
    assert len(load_stage_one(find_model("lite"), "cpu", threads=1).encode(tiles)) == 3
    assert "OpenVINO cannot be used" in caplog.text


def test_openvino_is_imported_without_its_telemetry():
    code = (
        f"import sys, {cpu.__name__} as c; c.cpu_runtime(); "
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
    for expected, found in zip(on_cpu, on_gpu, strict=True):
        gaps = np.abs(expected.box[expected.objectness > 0.5, None] - found.box[None]).max(axis=2).min(axis=1)
        assert (gaps < 3).all()


def test_a_newer_or_damaged_model_is_refused(tmp_path):
    folder = shutil.copytree(bundled("models") / "lite", tmp_path / "model")
    (folder / "weights.safetensors").write_bytes(b"\x80\x04 a pickle, perhaps")
    with pytest.raises(ModelError, match="damaged"):
        find_model(folder).network()
    (folder / "model.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(ModelError, match="newer"):
        find_model(folder)
