"""Fit the scores and the default threshold on images that training never saw."""

import logging
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit

from wsi_screen.geometry.boxes import centres
from wsi_screen.networks.model import Model
from wsi_screen.networks.spec import ModelSpec, TextOnlyScale
from wsi_screen.query.scoring import Scorer
from wsi_screen.training.datasets.classes import Classes
from wsi_screen.training.evaluation.fields import ImageEncoder
from wsi_screen.training.evaluation.metrics import match_centres
from wsi_screen.training.evaluation.protocol import POINT_HIT_UM
from wsi_screen.training.lite.corpus import Corpus
from wsi_screen.vocabulary.loading import bank
from wsi_screen.vocabulary.schema import DOMAINS

log = logging.getLogger(__name__)

_UNCALIBRATED = TextOnlyScale(name_weight=0.001, scale=1.0, bias=0.0, ceiling=0.6)
_MIN_CELLS = 50
_FALSE_CALL_SHARE = 0.15
"""Of the held-out cells, this share reaches the threshold for a built-in class that they are not of, before
any other class competes for them."""
_KEPT_SHARE = 0.95
"""The default threshold leaves this share of the labelled cells that were found classified."""


@dataclass(frozen=True)
class Calibration:
    spec: ModelSpec
    objectness: tuple[float, float] = (1.0, 0.0)
    classes: tuple[float, float] = (1.0, 0.0)
    """Each a gain and an offset for the logit."""


def calibrate(model: Model, classes: Classes, corpus: Corpus, device: str) -> Calibration:
    objectness, trained, described, unseen, targets = _observe(model, classes, corpus, device)
    is_labelled = (targets == 1).any(axis=1)
    if is_labelled.sum() < _MIN_CELLS:
        log.warning("Only %d held-out cells were found, too few to calibrate on.", is_labelled.sum())
        return Calibration(replace(model.spec, text_only=replace(_UNCALIBRATED, bias=-2.0)))
    row, column = np.nonzero(~np.isnan(targets))

    def score(p: np.ndarray) -> np.ndarray:
        return expit(p[0] * objectness + p[1])[:, None] * expit(p[2] * trained + p[3])

    # Which proposals are cells is not labelled, so objectness is fitted through the product that users see.
    bounds = [(1, 3), (-1, 2), (0.3, 3), (-3, 3)]
    wanted = targets[row, column]
    p = minimize(lambda p: _log_loss(score(p)[row, column], wanted), [1, 0, 1, 0], bounds=bounds).x
    best = score(p)[is_labelled].max(axis=1)
    threshold = round(float(np.quantile(best, 1 - _KEPT_SHARE).clip(0.1, 0.4)), 2)
    # The trained classes stand in for unseen ones: scored from their prompts alone, they give the scale.
    described, labels = described[is_labelled], targets[is_labelled]
    q = minimize(lambda q: _log_loss(expit(q[0] * described + q[1]), labels), [1, 0]).x
    # Their bias would not carry over, since training has fitted their prompts. False calls set it instead.
    false_call = np.quantile(unseen[is_labelled], 1 - _FALSE_CALL_SHARE)
    bias = logit(threshold / _UNCALIBRATED.ceiling) - q[0] * false_call
    text_only = replace(_UNCALIBRATED, scale=round(float(q[0]), 4), bias=round(float(bias), 4))
    log.info("Calibrated on %d held-out cells; the default threshold is %g.", is_labelled.sum(), threshold)
    spec = replace(model.spec, min_score=threshold, calibrated=True, text_only=text_only)
    return Calibration(spec, (p[0], p[1]), (p[2], p[3]))


def _observe(model: Model, classes: Classes, corpus: Corpus, device: str) -> list[np.ndarray]:
    """Per proposal: its objectness logit, each scorer's logits, and targets that are NaN where unknown."""
    labels, encoder = corpus.labels, ImageEncoder(model, device, compiled=False)
    vocabulary = replace(classes.vocabulary, classes=tuple(classes.vocabulary.classes[k] for k in labels))
    as_unseen = replace(model.head, spec=replace(model.spec, trained_texts=(), text_only=_UNCALIBRATED))
    built_in = [c for domain in DOMAINS for c in bank(domain).classes if c.role in ("abnormal", "benign")]
    known = {*model.spec.trained_texts, *(classes.texts[k] for k in corpus.hidden)}
    unseen = replace(vocabulary, classes=tuple(c for c in built_in if c.text_for("lite") not in known))
    scorers = [Scorer(model.head, vocabulary), Scorer(as_unseen, vocabulary), Scorer(as_unseen, unseen)]
    widths = [len(scorer.classes) for scorer in scorers]
    rows = [[np.empty(0), *(np.empty((0, width)) for width in (*widths, len(labels)))]]
    for image, source in corpus.held_out:
        cells = encoder.tiled(image).cells(
            lambda r: np.hstack([s.matcher.match(r) for s in scorers]), sum(widths)
        )
        truth = classes.of(image, source.rename)
        radius_px = POINT_HIT_UM / image.zoom_to(1.0)
        hits = match_centres(centres(cells.box_px), cells.objectness, image.centres, radius_px)
        ruled_out = [
            classes.index(name, "unlabelled") for name, belief in source.unlabelled.items() if belief == 0
        ]
        targets = np.tile(np.where(np.isin(labels, ruled_out) | source.complete, 0, np.nan), (len(cells), 1))
        targets[hits >= 0] = truth[hits[hits >= 0], None] == labels
        targets[np.flatnonzero(hits >= 0)[np.isin(truth[hits[hits >= 0]], corpus.hidden)]] = np.nan
        objectness = logit(cells.objectness.clip(1e-4, 1 - 1e-4))
        rows.append([objectness, *np.hsplit(cells.scores, np.cumsum(widths[:2])), targets])
    return [np.concatenate(column).astype(np.float64) for column in zip(*rows, strict=True)]


def _log_loss(scores: np.ndarray, targets: np.ndarray) -> float:
    return float(-np.log(np.where(targets == 1, scores, 1 - scores).clip(1e-9)).sum())
