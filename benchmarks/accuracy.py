"""A bundled model's accuracy on real cells that it never trained on. docs/accuracy.md explains each measure.

python -m benchmarks.accuracy [--model morph] [MEASURE...]
python -m benchmarks.accuracy --model runs/morph-held-out held_out
"""

import argparse
import os
import tempfile
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks.changes import CHANGES
from benchmarks.labelled_cells import LabelledCells, few_shot, rows_of_labels
from wsi_screen.api.evaluate import ablated
from wsi_screen.geometry.boxes import centres
from wsi_screen.heads.spm import SpmSettings
from wsi_screen.networks.catalog import find_model
from wsi_screen.networks.runtime.choice import load_stage_one
from wsi_screen.query.detect import score_cells
from wsi_screen.query.scoring import Scorer
from wsi_screen.store.regions import Regions
from wsi_screen.training.datasets.classes import Classes
from wsi_screen.training.datasets.formats import read_dataset
from wsi_screen.training.evaluation.fields import EncodedImage, ImageEncoder
from wsi_screen.training.evaluation.metrics import Boxes, centre_ap
from wsi_screen.training.evaluation.protocol import measure
from wsi_screen.vocabulary.loading import load_vocabulary
from wsi_screen.vocabulary.schema import Vocabulary

DRAWS = 20
ABLATIONS = [["name"], ["name", "prototype"], ["name", "max"], ["name", "prototype", "max"]]


class Measures:
    def __init__(self, model: str, data: Path) -> None:
        self._model, self._data = find_model(model), data
        self._encoder = ImageEncoder(self._model)

    def cric(self) -> None:
        figures = self._ap(self._cric, "cervical")
        for name, entry in (figures["groups"] | figures["classes"]).items():
            print(f"CRIC val AP, {name}: {entry['AP']:.3f} ({entry['cells']} cells)")
        print(f"CRIC val mean AP: {figures['mean']['AP']:.3f}")

    def flags(self) -> None:
        labels, flagged = LabelledCells(self._cric).labels, self._flagged(self._cric, "cervical")
        for group in (["NILM"], ["ASC-US"], ["LSIL"], ["HSIL", "ASC-H"]):
            own = flagged[np.isin(labels, group)]
            print(f"CRIC val {' and '.join(group)} flagged: {own.mean():.1%} of {len(own)}")

    def cytocrowd(self) -> None:
        labels, flagged = LabelledCells(self._cytocrowd).labels, self._flagged(self._cytocrowd, "cervical")
        for name in np.unique(labels):
            own = flagged[labels == name]
            print(f"cytocrowd {name} flagged: {own.mean():.1%} of {len(own)}")

    def stability(self) -> None:
        before = self._flagged(self._cric, "cervical")
        for name, change in CHANGES.items():
            with tempfile.TemporaryDirectory() as scratch:
                fields = []
                for image in (field.image for field in self._cric):
                    path = Path(scratch) / f"{image.path.stem}.bmp"
                    cv2.imwrite(path, change(image.pixels())[..., ::-1])
                    fields.append(self._encoder.tiled(replace(image, path=path)))
            changed = self._flagged(fields, "cervical") != before
            print(
                f"CRIC val, {name}: flags change on {changed.mean():.1%} of {len(before)} cells; "
                f"{changed[before].mean():.1%} of the {before.sum()} flags are lost"
            )

    def leukocytes(self) -> None:
        cells, scorer = LabelledCells(self._blood), self._scorer("leukocytes")
        names = sorted(set(cells.labels))
        scores = cells.values(scorer.scores)[:, [scorer.vocabulary.index_of(name) for name in names]]
        right = (np.array(names)[scores.argmax(axis=1)] == cells.labels) & cells.found
        accuracy = np.mean([right[cells.labels == name].mean() for name in names])
        print(f"blood-pbc val balanced accuracy: {accuracy:.3f} ({len(right)} cells)")
        classes = self._ap(self._bal, "leukocytes")["classes"]
        del classes["Eosinophil"]  # there is only one
        each = ", ".join(f"{name} {entry['AP50']:.2f} ({entry['cells']})" for name, entry in classes.items())
        print(f"bal-equine val AP50: {np.mean([entry['AP50'] for entry in classes.values()]):.3f}; {each}")

    def proposals(self) -> None:
        fields = self._encode("measure-only/thyroid-fna/nuclei.json")
        truth = [Boxes(f.image.boxes, *[np.ones(len(f.image.boxes))] * 2) for f in fields]
        ap = centre_ap([_proposals(f) for f in fields], truth, [5 / f.image.mpp for f in fields])
        print(f"thyroid-fna class-agnostic AP: {ap:.3f} ({sum(len(t.box) for t in truth)} nuclei)")
        scorer = self._scorer("cervical")
        every = [field.cells(scorer.scores, len(scorer.classes)) for field in self._cytocrowd]
        budget = 5 * sum(len(field.image.boxes) for field in self._cytocrowd)
        surest = np.sort(np.concatenate([cells.objectness for cells in every]))[-budget:].min()
        for kind, is_chosen in (
            ("stored", lambda cells: cells.score >= 0),
            ("sure", lambda cells: cells.objectness >= surest),
            ("classified", lambda cells: cells.score >= self._model.spec.min_score),
        ):
            held, detections = [], 0
            for field, cells in zip(self._cytocrowd, every, strict=True):
                points, boxes = centres(cells.box_px[is_chosen(cells)])[None], field.image.boxes[:, None]
                held += (
                    ((points >= boxes[..., :2]) & (points <= boxes[..., 2:])).all(axis=2).any(axis=1).tolist()
                )
                detections += points.shape[1]
            print(f"cytocrowd boxes holding a {kind} cell: {np.mean(held):.3f} ({len(held)} boxes)", end=", ")
            print(f"at {detections / len(held):.2f} cells per box")

    def urinary(self) -> None:
        cells, called = LabelledCells(self._cric), self._flagged(self._cric, "urinary")
        for group in (["NILM"], ["HSIL", "ASC-H"]):
            own = called[np.isin(cells.labels, group)]
            print(
                f"urinary bank, CRIC val {' and '.join(group)} called abnormal: "
                f"{own.mean():.3f} ({len(own)} cells)"
            )

    def endocervical(self) -> None:
        cells, scorer = LabelledCells(self._cytocrowd), self._scorer("cervical")
        scores = cells.values(scorer.scores)[:, scorer.vocabulary.index_of("Endocervical cell")]
        is_one = cells.labels == "endocervical cell"
        print(
            "cytocrowd endocervical, text-only AUROC: "
            f"{roc_auc_score(is_one, scores):.3f} ({is_one.sum()} of {len(is_one)})"
        )

    def examples(self) -> None:
        cells, rng = LabelledCells(self._cric), np.random.default_rng(0)
        embeddings, is_abnormal = cells.values(Regions.features), cells.labels != "NILM"
        objectness = cells.values(lambda regions: regions.objectness[:, None])[:, 0]
        background = np.concatenate([regions.features() for f in self._cric for _, regions in f.tiles()])
        figures = []
        for _ in range(DRAWS):
            scores, others = few_shot(embeddings, is_abnormal.astype(int), cells.found, background, rng)
            figures.append(roc_auc_score(is_abnormal[others], (scores[:, 1] * objectness)[others]))
        print(f"CRIC val, 5 + 5 examples and no text, AUROC: {np.mean(figures):.3f} ({others.sum()} cells)")

    def crops(self) -> None:
        files = sorted((self._data / "measure-only/cervical-crops").glob("*/*.jpg"))
        labels = np.unique([file.parent.name for file in files], return_inverse=True)[1]
        embeddings, rng, figures = self._at_centres(files), np.random.default_rng(0), []
        for _ in range(DRAWS):
            scores, others = few_shot(embeddings, labels, np.ones(len(labels), bool), embeddings, rng)
            figures.append(np.mean((scores.argmax(axis=1) == labels)[others]))  # the classes are of one size
        print(
            "cervical-crops, 5 examples each, balanced accuracy: "
            f"{np.mean(figures):.3f} ({others.sum()} crops)"
        )

    def held_out(self) -> None:
        """Meaningful only for a model whose training hid these classes."""
        cric, blood, bal = (LabelledCells(fields) for fields in (self._cric, self._blood, self._bal))
        cases = [(cric, "cervical", "LSIL"), (cric, "cervical", "HSIL"), (blood, "leukocytes", "lymphocyte")]
        cases += [(blood, "leukocytes", "eosinophil"), (bal, "leukocytes", "macrophage")]
        print(
            "held out:",
            ", ".join(f"{label} ({(c.labels == label).sum()} of {len(c.labels)})" for c, _, label in cases),
        )
        heads = {" + ".join(terms): ablated(self._model.head, terms) for terms in ABLATIONS}
        own, paper = self._model.spec, SpmSettings()
        for name, spm in (
            ("the paper's Top-P and Top-Q", replace(own.spm, top_p=paper.top_p, top_q=paper.top_q)),
            ("all the paper's settings", paper),
        ):
            heads[name] = replace(self._model.head, spec=replace(own, spm=spm))
        for name, head in heads.items():
            figures = []
            for cells, bank, label in cases:
                scorer = Scorer(head, _without_criteria(load_vocabulary(bank)))
                index = scorer.vocabulary.index_of(label)
                if scorer.is_trained[index]:
                    raise SystemExit(f"This model was trained on {label}. Train a held-out recipe.")
                figures.append(roc_auc_score(cells.labels == label, cells.values(scorer.scores)[:, index]))
            print(f"{name}: mean AUROC {np.mean(figures):.3f};", ", ".join(f"{f:.2f}" for f in figures))

    @cached_property
    def _cric(self) -> list[EncodedImage]:
        return self._encode("train/cric/val.csv", mpp=0.247)

    @cached_property
    def _blood(self) -> list[EncodedImage]:
        return self._encode("train/blood-pbc/val.json")

    @cached_property
    def _bal(self) -> list[EncodedImage]:
        return self._encode("train/bal-equine/val.json")

    @cached_property
    def _cytocrowd(self) -> list[EncodedImage]:
        return self._encode("measure-only/cytocrowd/cells.json")

    def _encode(self, labels: str, mpp: float | None = None) -> list[EncodedImage]:
        return [self._encoder.tiled(image) for image in read_dataset(self._data / labels, mpp=mpp)]

    def _scorer(self, bank: str) -> Scorer:
        return Scorer(self._model.head, load_vocabulary(bank))

    def _flagged(self, fields: list[EncodedImage], bank: str) -> np.ndarray:
        """Whether each labelled cell gets an abnormal class, or is shown as atypical."""
        scorer, threshold = self._scorer(bank), self._model.spec.min_score
        is_abnormal = np.array([c.role == "abnormal" for c in scorer.classes])
        flagged = []
        for field in fields:
            cells = score_cells(field, scorer, threshold)
            rows = rows_of_labels(field.image, cells)
            flagged.append((is_abnormal[cells.best] & (cells.score >= threshold))[rows] & (rows >= 0))
        return np.concatenate(flagged)

    def _ap(self, fields: list[EncodedImage], bank: str) -> dict:
        classes, encoded = Classes([load_vocabulary(bank)], "lite"), {f.image.path: f for f in fields}
        scorer = Scorer(self._model.head, load_vocabulary(bank), flag_atypia=False)
        return measure([f.image for f in fields], classes, scorer, lambda image: encoded[image.path])

    def _at_centres(self, files: list[Path]) -> np.ndarray:
        """These crops have no pixel size and include organisms, so each is described at its centre."""
        import torch

        network, features, middle = self._model.network(), [], np.full((1, 2), 96, np.float32)
        look = getattr(load_stage_one(self._model, "cpu", threads=1), "look", None)
        for file in files:
            pixels = cv2.imread(str(file), cv2.IMREAD_COLOR_RGB)
            spare = np.maximum(192 - np.array(pixels.shape[:2]), 0)
            pixels = np.pad(pixels, [*((s // 2, s - s // 2) for s in spare), (0, 0)], constant_values=242)
            top, left = (np.array(pixels.shape[:2]) - 192) // 2
            batch = torch.from_numpy(pixels[None, top : top + 192, left : left + 192])
            with torch.inference_mode():
                levels = network.dense(batch)[0]
                feature = network.feature(batch, levels, torch.tensor([0]), torch.from_numpy(middle)).numpy()
            if look:
                feature, _ = look(batch[0].numpy(), middle, np.ones(1), feature, np.array([0, 0, 192, 192]))
            features.append(feature)
        return np.concatenate(features)


def _without_criteria(vocabulary: Vocabulary) -> Vocabulary:
    return replace(vocabulary, classes=tuple(replace(c, where=()) for c in vocabulary.classes))


def _proposals(field: EncodedImage) -> Boxes:
    cells = field.cells(lambda regions: regions.objectness[:, None], 1)
    return Boxes(cells.box_px, cells.best, cells.objectness)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="morph")
    usual = [
        "cric",
        "flags",
        "stability",
        "cytocrowd",
        "leukocytes",
        "proposals",
        "urinary",
        "endocervical",
        "examples",
        "crops",
    ]
    parser.add_argument("measures", nargs="*", default=usual)
    arguments = parser.parse_args()
    measures = Measures(arguments.model, Path(os.environ["WSI_SCREEN_DATA"]))
    for name in arguments.measures:
        getattr(measures, name)()


if __name__ == "__main__":
    main()
