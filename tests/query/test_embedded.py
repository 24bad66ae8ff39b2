import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import shapely
import torch

import wsi_screen
from tests import encoders
from tests.support import annotation, qupath_features, rows_of, write_features, write_slide
from wsi_screen.errors import ModelError, UsageError
from wsi_screen.query.encoded import EncodedSlide

CLASSES = {"Colloid": ["pink pool", "cracked glassy material"], "Fungus": ["branching hyphae"]}


@pytest.fixture(scope="module")
def embedded_once(screened_once, tmp_path_factory):
    folder = tmp_path_factory.mktemp("clip")
    out = shutil.copytree(screened_once[1].folder.parent, folder / "out")
    for table in ("cells", "patches"):
        wsi_screen.embed(out, encoder=encoders.open_clip_folder(folder / "tiny"), table=table)
    classes = [{"name": name, "role": "background", "prompts": prompts} for name, prompts in CLASSES.items()]
    (folder / "things.yaml").write_text(json.dumps({"classes": classes}))
    return folder


@pytest.fixture
def clip_out(embedded_once, tmp_path):
    return shutil.copytree(embedded_once / "out", tmp_path / "out")


def by_the_formula(folder, table, classes):
    """SPM [rows, classes] from open_clip's own text features, with Top-P of one row a tile, and its scale."""
    import open_clip

    name = f"local-dir:{folder / 'tiny'}"
    model, tokenizer = open_clip.create_model(name).eval(), open_clip.get_tokenizer(name)
    encoded = EncodedSlide(folder / "out/case/features.zarr")
    rows = encoded.rows(table)
    vectors = torch.nn.functional.normalize(torch.from_numpy(encoded.embedding(rows, "tiny")))
    totals = torch.zeros(len(rows), len(classes))
    for column, (text, prompts) in enumerate(classes.items()):
        with torch.no_grad():
            t, b = model.encode_text(tokenizer([text, *prompts]), normalize=True).split([1, len(prompts)])
        for inside in (torch.from_numpy(rows.tile == tile) for tile in set(rows.tile)):
            similarity = vectors[inside] @ b.T
            top = similarity.amax(dim=1).topk(max(1, len(similarity) // 100)).indices
            p = torch.nn.functional.normalize((similarity[top].amax(dim=0) / 0.1).softmax(0) @ b, dim=0)
            totals[inside, column] = vectors[inside] @ (t[0] + 0.1 * p) + 0.05 * similarity.amax(dim=1)
    return encoded.ids(rows), totals, model.logit_scale.exp().item()


@pytest.mark.parametrize("table", ["cells", "patches"])
def test_prompts_are_scored_by_spm_through_the_text_tower(embedded_once, clip_out, table):
    ids, totals, scale = by_the_formula(embedded_once, table, CLASSES)
    before = (clip_out / "case/cervical.csv").read_bytes()
    options = {"vocab": embedded_once / "things.yaml", "table": table, "embedding": "tiny", "min_score": 0}
    [result] = wsi_screen.requery(out=clip_out, **options)
    assert {entry["trust"] for entry in result.summary["classes"]} == {"text-only"}
    assert len(qupath_features(result.files["geojson"])) == len(ids) and "tiny" in result.files["csv"].name
    found = {
        row["id"]: [float(row[f"score:{name}"]) for name in CLASSES] for row in rows_of(result.files["csv"])
    }
    scores = np.array([found[row_id] for row_id in ids])
    is_sure = scores.sum(axis=1) > 0.3
    shares = scores / scores.sum(axis=1, keepdims=True)
    assert (
        np.allclose(shares[is_sure], (totals * scale).softmax(dim=1)[is_sure], atol=2e-3)
        and scores.max() <= 0.6
    )
    assert str(embedded_once) not in "".join(path.read_text() for path in result.files.values())
    assert (clip_out / "case/cervical.csv").read_bytes() == before
    exported = wsi_screen.cells(clip_out, **options)
    assert np.allclose(exported["score:Fungus"], scores[:, 1], atol=1e-4)


def test_a_search_ranks_patches_by_their_similarity_to_the_text(embedded_once, clip_out):
    ids, totals, _ = by_the_formula(embedded_once, "patches", {"septate hyphae": ["septate hyphae"]})
    result = wsi_screen.search("septate hyphae", out=clip_out, table="patches", embedding="tiny", top=5)
    assert [match.id for match in result.matches] == [ids[row] for row in totals[:, 0].topk(5).indices]


def test_text_is_never_read_by_other_weights_or_cut_short(out, tmp_path):
    wsi_screen.embed(out, encoder=encoders.open_clip_folder(tmp_path / "tiny", seed=2), table="patches")
    encoders.open_clip_folder(tmp_path / "tiny", seed=3)
    with pytest.raises(ModelError, match="no longer has the weights"):
        wsi_screen.search(f"spores {tmp_path.name}", out=out, table="patches")
    encoders.open_clip_folder(tmp_path / "tiny", seed=2)
    with pytest.raises(UsageError, match="too long"):
        wsi_screen.search("very " * 60, out=out, table="patches")


def test_an_encoder_without_a_text_tower_is_asked_by_example(tmp_path, specimen):
    pixels, pools = specimen[0].copy(), [shapely.box(0, 0, 450, 230), shapely.box(850, 570, 1300, 800)]
    for left, top, right, bottom in (map(int, pool.bounds) for pool in pools):
        pixels[top:bottom, left:right] = (225, 150, 190)
    out = tmp_path / "out"
    wsi_screen.run(
        write_slide(tmp_path / "a.svs", pixels), domain="thyroid", model="lite", out=out, report=False
    )
    wsi_screen.embed(out, encoder=encoders.mean_colour, table="patches")
    with pytest.raises(UsageError, match="reads no text"):
        wsi_screen.search("colloid", out=out, table="patches")

    first = wsi_screen.cells(out, table="patches", where=["x < 150", "y < 150"])["id"][0].as_py()
    matches = wsi_screen.search(like=first, out=out, top=3).matches
    assert all(shapely.union_all(pools).contains(shapely.box(*m.box_px).centroid) for m in matches)

    drawn = write_features(tmp_path / "drawn.geojson", [annotation(shapely.box(20, 20, 400, 190), "Pool")])
    [result] = wsi_screen.requery(out=out, domain="thyroid", table="patches", examples=drawn, report=False)
    sure = [row for row in rows_of(result.files["csv"]) if float(row["score"]) > 0.9]
    found = [shapely.box(*(float(row[edge]) for edge in ("x1", "y1", "x2", "y2"))) for row in sure]
    assert all(shapely.union_all(pools).contains(box.centroid) for box in found)
    assert any(pools[1].contains(box.centroid) for box in found)


def test_the_manuals_example_runs(out, monkeypatch):
    page = (Path(__file__).parents[2] / "docs/embeddings.md").read_text("utf-8")
    monkeypatch.chdir(out.rename(out.with_name("screened")).parent)
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], names := {})
    assert [(result.error, result.channels) for result in names["results"]] == [(None, 512)]
