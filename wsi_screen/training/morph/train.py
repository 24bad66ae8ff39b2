"""Train a morph model: outliner, encoder, words and threshold, in turn. Each stage resumes by itself."""

import logging
from dataclasses import replace
from itertools import pairwise

import numpy as np
import torch

from wsi_screen.errors import UsageError
from wsi_screen.extract.close_look import CONTEXT_CHANNELS
from wsi_screen.heads.atypia import LOGIT_SCALE, presence
from wsi_screen.networks.lite import Lite
from wsi_screen.networks.model import save_model
from wsi_screen.networks.morph import int8
from wsi_screen.networks.morph.encoder import Encoder
from wsi_screen.networks.morph.outliner import Outliner
from wsi_screen.networks.morph.rays import MPP
from wsi_screen.networks.spec import ModelSpec, TextOnlyScale
from wsi_screen.training.lite.language import names_of
from wsi_screen.training.loop import Process, check_finite
from wsi_screen.training.morph.calibration import MIN_SCORE, calibrated_bias
from wsi_screen.training.morph.distractors import Distractors
from wsi_screen.training.morph.extending import extend
from wsi_screen.training.morph.fields import Field, gather
from wsi_screen.training.morph.labels import DEBRIS, HIGH_GRADE, RED_CELL, Cell, Targets, cells_of, outline
from wsi_screen.training.morph.looking import crops_of, look, train_encoder
from wsi_screen.training.morph.outlining import train_outliner
from wsi_screen.training.morph.recipe import MorphRecipe
from wsi_screen.training.morph.text_adapter import phrases_for, train_adapter
from wsi_screen.training.starting import first_model

log = logging.getLogger(__name__)

_GENERAL_CHANNELS, _GENERAL_CELLS_PER_SOURCE = 64, 400
_FIELDS_APART_UM = 1e5
_TEXT_ONLY = TextOnlyScale(name_weight=0.01, scale=20.0, bias=0.0, ceiling=0.6)
"""A cell that bears out as much of a description as it contradicts then scores the threshold."""


def train_morph(recipe: MorphRecipe, process: Process) -> None:
    if first := first_model(recipe):
        if process.rank == 0:
            extend(first, recipe, str(process.device))
        return
    fields = gather(recipe, Lite().fetch().network().to(process.device, memory_format=torch.channels_last))
    targets = Targets(recipe, fields)
    if not targets.is_abnormal.any():
        raise UsageError("The recipe's data labels no abnormal cell. Add some, or set `start_from: morph`.")
    outliner = train_outliner(fields, recipe, process)
    training = [field for field in fields if not field.held_out]
    cells = _cells(training, outliner, targets, recipe)
    encoder = train_encoder(cells, targets, Distractors(training, recipe), recipe, process)
    held_out = _cells([field for field in fields if field.held_out], outliner, targets, recipe)
    finish(outliner, encoder, cells, held_out, targets, recipe, process)


def finish(
    outliner: Outliner,
    encoder: Encoder,
    cells: list[Cell],
    held_out: list[Cell],
    targets: Targets,
    recipe: MorphRecipe,
    process: Process,
) -> None:
    phrases = phrases_for(targets, recipe)
    head = train_adapter(phrases, len(targets.names), recipe, process)
    if process.rank:
        return
    typical = _typical(cells, recipe)
    int8.prepare(encoder, torch.from_numpy(crops_of(typical)).to(process.device))
    weights = _halved(outliner, "outliner") | _halved(encoder, "encoder")
    projection = _main_directions(look(encoder, typical)[1])
    weights |= {"look.ranges": phrases.ranges, "look.projection": projection.astype(np.float16)}
    bias = _bias(encoder, held_out, targets, recipe) if held_out else None

    matched = len(targets.names) + len(phrases.traits)
    names = {
        text: np.eye(matched, dtype=np.float32)[k]
        for k, c in enumerate(targets.classes)
        for text in names_of(c)
    }
    head |= {
        "names": np.stack(list(names.values())),
        "scale": np.full(1, LOGIT_SCALE, np.float32),
        "bias": np.zeros(1, np.float32),
    }
    abnormal = [c for c in targets.classes if c.role == "abnormal"]
    options = {
        "classes": targets.names,
        "abnormal_classes": [c.name for c in abnormal],
        "abnormal_texts": [text for c in abnormal for text in names_of(c)],
        "not_cells": [RED_CELL, DEBRIS],
        "traits": phrases.traits,
        "atypia_bias": bias or 0.0,
    }
    check_finite(weights | head)
    spec = _spec(recipe, matched + _GENERAL_CHANNELS + CONTEXT_CHANNELS)
    spec = replace(spec, trained_texts=tuple(names), options=options, calibrated=bias is not None)
    save_model(recipe.out, spec, {}, head, weights)


def _cells(fields: list[Field], outliner: Outliner, targets: Targets, recipe: MorphRecipe) -> list[Cell]:
    outlined = ((f, outline(f.pixels, f.centres, outliner)) for f in fields if len(f.centres))
    return [cell for field, outlines in outlined for cell in cells_of(field, outlines, targets, recipe)]


def _bias(encoder: Encoder, cells: list[Cell], targets: Targets, recipe: MorphRecipe) -> float | None:
    starts_field = [cell.field is not before.field for before, cell in pairwise([cells[0], *cells])]
    return calibrated_bias(
        look(encoder, cells)[0][:, : len(targets.names)],
        targets.is_abnormal,
        np.array([cell.nucleus_um2 for cell in cells]),
        np.array([cell.centre for cell in cells]) * MPP + _FIELDS_APART_UM * np.cumsum(starts_field)[:, None],
        np.array([cell.nucleus_trust for cell in cells]),
        presence(np.array([cell.objectness for cell in cells])),
        np.array([bool(cell.field.is_negative) for cell in cells]),
        np.array([cell.kind in HIGH_GRADE for cell in cells]),
        false_alarms=recipe.false_alarms,
    )


def _spec(recipe: MorphRecipe, channels: int) -> ModelSpec:
    detector = Lite().fetch()
    return replace(
        detector.spec,
        name=recipe.out.name,
        architecture="morph",
        min_score=MIN_SCORE,
        spm=recipe.spm or detector.spec.spm,
        text_only=_TEXT_ONLY,
        stored_channels=channels,
        embedding_channels=channels,
        detector_sha256=detector.sha256,
    )


def _halved(network: torch.nn.Module, name: str) -> dict[str, np.ndarray]:
    """Kernels are kept in half precision. The network is rounded likewise, so that calibration sees that."""
    state = {key: own.half() if own.ndim > 1 else own for key, own in network.state_dict().items()}
    network.load_state_dict(state)
    return {f"{name}.{key}": own.cpu().numpy() for key, own in state.items()}


def _typical(cells: list[Cell], recipe: MorphRecipe) -> list[Cell]:
    """As many of each source."""
    rng, chosen = np.random.default_rng(recipe.seed), []
    for source in range(len(recipe.data)):
        own = [cell for cell in cells if cell.field.source == source and cell.objectness > 0.5]
        chosen += [own[row] for row in rng.permutation(len(own))[:_GENERAL_CELLS_PER_SOURCE]]
    return chosen if len(chosen) > 1 else cells[:2]


def _main_directions(descriptions: np.ndarray) -> np.ndarray:
    """In which the encoder's descriptions differ most. They keep what no class or concept has a use for."""
    spread, directions = np.linalg.eigh(np.cov(descriptions.T))
    return (directions / np.sqrt(spread.clip(1e-3)))[:, : -_GENERAL_CHANNELS - 1 : -1]
