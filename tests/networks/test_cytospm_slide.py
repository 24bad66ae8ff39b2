"""Whole slides through the published network, with synthetic weights."""

import numpy as np
import pytest
import torch

import wsi_screen
from tests.encoders import mean_colour
from tests.support import qupath_features, rows_of, write_features, write_slide
from wsi_screen.errors import StoreError
from wsi_screen.geometry.boxes import iou
from wsi_screen.heads.head import Head
from wsi_screen.networks.catalog import find_model, network_of
from wsi_screen.outputs import results
from wsi_screen.query.encoded import EncodedSlide
from wsi_screen.query.findings import find
from wsi_screen.query.scoring import Scorer
from wsi_screen.query.teach.decisions import Decision
from wsi_screen.query.teach.learning import learn
from wsi_screen.slides.opening import open_slide
from wsi_screen.slides.tiles import TileReader
from wsi_screen.vocabulary.loading import load_vocabulary


@torch.no_grad()
def direct_scores(model, scorer, pixels):
    network, bank = network_of(model), scorer.matcher.bank
    levels = []
    for level, features in zip(
        network.heads(), network.dense(torch.from_numpy(pixels[None]))[0], strict=True
    ):
        total = bank.match(bank.vectors @ level.embed(features)[0].flatten(1).numpy()).total(bank.settings)
        levels.append((torch.from_numpy(total) * level.logit_scale.exp() + level.bias).sigmoid())
    return torch.cat(levels, dim=1).T.numpy()


def assert_a_rejected_cell_leaves_its_class(encoded, scorer):
    """Whichever of the locations that see it would be shown next."""
    plain = find(encoded, scorer, 0.05)
    best = plain.cells[np.argsort(-plain.cells.score)[:5]]
    ids = encoded.ids(best)
    decisions = [
        Decision(f"Not {scorer.classes[k].name}", id_) for k, id_ in zip(best.best, ids, strict=True)
    ]
    taught = learn(scorer.vocabulary, decisions, {"case": encoded}, 0.05).vocabulary
    after = find(encoded, Scorer(encoded.head, taught), 0.05)
    for index, box in zip(best.best, best.box_px, strict=True):
        assert iou(after.cells.box_px[after.members(index)], box).max() <= encoded.spec.nms_iou


def assert_a_device_scores_alike(scorer, regions):
    """PyTorch's "meta" device computes nothing, but like a GPU it refuses a tensor left on the CPU."""
    device = "cuda" if torch.cuda.is_available() else "cpu"
    np.testing.assert_allclose(scorer.on(device).scores(regions), scorer.scores(regions), atol=1e-4)
    logits = scorer.on("meta").matcher.logits_on_device(regions[regions.level == 0], 0)
    assert logits.is_meta and logits.shape == ((regions.level == 0).sum(), len(scorer.classes))


def test_a_slide_through_cytospm(hub, specimen, tmp_path, monkeypatch):
    slide, out = write_slide(tmp_path / "case.svs", specimen[0][150:650, 200:1100]), tmp_path / "out"
    [result] = wsi_screen.run(slide, domain="thyroid", model="cytospm", out=out, min_score=0.05)
    assert result.error is None and result.summary["provenance"]["model"] == "cytospm"
    assert len(result.counts) == 7 and "Neutrophil" not in result.counts
    assert {entry["trust"] for entry in result.summary["classes"]} == {"trained"}
    assert not result.summary["min_score_is_calibrated"]
    rows, features = rows_of(result.files["csv"]), qupath_features(result.files["geojson"])
    assert rows and {row["cell_score"] for row in rows} == {""}

    encoded = EncodedSlide(result.folder / "features.zarr")
    stored = sum(
        f.stat().st_size for name in ("regions", "features") for f in (encoded.store.path / name).iterdir()
    )
    assert stored / len(encoded.grid) <= 2.5e6
    model = find_model("cytospm")
    scorer = Scorer(Head.of(model), load_vocabulary("thyroid"))
    with open_slide(slide) as opened:
        direct = direct_scores(model, scorer, TileReader(opened, encoded.grid, (640, 640)).read(0).pixels)
    assert np.abs(scorer.scores(next(encoded.tiles())[1]) - direct).max() < 0.02

    (tmp_path / "eager.yaml").write_text("compiled: false\nlossless: true")
    [exact] = wsi_screen.run(
        slide,
        domain="thyroid",
        model="cytospm",
        out=tmp_path / "exact",
        pipeline=tmp_path / "eager.yaml",
        report=False,
    )
    lossless = next(EncodedSlide(exact.folder / "features.zarr").tiles())[1]
    np.testing.assert_allclose(scorer.scores(lossless), direct, atol=1e-4)
    for regions in (lossless, next(encoded.tiles())[1]):
        assert_a_device_scores_alike(scorer, regions)

    asked = []
    monkeypatch.setattr(results, "resolve_device", lambda _: "cuda:1")
    monkeypatch.setattr(Scorer, "on", lambda scorer, device: asked.append(device) or scorer)
    wsi_screen.run(slide, domain="thyroid", out=out, min_score=0.05, report=False)
    assert asked == ["cuda:1"]

    wsi_screen.embed(out, encoder=mean_colour, name="colour", crop_um=30, out=out)
    with pytest.raises(StoreError, match="Leave out --embedding"):
        decided = [Decision("Mine", rows[0]["id"], role="benign")]
        learn(scorer.vocabulary, decided, {"case": EncodedSlide(encoded.store.path)}, embedding="colour")

    slide.unlink()
    model.weights.unlink()
    [again] = wsi_screen.requery(domain="thyroid", out=out, min_score=0.05, name="again")
    assert rows_of(again.files["csv"]) == rows

    assert_a_rejected_cell_leaves_its_class(encoded, scorer)
    for feature in features[:5]:
        feature["properties"]["classification"]["name"] = "Mine"
    features[0]["id"] = None  # found by its outline instead
    examples = write_features(tmp_path / "mine.geojson", features[:5])
    [taught] = wsi_screen.requery(domain="thyroid", out=out, examples=examples, report=False)
    assert {"name": "Mine", "trust": "examples", "examples": 5}.items() <= next(
        entry for entry in taught.summary["classes"] if entry["name"] == "Mine"
    ).items()
    assert taught.counts["Mine"] > 0
    with pytest.raises(wsi_screen.UsageError, match="another"):
        Scorer(Head.of(find_model("lite")), load_vocabulary(out / "thyroid-examples.yaml"))
    table = wsi_screen.cells(out, domain="thyroid", min_score=0.05).to_pylist()
    assert [cell["id"] for cell in table if cell["class"]] == [row["id"] for row in rows]
    assert len(table[0]["embedding"]) == 512 and table[0]["cell_score"] is None
    found = wsi_screen.search("dark nucleus", out=out, top=5)
    assert len(found.matches) == 5 and not any("index" in notice for notice in found.notices)
