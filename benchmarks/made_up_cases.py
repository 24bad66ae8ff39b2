"""Cases made up of CRIC's real cells, in which 1% of a positive case's cells are abnormal."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.spatial import KDTree

from benchmarks.harness import data
from wsi_screen.heads.case import Inputs
from wsi_screen.networks.catalog import find_model
from wsi_screen.study.bags import Bag
from wsi_screen.study.conduct import Specimen
from wsi_screen.study.controls import SlideClues, clues_of
from wsi_screen.study.rows import Rows, features_of
from wsi_screen.training.datasets.formats import read_dataset
from wsi_screen.training.evaluation.fields import ImageEncoder

INPUTS = Inputs("cells", None, "", ("suspicion", "atypia"), "")
CRIC_MPP, HIT_UM = 0.247, 6
PATIENTS = 5


@dataclass(frozen=True)
class Field:
    """Its labelled cells that the detector found."""

    split: str
    features: np.ndarray
    labels: np.ndarray
    colours: np.ndarray
    """For each cell, a pixel from anywhere in the field."""


def cric_fields(split: str) -> list[Field]:
    encoder, rng, fields = ImageEncoder(find_model("morph")), np.random.default_rng(0), []
    for image in read_dataset(data() / f"train/cric/{split}.csv", mpp=CRIC_MPP):
        encoded = encoder.tiled(image)
        cells = encoded.rows("cells")
        gaps, rows = KDTree(np.c_[cells["x"], cells["y"]]).query(image.centres)
        found = cells[rows[is_found := gaps * CRIC_MPP < HIT_UM]]
        features = features_of(encoded, found, INPUTS)
        colours = rng.choice(image.pixels(0.1).reshape(-1, 3), len(found))
        fields.append(Field(split, features, np.array(image.labels)[is_found], colours))
    return fields


def made_up_cases(fields: list[Field], count: int, rng: np.random.Generator) -> list[Specimen]:
    """The fields are dealt to five patients, so that none is on both sides of a fold. Each case has 400 to
    600 of its patient's cells, drawn with replacement. A cell's id is its label."""
    cases = []
    for patient, hand in enumerate(np.array_split(rng.permutation(len(fields)), PATIENTS)):
        features, labels, colours = (
            np.concatenate([getattr(fields[index], name) for index in hand])
            for name in ("features", "labels", "colours")
        )
        normal, abnormal = np.flatnonzero(labels == "NILM"), np.flatnonzero(labels != "NILM")
        for number in range(count // PATIENTS):
            size, is_positive = rng.integers(400, 600), number % 2
            rare = round(size / 100) * is_positive
            drawn = np.append(rng.choice(abnormal, rare), rng.choice(normal, size - rare))
            rows = Rows(features[drawn], labels[drawn], labels[drawn], np.zeros((size, 4)), np.zeros(size))
            cases.append(
                Specimen(
                    f"{patient}-{number}",
                    ("negative", "positive")[is_positive],
                    None,
                    Bag.of(rows.features, has_atypia=True, room=size),
                    clues_of([SlideClues(colours[drawn], rows.features, size)]),
                    partial(lambda kept: kept, rows),
                    str(patient),
                )
            )
    return cases
