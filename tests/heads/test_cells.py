"""Heads on a stored embedding: changing one needs no slide, and changing a network is told apart."""

import json
import shutil

import numpy as np
import pytest
from safetensors.numpy import save_file

import wsi_screen
from tests.support import write_slide
from wsi_screen.networks.catalog import find_model
from wsi_screen.paths import bundled
from wsi_screen.query.encoded import EncodedSlide

STORE = "case/features.zarr"


@pytest.fixture(scope="module")
def screened(tmp_path_factory, specimen):
    slide = write_slide(tmp_path_factory.mktemp("heads") / "case.svs", specimen[0][200:600, 200:800])
    run(slide, slide.parent / "out", "morph")
    return slide


@pytest.fixture
def out(screened, tmp_path):
    return shutil.copytree(screened.parent / "out", tmp_path / "out")


def run(slide, out, model):
    return wsi_screen.run(slide, domain="cervical", model=model, out=out, report=False)[0]


def changed_model(folder, favoured=None, **settings):
    """morph, with other settings or with a class that its head prefers to all others."""
    model = find_model(shutil.copytree(bundled("models") / "morph", folder))
    tensors = model.tensors("")
    if favoured:
        tensors["head.class_bias"][model.spec.options["classes"].index(favoured)] += 200
        save_file(tensors, model.weights)
    (folder / "model.json").write_text(json.dumps(model.spec.to_json() | settings))
    return folder


def test_another_head_rescores_a_store_whose_slide_is_gone(screened, out, tmp_path):
    slide = shutil.copy(screened, tmp_path)
    before = run(slide, out, "auto")
    (tmp_path / "case.svs").unlink()
    model = changed_model(tmp_path / "model", "Neutrophil")
    [after] = wsi_screen.requery(domain="cervical", out=out, model=model, report=False)
    assert after.counts["Neutrophil"] == sum(after.counts.values()) > 3 * before.counts["Neutrophil"]
    assert after.summary["provenance"]["model_identity"] != before.summary["provenance"]["model_identity"]
    assert "do not fit" in wsi_screen.requery(domain="cervical", out=out, model="lite")[0].error


def test_what_a_head_takes_for_no_cell_has_no_nucleus(out, tmp_path):
    usual = EncodedSlide(out / STORE).table
    blood = EncodedSlide(out / STORE, model=find_model(changed_model(tmp_path / "model", "Red cell"))).table
    assert np.isfinite(usual["nucleus_area_um2"]).mean() > 0.5
    assert np.isnan(blood["nucleus_area_um2"]).all() and np.isnan(blood[:3]["nucleus"]).all()
    assert blood["atypia"].max() < 0.01 and blood["head.epithelial"].max() < 0.01


def test_a_run_takes_new_heads_without_encoding_but_refuses_other_features(
    screened, out, tmp_path, monkeypatch
):
    monkeypatch.setattr("wsi_screen.extract.blocks.encode_tiles", None)
    before = EncodedSlide(out / STORE)
    assert "another model" in run(screened, out, changed_model(tmp_path / "a", nms_iou=0.6)).error
    assert run(screened, out, changed_model(tmp_path / "b", "Neutrophil", min_score=0.2)).error is None
    after = EncodedSlide(out / STORE)
    assert after.spec.min_score == 0.2 and after.head.identity != before.head.identity
    assert (after.id_prefix, after.embedding_id()) == (before.id_prefix, before.embedding_id())
    assert after.table["head.class_probabilities"].argmax(axis=1).std() == 0

    monkeypatch.setattr("wsi_screen.networks.morph.Morph.version", 99)
    assert "another model" in run(screened, out, "morph").error


def test_the_embedding_is_the_encoders_own_in_512_bytes(out):
    encoded = EncodedSlide(out / STORE)
    assert next(encoded.tiles())[1].codes[0].nbytes == 512 and "atypia" not in encoded.store.table("cells")
    weight, bias = (encoded.head.tensors[f"class_{part}"] for part in ("weight", "bias"))
    logits = encoded.embedding(encoded.table) @ weight.T + bias
    np.testing.assert_allclose(encoded.table["head.class_logits"], logits, atol=1e-2)
