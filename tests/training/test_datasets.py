import json

import numpy as np
import pytest
import shapely
from PIL import Image

from tests.support import annotation, write_features, write_slide
from wsi_screen.errors import UsageError
from wsi_screen.training.datasets.classes import Classes
from wsi_screen.training.datasets.formats import read_dataset
from wsi_screen.training.datasets.images import letterbox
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
