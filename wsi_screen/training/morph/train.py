"""Train a morph model: detector, segmenter, encoder and threshold, in turn. Each stage resumes by itself."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import torch

from wsi_screen.errors import UsageError
from wsi_screen.extract.morph import detection_confidence
from wsi_screen.heads.atypia import LOGIT_SCALE, AtypiaHead
from wsi_screen.networks.catalog import find_model, network_of
from wsi_screen.networks.detector import Detector
from wsi_screen.networks.model import read_spec, save_model, tensors_digest
from wsi_screen.networks.morph import int8
from wsi_screen.networks.morph.encoder import GENERAL_CHANNELS, HIDDEN_CHANNELS
from wsi_screen.networks.morph.rays import MPP
from wsi_screen.networks.morph.segmenter import Segmenter
from wsi_screen.networks.spec import MODEL_FORMAT
from wsi_screen.paths import bundled
from wsi_screen.training.loop import Process, check_finite
from wsi_screen.training.morph.calibration import MIN_SCORE, calibrated_bias
from wsi_screen.training.morph.detector import Scenes, train_detector
from wsi_screen.training.morph.distractors import Distractors
from wsi_screen.training.morph.encoder import Classifier, train_encoder
from wsi_screen.training.morph.fields import Field, read_fields, with_detections
from wsi_screen.training.morph.labels import (
    DEBRIS,
    HIGH_GRADE,
    RED_CELL,
    Cell,
    Targets,
    cells_of,
    names_of,
    outline,
)
from wsi_screen.training.morph.linear_probe import extend
from wsi_screen.training.morph.recipe import MorphRecipe
from wsi_screen.training.morph.scene import label_field
from wsi_screen.training.morph.segmenter import train_segmenter
from wsi_screen.training.morph.sprites import Sprites
from wsi_screen.training.starting import first_model

_TEACHER_PEAK = 0.15
"""Even the teacher's faint peaks are kept, as places that are not known to be background."""
_GENERAL_CELLS_PER_SOURCE = 400
_FIELDS_APART_UM = 1e5


def train_morph(recipe: MorphRecipe, process: Process) -> None:
    if first := first_model(recipe):
        if process.rank == 0:
            extend(first, recipe, str(process.device))
        return
    fields = read_fields(recipe)
    targets = Targets(recipe, fields)
    if not targets.is_abnormal.any():
        raise UsageError("The recipe's data labels no abnormal cell. Add some, or set `start_from: morph`.")
    teacher = network_of(find_model("lite")).to(process.device, memory_format=torch.channels_last)
    training = [with_detections(field, teacher, _TEACHER_PEAK) for field in fields if not field.held_out]
    labelled = [label_field(field, recipe.data[field.source]) for field in training]
    sprites = Sprites(training, labelled, recipe)
    detector = train_detector(teacher, Scenes(labelled, sprites, recipe), recipe, process)
    segmenter = train_segmenter(training, recipe, process)
    finish(fields, targets, detector, segmenter, sprites, recipe, process)


def finish(
    fields: list[Field],
    targets: Targets,
    detector: Detector,
    segmenter: Segmenter,
    sprites: Sprites,
    recipe: MorphRecipe,
    process: Process,
) -> None:
    """Train the encoder on the cells as the other two networks give them, fit the threshold, and save."""
    cells = _cells([with_detections(field, detector) for field in fields], segmenter, targets, recipe)
    held_out, cells = ([cell for cell in cells if cell.field.held_out == held] for held in (True, False))
    classifier = train_encoder(cells, targets, Distractors(sprites, recipe), recipe, process)
    if process.rank:
        return
    _finish_encoder(classifier, _typical(cells, recipe))
    weights = _halved(segmenter, "segmenter") | _halved(classifier.encoder, "encoder")
    bias = _bias(classifier, held_out, targets, recipe) if held_out else None
    _save(_halved(detector, "detector"), weights, classifier, bias, targets, recipe)


@torch.no_grad()
def _finish_encoder(classifier: Classifier, typical: list[Cell]) -> None:
    """Bound it for integers, and fit the principal components that keep what no class has a use for."""
    encoder, crops = classifier.encoder, classifier.crops(typical)
    int8.prepare(encoder, crops)
    variances, directions = torch.linalg.eigh(encoder.pooled(crops).T.cov())
    encoder.projection.copy_((directions / variances.clamp(min=1e-3).sqrt()).flip(1)[:, :GENERAL_CHANNELS])


def _save(
    detector: dict[str, np.ndarray],
    others: dict[str, np.ndarray],
    classifier: Classifier,
    bias: float | None,
    targets: Targets,
    recipe: MorphRecipe,
) -> None:
    rows = {text: row for row, cell_class in enumerate(targets.classes) for text in names_of(cell_class)}
    head = classifier.head_tensors() | {
        "names": np.eye(len(targets.names), dtype=np.float32)[list(rows.values())],
        "scale": np.full(1, LOGIT_SCALE, np.float32),
        "bias": np.zeros(1, np.float32),
    }
    abnormal = [cell_class for cell_class in targets.classes if cell_class.role == "abnormal"]
    options = {
        "classes": targets.names,
        "attributes": targets.attributes,
        "abnormal_classes": [cell_class.name for cell_class in abnormal],
        "low_grade_classes": targets.low_grade,
        "abnormal_texts": [text for cell_class in abnormal for text in names_of(cell_class)],
        "not_cells": [RED_CELL, DEBRIS],
        "domains": targets.domains,
        "atypia_bias": bias or 0.0,
        "encoder_depth": recipe.encoder_depth,
    }
    check_finite(detector | others | head)
    spec = replace(
        read_spec(bundled("models") / "morph"),
        name=recipe.out.name,
        format=MODEL_FORMAT,
        min_score=MIN_SCORE,
        calibrated=bias is not None,
        spm=recipe.spm_settings(),
        trained_texts=tuple(rows),
        stored_channels=HIDDEN_CHANNELS + GENERAL_CHANNELS,
        embedding_channels=HIDDEN_CHANNELS + GENERAL_CHANNELS,
        group_channels=0,
        detector_sha256=tensors_digest(detector),
        options=options,
    )
    save_model(recipe.out, spec, {}, head, detector | others)


def _cells(fields: list[Field], segmenter: Segmenter, targets: Targets, recipe: MorphRecipe) -> list[Cell]:
    outlined = ((f, outline(f.pixels, f.centres, segmenter)) for f in fields if len(f.centres))
    return [cell for field, outlines in outlined for cell in cells_of(field, outlines, targets, recipe)]


def _bias(classifier: Classifier, cells: list[Cell], targets: Targets, recipe: MorphRecipe) -> float | None:
    starts_field = [cell.field is not before.field for before, cell in pairwise([cells[0], *cells])]
    return calibrated_bias(
        classifier.class_logits(cells),
        AtypiaHead(targets.is_abnormal, 0, np.isin(targets.names, targets.low_grade)),
        np.array([cell.nucleus_um2 for cell in cells]),
        np.array([cell.centre for cell in cells]) * MPP + _FIELDS_APART_UM * np.cumsum(starts_field)[:, None],
        np.array([cell.nucleus_trust for cell in cells]),
        detection_confidence(np.array([cell.objectness for cell in cells])),
        np.array([bool(cell.field.is_negative) for cell in cells]),
        np.array([cell.kind in HIGH_GRADE for cell in cells]),
        false_alarms=recipe.false_alarms,
    )


def _halved(network: torch.nn.Module, name: str) -> dict[str, np.ndarray]:
    """Kernels are kept in half precision. The network is rounded likewise, so that calibration sees that."""
    state = {
        key: tensor.half() if tensor.ndim > 1 else tensor for key, tensor in network.state_dict().items()
    }
    network.load_state_dict(state)
    return {f"{name}.{key}": tensor.cpu().numpy() for key, tensor in state.items()}


def _typical(cells: list[Cell], recipe: MorphRecipe) -> list[Cell]:
    """As many of each source."""
    rng, chosen = np.random.default_rng(recipe.seed), []
    for source in range(len(recipe.data)):
        sure = [cell for cell in cells if cell.field.source == source and cell.objectness > 0.5]
        chosen += [sure[row] for row in rng.permutation(len(sure))[:_GENERAL_CELLS_PER_SOURCE]]
    return chosen if len(chosen) > 1 else cells[:2]
