"""Train the encoder: first on the labels, then also on its own mistakes and its finds on abnormal slides."""

import logging
from collections import Counter
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from wsi_screen.networks.morph.crops import CROP_PX, crops_at
from wsi_screen.networks.morph.encoder import GENERAL_CHANNELS, HIDDEN_CHANNELS, Encoder
from wsi_screen.training.augment import overexpose, refocus, restain
from wsi_screen.training.loop import Process, Task, fit
from wsi_screen.training.morph import views
from wsi_screen.training.morph.copy_paste import crowded
from wsi_screen.training.morph.distractors import Distractors
from wsi_screen.training.morph.labels import ATTRIBUTES, HIGH_GRADE, NORMAL, Cell, Targets
from wsi_screen.training.morph.recipe import MorphRecipe
from wsi_screen.training.morph.view_plans import plan_view
from wsi_screen.training.morph.views import View

log = logging.getLogger(__name__)

_FIRST_ROUND_SHARE = 0.25
_MOST_OF_A_KIND = 1500
"""A kind of cell is shown in proportion to the square root of its count, up to this count."""
_EMPHASIS = {
    "not abnormal": 1.8,
    "leukocyte": 0.65,
    "not squamous": 0.9,
    "LSIL": 1.3,
    "ASC-H": 1.6,
    "nucleated": 0.3,
}
_MINED = {"not abnormal": 10, "squamous": 8, "leukocyte": 8, "not squamous": 12, NORMAL: 2}
"""How much more often a false alarm is shown. Least for labelled normal cells, which shade into ASC-US."""
_BY_A_LESION = 4
_TABLED_WEIGHT = 0.4
"""A table gives a cell dozens of attributes, which must not outweigh its class."""
_SMOOTHING = 0.03
_LAYER_RATE_DECAY = 0.8
_SUSPECT_UM2, _LESION_UM2 = 30, 60


class Classifier(nn.Module):
    """The encoder under the linear heads for classes and attributes."""

    def __init__(self, depth: int, targets: Targets) -> None:
        super().__init__()
        self.encoder = Encoder(depth)
        self.classes = nn.Linear(HIDDEN_CHANNELS, len(targets.names))
        self.attributes = nn.Linear(HIDDEN_CHANNELS, len(targets.attributes))

    def forward(self, crops: Tensor) -> tuple[Tensor, Tensor]:
        hidden = self.encoder(crops)[:, :HIDDEN_CHANNELS]
        return self.classes(hidden).float(), self.attributes(hidden).float()

    @torch.inference_mode()
    def class_logits(self, cells: list[Cell]) -> np.ndarray:
        """Of the cells as they are."""
        return torch.cat([self(batch)[0] for batch in self.crops(cells).split(256)]).cpu().numpy()

    def crops(self, cells: list[Cell]) -> Tensor:
        crops = np.concatenate([crops_at(cell.field.pixels, cell.centre[None]) for cell in cells])
        return torch.from_numpy(crops).to(self.classes.weight.device)

    def head_tensors(self) -> dict[str, np.ndarray]:
        tensors = {}
        for name, layer in (("class", self.classes), ("attribute", self.attributes)):
            tensors[f"{name}_weight"] = functional.pad(layer.weight, (0, GENERAL_CHANNELS))
            tensors[f"{name}_bias"] = layer.bias
        return {name: tensor.detach().cpu().numpy() for name, tensor in tensors.items()}


def train_encoder(
    cells: list[Cell], targets: Targets, distractors: Distractors, recipe: MorphRecipe, process: Process
) -> Classifier:
    torch.manual_seed(recipe.seed)
    network = Classifier(recipe.encoder_depth, targets)
    if recipe.start_from != "random":
        network.encoder.start_from_dinov2()
    steps = recipe.steps or max(2, recipe.epochs * sum(bool(cell.kind) for cell in cells) // recipe.batch)
    first = max(1, round(_FIRST_ROUND_SHARE * steps))
    task = _Classifying(network, cells, np.ones(len(cells)), targets, distractors, recipe)
    fit(task, recipe, first, recipe.checkpoints / "encoder-1.pt", process)
    task = _Classifying(network, *_relabelled(cells, network, targets), targets, distractors, recipe)
    second = recipe.model_copy(update={"seed": recipe.seed + 1, "learning_rate": 0.8 * recipe.learning_rate})
    fit(task, second, max(1, steps - first), recipe.checkpoints / "encoder-2.pt", process)
    return network


def _relabelled(cells: list[Cell], network: Classifier, targets: Targets) -> tuple[list[Cell], np.ndarray]:
    """False alarms are to be shown more often, and sure calls on abnormal slides become labels."""
    cells, emphasis = list(cells), np.ones(len(cells))
    rows = [
        row
        for row, cell in enumerate(cells)
        if cell.nucleus_um2 > _SUSPECT_UM2 and (cell.kind in _MINED or cell.field.is_negative is not None)
    ]
    if not rows:
        return cells, emphasis
    logits = torch.from_numpy(network.class_logits([cells[row] for row in rows]))
    abnormal = logits.softmax(dim=1).numpy() @ targets.is_abnormal
    on_negative_slides = abnormal[np.array([bool(cells[row].field.is_negative) for row in rows])]
    sure = max(float(np.quantile(on_negative_slides, 0.99)), 0.6) if len(on_negative_slides) else 1
    for row, probability in zip(rows, abnormal.tolist(), strict=True):
        cell = cells[row]
        if cell.field.is_negative is not False:
            emphasis[row] += _MINED.get(cell.kind, 0) * probability
        elif probability > sure and cell.nucleus_um2 > _LESION_UM2 and cell.has_cytoplasm:
            cells[row] = replace(cell, kind="abnormal")
        elif probability < 0.05:
            cells[row] = replace(cell, kind="not abnormal")
    return cells, emphasis


class _Classifying(Task):
    def __init__(
        self,
        network: Classifier,
        cells: list[Cell],
        emphasis: np.ndarray,
        targets: Targets,
        distractors: Distractors,
        recipe: MorphRecipe,
    ) -> None:
        super().__init__()
        self.network, self._targets, self._distractors, self._recipe = network, targets, distractors, recipe
        self._cells, self._odds = cells, np.cumsum(_odds(cells, emphasis, recipe))
        log.info(
            "Cells to learn from: %s", dict(Counter(cell.kind or "unknown" for cell in cells).most_common())
        )

    def lr_multiplier(self, parameter: str) -> float:
        if ".encoder." not in parameter or ".hidden." in parameter:
            return 1.0
        depth = int(parameter.split(".")[3]) + 1 if ".blocks." in parameter else 0
        return self._recipe.trunk_rate_share * _LAYER_RATE_DECAY ** (self._recipe.encoder_depth - depth)

    def batch(self, size: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
        # Evenly spaced draws give every batch nearly the same make-up.
        real, pasted = self._odds[-1], self._recipe.pasted_weight
        draws = (np.arange(size) + rng.random(size)) / size * (real + pasted + self._recipe.drawn_weight)
        crops, allowed, attributes = [], [], []
        for draw in draws:
            if draw < real:
                view = self._view(self._cells[np.searchsorted(self._odds, draw)], rng)
            else:
                view = self._distractors.pasted(rng) if draw < real + pasted else self._distractors.drawn(rng)
            pixels = restain(view.density, rng, view.restaining)
            is_overexposed = rng.random() < (0.05 if draw < real else 0.25)
            crops.append(refocus(overexpose(pixels, rng) if is_overexposed else pixels, rng))
            allowed.append(self._targets.sets[view.kind])
            attributes.append([view.attributes.get(name, np.nan) for name in self._targets.attributes])
        return {
            "crops": np.stack(crops),
            "allowed": np.stack(allowed),
            "attributes": np.array(attributes, np.float32),
        }

    def forward(self, batch: dict[str, Tensor], ramp: float) -> dict[str, Tensor]:
        classes, attributes = self.network(batch["crops"])
        log_probs, allowed, truth = classes.log_softmax(dim=1), batch["allowed"], batch["attributes"]
        is_abnormal = torch.as_tensor(self._targets.is_abnormal, device=allowed.device)
        side = (is_abnormal & (allowed & is_abnormal).any(1, True)) | (
            ~is_abnormal & (allowed & ~is_abnormal).any(1, True)
        )
        in_set, on_side = (log_probs.masked_fill(~mask, -1e4).logsumexp(dim=1) for mask in (allowed, side))
        wrong = functional.binary_cross_entropy_with_logits(
            attributes, truth.nan_to_num(), (~truth.isnan()).float(), reduction="none"
        )
        wrong[:, len(ATTRIBUTES) :] *= _TABLED_WEIGHT
        return {
            "class": -in_set.mean() - _SMOOTHING * log_probs.mean(),
            "abnormal": -on_side.mean(),
            "attributes": wrong.sum(dim=1).mean(),
        }

    def _view(self, cell: Cell, rng: np.random.Generator) -> View:
        source = self._recipe.data[cell.field.source]
        plan = plan_view(cell, source, self._targets, rng)
        density, matrix = views.cut(cell.field.pixels, cell.centre, plan.zoom, rng)
        if plan.added:
            paint = views.with_halo if plan.added == "halo" else views.with_second_nucleus
            density = paint(density, cell.nucleus_px * plan.zoom, rng)
        if plan.filled:
            density = views.with_dense_cytoplasm(density, plan.filled, rng)
        elif rng.random() < 0.3:
            density = views.with_other_counterstain(density, rng)
        if plan.border_px is not None:
            inside = views.mask_of(plan.border_px, matrix, rng)
            if plan.is_opaque:
                density = views.opaque(density, inside, rng)
            if plan.packing:
                density, inside = crowded(density, inside, cell.nucleus_px * plan.zoom, plan.packing, rng)
            density = density * inside + self._background(rng) * (1 - inside)
        return View(density, plan.kind, plan.attributes, plan.restaining)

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
    # Or whatever lies in the blood of a carcinoma would be taken for one.
    lesions = {id(cell.field) for cell in cells if cell.kind in HIGH_GRADE}
    is_by_a_lesion = np.array([id(cell.field) in lesions for cell in cells])
    odds *= np.where(is_by_a_lesion & np.isin(kinds, ["leukocyte", "not squamous"]), _BY_A_LESION, 1)
    for number, settings in enumerate(recipe.data):
        of_source = (source == number) & (kinds != "")
        for kind in set(kinds[of_source]):
            rows = of_source & (kinds == kind)
            share = np.sqrt(min(rows.sum(), _MOST_OF_A_KIND)) * _EMPHASIS.get(kind, 1)
            odds[rows] *= share / odds[rows].sum()
        odds[of_source] *= settings.weight / max(odds[of_source].sum(), 1e-9)
    return odds
