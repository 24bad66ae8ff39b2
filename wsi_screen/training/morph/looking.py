"""Train the encoder: first on the labels, then also on its own mistakes and its finds on abnormal slides."""

import logging
from collections import Counter
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from wsi_screen.heads.concepts import SEEN_TRAITS
from wsi_screen.networks.morph.crops import CROP_PX, crops_at
from wsi_screen.networks.morph.encoder import Encoder
from wsi_screen.training.loop import Process, Task, fit
from wsi_screen.training.morph import views
from wsi_screen.training.morph.crowds import crowded
from wsi_screen.training.morph.disguises import disguise
from wsi_screen.training.morph.distractors import Distractors
from wsi_screen.training.morph.labels import NORMAL, Cell, Targets
from wsi_screen.training.morph.recipe import MorphRecipe
from wsi_screen.training.morph.stains import refocus, restain

log = logging.getLogger(__name__)

_FIRST_ROUND_SHARE = 0.25
_MOST_OF_A_KIND = 1500
"""A kind of cell is shown in proportion to the square root of its count, up to this count."""
_EMPHASIS = {
    "not abnormal": 1.8,
    "leukocyte": 0.5,
    "not squamous": 0.9,
    "LSIL": 1.3,
    "ASC-H": 1.6,
    "nucleated": 0.3,
}
_MINED = {"not abnormal": 10, "squamous": 8, "leukocyte": 8, "not squamous": 12, NORMAL: 2}
"""How much more often a false alarm is shown. Least for labelled normal cells, which shade into ASC-US."""
_SMOOTHING = 0.03
_LAYER_RATE_DECAY = 0.8
_SUSPECT_UM2, _LESION_UM2 = 30, 60


def train_encoder(
    cells: list[Cell], targets: Targets, distractors: Distractors, recipe: MorphRecipe, process: Process
) -> Encoder:
    torch.manual_seed(recipe.seed)
    encoder = Encoder(len(targets.names) + len(SEEN_TRAITS))
    if recipe.start_from != "random":
        encoder.start_from_dinov2()
    steps = recipe.steps or max(2, recipe.epochs * sum(bool(cell.kind) for cell in cells) // recipe.batch)
    first = max(1, round(_FIRST_ROUND_SHARE * steps))
    task = _Looking(encoder, cells, np.ones(len(cells)), targets, distractors, recipe)
    fit(task, recipe, first, recipe.checkpoints / "look-1.pt", process)
    task = _Looking(encoder, *_relabelled(cells, encoder, targets), targets, distractors, recipe)
    second = recipe.model_copy(update={"seed": recipe.seed + 1, "learning_rate": 0.8 * recipe.learning_rate})
    fit(task, second, max(1, steps - first), recipe.checkpoints / "look-2.pt", process)
    return encoder


def crops_of(cells: list[Cell]) -> np.ndarray:
    return np.concatenate([crops_at(cell.field.pixels, cell.centre[None]) for cell in cells])


@torch.inference_mode()
def look(encoder: Encoder, cells: list[Cell]) -> tuple[np.ndarray, np.ndarray]:
    """Logits and descriptions, of the cells as they are."""
    batches = torch.from_numpy(crops_of(cells)).to(encoder.places.device).split(64)
    logits, descriptions = (
        torch.cat(part).cpu().numpy() for part in zip(*map(encoder, batches), strict=True)
    )
    return logits, descriptions


def _relabelled(cells: list[Cell], encoder: Encoder, targets: Targets) -> tuple[list[Cell], np.ndarray]:
    """False alarms are to be shown more often, and sure calls on abnormal slides become labels."""
    cells, emphasis = list(cells), np.ones(len(cells))
    rows = [
        row
        for row, cell in enumerate(cells)
        if cell.nucleus_um2 > _SUSPECT_UM2 and (cell.kind in _MINED or cell.field.is_negative is not None)
    ]
    if not rows:
        return cells, emphasis
    logits = torch.from_numpy(look(encoder, [cells[row] for row in rows])[0][:, : len(targets.names)])
    abnormal = logits.softmax(dim=1).numpy() @ targets.is_abnormal
    on_negative_slides = abnormal[np.array([bool(cells[row].field.is_negative) for row in rows])]
    sure = max(float(np.quantile(on_negative_slides, 0.99)), 0.6) if len(on_negative_slides) else 1
    for row, chance in zip(rows, abnormal.tolist(), strict=True):
        cell = cells[row]
        if cell.field.is_negative is not False:
            emphasis[row] += _MINED.get(cell.kind, 0) * chance
        elif chance > sure and cell.nucleus_um2 > _LESION_UM2 and cell.has_cytoplasm:
            cells[row] = replace(cell, kind="abnormal")
        elif chance < 0.05:
            cells[row] = replace(cell, kind="not abnormal")
    return cells, emphasis


class _Looking(Task):
    def __init__(
        self,
        encoder: Encoder,
        cells: list[Cell],
        emphasis: np.ndarray,
        targets: Targets,
        distractors: Distractors,
        recipe: MorphRecipe,
    ) -> None:
        super().__init__()
        self.encoder, self._targets, self._distractors, self._recipe = encoder, targets, distractors, recipe
        self._cells, self._odds = cells, np.cumsum(_odds(cells, emphasis, recipe))
        log.info("Looking at: %s", dict(Counter(cell.kind or "unknown" for cell in cells).most_common()))

    def rate_share(self, parameter: str) -> float:
        if ".head." in parameter:
            return 1.0
        depth = int(parameter.split(".")[2]) + 1 if ".blocks." in parameter else 0
        return self._recipe.trunk_rate_share * _LAYER_RATE_DECAY ** (len(self.encoder.blocks) - depth)

    def batch(self, size: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
        # Evenly spaced draws give every batch nearly the same make-up.
        draws = (np.arange(size) + rng.random(size)) / size * (self._odds[-1] + self._recipe.drawn_weight)
        crops, allowed, traits = [], [], []
        for row in np.searchsorted(self._odds, draws):
            density, kind, known, strength = (
                self._view(self._cells[row], rng) if row < len(self._cells) else self._distractors.view(rng)
            )
            crops.append(refocus(restain(density, rng, strength), rng))
            allowed.append(self._targets.sets[kind])
            traits.append([known.get(trait, np.nan) for trait in SEEN_TRAITS])
        return {
            "crops": np.stack(crops),
            "allowed": np.stack(allowed),
            "traits": np.array(traits, np.float32),
        }

    def forward(self, batch: dict[str, Tensor], ramp: float) -> dict[str, Tensor]:
        classes, traits = self.encoder(batch["crops"])[0].split(len(self._targets.names), dim=1)
        chances, allowed = classes.log_softmax(dim=1), batch["allowed"]
        is_abnormal = torch.as_tensor(self._targets.is_abnormal, device=allowed.device)
        side = (is_abnormal & (allowed & is_abnormal).any(1, True)) | (
            ~is_abnormal & (allowed & ~is_abnormal).any(1, True)
        )
        in_set, on_side = (chances.masked_fill(~mask, -1e4).logsumexp(dim=1) for mask in (allowed, side))
        wrong = functional.binary_cross_entropy_with_logits(
            traits, batch["traits"].nan_to_num(), reduction="none"
        )
        return {
            "class": -in_set.mean() - _SMOOTHING * chances.mean(),
            "abnormal": -on_side.mean(),
            "traits": (wrong * ~batch["traits"].isnan()).sum(dim=1).mean(),
        }

    def _view(self, cell: Cell, rng: np.random.Generator) -> tuple[np.ndarray, str, dict[str, float], float]:
        source = self._recipe.data[cell.field.source]
        plan = disguise(cell, source, self._targets, rng)
        density, matrix = views.cut(cell.field.pixels, cell.centre, plan.zoom, rng)
        if plan.filled:
            density = views.with_dense_cytoplasm(density, plan.filled, rng)
        elif rng.random() < 0.3:
            density = views.with_other_counterstain(density, rng)
        if plan.border_px is not None:
            inside = views.mask_of(plan.border_px, matrix, rng)
            if plan.packing:
                density, inside = crowded(density, inside, cell.nucleus_px * plan.zoom, plan.packing, rng)
            density = density * inside + self._background(rng) * (1 - inside)
        return density, plan.kind, plan.traits, plan.restaining

    def _background(self, rng: np.random.Generator) -> np.ndarray:
        kind = rng.random()
        if kind < 0.35:
            return np.full((CROP_PX, CROP_PX, 3), rng.uniform(0, 0.12), np.float32)
        if kind < 0.45:
            return self._distractors.background(rng)
        other = self._cells[
            min(np.searchsorted(self._odds, rng.random() * self._odds[-1]), len(self._cells) - 1)
        ]
        turn = rng.uniform(0, 2 * np.pi)
        beside = other.centre + rng.uniform(20, 60) * np.array([np.cos(turn), np.sin(turn)])
        return views.cut(
            other.field.pixels, beside.clip(20, np.array(other.field.pixels.shape[1::-1]) - 20), 1, rng
        )[0]


def _odds(cells: list[Cell], emphasis: np.ndarray, recipe: MorphRecipe) -> np.ndarray:
    """Each source has its weight. Among normal cells, those with large nuclei are the hard ones."""
    source = np.array([cell.field.source for cell in cells])
    kinds = np.array([cell.kind for cell in cells])
    hardness = (np.array([cell.nucleus_um2 for cell in cells]) / 30).clip(0.6, 2.5)
    odds = (
        emphasis
        * np.where(np.isin(kinds, [NORMAL, "not abnormal", "not squamous"]), hardness, 1)
        * (kinds != "")
    )
    for number, settings in enumerate(recipe.data):
        own = (source == number) & (kinds != "")
        for kind in set(kinds[own]):
            rows = own & (kinds == kind)
            share = np.sqrt(min(rows.sum(), _MOST_OF_A_KIND)) * _EMPHASIS.get(kind, 1)
            odds[rows] *= share / odds[rows].sum()
        odds[own] *= settings.weight / max(odds[own].sum(), 1e-9)
    return odds
