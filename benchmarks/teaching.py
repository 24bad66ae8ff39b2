"""Teaching on real cells, through the code that users run. docs/teaching.md explains each measure.

python -m benchmarks.teaching [--model lite] [--keep DIR] [MEASURE...]

The measures are offers, false_flags, rejections, other_slides and speed.
"""

import argparse
import logging
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import shapely
import tifffile
from sklearn.metrics import average_precision_score

import wsi_screen
from benchmarks.harness import benchmark_slide, data, timed
from wsi_screen.query.encoded import EncodedSlide
from wsi_screen.query.findings import Findings, find
from wsi_screen.query.scoring import Scorer
from wsi_screen.query.teach.active_learning import offer
from wsi_screen.query.teach.decisions import Decision
from wsi_screen.query.teach.learning import learn
from wsi_screen.query.teach.placing import rows_under
from wsi_screen.training.datasets.formats import read_dataset
from wsi_screen.training.datasets.images import LabelledImage
from wsi_screen.vocabulary.lessons import NOT_A_FINDING
from wsi_screen.vocabulary.loading import load_vocabulary
from wsi_screen.vocabulary.schema import Vocabulary

SPLITS, LABELS, MPP = 20, 30, 0.25
CERVICAL = load_vocabulary("cervical")


def scored(encoded: EncodedSlide, vocabulary: Vocabulary = CERVICAL) -> Findings:
    return find(encoded, Scorer(encoded.head, vocabulary))


def taught(findings: Findings, rows: np.ndarray, labels: list[str]) -> Vocabulary:
    encoded, cells = findings.encoded, findings.cells[rows]
    decisions = list(map(Decision, labels, encoded.ids(cells)))
    return learn(CERVICAL, decisions, {"slide": encoded}).vocabulary


def flagged(findings: Findings) -> np.ndarray:
    return (
        findings.classified & np.array([c.is_flagged for c in findings.scorer.classes])[findings.cells.best]
    )


def column(findings: Findings, label: str) -> int:
    index = findings.scorer.vocabulary.index_of(label)
    assert index is not None, label
    return index


class Measures:
    def __init__(self, model: str, folder: Path) -> None:
        self._model, self._folder = model, folder
        folder.mkdir(parents=True, exist_ok=True)

    def offers(self) -> None:
        """Half of the labelled cells may be asked about. Every figure is of the other half."""
        plain, labels = self._labelled("cric-val", read_dataset(data() / "train/cric/val.csv", mpp=0.247))
        labelled = np.flatnonzero(labels != "")
        figures: dict[str, list] = {"untaught": [], "random": [], "offered": []}
        for split in range(SPLITS):
            asked, tested = np.array_split(np.random.default_rng(split).permutation(labelled), 2)
            offered = offer(plain, LABELS, exclude=np.setdiff1d(np.arange(len(labels)), asked))
            for name, rows in {"untaught": None, "random": asked[:LABELS], "offered": offered}.items():
                vocabulary = CERVICAL if rows is None else taught(plain, rows, labels[rows].tolist())
                figures[name].append(self._figures(scored(plain.encoded, vocabulary), tested, labels[tested]))
        print(f"CRIC val, {len(labelled)} cells, {SPLITS} splits: AP abnormal, mean AP of classes, accuracy")
        for name, by_split in figures.items():
            print(f"  {name}: {np.mean(by_split, axis=0).round(3)}")
        for other in ("random", "untaught"):
            print(f"  offered beats {other} in: {np.greater(figures['offered'], figures[other]).sum(axis=0)}")

    def false_flags(self) -> None:
        """The flags on half of the labelled cells are reviewed. What becomes of those on the other half?"""
        plain, labels = self._labelled("cric-val", read_dataset(data() / "train/cric/val.csv", mpp=0.247))
        flags, totals = np.flatnonzero((labels != "") & flagged(plain)), np.zeros((2, 4), int)
        for split in range(SPLITS // 2):
            asked, tested = np.array_split(np.random.default_rng(split).permutation(flags), 2)
            is_true = labels[tested] != "NILM"
            for total, rows in zip(totals, (asked[labels[asked] == "NILM"], asked), strict=True):
                given = [NOT_A_FINDING if label == "NILM" else label for label in labels[rows]]
                stays = flagged(scored(plain.encoded, taught(plain, rows, given)))[tested]
                total += stays[is_true].sum(), is_true.sum(), stays[~is_true].sum(), (~is_true).sum()
        print(f"CRIC val, {len(flags)} flags, of which {(labels[flags] == 'NILM').sum()} are false")
        for name, (true, of_true, false, of_false) in zip(("rejections alone", "all"), totals, strict=True):
            print(
                f"  taught {name}: {true / of_true:.1%} of true flags stay, {false / of_false:.1%} of false"
            )

    def rejections(self) -> None:
        field = data() / "train/cric/images/cric_070.jpg"
        for slide, mpp in ((field, 0.247), (data() / "slides/csf-breast-pap-small.svs", None)):
            plain = scored(self._screened(slide, mpp))
            for index, cell_class in enumerate(plain.scorer.classes):
                members = plain.members(index)
                if len(members) < 10:
                    continue
                by_score, stay = members[np.argsort(plain.cells.score[members])], []
                for row in by_score[np.linspace(0, len(members) - 1, 10, dtype=int)]:
                    lesson = taught(plain, np.array([row]), [f"Not {cell_class.name}"])
                    after = scored(plain.encoded, lesson).members(index)
                    assert row not in after
                    stay.append(np.isin(members, after).sum() / (len(members) - 1))
                print(f"{slide.name}, {len(members)} {cell_class.name}: at least {min(stay):.0%} stay")

    def other_slides(self) -> None:
        """The CSF slide has no labels, so the three are those most like neutrophils, and then any three."""
        source = scored(self._screened(data() / "slides/csf-breast-pap-small.svs"))
        fields = [
            f for f in read_dataset(data() / "train/cric/train.csv", mpp=0.247) if f.path.stem == "cric_070"
        ]
        fields += [
            f for split in ("train", "val") for f in read_dataset(data() / f"train/bal-equine/{split}.json")
        ]
        plain, labels = self._labelled("others", fields)
        index, rng = column(plain, "Neutrophil"), np.random.default_rng(0)
        others = np.flatnonzero(~np.isin(labels, ["", "neutrophil"]))
        likely = np.argsort(-source.cells.scores[:, index])
        moved = []
        for rows in (likely[:3], *(rng.choice(pool, 3, replace=False) for pool in [likely[:30], likely] * 5)):
            after = scored(plain.encoded, taught(source, rows, ["Neutrophil"] * 3))
            moved.append(np.isin(others, np.setdiff1d(after.members(index), plain.members(index))).sum())
        print(f"Of {len(others)} cells of other types, each draw makes neutrophils of: {np.array(moved)}")

    def speed(self, slide: Path | None = None) -> None:
        plain = scored(self._screened(slide or benchmark_slide()))
        encoded, cells = plain.encoded, plain.cells
        print(f"{len(cells):,} cells; offering {LABELS}: {timed(lambda: offer(plain)):.2f} s")
        for count in (LABELS, 300):
            rows = np.random.default_rng(0).choice(len(cells), count, replace=False)
            labels = [("Tumour", "Not LSIL", "Lymphocyte")[number % 3] for number in range(count)]
            lessons = Scorer(encoded.head, taught(plain, rows, labels)).lessons
            learning = timed(lambda: taught(plain, rows, labels))  # noqa: B023
            scores = np.zeros((len(cells), len(lessons.members)), np.float32)
            correcting = timed(lambda: lessons.correct(scores.copy(), encoded, cells))  # noqa: B023
            print(
                f"{count} decisions: learning {learning:.2f} s; "
                f"they add {correcting / len(cells) * 1e6:.2f} s to scoring a million cells"
            )

    def _figures(self, findings: Findings, rows: np.ndarray, labels: np.ndarray) -> tuple[float, ...]:
        cells, truth = findings.cells[rows], np.array([column(findings, label) for label in labels])
        scores, classes = cells.scores, np.unique(truth)
        abnormal = scores[:, [column(findings, name) for name in ("ASC-US", "LSIL", "ASC-H", "HSIL")]]
        return (
            average_precision_score(labels != "NILM", abnormal.max(axis=1)),
            np.mean([average_precision_score(truth == index, scores[:, index]) for index in classes]),
            np.mean((findings.cells.best[rows] == truth) & findings.classified[rows]),
        )

    def _screened(self, slide: Path, mpp: float | None = None) -> EncodedSlide:
        [result] = wsi_screen.run(
            slide, domain="cervical", model=self._model, mpp=mpp, out=self._folder / "out", report=False
        )
        return EncodedSlide(result.folder / "features.zarr", keep=True)

    def _labelled(self, name: str, fields: list[LabelledImage]) -> tuple[Findings, np.ndarray]:
        """The fields side by side on glass as one slide, and the label of each cell found, if it has one."""
        fields = [replace(f, boxes=f.boxes * f.zoom_to(MPP)) for f in fields]
        pictures = [field.pixels(field.zoom_to(MPP)) for field in fields]
        lefts = np.cumsum([0, *(picture.shape[1] + 64 for picture in pictures)])
        if not (path := self._folder / f"{name}.tif").exists():
            pixels = np.full((max(map(len, pictures)), lefts[-1], 3), 245, np.uint8)
            for left, picture in zip(lefts, pictures, strict=False):
                pixels[: len(picture), left : left + picture.shape[1]] = picture
            tifffile.imwrite(path, pixels, tile=(256, 256))
        findings = scored(encoded := self._screened(path, MPP))
        labels = np.full(len(findings.cells), "", object)
        for left, field in zip(lefts, fields, strict=False):
            for centre, label in zip(field.centres, field.labels, strict=True):
                point = shapely.Point(centre[0] + left, centre[1])
                labels[rows_under(point, findings.cells, encoded.mpp)] = label
        return findings, labels


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="lite")
    parser.add_argument("--keep", type=Path, help="a folder in which the stores are kept for the next time")
    parser.add_argument(
        "measures", nargs="*", default=["offers", "false_flags", "rejections", "other_slides"]
    )
    given = parser.parse_args()
    logging.disable(logging.WARNING)  # each run would say again what the model does not screen for
    with tempfile.TemporaryDirectory() as scratch:
        for measure in given.measures:
            getattr(Measures(given.model, given.keep or Path(scratch)), measure)()
