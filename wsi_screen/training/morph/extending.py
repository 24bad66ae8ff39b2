"""Teach a finished morph model some classes, and leave the others, its atypia and its outlines as they are.

Training the encoder on one laboratory's cells would undo what makes it work in others. So only the vectors of
the data's classes are fitted: a new one freely, a known one close to what it was.
"""

import logging
from dataclasses import replace

import numpy as np
from safetensors.numpy import load_file
from scipy.optimize import minimize

from wsi_screen.errors import UsageError
from wsi_screen.geometry.boxes import centres
from wsi_screen.heads.matcher import sigmoid
from wsi_screen.networks.model import Model, save_model
from wsi_screen.qupath import class_key
from wsi_screen.training.datasets.formats import read_dataset
from wsi_screen.training.evaluation.fields import ImageEncoder
from wsi_screen.training.evaluation.metrics import match_centres
from wsi_screen.training.lite.language import names_of
from wsi_screen.training.morph.recipe import MorphRecipe

log = logging.getLogger(__name__)

_HIT_UM = 8
_UNLABELLED = -1
_NEW_STIFFNESS, _KNOWN_STIFFNESS = 5.0, 100.0
"""What it costs, in the log loss of cells, to change the say that a channel has in a class's logit by one."""


def extend(first: Model, recipe: MorphRecipe, device: str) -> None:
    if first.spec.architecture != "morph":
        raise UsageError(
            f"{recipe.start_from}: this model is not of the recipe's architecture. Name one that is."
        )
    log.info("The networks of %s stay fixed, and `steps` is not used.", recipe.start_from)
    spec, head = first.spec, dict(first.head.tensors)
    embeddings, labels, wanted = _labelled_cells(first, recipe, device)
    scale, width = float(head["scale"][0]), embeddings.shape[1]
    vectors = np.pad(head["names"], [(0, 0), (0, width - head["names"].shape[1])])
    rows = np.column_stack([vectors, head.get("name_bias", np.zeros(len(vectors)))])
    names = {class_key(text): (text, row) for text, row in zip(spec.trained_texts, rows, strict=True)}
    every, taught = recipe.classes().vocabulary.classes, set()
    for label in wanted:
        texts = names_of(every[label])
        if label not in labels:
            raise UsageError(
                f"{recipe.start_from} finds none of the cells labelled {texts[0]!r}. Check `mpp`."
            )
        _, before = names.get(class_key(texts[0]), ("", None))
        row = _fit(embeddings, labels, label, None if before is None else before * scale) / scale
        names |= {class_key(text): (text, row) for text in texts}
        taught |= set(map(class_key, texts))

    texts, fitted = zip(*names.values(), strict=True)
    stacked = np.array(fitted, np.float32)
    head["names"], head["name_bias"] = stacked[:, :-1], stacked[:, -1]
    # The user's labels now say what these classes are, so the model's own atypia no longer limits them.
    limited = [text for text in spec.options["abnormal_texts"] if class_key(text) not in taught]
    options = spec.options | {"abnormal_texts": limited}
    spec = replace(spec, name=recipe.out.name, trained_texts=texts, calibrated=False, options=options)
    others = {name: own for name, own in load_file(first.weights).items() if not name.startswith("head.")}
    save_model(recipe.out, spec, {}, head, others)


def _labelled_cells(
    first: Model, recipe: MorphRecipe, device: str
) -> tuple[np.ndarray, np.ndarray, list[int]]:
    """The embedding and the label of every cell that the model finds, and all the labels that were given."""
    encoder, classes, embeddings, labels, given = ImageEncoder(first, device), recipe.classes(), [], [], set()
    for source in recipe.data:
        if source.labels is None:
            raise UsageError(
                f"With `start_from: {recipe.start_from}`, each data set needs `labels`. Add them."
            )
        for image in read_dataset(source.labels, images=source.images, mpp=source.mpp):
            encoded, own = encoder.tiled(image), classes.of(image, source.rename)
            given |= set(own.tolist())
            if len(own) and encoded.table is not None and len(cells := encoded.table):
                hits = match_centres(
                    centres(cells.box_px), cells.objectness, image.centres, _HIT_UM / encoded.mpp[0]
                )
                embeddings.append(encoded.embedding(cells))
                labels.append(np.where(hits >= 0, own[hits], _UNLABELLED))
    if not labels:
        raise UsageError(f"{recipe.start_from} finds no cell in the recipe's data. Check `mpp`.")
    return np.concatenate(embeddings), np.concatenate(labels), sorted(given)


def _fit(embeddings: np.ndarray, labels: np.ndarray, label: int, before: np.ndarray | None) -> np.ndarray:
    """Weights and then a bias, by logistic regression on top of the logit that the class had."""
    mean, spread = embeddings.mean(axis=0), embeddings.std(axis=0) + 0.1
    inputs = np.column_stack([(embeddings - mean) / spread, np.ones(len(labels))])
    start = np.zeros(inputs.shape[1]) if before is None else before
    offset, is_unlabelled = embeddings @ start[:-1] + start[-1], labels == _UNLABELLED
    # Most unlabelled cells are not of a new class. In a known one they stay as they were.
    goal = np.where(is_unlabelled & (before is not None), sigmoid(offset), labels == label)
    weight = np.where(is_unlabelled, min(1, (~is_unlabelled).sum() / max(is_unlabelled.sum(), 1) / 2), 1)
    stiffness = np.append(np.full(len(mean), _NEW_STIFFNESS if before is None else _KNOWN_STIFFNESS), 0.1)

    def objective(change: np.ndarray) -> tuple[float, np.ndarray]:
        logits = offset + inputs @ change
        loss = weight @ (np.logaddexp(0, logits) - goal * logits) + stiffness @ change**2 / 2
        return loss, (weight * (sigmoid(logits) - goal)) @ inputs + stiffness * change

    change = minimize(objective, np.zeros(len(start)), jac=True, method="L-BFGS-B").x
    return start + np.append(change[:-1] / spread, change[-1] - (change[:-1] / spread) @ mean)
