"""Teach a finished morph model some classes, and leave the others, its atypia and its outlines as they are.

Training the encoder on one laboratory's cells would undo what makes it work in others. So each class of the
data gets a linear probe on the embedding: a new one freely, a known one close to what it was.
"""

import logging
from dataclasses import dataclass, replace

import numpy as np
from sklearn.metrics import roc_auc_score

from wsi_screen.errors import UsageError
from wsi_screen.geometry.boxes import centres
from wsi_screen.heads.atypia import LOGIT_SCALE, logit, sigmoid
from wsi_screen.heads.head import Head
from wsi_screen.heads.probe import Probe, fit_probe
from wsi_screen.heads.words import reads_glossary
from wsi_screen.networks.model import Model, save_model
from wsi_screen.qupath import class_key
from wsi_screen.training.evaluation.fields import ImageEncoder
from wsi_screen.training.evaluation.metrics import match_centres
from wsi_screen.training.morph.labels import names_of
from wsi_screen.training.morph.recipe import MorphRecipe

log = logging.getLogger(__name__)

_HIT_UM = 8
_NEW_L2, _KNOWN_L2 = 5.0, 100.0
_FEWEST_TRAINED = 100
"""With fewer labelled cells, a new class is trusted only as one that is known by examples."""
_FOLDS = 5
_HEADS = ("class_weight", "class_bias", "attribute_weight", "attribute_bias", "scale", "bias")


@dataclass(frozen=True)
class _Cells:
    features: np.ndarray
    """What a name's vector reads: the classes' log odds, then the embedding."""
    targets: np.ndarray
    """[cells, classes]: 1, 0, or NaN where nobody said."""
    is_labelled: np.ndarray


def extend(first: Model, recipe: MorphRecipe, device: str) -> None:
    spec, old = first.spec, Head.of(first)
    if not reads_glossary(old):
        raise UsageError(
            f"{recipe.start_from}: it was itself fine-tuned, with wsi-screen 0.1. Set `start_from: morph`, "
            "and add its labels to the recipe."
        )
    log.info("The networks of %s stay fixed, and `steps` is not used.", recipe.start_from)
    cells, given = _labelled_cells(first, recipe, device)
    scale, width = float(old.tensors["scale"][0]), cells.features.shape[1]
    vectors = old.tensors["names"][:, : width if "name_bias" in old.tensors else len(spec.options["classes"])]
    vectors = np.pad(vectors, [(0, 0), (0, width - vectors.shape[1])])
    rows = np.column_stack([vectors, old.tensors.get("name_bias", np.zeros(len(vectors)))])
    names = {class_key(text): (text, row) for text, row in zip(spec.trained_texts, rows, strict=True)}
    options = {key: value for key, value in spec.options.items() if key != "traits"}
    for number, cell_class in enumerate(recipe.classes().vocabulary.classes):
        texts, truth = names_of(cell_class), cells.targets[:, number]
        _, before = names.get(class_key(texts[0]), ("", None))
        is_rejected = (truth == 0) & np.isnan(cells.targets).any(axis=1)
        if not given[number] and (before is None or not is_rejected.any()):
            continue
        if given[number] and not (truth == 1).any():
            raise UsageError(
                f"{recipe.start_from} finds none of the cells labelled {texts[0]!r}. Check `mpp`."
            )
        offset = None if before is None else scale * (cells.features @ before[:-1] + before[-1])
        probe = _fit(cells.features, truth, cells.is_labelled, offset)
        row = np.append(probe.weight, probe.bias) / scale + (0 if before is None else before)
        names |= {class_key(text): (text, row) for text in texts}
        figures = _left_out(cells, truth, offset, spec.min_score)
        log.info("%s: %s", cell_class.name, ", ".join(f"{name} {value}" for name, value in figures.items()))
        options["left_out"] = options.get("left_out", {}) | {cell_class.name: figures}
        if before is None and figures["labelled"] < _FEWEST_TRAINED:
            options["taught_texts"] = [*options.get("taught_texts", ()), *texts]
        if given[
            number
        ]:  # the user's labels now say what it is, so the model's own atypia no longer limits it
            keys = set(map(class_key, texts))
            options["abnormal_texts"] = [t for t in options["abnormal_texts"] if class_key(t) not in keys]

    texts, fitted = zip(*names.values(), strict=True)
    stacked = np.array(fitted, np.float32)
    head = {name: old.tensors[name] for name in _HEADS} | {
        "names": stacked[:, :-1],
        "name_bias": stacked[:, -1],
    }
    spec = replace(spec, name=recipe.out.name, trained_texts=tuple(texts), calibrated=False, options=options)
    # The kernels were stored in half precision, so nothing is lost, and the embedding's identity holds.
    networks = {name: values for name, values in first.tensors("").items() if not name.startswith("head.")}
    with np.errstate(over="ignore"):  # what overflows is not equal, and stays as it is
        halved = {
            name: half if (v == (half := v.astype(np.float16))).all() else v for name, v in networks.items()
        }
    save_model(recipe.out, spec, {}, head, halved)


def _labelled_cells(first: Model, recipe: MorphRecipe, device: str) -> tuple[_Cells, np.ndarray]:
    """Every cell that the model finds, and for each class whether any mark has it."""
    encoder, classes, parts = ImageEncoder(first, device), recipe.classes(), []
    given = np.zeros(len(classes), bool)
    for source in recipe.data:
        for image in source.read():
            encoded, marks = encoder.tiled(image), classes.targets(image, source.rename)
            given |= (marks == 1).any(axis=0)
            if (len(marks) or image.complete) and encoded.table is not None and len(cells := encoded.table):
                hits = match_centres(
                    centres(cells.box_px), cells.objectness, image.centres, _HIT_UM / encoded.mpp[0]
                )
                unmarked = np.full((1, len(classes)), 0 if image.complete else np.nan)
                features = np.hstack(
                    [logit(cells["head.class_probabilities"]) / LOGIT_SCALE, encoded.embedding(cells)]
                )
                parts.append((features, np.vstack([marks, unmarked])[hits], (hits >= 0) | image.complete))
    if not parts:
        raise UsageError(f"{recipe.start_from} finds no cell in the recipe's data. Check `mpp`.")
    return _Cells(*map(np.concatenate, zip(*parts, strict=True))), given


def _fit(
    features: np.ndarray, truth: np.ndarray, is_labelled: np.ndarray, offset: np.ndarray | None
) -> Probe:
    is_known = ~np.isnan(truth)
    weights = np.where(is_known, 1, ~is_labelled * min(1, is_known.sum() / max((~is_labelled).sum(), 1) / 2))
    if offset is not None:  # unlabelled cells stay as they were
        goal = np.where(is_known, truth, sigmoid(offset))
        return fit_probe(features, goal, weights=weights, offset=offset, l2=_KNOWN_L2)
    # Most unlabelled cells are not of a new class. Those that look like it may be, and teach nothing.
    logits = fit_probe(features, truth == 1, weights=weights, l2=_NEW_L2)(features)
    weights[~is_known & (logits > np.quantile(logits[truth == 1], 0.1) - 2)] = 0
    return fit_probe(features, truth == 1, weights=weights, l2=_NEW_L2)


def _left_out(
    cells: _Cells, truth: np.ndarray, offset: np.ndarray | None, min_score: float
) -> dict[str, float]:
    """Cross-validated, by runs of neighbouring cells, which mostly share an image."""
    is_member, fold, logits = truth == 1, np.zeros(len(truth), int), np.zeros(len(truth))
    figures: dict[str, float] = {"labelled": int(is_member.sum())}
    if is_member.sum() < 2 or is_member.all():
        return figures
    for side in (is_member, ~is_member):
        fold[side] = np.arange(side.sum()) * _FOLDS // side.sum()
    for is_out in (fold == number for number in np.unique(fold)):
        kept_offset = None if offset is None else offset[~is_out]
        probe = _fit(cells.features[~is_out], truth[~is_out], cells.is_labelled[~is_out], kept_offset)
        logits[is_out] = probe(cells.features[is_out]) + (0 if offset is None else offset[is_out])
    is_taken = sigmoid(logits) >= min_score
    return figures | {
        "sensitivity": round(float(is_taken[is_member].mean()), 3),
        "share_of_others_taken": round(float(is_taken[~is_member].mean()), 3),
        "auroc": round(float(roc_auc_score(is_member, logits)), 3),
    }
