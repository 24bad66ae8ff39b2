import cv2
import numpy as np
import pytest
import yaml
from scipy.spatial import KDTree
from sklearn.metrics import roc_auc_score

import wsi_screen
from wsi_screen.heads.atypia import AtypiaHead
from wsi_screen.heads.head import Head
from wsi_screen.networks.catalog import find_model, network_of
from wsi_screen.networks.morph.segmenter import Segmenter
from wsi_screen.paths import bundled
from wsi_screen.query.detect import score_cells
from wsi_screen.query.scoring import Scorer
from wsi_screen.training.datasets.formats import read_dataset
from wsi_screen.training.evaluation.fields import ImageEncoder
from wsi_screen.training.morph import segmenter
from wsi_screen.training.morph.calibration import MIN_SCORE, calibrated_bias
from wsi_screen.training.morph.fields import read_fields, with_detections
from wsi_screen.training.morph.labels import Targets, cells_of, outline
from wsi_screen.training.morph.recipe import MorphRecipe
from wsi_screen.vocabulary.loading import load_vocabulary


def write_recipe(folder, specimen, dark_class, **settings):
    """Half of the drawn cells are labelled for training, and half for checking. Returns which are dark."""
    pixels, centres = specimen
    x, y = centres.astype(int).T
    order = np.argsort(pixels[y, x, 0], kind="stable")  # so that both splits get half of the dark cells
    x, y = x[order], y[order]
    cv2.imwrite(folder / "all.png", pixels[..., ::-1])
    is_dark = (red := pixels[y, x, 0]) < np.quantile(red, 0.25)
    rows = [f"all.png,{a},{b},{dark_class if d else 'NILM'}" for a, b, d in zip(x, y, is_dark, strict=True)]
    for name, own in (("train.csv", rows[::2]), ("val.csv", rows[1::2])):
        (folder / name).write_text("\n".join(["image,x,y,label", *own]))
    data = [{"labels": str(folder / "train.csv"), "mpp": 0.5}]
    recipe = {"architecture": "morph", "out": str(folder / "model"), "vocabulary": ["cervical"], "data": data}
    (folder / "recipe.yaml").write_text(yaml.safe_dump(recipe | settings))
    return is_dark[1::2]


def test_a_model_is_trained_from_nothing_and_then_screens(specimen, tmp_path, monkeypatch):
    monkeypatch.setattr(segmenter, "_BATCH", 8)
    settings = {"start_from": "random", "steps": 2, "batch": 8, "outline_steps": 2, "encoder_depth": 2}
    detector = {"steps": 2, "batch": 2}
    write_recipe(
        tmp_path, specimen, "HSIL", drawn_weight=0.5, pasted_weight=0.5, detector=detector, **settings
    )
    model = find_model(wsi_screen.train(tmp_path / "recipe.yaml"))
    encoded = ImageEncoder(model, compiled=False).tiled(read_dataset(tmp_path / "val.csv", mpp=0.5)[0])
    scorer = Scorer(Head.of(model), load_vocabulary("cervical"))
    trust = dict(zip((c.name for c in scorer.classes), scorer.trust, strict=True))
    assert (trust["HSIL or worse"], trust["ASC-H"]) == ("trained", "text-only")
    scores = score_cells(encoded, scorer).scores
    assert np.isfinite(scores).all() and model.tensors("detector.sheet.") and not model.spec.calibrated

    with pytest.raises(wsi_screen.UsageError, match="differs in outline_steps"):
        wsi_screen.train(tmp_path / "recipe.yaml", settings={"outline_steps": 3})


def test_a_new_class_is_learned_and_the_others_are_kept(specimen, tmp_path):
    (tmp_path / "v.yaml").write_text(
        "[{name: Normal squamous cell, aliases: NILM}, {name: Mine, role: benign}]"
    )
    is_dark = write_recipe(
        tmp_path, specimen, "Mine", start_from="morph", vocabulary=[str(tmp_path / "v.yaml")]
    )
    before, after = find_model("morph"), find_model(wsi_screen.train(tmp_path / "recipe.yaml"))
    image = read_dataset(tmp_path / "val.csv", mpp=0.5)[0]
    encoded = [ImageEncoder(model, compiled=False).tiled(image) for model in (before, after)]
    old, new = (score_cells(own, Scorer(own.head, load_vocabulary("leukocytes"))).scores for own in encoded)
    np.testing.assert_allclose(new, old, atol=1e-4)

    scorer = Scorer(Head.of(after), load_vocabulary(tmp_path / "v.yaml"))
    cells = score_cells(encoded[1], scorer)
    distance, nearest = KDTree(np.c_[cells["x"], cells["y"]]).query(image.centres)
    assert scorer.trust[1] == "examples" and after.embedding_id == before.embedding_id
    assert 0.6 < after.spec.options["left_out"]["Mine"]["auroc"] <= 1
    assert roc_auc_score(is_dark[distance < 8], cells.scores[nearest[distance < 8], 1]) > 0.85


@pytest.mark.parametrize("convention", [{}, {"squames_marked": True}, {"complete": True}])
def test_an_unmarked_cell_is_unknown_unless_the_recipe_says_otherwise(specimen, tmp_path, convention):
    write_recipe(tmp_path, specimen, "LSIL", calibration_share=0)
    data = [{"labels": tmp_path / "train.csv", "mpp": 0.5} | convention]
    recipe, morph = MorphRecipe.load(tmp_path / "recipe.yaml", data=data), find_model("morph")
    field = with_detections(read_fields(recipe)[0], network_of(morph))
    outlines = outline(field.pixels, field.centres, morph.load_into(Segmenter(), "segmenter."))
    targets = Targets(recipe, [field])
    unmarked = cells_of(field, outlines, targets, recipe)[len(field.labels) :]
    large = [cell for cell in unmarked if cell.nucleus_um2 > 60]
    is_ruled_out = [bool(cell.kind) and not targets.sets[cell.kind] @ targets.is_abnormal for cell in large]
    assert large and any(is_ruled_out) == bool(convention)


def test_the_threshold_lies_between_negative_slides_and_high_grade_cells():
    rng, is_abnormal = np.random.default_rng(0), np.array([True, False])
    is_high_grade = np.arange(2100) < 100
    logits = np.c_[rng.normal(np.where(is_high_grade, 0.0, -5.0), 0.7), np.zeros(2100)]
    held = (
        np.full(2100, 50.0),
        np.arange(4200.0).reshape(-1, 2) * 100,
        np.ones(2100),
        np.ones(2100),
        ~is_high_grade,
        is_high_grade,
    )
    bias = calibrated_bias(logits, AtypiaHead(is_abnormal, 0), *held, false_alarms=0.005)
    flagged = AtypiaHead(is_abnormal, bias).atypia(logits, *held[:2]) >= MIN_SCORE
    assert flagged[is_high_grade].mean() > 0.95 and flagged[~is_high_grade].mean() < 0.005
    assert (AtypiaHead(is_abnormal, 0).atypia(logits, *held[:2])[is_high_grade] >= MIN_SCORE).mean() < 0.9

    nothing = np.zeros(2100, bool)
    assert (
        calibrated_bias(logits, AtypiaHead(is_abnormal, 0), *held[:4], nothing, nothing, false_alarms=0.005)
        is None
    )


@pytest.mark.parametrize("path", sorted(bundled("pipelines").glob("morph*")), ids=lambda path: path.stem)
def test_no_bundled_recipe_learns_from_data_that_is_for_measuring(path, monkeypatch):
    monkeypatch.setenv("WSI_SCREEN_DATA", "data")
    data = (recipe := MorphRecipe.load(path)).data
    assert not [source for source in data if any(word in str(source) for word in ("measure-only", "/val"))]
    assert recipe.diagnosed_split == "train" or path.stem == "morph-other-fold"
