"""The paper's network with weights learned from real cells. docs/cytospm.md explains each measure.

wsi-screen train cytospm-open
python -m benchmarks.cytospm runs/cytospm-open [terms] [precision] [teaching] [speed]
"""

import argparse
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import shapely
import tifffile

import wsi_screen
from benchmarks.harness import data, sample_tiles
from wsi_screen.api.evaluate import TERMS, ablated
from wsi_screen.extract.stage_one import load_stage_one
from wsi_screen.geometry.boxes import centres
from wsi_screen.heads.head import Head
from wsi_screen.networks.catalog import find_model, find_spec
from wsi_screen.networks.model import Model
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


@cache
def images(name: str) -> list[LabelledImage]:
    return read_dataset(data() / "train" / name, mpp=0.247 if name.startswith("cric") else None)


@cache
def encoder(folder: Path, precision: str) -> ImageEncoder:
    return ImageEncoder(find_model(folder), "cpu", lossless=precision == "lossless")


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
            each = ", ".join(f"{label} ({row['cells']}) {row['AP']:.3f}" for label, row in rows)
            print(f"{name}, {'+'.join(used)}: mean AP {found['mean']['AP']:.3f}; {each}")


def precision(folder: Path, names: tuple[str, ...] = (*SETS,)) -> None:
    """Errors are of the scores that reach 0.1. Nearly all the others are glass, and would flatter a mean."""
    for name in names:
        scorer = scorer_for(Head.of(find_model(folder)), name)[1]

        def scores(kind: str, name: str = name, scorer: Scorer = scorer) -> np.ndarray:
            fields = encoded(folder, name, kind).values()
            return np.vstack([scorer.scores(regions) for field in fields for _, regions in field.tiles()])

        exact = scores("lossless")
        print(f"{name}, lossless: mean AP {figures(folder, name, 'lossless')['mean']['AP']:.4f}")
        errors = np.abs((rounded := scores("8-bit")) - exact)[np.maximum(rounded, exact) >= 0.1]
        print(
            f"{name}, 8-bit: mean AP {figures(folder, name)['mean']['AP']:.4f}; error of "
            f"{len(errors):,} scores: mean {errors.mean():.4f}, largest {errors.max():.4f}"
        )


def speed(folder: Path) -> None:
    """At the published model's size of tile, on one core."""
    model = find_model(folder)
    tiles = sample_tiles(find_spec("cytospm"), 3)
    network = load_stage_one(Model(replace(model.spec, tile=len(tiles[0])), model.weights), "cpu", threads=1)
    started = time.process_time()
    network.encode(tiles)
    print(f"{(time.process_time() - started) / len(tiles):.2f} CPU s a tile")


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
        without = replace(bank, classes=tuple(c for c in bank.classes if c.name != name))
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
        decision = Decision(f"Not {cell_class.name}", *slide.ids(best))
        after = _found(slide, bank, [decision])
        is_back, stay = (
            _is_called(cell_class.name, after, places) for places in (best.box_px, boxes[before])
        )
        fate = "stays" if is_back[0] else "leaves"
        yield f"{cell_class.name}: the best {fate}; {stay.sum()} of {len(stay)} stay"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("measures", nargs="*", default=["terms", "precision", "teaching", "speed"])
    given = parser.parse_args()
    for name in given.measures:
        globals()[name](given.model)
