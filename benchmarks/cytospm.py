"""The paper's network with weights learned from real cells. docs/cytospm.md explains each measure.

wsi-screen train cytospm-open
python -m benchmarks.cytospm runs/cytospm-open [terms] [precision] [teaching] [speed]
"""

import argparse
import os
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any
from unittest.mock import patch

import cv2
import numpy as np
import shapely
import tifffile

import wsi_screen
from benchmarks.harness import data, sample_tiles
from benchmarks.rounded import Bfloat16, Int8, has_bfloat16
from wsi_screen.api.evaluate import TERMS, ablated
from wsi_screen.geometry.boxes import centres
from wsi_screen.heads.head import Head
from wsi_screen.networks.catalog import find_model, find_spec
from wsi_screen.networks.model import Model
from wsi_screen.networks.runtime.compiled import CompiledStageOne
from wsi_screen.query.encoded import EncodedSlide
from wsi_screen.query.findings import Findings, find
from wsi_screen.query.scoring import Scorer
from wsi_screen.query.teach.decisions import Decision
from wsi_screen.query.teach.learning import learn
from wsi_screen.training.datasets.classes import Classes
from wsi_screen.training.datasets.formats import read_dataset
from wsi_screen.training.datasets.images import LabelledImage
from wsi_screen.training.evaluation.fields import EncodedImage, ImageEncoder
from wsi_screen.training.evaluation.protocol import POINT_HIT_UM, measure
from wsi_screen.vocabulary.loading import load_vocabulary
from wsi_screen.vocabulary.schema import Vocabulary

SETS = {"cric/val.csv": "cervical", "blood-pbc/val.json": "leukocytes", "bal-equine/val.json": "leukocytes"}
EXAMPLES, SIDE_PX, ACROSS = 5, 352, 20
CALIBRATION_IMAGES, CALIBRATION_PX = 20, 96


@cache
def images(name: str) -> list[LabelledImage]:
    return read_dataset(data() / "train" / name, mpp=0.247 if name.startswith("cric") else None)


@cache
def encoder(folder: Path, precision: str) -> ImageEncoder:
    made = ImageEncoder(model := find_model(folder), "cpu", lossless=precision == "lossless")
    if precision in rounded_kinds():
        made._stage_one = stage_one(model, precision)
    return made


def rounded_kinds() -> tuple[str, ...]:
    return ("int8", "bfloat16") if has_bfloat16() else ("int8",)


def stage_one(model: Model, precision: str) -> CompiledStageOne:
    """Integers are calibrated on a square round one cell of some training images."""
    if precision != "int8":
        return (Bfloat16 if precision == "bfloat16" else CompiledStageOne)(model, 1, False)
    squares = []
    for name in SETS:
        fields = [field for field in images(name.replace("val.", "train.")) if len(field.boxes)]
        for field in fields[:: -(-len(fields) // CALIBRATION_IMAGES)]:
            centre = centres(field.boxes)[0] * (zoom := field.zoom_to(model.spec.mpp))
            squares.append(cv2.getRectSubPix(field.pixels(zoom), (CALIBRATION_PX,) * 2, centre.tolist()))
    return Int8(model, np.stack(squares))


@cache
def encoded(folder: Path, name: str, precision: str) -> dict[Path, EncodedImage]:
    return {image.path: encoder(folder, precision).tiled(image) for image in images(name)}


def scorer_for(head: Head, name: str, use_names: bool = True) -> tuple[Classes, Scorer]:
    classes = Classes([load_vocabulary(SETS[name])], head.spec.architecture)
    return classes, Scorer(head, classes.vocabulary, use_names=use_names)


def figures(
    folder: Path, name: str, precision: str = "8-bit", terms: tuple[str, ...] = TERMS
) -> dict[str, Any]:
    """What `wsi-screen eval --hit-um 8 --terms ...` gives, without encoding the images again."""
    fields = encoded(folder, name, precision)
    classes, scorer = scorer_for(ablated(next(iter(fields.values())).head, terms), name, "name" in terms)
    return measure(images(name), classes, scorer, lambda image: fields[image.path], POINT_HIT_UM)


def terms(folder: Path) -> None:
    for name in SETS:
        for used in (TERMS, ("name", "max"), ("name", "prototype"), ("name",)):
            found = figures(folder, name, terms=used)
            rows = (found["classes"] | found["groups"]).items()
            each = ", ".join(f"{label} ({own['cells']}) {own['AP']:.3f}" for label, own in rows)
            print(f"{name}, {'+'.join(used)}: mean AP {found['mean']['AP']:.3f}; {each}")


def precision(folder: Path, names: tuple[str, ...] = (*SETS,)) -> None:
    """Errors are of the scores that reach 0.1. Nearly all the others are glass, and would flatter a mean."""
    for name in names:
        scorer = scorer_for(find_model(folder).head, name)[1]

        def scores(kind: str, name: str = name, scorer: Scorer = scorer) -> np.ndarray:
            fields = encoded(folder, name, kind).values()
            return np.vstack([scorer.scores(regions) for field in fields for _, regions in field.tiles()])

        exact = scores("lossless")
        print(f"{name}, lossless: mean AP {figures(folder, name, 'lossless')['mean']['AP']:.4f}")
        for kind in ("8-bit", *rounded_kinds()):
            errors = np.abs((own := scores(kind)) - exact)[np.maximum(own, exact) >= 0.1]
            print(
                f"{name}, {kind}: mean AP {figures(folder, name, kind)['mean']['AP']:.4f}; error of "
                f"{len(errors):,} scores: mean {errors.mean():.4f}, largest {errors.max():.4f}"
            )


def speed(folder: Path) -> None:
    """At the published model's size of tile, on one core."""
    model = find_model(folder)
    tiles = sample_tiles(find_spec("cytospm"), 3)
    with tempfile.TemporaryDirectory() as scratch, patch.dict(os.environ, WSI_SCREEN_CACHE=scratch):
        model = Model(replace(model.spec, tile=len(tiles[0])), model.weights)
        for kind in ("float32", *rounded_kinds()):
            (network := stage_one(model, kind)).encode(tiles[:1])
            started = time.process_time()
            network.encode(tiles)
            print(f"{kind}: {(time.process_time() - started) / len(tiles):.2f} CPU s a tile")


def teaching(folder: Path) -> None:
    fields, bank = images("blood-pbc/val.json"), load_vocabulary("leukocytes")
    labels = np.array([bank.classes[bank.index_of(field.labels[0]) or 0].name for field in fields])
    with tempfile.TemporaryDirectory() as scratch:
        boxes = _write_side_by_side(fields, path := Path(scratch) / "blood.tif")
        [result] = wsi_screen.run(path, vocab="leukocytes", model=folder, mpp=0.25, out=scratch, report=False)
        slide = EncodedSlide(result.folder / "features.zarr")
        for line in (*_new_classes(slide, bank, boxes, labels), *_rejections(slide, bank, boxes)):
            print(line)


def _write_side_by_side(fields: list[LabelledImage], path: Path) -> np.ndarray:
    pixels, boxes = np.full((-(-len(fields) // ACROSS) * SIDE_PX, ACROSS * SIDE_PX, 3), 245, np.uint8), []
    for number, field in enumerate(fields):
        top, left = np.multiply(divmod(number, ACROSS), SIDE_PX)
        picture = field.pixels(zoom := field.zoom_to(0.25))[:SIDE_PX, :SIDE_PX]
        pixels[top : top + len(picture), left : left + picture.shape[1]] = picture
        boxes.append(field.boxes[0] * zoom + [left, top] * 2)
    tifffile.imwrite(path, pixels, tile=(256, 256))
    return np.array(boxes)


def _found(slide: EncodedSlide, bank: Vocabulary, decisions: list[Decision]) -> Findings:
    vocabulary = learn(bank, decisions, {"blood": slide}, drawn_on="blood").vocabulary if decisions else bank
    return find(slide, Scorer(slide.head, vocabulary))


def _is_called(name: str, findings: Findings, boxes: np.ndarray) -> np.ndarray:
    """For each labelled box, whether a cell of that class is centred in it."""
    members = findings.members(findings.scorer.vocabulary.index_of(name) or 0)
    points = centres(findings.cells.box_px[members])[:, None]
    return ((boxes[:, :2] < points) & (points < boxes[:, 2:])).all(axis=2).any(axis=0)


def _new_classes(
    slide: EncodedSlide, bank: Vocabulary, boxes: np.ndarray, labels: np.ndarray
) -> Iterator[str]:
    """Each class in turn leaves the vocabulary, and is taught again, with no words, from boxes."""
    for name in np.unique(labels).tolist():
        shown = np.random.default_rng(0).choice(np.flatnonzero(labels == name), EXAMPLES, replace=False)
        without = replace(bank, classes=tuple(own for own in bank.classes if own.name != name))
        after = _found(slide, without, [Decision("Mine", shape=shapely.box(*boxes[row])) for row in shown])
        called, rest = _is_called("Mine", after, boxes), ~np.isin(np.arange(len(boxes)), shown)
        own, others = called[rest & (labels == name)], called[labels != name]
        yield (
            f"{name}: {own.sum()} of {len(own)} more are found, and {others.sum()} of {len(others)} others; "
            f"{after.counts[after.scorer.vocabulary.index_of('Mine') or 0]} boxes in all"
        )


def _rejections(slide: EncodedSlide, bank: Vocabulary, boxes: np.ndarray) -> Iterator[str]:
    """By place and not by id, since a neighbouring location could stand in for the rejected one."""
    plain = _found(slide, bank, [])
    for index, cell_class in enumerate(plain.scorer.classes):
        if (before := _is_called(cell_class.name, plain, boxes)).sum() < 10:
            continue
        members = plain.cells[plain.members(index)]
        best = members[np.argsort(-members.score)[:1]]
        decision = Decision(f"Not {cell_class.name}", *slide.cell_ids(best.tile, best.location))
        after = _found(slide, bank, [decision])
        is_back, stay = (_is_called(cell_class.name, after, own) for own in (best.box_px, boxes[before]))
        fate = "stays" if is_back[0] else "leaves"
        yield f"{cell_class.name}: the best {fate}; {stay.sum()} of {len(stay)} stay"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("measures", nargs="*", default=["terms", "precision", "teaching", "speed"])
    given = parser.parse_args()
    for name in given.measures:
        globals()[name](given.model)
