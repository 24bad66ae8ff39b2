import json
import subprocess
import sys

import numpy as np
import pytest
import torch
import yaml
from PIL import Image
from scipy.spatial import KDTree
from sklearn.metrics import roc_auc_score

import wsi_screen
from tests.support import cli
from wsi_screen.errors import ModelError
from wsi_screen.networks.catalog import find_model
from wsi_screen.paths import bundled
from wsi_screen.query.detect import score_cells
from wsi_screen.query.scoring import Scorer
from wsi_screen.training import loop
from wsi_screen.training.datasets.formats import read_dataset
from wsi_screen.training.evaluation.fields import ImageEncoder
from wsi_screen.training.lite import calibration, naming, phrases
from wsi_screen.training.lite import train as lite_training
from wsi_screen.training.recipe import Recipe
from wsi_screen.training.starting import refuse_another_recipe
from wsi_screen.vocabulary.loading import load_vocabulary


@pytest.fixture
def labels(tmp_path, specimen):
    """Two synthetic images in COCO form."""
    images, annotations = [], []
    for number, left in enumerate((300, 600)):
        Image.fromarray(specimen[0][250:550, left : left + 300]).save(tmp_path / f"{number}.png")
        images.append({"id": number, "file_name": f"{number}.png", "mpp": 0.5})
        for index, (x, y) in enumerate(p for p in specimen[1] - (left, 250) if min(p) > 10 and max(p) < 290):
            annotations.append(
                {"image_id": number, "category_id": index % 2, "bbox": [x - 12, y - 12, 24, 24]}
            )
    categories = [{"id": 0, "name": "NILM"}, {"id": 1, "name": "LSIL"}]
    (tmp_path / "base.json").write_text(
        json.dumps({"images": images, "annotations": annotations, "categories": categories})
    )
    return tmp_path / "base.json"


def write_recipe(labels, **settings):
    recipe = {
        "out": str(labels.parent / "model"),
        "vocabulary": ["cervical"],
        "data": [{"labels": str(labels)}],
    }
    (labels.parent / "recipe.yaml").write_text(
        yaml.safe_dump(recipe | {"crop": 64, "batch": 2, "steps": 2} | settings)
    )
    return labels.parent / "recipe.yaml"


class Line(loop.Task):
    def __init__(self, stop_after=None):
        super().__init__()
        self.weight, self.stop_after = torch.nn.Parameter(torch.zeros(1, 1)), stop_after

    def batch(self, size, rng):
        return {"x": rng.normal(size=(size, 1)).astype(np.float32)}

    def forward(self, batch, ramp):
        if self.stop_after and ramp > self.stop_after:
            raise KeyboardInterrupt
        return {"error": (batch["x"] @ self.weight - 3 * batch["x"]).square().mean()}


def test_an_interrupted_run_resumes_to_the_same_weights(labels, tmp_path):
    settings = {"learning_rate": 0.3, "warmup_steps": 2, "structural_warmup_steps": 40, "checkpoint_every": 5}
    recipe, cpu = (
        Recipe.load(write_recipe(labels, architecture="lite", **settings)),
        loop.Process(torch.device("cpu")),
    )
    loop.fit(whole := Line(), recipe, 40, tmp_path / "whole.pt", cpu)
    with pytest.raises(KeyboardInterrupt):
        loop.fit(Line(stop_after=0.45), recipe, 40, tmp_path / "parts.pt", cpu)
    assert torch.load(tmp_path / "parts.pt")["step"] == 15
    loop.fit(resumed := Line(), recipe, 40, tmp_path / "parts.pt", cpu)
    assert resumed.weight.item() == whole.weight.item() == pytest.approx(3, abs=0.4)


class Overflowing(Line):
    """As float16 does, on the calls in `bad`."""

    def __init__(self, bad):
        super().__init__()
        self.norm, self.bad, self.calls = torch.nn.BatchNorm1d(1), bad, 0

    def forward(self, batch, ramp):
        self.calls += 1
        return super().forward({"x": self.norm(batch["x"] * (np.inf if self.calls in self.bad else 1))}, ramp)


def test_an_overflow_leaves_no_trace_and_nothing_infinite_is_saved(labels, tmp_path, monkeypatch):
    monkeypatch.setattr(torch, "GradScaler", lambda *_, **__: torch.amp.GradScaler("cpu", init_scale=2))
    recipe, cpu = Recipe.load(write_recipe(labels, architecture="lite")), loop.Process(torch.device("cpu"))
    loop.fit(Overflowing({2, 5}), recipe, 5, tmp_path / "a.pt", cpu)
    saved = torch.load(tmp_path / "a.pt")["task"]
    assert all(own.isfinite().all() for own in saved.values()) and saved["norm.running_mean"] != 0

    with pytest.raises(ModelError, match="diverged at step 51"):
        loop.fit(Overflowing(range(99)), recipe, 99, tmp_path / "b.pt", cpu)
    (task := Line()).register_buffer("spoilt", torch.tensor(torch.nan))
    with pytest.raises(ModelError, match="spoilt is not finite"):
        loop.fit(task, recipe, 1, tmp_path / "b.pt", cpu)
    assert not (tmp_path / "b.pt").exists()


def test_a_lite_model_is_trained_and_then_screens(labels, slide, tmp_path, minilm, monkeypatch, caplog):
    monkeypatch.setattr(phrases, "_COMPOUNDS", 10)
    monkeypatch.setattr(lite_training, "_BOUNDING_CROPS", 4)
    monkeypatch.setattr(naming, "_BATCH", 32)
    monkeypatch.setattr(calibration, "_MIN_CELLS", 2)
    settings = {
        "start_from": "lite",
        "keep_classes": False,
        "teacher": "lite",
        "drawn_weight": 1,
        "hide": ["LSIL"],
        "calibration_share": 0.5,
        "grounding_crops": 16,
        "naming_crops": 2,
        "general_crops": 32,
    }
    folder = wsi_screen.train(write_recipe(labels, architecture="lite", **settings))
    assert "will forget them" in caplog.text and "Eosinophil" in caplog.text
    (tmp_path / "eager.yaml").write_text("compiled: false")  # compiling takes longer than two tiles
    [result] = wsi_screen.run(
        slide,
        domain="cervical",
        model=folder,
        out=tmp_path / "out",
        pipeline=tmp_path / "eager.yaml",
        report=False,
    )
    trust = {entry["name"]: entry["trust"] for entry in result.summary["classes"]}
    assert (trust["NILM"], trust["LSIL"]) == ("trained", "text-only")
    assert result.summary["cells"] > 0 and result.summary["min_score_is_calibrated"]


def test_a_new_class_is_learned_and_the_others_are_kept(labels, specimen, tmp_path):
    """The class is the drawn cells with the darkest nuclei, which lite has no name for."""
    Image.fromarray(specimen[0]).save(tmp_path / "all.png")
    x, y = specimen[1].astype(int).T
    is_dark = (red := specimen[0][y, x, 0]) < np.quantile(red, 0.25)
    rows = [f"all.png,{a},{b},{'Mine' if dark else 'NILM'}" for a, b, dark in zip(x, y, is_dark, strict=True)]
    for name, own in (("train.csv", rows[::2]), ("val.csv", rows[1::2])):
        (tmp_path / name).write_text("\n".join(["image,x,y,label", *own]))
    (tmp_path / "v.yaml").write_text("[{name: Normal squamous cell, aliases: NILM}, Mine]")
    data, vocabulary = [{"labels": str(tmp_path / "train.csv"), "mpp": 0.5}], [str(tmp_path / "v.yaml")]
    recipe = write_recipe(labels, architecture="lite", start_from="lite", data=data, vocabulary=vocabulary)
    before, after = find_model("lite"), find_model(wsi_screen.train(recipe, settings={"naming_crops": 1}))

    image = read_dataset(tmp_path / "val.csv", mpp=0.5)[0]
    encoded = [ImageEncoder(model, compiled=False).tiled(image) for model in (before, after)]
    untouched = load_vocabulary("leukocytes")
    old, new = (score_cells(own, Scorer(own.head, untouched)).scores for own in encoded)
    np.testing.assert_allclose(new, old, atol=1e-4)
    assert set(after.spec.trained_texts) == {*before.spec.trained_texts, "Mine"}

    names = dict(zip(after.spec.trained_texts, after.head.tensors["names"], strict=True))
    cells = encoded[1].table
    logits = encoded[1].embedding(cells)[:, : len(names["Mine"])] @ names["Mine"]
    distance, nearest = KDTree(np.stack([cells["x"], cells["y"]], axis=1)).query(image.centres)
    assert roc_auc_score(is_dark[1::2][distance < 8], logits[nearest][distance < 8]) > 0.85

    with pytest.raises(wsi_screen.UsageError, match="differs in learning_rate, naming_crops"):
        wsi_screen.train(recipe, settings={"learning_rate": 0.1})


def test_only_the_same_recipe_and_labels_may_resume(labels):
    def start(**changes):
        refuse_another_recipe(Recipe.load(path, **changes), record=True)

    path = write_recipe(labels, architecture="lite")
    start(seed=5)
    start()  # nothing was trained yet
    (labels.parent / "model/checkpoints/detect.pt").touch()
    start(checkpoint_every=7)
    with pytest.raises(wsi_screen.UsageError, match=r"differs in steps\."):
        start(steps=3)
    labels.write_text(labels.read_text().replace("LSIL", "HSIL"))
    with pytest.raises(wsi_screen.UsageError, match="labels' content"):
        start()


@pytest.mark.parametrize(
    ("setting", "advice"),
    [("stpes", "'steps'"), ("spm", "'top_p'"), ("data", "'labels'")],
)
def test_a_misspelt_setting_is_named_with_the_nearest(labels, setting, advice):
    value = {"stpes": 1, "spm": {"topp": 1}, "data": [{"lables": "x"}]}[setting]
    with pytest.raises(wsi_screen.UsageError, match=f"not a known setting. Did you mean {advice}"):
        Recipe.load(write_recipe(labels, architecture="lite", **{setting: value}))


def test_cytospm_trains_in_two_processes_and_is_evaluated(labels, tmp_path, minilm):
    settings = {"start_from": "random", "text_encoder": "minilm", "letterbox": True, "steps": 1}
    recipe = write_recipe(labels, architecture="cytospm", **settings)
    torchrun = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--nproc-per-node=2",
        "--standalone",
        "--local-addr=127.0.0.1",
    ]
    done = subprocess.run(
        [*torchrun, "-m", "wsi_screen", "train", recipe], capture_output=True, text=True, timeout=600
    )
    assert done.returncode == 0 and "step 1 of 1" in done.stderr, done.stderr
    (tmp_path / "novel.json").write_text(
        labels.read_text().replace("NILM", "Malignant tumour").replace("LSIL", "Thyroid gland-MTC")
    )
    figures = wsi_screen.evaluate(
        labels, domain="cervical", model=tmp_path / "model", letterbox=True,
        novel_labels=tmp_path / "novel.json", novel_vocab="thyroid-novel",
    )  # fmt: skip
    assert list(figures["novel"]["classes"]) == ["Medullary carcinoma", "Malignant tumour"]
    assert list(figures["average"]) == ["AP", "AP50", "AP75"]


def test_eval_measures_points_and_its_switches_change_the_scores(labels):
    whole = json.loads(
        cli("eval", labels, "--domain", "cervical", "--model", "lite", "--hit-um", 8, "--json").stdout
    )
    assert whole["base"]["groups"]["Any labelled class"]["AP"] > 0.7
    partial = wsi_screen.evaluate(labels, domain="cervical", model="lite", hit_um=8, terms=["max"], top_q=1)
    assert partial["base"]["mean"] != whole["base"]["mean"]


@pytest.mark.parametrize(
    "path", [p for p in sorted(bundled("pipelines").iterdir()) if p.stem.startswith(("lite", "cyto"))]
)
def test_the_bundled_recipes_are_valid(path, monkeypatch):
    monkeypatch.setenv("WSI_SCREEN_DATA", "data")
    monkeypatch.setenv("PENTACYTO", "data")
    recipe = Recipe.load(path)
    assert len(recipe.classes()) > 5
    assert not [
        s for s in recipe.data if any(word in f"{s.labels}{s.images}" for word in ("measure-only", "/val."))
    ]
