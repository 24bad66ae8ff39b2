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
from wsi_screen.extract.stage_one import load_stage_one
from wsi_screen.geometry.boxes import centres
from wsi_screen.geometry.windows import SIDE
from wsi_screen.heads.head import Head
from wsi_screen.networks.catalog import find_model, network_of
from wsi_screen.networks.cytospm.rewrites import rewrite
from wsi_screen.networks.runtime import compiled, cpu, eager, network
from wsi_screen.networks.runtime.choice import Compute
from wsi_screen.networks.runtime.known import known_tile
from wsi_screen.paths import bundled, cache_folder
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
    lite, described = network_of(find_model("lite")), set()
    lite.matched.register_forward_pre_hook(lambda _, given: described.add(len(given[0])))
    found = {len(lite(torch.from_numpy(tile[None, :side])).box) for tile in tiles for side in (160, 320)}
    assert len(described) <= 2 < len(found)


def test_the_integer_network_agrees_with_float32(specimen):
    model, pixels = find_model("lite"), np.ascontiguousarray(specimen[0][:768, :1024])
    fast, plain = (load_stage_one(model, "cpu", threads=2, compiled=c) for c in (True, False))
    assert fast.name.startswith("OpenVINO")
    assert b"QuantizeLinear" in fast._network._backend._onnx.read_bytes()
    [found], [expected] = fast.encode([pixels]), plain.encode([pixels])
    distance, nearest = KDTree(centres(found.box)).query(centres(expected.box))
    scorer = Scorer(Head.of(model), load_vocabulary("cervical"))
    error = np.abs(scorer.scores(found)[nearest] - scorer.scores(expected)).max(axis=1)
    assert len(expected) > 50 and ((distance < 2) & (error < 0.05)).mean() > 0.95


@torch.no_grad()
def test_a_rewritten_convnext_computes_the_same():
    torch.manual_seed(0)
    convnext, pixels = ConvNeXt(depths=(1, 1, 1, 1), dims=(8, 8, 16, 16)).eval(), torch.rand(1, 3, 64, 64)
    for parameter in convnext.parameters():
        parameter.normal_(0, 0.5)
    expected = convnext.forward_features(pixels)
    rewrite(convnext)
    assert not [module for module in convnext.stages.modules() if isinstance(module, torch.nn.Linear)]
    torch.testing.assert_close(convnext.forward_features(pixels), expected, atol=1e-3, rtol=1e-3)


def test_a_compiled_network_is_kept_and_is_the_same_even_after_damage(tiles, tmp_path, monkeypatch):
    monkeypatch.setenv("WSI_SCREEN_CACHE", str(tmp_path))
    model, window = find_model("lite"), np.ascontiguousarray(tiles[0][:SIDE, :SIDE])
    model = replace(model, spec=replace(model.spec, tile=SIDE))
    folder = cache_folder() / "compiled"

    def codes():
        return load_stage_one(model, "cpu", threads=3).encode([window])[0].codes.tolist()

    before = set(folder.glob("*.blob"))
    expected, [kept] = codes(), set(folder.glob("*.blob")) - before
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


def test_ctrl_c_still_interrupts_once_networks_have_been_freed():
    code = f"""
import signal, {cpu.__name__} as cpu
first, second = cpu.cpu_runtime(), cpu.cpu_runtime()
del first, second
try:
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.raise_signal(signal.SIGINT)
except KeyboardInterrupt:
    print("interrupted")
"""
    assert subprocess.run([sys.executable, "-c", code], capture_output=True).stdout.strip() == b"interrupted"


class Brightness(torch.nn.Module):
    room = 99

    def forward(self, pixels):
        if len(pixels) > self.room:
            raise torch.OutOfMemoryError
        return pixels.float().mean(dim=(1, 2))


PIXELS = np.random.default_rng(0).integers(256, size=(11, 2, 2, 3), dtype=np.uint8)


def test_running_out_of_memory_halves_the_batch(monkeypatch, caplog):
    monkeypatch.setattr(Brightness, "room", 3)
    brightness = network.Network("small", Brightness, PIXELS, Compute("cpu", 1, compiled=False))
    np.testing.assert_allclose(brightness(PIXELS)[0], PIXELS.mean(axis=(1, 2)))
    assert "batches of 2" in caplog.text


@pytest.mark.parametrize("harm", [lambda values: values.flip(0), lambda values: values * torch.nan])
def test_a_precision_that_misreads_the_known_input_gives_way(harm, tmp_path, monkeypatch, caplog):
    monkeypatch.setenv("WSI_SCREEN_CACHE", str(tmp_path))

    def quantise(module):
        module.register_forward_hook(lambda *given: harm(given[2]))

    brightness = network.Network("small", Brightness, PIXELS, Compute("cpu", 1), quantise=quantise)
    assert brightness.name.startswith("OpenVINO") and "wrong results for a known tile" in caplog.text
    np.testing.assert_allclose(brightness(torch.from_numpy(PIXELS))[0], PIXELS.mean(axis=(1, 2)))


@pytest.mark.parametrize("name", ["lite", "morph"])
def test_the_bundled_networks_pass_their_check_and_a_blind_detector_fails_it(name, monkeypatch, caplog):
    pixels, nuclei = known_tile(1024)
    stage_one = load_stage_one(find_model(name), "cpu", threads=2)
    assert (stage_one.encode([pixels])[0].objectness > 0.5).sum() >= len(nuclei) / 2 and not caplog.text
    if name == "lite":
        run = compiled.Compiled.__call__
        monkeypatch.setattr(compiled.Compiled, "__call__", lambda backend, batch: run(backend, batch * 0))
        assert load_stage_one(find_model(name), "cpu", threads=2).name == "PyTorch on cpu"


def test_output_that_is_not_finite_is_no_empty_tile(tiles, monkeypatch):
    stage_one = load_stage_one(find_model("lite"), "cpu", threads=1, compiled=False)
    put = eager.Eager._on_device
    monkeypatch.setattr(eager.Eager, "_on_device", lambda *given: put(*given) * torch.nan)
    with pytest.raises(ModelError, match="not finite"):
        stage_one.encode(tiles[:1])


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
        network_of(find_model(folder))
    (folder / "model.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(ModelError, match="newer"):
        find_model(folder)
