"""Average precision by centre distance and by COCO's box overlap. Pure arithmetic."""

import contextlib
import io
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wsi_screen.geometry.boxes import centres
from wsi_screen.geometry.merge import suppress


@dataclass(frozen=True)
class Boxes:
    """The detections or the truth of one image."""

    box: np.ndarray
    label: np.ndarray
    score: np.ndarray
    """For the truth, 0 marks a crowd and 1 an object."""

    def __getitem__(self, rows: np.ndarray) -> "Boxes":
        return Boxes(self.box[rows], self.label[rows], self.score[rows])

    def of(self, label: int) -> "Boxes":
        return self[self.label == label]


def paper_detections(boxes: np.ndarray, scores: np.ndarray, size: tuple[int, int]) -> Boxes:
    """The published post-processing: multi-label candidates, NMS per class, the best 300, then clipping."""
    row, label = np.nonzero(scores > 0.001)
    order = np.argsort(-scores[row, label], kind="stable")[:30_000]
    row, label = row[order], label[order]
    keep = np.zeros(len(row), bool)
    for chosen in (label == index for index in np.unique(label)):
        keep[chosen] = suppress(boxes[row[chosen]], scores[row[chosen], label[chosen]], 0.7)
    row, label = row[keep][:300], label[keep][:300]
    return Boxes(boxes[row].clip(0, [*size, *size]), label, scores[row, label])


def match_centres(found: np.ndarray, scores: np.ndarray, truth: np.ndarray, radius: float) -> np.ndarray:
    """For each detection the true point that it hits, or -1. Best scores choose first, each point once."""
    hits = np.full(len(found), -1)
    distances = np.hypot(*(found[:, None] - truth[None]).transpose(2, 0, 1))
    near = np.flatnonzero((distances <= radius).any(axis=1))
    for row in near[np.argsort(-scores[near], kind="stable")]:
        if distances[row, point := distances[row].argmin()] <= radius:
            hits[row], distances[:, point] = point, np.inf
    return hits


def centre_ap(found: Sequence[Boxes], truth: Sequence[Boxes], radii_px: Sequence[float]) -> float:
    """The mean of the precision at each true cell, uninterpolated, with zero for a cell never found."""
    hits = [
        match_centres(centres(f.box), f.score, centres(t.box), radius) >= 0
        for f, t, radius in zip(found, truth, radii_px, strict=True)
    ]
    ranked = np.concatenate(hits)[np.argsort(-np.concatenate([f.score for f in found]), kind="stable")]
    precision = ranked.cumsum() / np.arange(1, len(ranked) + 1)
    return float(precision[ranked].sum() / sum(len(t.box) for t in truth))


def coco_ap(
    found: Sequence[Boxes], truth: Sequence[Boxes], labels: Sequence[int]
) -> dict[int, dict[str, float]]:
    """As published: AP counts 100 detections per image and class, AP50 and AP75 count 1,000."""
    from pycocotools.coco import COCO
    from pycocotools.cocoeval import COCOeval

    def dataset(images: Sequence[Boxes], is_truth: bool) -> COCO:
        rows = [
            (image, [*box[:2], box[2] - box[0], box[3] - box[1]], label, score)
            for image, boxes in enumerate(images, 1)
            for box, label, score in zip(
                boxes.box.tolist(), boxes.label.tolist(), boxes.score.tolist(), strict=True
            )
        ]
        coco = COCO()
        coco.dataset = {
            "images": [{"id": image} for image in range(1, len(images) + 1)],
            "categories": [{"id": label} for label in labels],
            "annotations": [
                {"id": number, "image_id": image, "category_id": label, "bbox": box, "area": box[2] * box[3]}
                | {"score": score, "iscrowd": int(is_truth and not score)}
                for number, (image, box, label, score) in enumerate(rows, 1)
            ],
        }
        coco.createIndex()
        return coco

    with contextlib.redirect_stdout(io.StringIO()):
        evaluation = COCOeval(dataset(truth, True), dataset(found, False), "bbox")
        evaluation.params.maxDets = [100, 1000]
        evaluation.params.areaRng, evaluation.params.areaRngLbl = [[0, 1e10]], ["all"]
        evaluation.evaluate()
        evaluation.accumulate()
    precision = evaluation.eval["precision"][:, :, :, 0]  # IoU, recall, class, detections
    return {
        int(label): {
            "AP": float(precision[:, :, k, 0].mean()),
            "AP50": float(precision[0, :, k, 1].mean()),
            "AP75": float(precision[5, :, k, 1].mean()),
        }
        for k, label in enumerate(evaluation.params.catIds)
    }
