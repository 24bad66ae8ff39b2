import json
import subprocess
import sys

import numpy as np
import pytest
import torch
import yaml
from PIL import Image

import wsi_screen
from tests.support import cli
from wsi_screen.errors import ModelError
from wsi_screen.paths import bundled
from wsi_screen.training import loop
from wsi_screen.training.recipe import CytoSpmRecipe
from wsi_screen.training.starting import refuse_another_recipe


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
        CytoSpmRecipe.load(write_recipe(labels, architecture="cytospm", **settings)),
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
    recipe, cpu = (
        CytoSpmRecipe.load(write_recipe(labels, architecture="cytospm")),
        loop.Process(torch.device("cpu")),
    )
    loop.fit(Overflowing({2, 5}), recipe, 5, tmp_path / "a.pt", cpu)
    saved = torch.load(tmp_path / "a.pt")["task"]
    assert all(own.isfinite().all() for own in saved.values()) and saved["norm.running_mean"] != 0

    with pytest.raises(ModelError, match="diverged at step 51"):
        loop.fit(Overflowing(range(99)), recipe, 99, tmp_path / "b.pt", cpu)
    (task := Line()).register_buffer("spoilt", torch.tensor(torch.nan))
    with pytest.raises(ModelError, match="spoilt is not finite"):
        loop.fit(task, recipe, 1, tmp_path / "b.pt", cpu)
    assert not (tmp_path / "b.pt").exists()


def test_a_recipe_for_lite_is_refused_with_what_to_do_instead(labels):
    with pytest.raises(wsi_screen.UsageError, match="`start_from: morph`"):
        wsi_screen.train(write_recipe(labels, architecture="lite"))


def test_only_the_same_recipe_and_labels_may_resume(labels):
    def start(**changes):
        refuse_another_recipe(CytoSpmRecipe.load(path, **changes), record=True)

    path = write_recipe(labels, architecture="cytospm")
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
        CytoSpmRecipe.load(write_recipe(labels, architecture="cytospm", **{setting: value}))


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


def test_the_default_model_is_measured_in_a_letterbox_although_the_bank_speaks_of_groups(labels):
    figures = wsi_screen.evaluate(labels, domain="cervical", letterbox=True, hit_um=8)
    assert figures["base"]["classes"]["NILM"]["AP"] > 0


@pytest.mark.parametrize(
    "path", [p for p in sorted(bundled("pipelines").iterdir()) if p.stem.startswith("cyto")]
)
def test_the_bundled_recipes_are_valid(path, monkeypatch):
    monkeypatch.setenv("WSI_SCREEN_DATA", "data")
    monkeypatch.setenv("PENTACYTO", "data")
    recipe = CytoSpmRecipe.load(path)
    assert len(recipe.classes()) > 5
    assert not [
        s for s in recipe.data if any(word in f"{s.labels}{s.images}" for word in ("measure-only", "/val."))
    ]
