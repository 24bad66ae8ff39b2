"""Nuclei and not blood, and groups as findings. docs/accuracy.md has the method.

python -m benchmarks.aspirates [--model morph] [--out DIR] [--pictures] [MEASURE...]

`blood`, `bubbles` and `overlaps` use open data. `fna`, `pap` and `crowded` use `measure-only`.
"""

import argparse
import json
import logging
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from csv import DictReader
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import cv2
import numpy as np
import shapely

import wsi_screen
from benchmarks.harness import data
from wsi_screen.geometry.boxes import centres
from wsi_screen.query.encoded import EncodedSlide
from wsi_screen.query.findings import Findings, find
from wsi_screen.query.groups import flagged
from wsi_screen.query.scoring import Scorer
from wsi_screen.store.layout import STORE_NAME
from wsi_screen.training.evaluation.metrics import Boxes, centre_ap, match_centres
from wsi_screen.vocabulary.loading import load_vocabulary

NUCLEUS_CELL_SCORE = 0.3
HIT_UM = 5
CRIC_MPP, PAP_MPP = 0.247, 0.25
CROWDED = "hyperchromatic crowded group"
NOT_EPITHELIAL = ("Macrophage",)
MEASURES = ("blood", "bubbles", "overlaps", "fna", "pap", "crowded")
NO_BOXES = np.empty((0, 4))


@dataclass(frozen=True)
class Field:
    path: Path
    mpp: float | None
    boxes: np.ndarray
    labels: np.ndarray


@dataclass(frozen=True)
class Screened:
    field: Field
    findings: Findings

    @cached_property
    def points(self) -> np.ndarray:
        return centres(self.findings.cells.box_px)

    @cached_property
    def is_nucleus(self) -> np.ndarray:
        return self.findings.cells.objectness >= NUCLEUS_CELL_SCORE

    @cached_property
    def group_shapes(self) -> np.ndarray:
        return np.array([shapely.Polygon(ring) for ring in self.findings.groups["outline"]], object)

    def has_role(self, *roles: str, table: str = "cells") -> np.ndarray:
        rows, classes = getattr(self.findings, table), self.findings.scorer.classes
        is_meant = np.array([c.role in roles and c.name not in NOT_EPITHELIAL for c in classes])
        return is_meant[rows.best] & (rows.score >= self.findings.min_score)

    def draw(self, path: Path) -> None:
        """Marks in green, nuclei as dots and groups as outlines: red if flagged, grey if background."""
        picture = cv2.imread(self.field.path)
        for left, top, right, bottom in self.field.boxes.astype(int).tolist():
            cv2.rectangle(picture, (left, top), (right, bottom), (0, 200, 0))
        colours = np.array([(0, 255, 255), (0, 0, 255), (160, 160, 160)])
        of_cells = colours[self.has_role("abnormal") + 2 * self.has_role("background")]
        for point, colour in zip(self.points[self.is_nucleus], of_cells[self.is_nucleus], strict=True):
            cv2.circle(picture, point.astype(int).tolist(), 3, colour.tolist(), cv2.FILLED)
        for ring, colour in zip(
            self.findings.groups["outline"], colours[flagged(self.findings) * 1], strict=True
        ):
            cv2.polylines(picture, [ring.astype(np.int32)], True, colour.tolist(), 2)
        cv2.imwrite(path, picture)


class Measures:
    def __init__(self, model: str, out: Path, pictures: bool) -> None:
        self._model, self._out, self._pictures = model, out, pictures

    def blood(self) -> None:
        false = found = marked = groups = flags = 0
        for s in self._screen("blood", _coco("train/packed-blood/val.json"), "thyroid"):
            inside = _within(s.points[s.is_nucleus], s.field.boxes)
            false, found = false + (~inside.any(axis=1)).sum(), found + inside.any(axis=0).sum()
            marked, groups = marked + len(s.field.boxes), groups + len(s.findings.groups)
            flags += s.has_role("abnormal").sum()
        print(
            f"packed-blood val: {false / marked:.2f} false nuclei per leukocyte; {found / marked:.1%} of "
            f"{marked} leukocytes found; {groups} groups; {flags} cells flagged"
        )

    def bubbles(self) -> None:
        [s] = self._screen("bubbles", [_unmarked(data() / "reported/bubbles.svs", None)], "cervical")
        print(f"bubbles: {s.has_role('abnormal').sum()} cells and {flagged(s.findings).sum()} groups flagged")

    def overlaps(self) -> None:
        with (data() / "train/cric/val.csv").open(encoding="utf-8") as table:
            names = sorted({row["image"] for row in DictReader(table)})
        pairs = nuclei = 0
        for s in self._screen(
            "cric", [_unmarked(data() / "train/cric" / n, CRIC_MPP) for n in names], "cervical"
        ):
            rings = s.findings.cells["nucleus"][s.is_nucleus]
            shapes = shapely.make_valid(shapely.polygons(rings[np.isfinite(rings).all(axis=(1, 2))]))
            first, second = shapely.STRtree(shapes).query(shapes, "intersects")
            one, other = shapes[first[first < second]], shapes[second[first < second]]
            smaller = np.minimum(shapely.area(one), shapely.area(other))
            pairs += (shapely.area(shapely.intersection(one, other)) > smaller / 2).sum()
            nuclei += len(shapes)
        print(
            f"CRIC val: {pairs} pairs among {nuclei} outlined nuclei overlap by more than half of the smaller"
        )

    def fna(self) -> None:
        fields = list(self._screen("fna", _coco("measure-only/thyroid-fna/nuclei.json"), "thyroid"))
        found = [Boxes(c.box_px, np.ones(len(c)), c.objectness) for c in (s.findings.cells for s in fields)]
        truth = [Boxes(s.field.boxes, *np.ones((2, len(s.field.boxes)))) for s in fields]
        radii = [HIT_UM / s.field.mpp for s in fields]
        hit = background = empty = groups = grouped = 0
        for s, radius in zip(fields, radii, strict=True):
            marks = centres(s.field.boxes)
            is_hit = (match_centres(s.points, s.findings.cells.objectness, marks, radius) >= 0) & s.is_nucleus
            hit, background = hit + is_hit.sum(), background + (is_hit & s.has_role("background")).sum()
            holds = shapely.contains_xy(s.group_shapes[:, None], *marks.T)
            empty, groups = empty + (~holds.any(axis=1)).sum(), groups + len(holds)
            grouped += holds.any(axis=0).sum()
        marked = sum(len(t.box) for t in truth)
        print(
            f"thyroid-fna: nucleus AP {centre_ap(found, truth, radii):.3f}; {hit / marked:.1%} of {marked} "
            f"marked nuclei found, {background / max(hit, 1):.1%} of those given a background class; "
            f"{empty / max(groups, 1):.1%} of {groups} groups hold no marked nucleus; "
            f"{grouped / marked:.1%} of marked nuclei lie in a group"
        )

    def pap(self) -> None:
        paths = sorted((data() / "measure-only/thyroid-pap").glob("*.jpg"))
        counts = []
        for s in self._screen("pap", [_unmarked(path, PAP_MPP) for path in paths], "thyroid"):
            mask = cv2.imread(s.field.path.with_name(f"{s.field.path.stem}-groups.png"), cv2.IMREAD_GRAYSCALE)
            points = shapely.points(s.points[s.has_role("abnormal", "benign")])
            is_classed = s.has_role("abnormal", "benign", table="groups")
            for contour in cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
                if len(contour) > 2:
                    mark = shapely.make_valid(shapely.Polygon(contour[:, 0]))
                    is_found = _covering(s.group_shapes, mark)
                    counts.append(
                        [mark.contains(points).any(), is_found.any(), (is_found & is_classed).any()]
                    )
        cell, group, classed = np.sum(counts, axis=0)
        print(
            f"thyroid-pap: of {len(counts)} marked groups, {cell} hold an epithelial or flagged cell; "
            f"{group} are found as groups, {classed} with an epithelial or flagged class"
        )

    def crowded(self) -> None:
        fields = [field for field in _coco("measure-only/cytocrowd/cells.json") if CROWDED in field.labels]
        counts, elsewhere = [], 0
        for s in self._screen("crowded", fields, "cervical"):
            marks, is_flagged = s.field.boxes[s.field.labels == CROWDED], flagged(s.findings)
            by_cell = _within(s.points[s.has_role("abnormal")], marks).any(axis=0)
            is_found = np.array([_covering(s.group_shapes, shapely.box(*mark)) for mark in marks])
            by_group = (is_found & is_flagged).any(axis=1)
            counts += np.column_stack([by_cell | by_group, is_found.any(axis=1), by_group]).tolist()
            elsewhere += (is_flagged & ~is_found.any(axis=0)).sum()
        either, found, by_group = np.sum(counts, axis=0)
        print(
            f"CytoCrowd: of {len(counts)} hyperchromatic crowded groups, {either} are flagged, as a group "
            f"or by a cell; {found} are found as groups and {by_group} flagged as groups; "
            f"{elsewhere} other groups in those {len(fields)} fields are flagged"
        )

    def _screen(self, name: str, fields: Iterable[Field], domain: str) -> Iterator[Screened]:
        """Each field is a slide of its own. A store that `--out` already has is not made again."""
        scorer_for = cache(lambda: Scorer(encoded.head, load_vocabulary(domain)))
        for field in fields:
            out = self._out / name / field.path.stem
            if not (stores := list(out.glob(f"*/{STORE_NAME}"))):
                options = {"model": self._model, "mpp": field.mpp, "report": False}
                [result] = wsi_screen.run(field.path, domain=domain, out=out, **options)
                if result.error:
                    raise SystemExit(result.error)
                stores = [result.folder / STORE_NAME]
            encoded = EncodedSlide(stores[0])
            screened = Screened(field, find(encoded, scorer_for()))
            if self._pictures and field.path.suffix != ".svs":
                screened.draw(self._out / name / f"{field.path.stem}.png")
            yield screened


def _coco(name: str) -> list[Field]:
    document, marks = json.loads((data() / name).read_bytes()), defaultdict(list)
    labels = {category["id"]: category["name"] for category in document["categories"]}
    for mark in document["annotations"]:
        marks[mark["image_id"]].append(mark)
    fields = []
    for image in document["images"]:
        boxes = np.reshape([mark["bbox"] for mark in marks[image["id"]]], (-1, 4))
        boxes[:, 2:] += boxes[:, :2]
        names = np.array([labels[mark["category_id"]] for mark in marks[image["id"]]])
        fields.append(Field((data() / name).parent / image["file_name"], image["mpp"], boxes, names))
    return fields


def _unmarked(path: Path, mpp: float | None) -> Field:
    return Field(path, mpp, NO_BOXES, np.empty(0))


def _within(points: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """[points, boxes]."""
    return ((points[:, None] >= boxes[:, :2]) & (points[:, None] <= boxes[:, 2:])).all(axis=2)


def _covering(shapes: np.ndarray, mark: shapely.Geometry) -> np.ndarray:
    """Which shapes cover a quarter of the mark or more. A loose box round a cluster is half empty."""
    return shapely.area(shapely.intersection(shapes, mark)) >= mark.area / 4


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--model", default="morph")
    parser.add_argument("--out", type=Path, help="Keep the stores here, and reuse them. One folder a model.")
    parser.add_argument("--pictures", action="store_true", help="Draw each field's findings under --out.")
    parser.add_argument("measures", nargs="*", default=MEASURES)
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as scratch:
        measures = Measures(arguments.model, arguments.out or Path(scratch), arguments.pictures)
        for name in arguments.measures:
            getattr(measures, name)()


if __name__ == "__main__":
    main()
