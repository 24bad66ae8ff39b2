import json

import numpy as np
import pytest
import shapely
import torch
from PIL import ExifTags, Image

import wsi_screen
from tests.support import annotation, write_features, write_slide
from wsi_screen.errors import UsageError
from wsi_screen.files import sha256_of
from wsi_screen.networks.cytospm.network import BINS
from wsi_screen.training.cytospm.samples import KNOWN_STRIDE, Samples
from wsi_screen.training.cytospm.train import CytoSpmTask
from wsi_screen.training.datasets.classes import NO_CLASS, Classes
from wsi_screen.training.datasets.diagnosed import read_diagnosed
from wsi_screen.training.datasets.formats import read_dataset
from wsi_screen.training.datasets.images import LabelledImage, letterbox
from wsi_screen.training.recipe import CytoSpmRecipe
from wsi_screen.vocabulary.loading import bank


def test_every_format_gives_the_same_cell(tmp_path, specimen):
    pixels = specimen[0][200:400, 400:800]
    for folder in ("images/train", "labels/train", "annotations"):
        (tmp_path / folder).mkdir(parents=True)
    Image.fromarray(pixels).save(tmp_path / "images/train/a.png")
    coco = {
        "images": [{"id": 7, "file_name": "train/a.png"}],
        "annotations": [{"image_id": 7, "category_id": 3, "bbox": [80, 40, 40, 20]}],
        "categories": [{"id": 3, "name": "No"}],
    }
    (tmp_path / "annotations/train.json").write_text(json.dumps(coco))
    (tmp_path / "yolo.yaml").write_text("train: images/train\nnames: {0: Yes, 1: No}")
    (tmp_path / "labels/train/a.txt").write_text("1 0.25 0.25 0.1 0.1\r\n\r\n")
    (tmp_path / "points.csv").write_text("Image;X;Y;Class\nimages\\train\\a.png;100,0;50;No")
    for name in ("annotations/train.json", "yolo.yaml", "points.csv"):
        [image] = read_dataset(tmp_path / name)
        assert (image.centres.tolist(), image.labels) == ([[100, 50]], ("No",))
        assert (image.pixels() == pixels).all()
    drawn = write_features(tmp_path / "a.geojson", [annotation(shapely.box(80, 40, 120, 60), "No")])
    [field] = read_dataset(drawn, images=write_slide(tmp_path / "a.svs", pixels))
    x, y = field.centres[0].astype(int)
    assert (
        np.abs(field.pixels()[y - 20 : y + 20, x - 20 : x + 20].astype(int) - pixels[30:70, 80:120]).mean()
        < 2
    )


def test_malformed_labels_are_named(tmp_path):
    (tmp_path / "a.json").write_text('{"images": []}')
    with pytest.raises(UsageError, match=r"a\.json: these labels are malformed"):
        read_dataset(tmp_path / "a.json")


def test_coco_numbers_may_be_text_and_no_cell_is_dropped_in_silence(tmp_path, caplog):
    def read(**changes):
        cell = {"image_id": "7", "category_id": "3", "bbox": ["80", 40, 40, 20], "iscrowd": "0"}
        coco = {"images": [{"id": 7, "file_name": "a.png"}], "categories": [{"id": 3, "name": "A"}]}
        (tmp_path / "a.json").write_text(json.dumps(coco | {"annotations": [cell, cell | changes]}))
        return read_dataset(tmp_path / "a.json")[0]

    image = read(iscrowd=1)
    assert (image.boxes.tolist(), image.labels, image.crowd) == ([[80, 40, 120, 60]] * 2, ("A", "A"), (1,))
    assert read(image_id=8).labels == ("A",) and "cells of 1 image(s)" in caplog.text
    with pytest.raises(UsageError, match=r"annotations\.1\.bbox\.0: .*finite"):
        read(bbox=[np.nan, 0, 1, 1])


def test_coordinates_that_could_be_misread_are_refused(tmp_path):
    Image.new("RGB", (200, 100)).save(tmp_path / "a.png")
    (tmp_path / "a.txt").write_text("0 100 50 20 20")
    (tmp_path / "yolo.yaml").write_text("train: .\nnames: [A]")
    with pytest.raises(UsageError, match=r"line 1: .* not pixels"):
        read_dataset(tmp_path / "yolo.yaml")
    (tmp_path / "points.tsv").write_text("image\tx\ty\tlabel\na.png\t1,500\t50\tA")
    with pytest.raises(UsageError, match="line 2: x is '1,500'"):
        read_dataset(tmp_path / "points.tsv")


def test_pentacyto_labels_choose_their_class_and_domain():
    classes = Classes([bank("thyroid"), bank("urinary")], "cytospm")
    atypia = classes.index("Urine-AUC", "")
    assert classes.names[atypia] == "Atypical urothelial cell"
    assert classes.domain_of(np.array([atypia])).tolist() == [False] * 7 + [True] * 4


@pytest.mark.parametrize(
    ("size", "kept", "top"), [((1920, 1080), 360, 140), ((1000, 753), 481, 79), ((320, 256), 512, 64)]
)
def test_the_published_letterbox(size, kept, top):
    square, scale, shift = letterbox(np.zeros((size[1], size[0], 3), np.uint8), 640)
    assert np.flatnonzero(square[:, 0, 0] != 114).tolist() == list(range(top, top + kept))
    assert np.array([0, 0, *size]) * scale + shift == pytest.approx([0, top, 640, top + kept])


@pytest.fixture
def upright(specimen):
    return specimen[0][200:400, 400:800]


def save_turned(path, upright, orientation):
    stored = np.rot90(upright, {3: 2, 6: 1, 8: -1}[orientation])
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    Image.fromarray(stored).save(path, exif=exif)
    return stored


def coco_of(folder, width, height):
    image = {"id": 1, "file_name": "a.png", "width": width, "height": height}
    cell = {"image_id": 1, "category_id": 1, "bbox": [10, 10, 20, 20]}
    document = {"images": [image], "annotations": [cell], "categories": [{"id": 1, "name": "A"}]}
    (folder / "a.json").write_text(json.dumps(document))
    return read_dataset(folder / "a.json")[0]


@pytest.mark.parametrize("orientation", [3, 6, 8])
def test_a_photograph_is_turned_as_it_was_when_it_was_labelled(tmp_path, upright, orientation):
    stored = save_turned(tmp_path / "a.png", upright, orientation)
    (tmp_path / "a.txt").write_text("0 0.25 0.25 0.1 0.1")
    (tmp_path / "yolo.yaml").write_text("Train: .\nnames: [A]")
    [yolo] = read_dataset(tmp_path / "yolo.yaml")
    assert yolo.centres.tolist() == [[100, 50]] and np.array_equal(yolo.pixels(), upright)
    assert np.array_equal(coco_of(tmp_path, 400, 200).pixels(), upright)
    if orientation != 3:
        assert np.array_equal(coco_of(tmp_path, 200, 400).pixels(), stored)


def test_labels_that_do_not_fit_their_picture_or_fit_it_two_ways_are_refused(tmp_path, upright):
    def with_point(x, y):
        return LabelledImage(tmp_path / "a.png", np.array([[x, y, x, y]]), ("A",))

    stored = save_turned(tmp_path / "a.png", upright, 6)
    assert np.array_equal(with_point(300, 50).pixels(), upright)
    assert np.array_equal(with_point(50, 300).pixels(), stored)
    for image, cause in [
        (with_point(50, 50), "EXIF"),
        (with_point(5000, 50), "outside"),
        (coco_of(tmp_path, 800, 400), "800 x 400"),
    ]:
        with pytest.raises(UsageError, match=cause):
            image.pixels()


def test_a_picture_is_read_as_run_reads_it(tmp_path, upright):
    alpha = np.where(np.arange(400) < 100, 0, 255) * np.ones((200, 1))
    Image.fromarray(np.dstack([upright * (alpha[..., None] > 0), alpha]).astype(np.uint8)).save(
        tmp_path / "a.png"
    )
    pixels = LabelledImage(tmp_path / "a.png").pixels()
    assert pixels[:, :100].min() > 200 and np.array_equal(pixels[:, 100:], upright[:, 100:])


def test_only_a_persons_labels_of_this_slide_are_read_from_qupath(tmp_path, upright):
    def cell(x, label, **metadata):
        feature = annotation(shapely.box(x, 40, x + 20, 60), label)
        feature["properties"]["metadata"] = metadata
        return feature

    slide = write_slide(tmp_path / "a.svs", upright)
    features = [
        annotation(shapely.box(0, 0, 400, 200), "Region*"),
        annotation(shapely.box(300, 0, 400, 200), "Ignore*"),
        *(cell(20, "LSIL"), cell(60, "HSIL", slide_fingerprint=sha256_of(slide))),
        *(
            cell(320, "NILM"),
            cell(100, "NILM", slide_fingerprint="other"),
            cell(140, "NILM", predicted="NILM"),
        ),
    ]
    [field] = read_dataset(write_features(tmp_path / "a.geojson", features), images=slide)
    assert field.labels == ("LSIL", "HSIL")


@pytest.fixture
def decisions(tmp_path, upright):
    slide = write_slide(tmp_path / "slides/a.svs", upright)
    labels = ["LSIL", "Not a finding", "Not LSIL", '"Atypical, unexplained"', "Neutrophil: Positive", "HSIL"]
    tables, whose = ["cells"] * 5 + ["groups"], f"a,{slide},{sha256_of(slide)}"
    rows = [
        f"{whose},{table},{x + 10},50,{x},40,{x + 20},60,{label}"
        for x, table, label in zip(range(20, 380, 60), tables, labels, strict=True)
    ]
    (tmp_path / "decisions.csv").write_text(
        "\n".join(["slide,path,fingerprint,table,x,y,x1,y1,x2,y2,label", *rows])
    )
    return tmp_path / "decisions.csv"


def test_a_rejection_teaches_only_what_the_cell_is_not(decisions):
    classes, [field] = Classes([bank("cervical")], "morph"), read_dataset(decisions)
    columns = [classes.index(name, "") for name in ("LSIL", "HSIL", "NILM", "Neutrophil")]
    nan = np.nan
    expected = [[1, 0, 0, 0], [0, 0, nan, nan], [0, nan, nan, nan], [nan, nan, 0, 0], [0, 0, 0, 1]]
    np.testing.assert_array_equal(classes.targets(field)[:, columns], expected)
    assert classes.of(field).tolist() == [columns[0], NO_CLASS, NO_CLASS, NO_CLASS, columns[3]]


def test_cytospm_is_taught_a_rejection_for_that_class_alone(decisions):
    lines = decisions.read_text().splitlines()
    decisions.write_text("\n".join([lines[0], lines[3]]))
    recipe = CytoSpmRecipe(
        architecture="cytospm", out="x", vocabulary=["cervical"], data=[{"labels": decisions}], crop=768
    )
    classes = recipe.classes()
    batch = Samples(recipe, classes, 0.5).batch(1, np.random.default_rng(0))
    lsil, hsil = (batch["known"][0, ..., classes.index(name, "")] for name in ("LSIL", "HSIL"))
    assert len(batch["boxes"]) == 0 and (lsil & ~hsil).sum() == (20 / KNOWN_STRIDE) ** 2

    task = CytoSpmTask(None, None, (), recipe.spm_settings(), 1)
    count = sum((768 // stride) ** 2 for stride in (8, 16, 32))
    logits = torch.zeros(1, count, len(classes), requires_grad=True)
    tensors = {name: torch.from_numpy(values) for name, values in batch.items()}
    task._losses(logits, torch.zeros(1, count, 4, BINS), tensors)["class"].backward()
    lsil, hsil = (logits.grad[0, :, classes.index(name, "")] > 0 for name in ("LSIL", "HSIL"))
    assert (lsil & ~hsil).any() and not (hsil & ~lsil).any()


def test_decisions_follow_a_slide_that_moved_and_never_one_that_changed(decisions, tmp_path, upright):
    moved = (tmp_path / "slides").rename(tmp_path / "moved")
    with pytest.raises(UsageError, match=r"line 2: the slide .* is not there"):
        read_dataset(decisions)
    assert len(read_dataset(decisions, images=moved)[0].labels) == 5
    write_slide(moved / "a.svs", upright[::-1])
    with pytest.raises(UsageError, match="not the slide that was reviewed"):
        read_dataset(decisions, images=moved)


def test_diagnoses_and_splits_are_read_as_meant(tmp_path, caplog):
    rows = [
        "a.jpg,A,nilm,Train",
        "b.jpg,B,Negative,",
        "c.jpg,C,,train",
        "d.jpg,D,HSIL,TRAIN",
        "e.jpg,E,HSIL,Val",
    ]
    (tmp_path / "fields.csv").write_text("\n".join(["image,slide,diagnosis,split", *rows]))
    images = read_diagnosed(tmp_path / "fields.csv")
    assert {image.path.stem: image.is_negative for image in images} == {"a": True, "b": True, "d": False}
    assert "line 4: it has no diagnosis" in caplog.text


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"architecture": "cytospm", "hide": ["LSIL"]}, "`hide`"),
        ({"architecture": "morph", "letterbox": True}, "`letterbox`"),
        ({"architecture": "cytospm", "data": [{"labels": "a.json", "fields": 3}]}, r"`data\.0\.fields`"),
        ({"architecture": "cytospm", "start_from": "morph"}, "is a morph model"),
    ],
)
def test_a_recipe_that_would_not_do_what_it_says_is_refused(tmp_path, settings, cause):
    recipe = {"out": str(tmp_path / "model"), "vocabulary": ["cervical"], "data": [{"labels": "a.json"}]}
    (tmp_path / "recipe.yaml").write_text(json.dumps(recipe | settings))
    with pytest.raises(UsageError, match=cause):
        wsi_screen.train(tmp_path / "recipe.yaml")
    assert not (tmp_path / "model").exists()
