"""Train the segmenter: first on the masks at hand, then also on nuclei where it agrees with a plain edge."""

import logging
from dataclasses import replace

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from wsi_screen.networks.morph import rays
from wsi_screen.networks.morph.segmenter import Segmenter, expected_step
from wsi_screen.training.augment import density_of, restain
from wsi_screen.training.loop import Process, Task, fit
from wsi_screen.training.morph.fields import Field
from wsi_screen.training.morph.masks import Mask, MaskedCell, drawn_cells, real_cells, steepest_nucleus
from wsi_screen.training.morph.recipe import MorphRecipe
from wsi_screen.training.synthetic.scenes import draw_scene

log = logging.getLogger(__name__)

_BATCH, _LEARNING_RATE = 64, 5e-3
_FIRST_ROUND_SHARE = 0.25
_STEPS_PER_SCENE = 6
_DRAWN_SHARE = 0.25
_MOST_PER_SOURCE = 4000
_AGREEMENT = 0.2
"""The largest log ratio of radii at which the network and the steepest edge mean the same nucleus."""
_RING_AREAS = np.diff(np.append(0, rays.RADII_PX**2 * np.exp(rays.LOG_STEP))).astype(np.float32)


def train_segmenter(fields: list[Field], recipe: MorphRecipe, process: Process) -> Segmenter:
    rng = np.random.default_rng(recipe.seed)
    torch.manual_seed(recipe.seed)
    segmenter, real = Segmenter(), []
    for source in range(len(recipe.data)):
        cells = [
            cell
            for f in fields
            if f.source == source and not f.held_out and not recipe.data[source].blood
            for cell in real_cells(f)
        ]
        order = sorted(rng.permutation(len(cells)), key=lambda row: cells[row].body is None)
        real.append([cells[row] for row in order[:_MOST_PER_SOURCE]])
    scenes = (draw_scene(192, rng) for _ in range(-(-recipe.outline_steps // _STEPS_PER_SCENE)))
    drawn = [cell for scene in scenes for cell in drawn_cells(scene)]
    settings = recipe.model_copy(update={"batch": _BATCH, "learning_rate": _LEARNING_RATE})
    first = max(1, round(_FIRST_ROUND_SHARE * recipe.outline_steps))
    weights = [max(source.weight, 0.3 * bool(source.masks)) for source in recipe.data]
    fit(
        _Segmenting(segmenter, real, weights, drawn),
        settings,
        first,
        recipe.checkpoints / "segmenter-1.pt",
        process,
    )
    real = [_with_agreed_nuclei(cells, segmenter, process.device) for cells in real]
    task = _Segmenting(segmenter, real, weights, drawn)
    fit(task, settings, max(1, recipe.outline_steps - first), recipe.checkpoints / "segmenter-2.pt", process)
    return segmenter


@torch.no_grad()
def _with_agreed_nuclei(
    cells: list[MaskedCell], segmenter: Segmenter, device: torch.device
) -> list[MaskedCell]:
    result = []
    for start in range(0, len(cells), _BATCH):
        part = cells[start : start + _BATCH]
        views = np.concatenate([rays.around(cell.pixels, cell.centre[None]) for cell in part])
        radii = segmenter(torch.from_numpy(views).to(device))[0][:, 0].square().mean(dim=1).sqrt().tolist()
        for cell, radius in zip(part, radii, strict=True):
            steepest = None if cell.nucleus else steepest_nucleus(cell)
            if steepest and abs(np.log(steepest.radius_px / radius)) < _AGREEMENT:
                cell = replace(cell, nucleus=steepest, centre=steepest.centre)
            result.append(cell)
    return result


class _Segmenting(Task):
    def __init__(
        self,
        segmenter: Segmenter,
        real: list[list[MaskedCell]],
        weights: list[float],
        drawn: list[MaskedCell],
    ) -> None:
        super().__init__()
        self.segmenter = segmenter
        useful = [[c for c in cells if c.nucleus or c.clear in (0, 1)] for cells in real]
        pairs = zip(useful, weights, strict=True)
        pools = [(cells, np.sqrt(weight * min(len(cells) / 500, 1))) for cells, weight in pairs if cells]
        total = sum(weight for _, weight in pools) or 1
        pools.append((drawn, total * _DRAWN_SHARE / (1 - _DRAWN_SHARE)))
        self._cells = [cell for cells, _ in pools for cell in cells]
        odds = [np.array([_worth(cell) for cell in cells]) for cells, _ in pools]
        self._odds = np.cumsum(
            np.concatenate([o / o.sum() * w for o, (_, w) in zip(odds, pools, strict=True)])
        )
        self._whole = [cell for cell in self._cells if cell.body]
        log.info("Segmenting: %d cells, %d with a body", len(self._cells), len(self._whole))

    def batch(self, size: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
        chosen = np.searchsorted(self._odds, rng.random(size) * self._odds[-1])
        columns = zip(*(self._view(self._cells[row], rng) for row in chosen), strict=True)
        return {
            name: np.stack(column) for name, column in zip(("rays", "steps", "clear"), columns, strict=True)
        }

    def forward(self, batch: dict[str, Tensor], ramp: float) -> dict[str, Tensor]:
        edges, clear = self.segmenter.logits(batch["rays"])
        known, truth = ~batch["steps"].isnan(), batch["steps"].nan_to_num()
        nearness = (1 - (torch.arange(rays.STEPS, device=edges.device) - truth[..., None]).abs()).clamp(min=0)
        error = (
            -(nearness * edges.log_softmax(dim=3)).sum(dim=3) + 0.5 * (expected_step(edges)[0] - truth).abs()
        )
        nucleus, cell = (error * known).sum(dim=(0, 2)) / known.sum(dim=(0, 2)).clamp(min=1)
        told = ~batch["clear"].isnan()
        wrong = functional.binary_cross_entropy_with_logits(
            clear, batch["clear"].nan_to_num(), reduction="none"
        )
        return {"nucleus": nucleus, "cell": 0.7 * cell, "clear": (wrong * told).mean()}

    def _view(self, cell: MaskedCell, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        points = cell.centre + _resized(cell, rng)
        density = _density_at(cell, points, rng.uniform(0.4, 1.2) if rng.random() < 0.35 else 0)
        unknown = np.full(points.shape[:2], np.nan, np.float32)
        nucleus, body = (_inside(mask, points) if mask else unknown for mask in (cell.nucleus, cell.body))
        steps, clear = np.stack([_last_step(nucleus), _last_step(body)]), cell.clear
        if cell.body:
            if cell.nucleus and rng.random() < 0.5:
                density = _with_other_contrast(density, nucleus, body, rng)
            if rng.random() < 0.2:  # as if it lay alone
                density, clear = density * body[..., None], 1.0
            if rng.random() < 0.45:
                density, covered = self._crowded(density, nucleus, steps[1], rng)
                clear = clear if covered < 0.4 else 0.0 if covered > 0.65 else np.nan
        pixels = restain(density, rng, rng.uniform(0.3, 1.1))
        return pixels, steps, np.array(clear, np.float32)

    def _crowded(
        self, density: np.ndarray, nucleus: np.ndarray, last: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, float]:
        """With other cells laid against it, and the share of its border that they cover."""
        cover, border = np.zeros(nucleus.shape, np.float32), last.round().astype(int)
        for _ in range(rng.choice([1, 1, 2, 3, 5, 7])):
            other, ray = self._whole[rng.integers(len(self._whole))], rng.integers(rays.RAYS)
            assert other.body is not None
            gap = rays.RADII_PX[border[ray]] + other.body.radius_px * rng.uniform(0.3, 1.1)
            points = other.centre + rays.OFFSETS_PX - gap * rays.DIRECTIONS[ray]
            inside = _inside(other.body, points) * (1 - 0.7 * np.nan_to_num(nucleus))
            density = density + _density_at(other, points, 0) * inside[..., None] * np.float32(
                rng.uniform(0.4, 1)
            )
            cover += inside
        return density, float((cover[np.arange(rays.RAYS), border] > 0.5).mean())


def _worth(cell: MaskedCell) -> float:
    """Large nuclei and whole cells are rare, and matter most."""
    size = min(cell.nucleus.radius_px / 7, 2) ** 2 if cell.nucleus else 0.4
    return size * (1 + min(cell.body.radius_px / 8, 3) if cell.body else 1)


def _resized(cell: MaskedCell, rng: np.random.Generator) -> np.ndarray:
    """Where to sample, so that the nucleus and the cell each come out at another size."""
    nucleus_px = cell.nucleus.radius_px if cell.nucleus else 7.0
    body_px = max(cell.body.radius_px, 1.2 * nucleus_px) if cell.body else 3 * nucleus_px
    zoom = rng.lognormal(0, 0.15)
    if cell.nucleus and rng.random() < 0.5:
        zoom = np.clip(np.exp(rng.uniform(np.log(2.5), np.log(10))) / rays.MPP / nucleus_px, 0.6, 3)
    rim, new_rim = body_px - 1.1 * nucleus_px, (body_px - 1.1 * nucleus_px) * min(zoom, 1.3)
    if cell.nucleus and cell.body and rng.random() < 0.5:
        wanted = zoom * nucleus_px * (rng.uniform(0.08, 0.75) ** -0.5 - 1.1)
        new_rim = np.clip(wanted, rim / 6, rim * 3)
    turn, squeeze = rng.uniform(0, 2 * np.pi), rng.lognormal(0, 0.1)
    off_centre = rng.normal(0, 0.2, 2).clip(-0.45, 0.45) * nucleus_px * zoom
    rotation = np.array([[np.cos(turn), np.sin(turn)], [-np.sin(turn), np.cos(turn)]])
    offsets = (rays.OFFSETS_PX + off_centre) @ (rotation * [[squeeze], [rng.choice([-1, 1]) / squeeze]])
    distance = np.hypot(offsets[..., 0], offsets[..., 1]) + 1e-3
    shown = np.cumsum([0, 1.1 * nucleus_px * zoom, new_rim, 300 * min(zoom, 1.3)])
    return (
        offsets
        * (np.interp(distance, shown, np.cumsum([0, 1.1 * nucleus_px, rim, 300])) / distance)[..., None]
    )


def _density_at(cell: MaskedCell, points: np.ndarray, blur_px: float) -> np.ndarray:
    if not blur_px:
        return density_of(rays.sample(cell.pixels, points))
    left, top = corner = (cell.centre - 110).astype(int).clip(0)
    patch = cv2.GaussianBlur(cell.pixels[top : top + 220, left : left + 220], (5, 5), blur_px)
    return density_of(rays.sample(patch, points - corner))


def _inside(mask: Mask, points: np.ndarray) -> np.ndarray:
    return rays.sample(mask.inside, points - mask.corner)


def _last_step(inside: np.ndarray) -> np.ndarray:
    """Where each ray would end to enclose the same area, which for a lobed shape is not at any one edge."""
    length = np.sqrt(inside @ _RING_AREAS).clip(rays.RADII_PX[0], rays.RADII_PX[-1])
    return (np.log(length / rays.RADII_PX[0]) / rays.LOG_STEP).astype(np.float32)


def _with_other_contrast(
    density: np.ndarray, nucleus: np.ndarray, body: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """An abnormal cell's cytoplasm can be nearly as dark as its nucleus. Few such edges have a mask."""
    cytoplasm = (body - nucleus).clip(0)
    dark, pale = (np.tensordot(part, density, 2) / (part.sum() + 1e-3) for part in (nucleus, cytoplasm))
    added = rng.uniform(-0.15, 0.65) * (dark - pale).mean() * (pale + 0.05) / (pale.mean() + 0.05).clip(0.05)
    return density + cytoplasm[..., None] * added.astype(np.float32)
