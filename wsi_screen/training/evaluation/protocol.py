"""One split: detect with its vocabulary, each image within its own domain, and measure."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from wsi_screen.errors import UsageError
from wsi_screen.query.detect import score_cells
from wsi_screen.query.scoring import Scorer
from wsi_screen.training.datasets.classes import NO_CLASS, Classes
from wsi_screen.training.datasets.images import LabelledImage
from wsi_screen.training.evaluation.fields import EncodedImage, LetterboxedImage
from wsi_screen.training.evaluation.metrics import Boxes, centre_ap, coco_ap, paper_detections

POINT_HIT_UM = 8.0
NEGATIVE_LABELS = (
    *("respiratory tract-Impurity", "Serous effusion-Negative samples", "Thyroid gland-NS"),
    *("Thyroid gland-Negative samples", "Urine-NHGUC", "TCT_CCD-normal"),
)
"""PentaCyto's classes that are predicted but left out of the published mean."""


def measure(
    images: Sequence[LabelledImage],
    classes: Classes,
    scorer: Scorer,
    encode: Callable[[LabelledImage], EncodedImage | LetterboxedImage],
    hit_um: float | None = None,
) -> dict[str, Any]:
    truth = [
        Boxes(image.boxes, classes.of(image), 1.0 - np.isin(np.arange(len(image.boxes)), image.crowd))
        for image in images
    ]
    truth = [t[t.label != NO_CLASS] for t in truth]  # whatever is found on a rejected cell is a false alarm
    if not (labels := np.unique(np.concatenate([t.label[t.score > 0] for t in truth])).tolist()):
        raise UsageError("The labels give no cell a class, so there is nothing to find. Confirm some cells.")
    if hit_um is None and any((t.box[:, 2] == t.box[:, 0]).all() for t in truth if len(t.box)):
        hit_um = POINT_HIT_UM
    if hit_um is not None and hit_um <= 0:
        raise UsageError("--hit-um must be above zero.")
    found, cells = [], []
    for image, marks in zip(images, truth, strict=True):
        in_domain = classes.domain_of(marks.label)
        if isinstance(encoded := encode(image), LetterboxedImage):
            scores = scorer.scores(encoded.regions) * in_domain
            found.append(paper_detections(encoded.regions.box, scores, encoded.size))
        else:
            cells.append(score_cells(encoded, scorer, allowed=in_domain))
            row, label = np.nonzero(cells[-1].scores > 0)
            found.append(Boxes(cells[-1].box_px[row], label, cells[-1].scores[row, label]))

    groups = {}
    if hit_um is None:
        figures = coco_ap(found, truth, labels)
    else:
        radii = [hit_um / image.zoom_to(1.0) for image in images]
        figures = {
            k: {"AP": centre_ap([f.of(k) for f in found], [t.of(k) for t in truth], radii)} for k in labels
        }
        abnormal = [k for k in labels if scorer.classes[k].role == "abnormal"]
        for name, members in (("Any labelled class", labels), ("Any abnormal class", abnormal)):
            if cells and len(members) > 1:  # a cell's score for a group is its best among the members
                merged = [Boxes(c.box_px, c.best, c.scores[:, members].max(axis=1)) for c in cells]
                wanted = [t[np.isin(t.label, members)] for t in truth]
                count = sum(len(t.box) for t in wanted)
                groups[name] = {"cells": count, "AP": centre_ap(merged, wanted, radii)}
    used = {label for image in images for label in image.labels}
    left_out = {classes.index(label, "labels") for label in used.intersection(NEGATIVE_LABELS)}
    counted = [k for k in labels if k not in left_out] or labels
    counts = np.bincount(np.concatenate([t.label for t in truth]))
    return {
        "images": len(images),
        "matching": "COCO box overlap" if hit_um is None else f"centres within {hit_um:g} µm",
        "classes": {
            classes.names[k]: {"cells": int(counts[k]), "in_mean": k in counted} | figures[k] for k in labels
        },
        "groups": groups,
        "mean": {
            metric: float(np.mean([figures[k][metric] for k in counted])) for metric in figures[labels[0]]
        },
    }
