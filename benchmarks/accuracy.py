"""A bundled model's accuracy on real cells that it never trained on. docs/accuracy.md explains each measure.

python -m benchmarks.accuracy [--model morph] [MEASURE...]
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
from wsi_screen.extract.stage_one import load_stage_one
from wsi_screen.heads.head import Head
from wsi_screen.networks.catalog import find_model
from wsi_screen.networks.morph.crops import crops_at
from wsi_screen.query.detect import score_cells
from wsi_screen.query.scoring import Scorer
from wsi_screen.slides.readers.base import GLASS
from wsi_screen.training.datasets.classes import Classes
from wsi_screen.training.datasets.formats import read_dataset
from wsi_screen.training.evaluation.fields import EncodedImage, ImageEncoder
from wsi_screen.training.evaluation.protocol import measure
from wsi_screen.vocabulary.loading import load_vocabulary

DRAWS = 20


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
        scores = cells.scores(scorer)[:, [scorer.vocabulary.index_of(name) for name in names]]
        right = (np.array(names)[scores.argmax(axis=1)] == cells.labels) & cells.found
        accuracy = np.mean([right[cells.labels == name].mean() for name in names])
        print(f"blood-pbc val balanced accuracy: {accuracy:.3f} ({len(right)} cells)")
        classes = self._ap(self._bal, "leukocytes")["classes"]
        del classes["Eosinophil"]  # there is only one
        each = ", ".join(f"{name} {entry['AP50']:.2f} ({entry['cells']})" for name, entry in classes.items())
        print(f"bal-equine val AP50: {np.mean([entry['AP50'] for entry in classes.values()]):.3f}; {each}")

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
        scores = cells.scores(scorer)[:, scorer.vocabulary.index_of("Endocervical cell")]
        is_one = cells.labels == "endocervical cell"
        print(
            "cytocrowd endocervical, text-only AUROC: "
            f"{roc_auc_score(is_one, scores):.3f} ({is_one.sum()} of {len(is_one)})"
        )

    def examples(self) -> None:
        cells, rng, figures = LabelledCells(self._cric), np.random.default_rng(0), []
        embeddings, is_abnormal = (
            cells.values(lambda field: field.embedding(field.rows())),
            cells.labels != "NILM",
        )
        for _ in range(DRAWS):
            logits, others = few_shot(embeddings, is_abnormal.astype(int), cells.found, rng)
            figures.append(
                roc_auc_score(is_abnormal[others], np.where(cells.found, logits[:, 1], -99)[others])
            )
        print(f"CRIC val, 5 + 5 examples and no text, AUROC: {np.mean(figures):.3f} ({others.sum()} cells)")

    def crops(self) -> None:
        """For morph. These have no pixel size and include organisms, so each is described at its centre."""
        files = sorted((self._data / "measure-only/cervical-crops").glob("*/*.jpg"))
        labels = np.unique([file.parent.name for file in files], return_inverse=True)[1]
        pictures = (
            np.pad(
                cv2.imread(file, cv2.IMREAD_COLOR_RGB), [(40, 40), (40, 40), (0, 0)], constant_values=GLASS
            )
            for file in files
        )
        crops = np.concatenate([crops_at(pixels, np.array([pixels.shape[1::-1]]) / 2) for pixels in pictures])
        [embeddings] = load_stage_one(self._model, "cpu", threads=1).encoder(crops)
        rng, figures = np.random.default_rng(0), []
        for _ in range(DRAWS):
            logits, others = few_shot(embeddings, labels, np.ones(len(labels), bool), rng)
            figures.append(np.mean((logits.argmax(axis=1) == labels)[others]))  # the classes are of one size
        print(f"cervical-crops, 5 examples each, accuracy: {np.mean(figures):.3f} ({others.sum()} crops)")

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
        return Scorer(Head.of(self._model), load_vocabulary(bank))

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
        classes, encoded = (
            Classes([load_vocabulary(bank)], self._model.spec.architecture),
            {f.image.path: f for f in fields},
        )
        scorer = Scorer(Head.of(self._model), load_vocabulary(bank), flag_atypia=False)
        return measure([f.image for f in fields], classes, scorer, lambda image: encoded[image.path])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="morph")
    usual = [
        "cric",
        "flags",
        "stability",
        "cytocrowd",
        "leukocytes",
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
