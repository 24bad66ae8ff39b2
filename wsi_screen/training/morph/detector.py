"""Train the detector: lite's is fine-tuned to tell nuclei from blood and artefacts, and to find sheets."""

import math
from collections.abc import Sequence
from functools import partial

import cv2
import numpy as np
import torch
from scipy.spatial import KDTree
from torch import Tensor, nn
from torch.nn import functional

from wsi_screen.networks import detector_int8 as int8
from wsi_screen.networks.detector import STRIDE, Detector
from wsi_screen.slides.readers.base import GLASS
from wsi_screen.training.augment import overexpose, refocus, restain
from wsi_screen.training.loop import Process, Task, fit
from wsi_screen.training.morph.artefacts import draw_artefact, noise
from wsi_screen.training.morph.aspirates import Aspirate
from wsi_screen.training.morph.pruning import prune
from wsi_screen.training.morph.recipe import MorphRecipe
from wsi_screen.training.morph.scene import UNKNOWN, LabelledField, Scene
from wsi_screen.training.morph.sprites import Sprites

_SIDE = 224
_SHEET_STRIDE = 8
_SETTLING_BATCHES = 60
_BLANK_DENSITY = 0.06
"""A picture whose density varies less is mostly glass, which teaches little."""
_PRUNED_STEPS_SHARE, _PRUNED_RATE_SHARE = 0.75, 0.6
_DARK_FILM_SHARE = 0.1
"""Of the pruned detector's pictures. Films whose red cells are as dark as nuclei give most false ones."""


class Scenes:
    """What the detector is shown: real fields, real fields with blood laid over them, and aspirates."""

    def __init__(self, fields: Sequence[LabelledField], sprites: Sprites, recipe: MorphRecipe) -> None:
        self._by_source = [[f for f in fields if f.source == number] for number in range(len(recipe.data))]
        self._sprites, self._recipe = sprites, recipe
        shares = np.array(
            [s.detector_weight * bool(f) for s, f in zip(recipe.data, self._by_source, strict=True)]
        )
        self._odds = shares / shares.sum()
        films = sorted((f for f in fields if recipe.data[f.source].blood), key=_darkness, reverse=True)
        self._dark_films = films[: (len(films) + 3) // 4]

    def draw(self, rng: np.random.Generator, dark_film_share: float = 0) -> tuple[np.ndarray, Scene]:
        if dark_film_share and self._dark_films and rng.random() < dark_film_share:
            is_real, scene = False, self._dark_film(rng)
        else:
            is_real = rng.random() > self._recipe.aspirate_share or not self._sprites.nuclei
            scene = self._real(rng) if is_real else self._aspirate(rng)
        while is_real and scene.density[::4, ::4].std() < _BLANK_DENSITY and rng.random() < 0.85:
            scene = self._real(rng)
        if rng.random() < 0.15:
            centres = rng.uniform(0, _SIDE, (rng.integers(1, 5), 2))
            over = draw_artefact(_SIDE, centres, rng)
            scene.density += over
            places = tuple(scene.cells[:, :2].astype(int).clip(0, _SIDE - 1).T[::-1])
            scene.cells[over.min(axis=2)[places] > 0.5, 4] = 0
        # Only its hue may tell a red cell from a bare nucleus, so that of blood is never turned far.
        is_free = is_real and len(scene.cells) > 3 and rng.random() < 0.25
        strength = rng.uniform(0.5, 1.1) if is_free else rng.uniform(0.05, 0.4)
        pixels = restain(scene.density, rng, strength)
        pixels = refocus(overexpose(pixels, rng) if rng.random() < 0.3 else pixels, rng)
        for axis in np.flatnonzero(rng.random(2) < 0.15):
            _end_picture(pixels, scene, int(axis), rng)
        return pixels, scene

    def _dark_film(self, rng: np.random.Generator) -> Scene:
        film = self._dark_films[int(rng.random() ** 2 * len(self._dark_films))]  # the darkest most often
        scene = film.cut(_SIDE, rng.lognormal(0.05, 0.15), rng)
        scene.density *= np.float32(rng.lognormal(0.1, 0.2))
        if rng.random() < 0.35:  # where a film thins out, its red cells lie on bare glass as nuclei do
            kept = (6 * (noise(_SIDE, rng.choice([5, 12]), rng) + rng.uniform(-0.2, 1))).clip(0, 1)
            for x, y, width in scene.cells[:, :3].astype(int).tolist():
                cv2.circle(kept, (x, y), width, 1, cv2.FILLED)
            scene.density *= kept[..., None]
        return scene

    def _real(self, rng: np.random.Generator) -> Scene:
        number = rng.choice(len(self._odds), p=self._odds)
        source, fields = self._recipe.data[number], self._by_source[number]
        zoom = rng.lognormal(0.08 if source.blood else 0, 0.15)
        # Small pictures are laid side by side.
        across = 4 if max(fields[0].pixels.shape[:2]) < _SIDE / 2 else 1
        scene, side = Scene.of_glass(_SIDE), _SIDE // across
        for top, left in np.indices((across, across)).reshape(2, -1).T * side:
            part = fields[rng.integers(len(fields))].cut(side, zoom, rng)
            for name in ("density", "ignored", "sheet"):
                getattr(scene, name)[top : top + side, left : left + side] = getattr(part, name)
            scene.add(part.cells + np.array([left, top, 0, 0, 0]))
        scene.density *= np.float32(rng.lognormal(0, 0.3 if source.blood else 0.2))
        if not source.blood and (luck := rng.random()) < 0.3:
            aspirate = Aspirate(
                scene, self._sprites, rng, "romanowsky" if source.air_dried else "papanicolaou"
            )
            aspirate.taken = cv2.blur((scene.density.mean(axis=2) > 0.45).astype(np.float32), (5, 5))
            if luck < 0.23 or not self._sprites.nuclei:
                aspirate.blood(darkest=0.6)
            else:
                _add_heaps(aspirate, rng)
        return scene

    def _aspirate(self, rng: np.random.Generator) -> Scene:
        aspirate = Aspirate(Scene.of_glass(_SIDE), self._sprites, rng)
        if aspirate.is_dried and (luck := rng.random()) < 0.26:  # the two that are most alike, on bare glass
            if luck < 0.12:
                aspirate.stripped_sheet(rng.uniform(0, _SIDE, 2))
            if luck > 0.06:
                aspirate.loose_blood()
            return aspirate.scene
        if rng.random() < 0.5:
            aspirate.protein()
        diameter_px, kind = aspirate.nucleus_px(), rng.random()
        if kind < 0.5:
            count = int((_SIDE / diameter_px) ** 2 * rng.uniform(0.08, 0.8))
            aspirate.sheet(rng.uniform(0, _SIDE, 2), diameter_px, count)
        elif kind < 0.7:
            for middle in rng.permutation([(56, 56), (56, 168), (168, 56), (168, 168)])[: rng.integers(1, 4)]:
                aspirate.sheet(middle + rng.normal(0, 8, 2), diameter_px, int(rng.integers(2, 14)))
        elif kind < 0.78:
            _add_heaps(aspirate, rng)
        if rng.random() < 0.5:
            aspirate.scatter(diameter_px, int(rng.integers(1, rng.choice([6, 25]))))
        if rng.random() < 0.3:
            aspirate.leukocytes(rng.uniform(0, _SIDE, 2), int(rng.integers(2, 50)), rng.uniform(15, 100))
        if rng.random() < 0.72 or not len(aspirate.scene.cells):
            aspirate.blood()
        return aspirate.scene


def _darkness(film: LabelledField) -> float:
    """Of its red cells, in the green light that chromatin absorbs. An eyepiece's black rim is left out."""
    pixels = film.pixels[::4, ::4]
    return float(film.glass[1] / (np.quantile(np.append(pixels[pixels.max(axis=2) > 90, 1], 255), 0.25) + 8))


def _add_heaps(aspirate: Aspirate, rng: np.random.Generator) -> None:
    for middle in rng.uniform(20, _SIDE - 20, (rng.integers(1, 4), 2)):
        aspirate.heap(middle, 0.9 * aspirate.nucleus_px(), int(np.exp(rng.uniform(np.log(5), np.log(70)))))


def _end_picture(pixels: np.ndarray, scene: Scene, axis: int, rng: np.random.Generator) -> None:
    """A tile is plain grey past the edge of a photograph or a scan, which must not make nuclei of blood."""
    width, is_first = rng.integers(8, 56), rng.random() < 0.5
    is_past = (np.arange(_SIDE) < width)[:: 1 if is_first else -1]
    for raster, value in ((pixels, GLASS), (scene.ignored, 0), (scene.sheet, 0)):
        raster.swapaxes(0, 1 - axis)[is_past] = value
    inside_px = (scene.cells[:, axis] if is_first else _SIDE - scene.cells[:, axis]) - width
    scene.cells[inside_px < 1, 4] = 0
    scene.cells = scene.cells[inside_px > -6]


def train_detector(teacher: Detector, scenes: Scenes, recipe: MorphRecipe, process: Process) -> Detector:
    torch.manual_seed(recipe.seed)
    wide, stage = Detector().to(process.device).to(memory_format=torch.channels_last), recipe.detector
    wide.load_state_dict(teacher.state_dict(), strict=False)
    task = _Detecting(wide, scenes)
    typical = task.batch(min(4 * stage.batch, stage.steps), np.random.default_rng(recipe.seed))["pixels"]
    pixels = torch.from_numpy(typical).to(process.device)
    if not (checkpoint := recipe.checkpoints / "detector.pt").exists():
        _distil_stem(wide, teacher, pixels, stage.steps // 8)
    int8.bound(wide, pixels)
    settings = recipe.model_copy(update=stage.model_dump())
    fit(task, settings, stage.steps, checkpoint, process)

    detector = prune(wide, pixels)
    int8.bound(detector, pixels)
    task = _Detecting(detector, scenes, _DARK_FILM_SHARE)
    again = {"seed": recipe.seed + 1, "learning_rate": _PRUNED_RATE_SHARE * stage.learning_rate}
    steps = math.ceil(_PRUNED_STEPS_SHARE * stage.steps)
    fit(task, settings.model_copy(update=again), steps, checkpoint.with_stem("pruned"), process)
    int8.round_kernels(detector)
    _settle_statistics(task, min(stage.steps, _SETTLING_BATCHES), recipe, process)
    return detector


def _distil_stem(detector: Detector, teacher: Detector, pixels: Tensor, steps: int) -> None:
    """The new stem first imitates the teacher's, so that the layers above it keep their meaning."""
    optimiser = torch.optim.Adam(detector.train().parameters(), 1e-2)
    with torch.no_grad():
        goal = teacher.stem(pixels)
    for step in range(steps):
        optimiser.param_groups[0]["lr"] = 1e-2 * (1 - step / steps)
        rows = torch.randperm(len(pixels))[:32]
        functional.mse_loss(detector.stem(pixels[rows]), goal[rows]).backward()
        optimiser.step()
        optimiser.zero_grad()


@torch.no_grad()
def _settle_statistics(task: "_Detecting", batches: int, recipe: MorphRecipe, process: Process) -> None:
    """Batch normalisation remembers only its last few batches, and the pictures differ too much for that."""
    rng, norms = (
        np.random.default_rng(recipe.seed),
        [m for m in task.modules() if isinstance(m, nn.BatchNorm2d)],
    )
    for number in range(batches):
        for norm in norms:
            norm.momentum = 1 / (number + 1)
        pixels = torch.from_numpy(task.batch(recipe.detector.batch, rng)["pixels"]).to(process.device)
        task.train().detector.sheet_logits(task.detector.dense(pixels)[0])
    task.eval()


def dense_targets(scene: Scene) -> np.ndarray:
    """[7, H, W]: heat, its weight, the weight of the box, and the box's offset (x, y) and log size (w, h)."""
    side = len(scene.density) // STRIDE
    targets = np.zeros((7, side, side), np.float32)
    heat, weight, box_weight = targets[:3]
    weight[:] = scene.ignored[STRIDE // 2 :: STRIDE, STRIDE // 2 :: STRIDE] == 0
    if not len(scene.cells):
        return targets
    centres, sizes, label_weight = scene.cells[:, :2] / STRIDE, scene.cells[:, 2:4], scene.cells[:, 4]
    # A nucleus that the picture's edge cuts in half is neither taught nor punished.
    label_weight = label_weight * ((centres > 0.25) & (centres < side - 0.25)).all(axis=1)
    tree, diameters = KDTree(centres), sizes.mean(axis=1) / STRIDE
    # Touching nuclei need a valley between them.
    sigmas = np.minimum(0.15 * diameters, 0.24 * tree.query(centres, k=2)[0][:, 1]).clip(0.6, 1.5)
    places = np.indices((side, side))[::-1].transpose(1, 2, 0) + 0.5
    distance, nearest = tree.query(places)
    at_peak = ((centres - np.floor(centres) - 0.5) ** 2).sum(axis=1)
    heat[:] = np.exp(-(distance**2 - at_peak[nearest]).clip(0) / (2 * sigmas[nearest] ** 2))
    is_on_it = distance < np.maximum(0.4 * diameters[nearest], 1.2)
    weight[is_on_it] = label_weight[nearest][is_on_it]
    share = heat * (heat > 0.3) * (label_weight[nearest] > 0)
    box_weight[:] = share / np.bincount(nearest.ravel(), share.ravel()).clip(1e-6)[nearest]
    targets[3:5] = (centres[nearest] - places).transpose(2, 0, 1)
    targets[5:] = np.log(sizes.clip(4))[nearest].transpose(2, 0, 1)
    return targets


class _Detecting(Task):
    def __init__(self, detector: Detector, scenes: Scenes, dark_film_share: float = 0) -> None:
        super().__init__()
        self.detector, self._draw = detector, partial(scenes.draw, dark_film_share=dark_film_share)

    def batch(self, size: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
        pixels, scenes = zip(*(self._draw(rng) for _ in range(size)), strict=True)
        middle = np.s_[_SHEET_STRIDE // 2 :: _SHEET_STRIDE]
        return {
            "pixels": np.stack(pixels),
            "dense": np.stack([dense_targets(scene) for scene in scenes], dtype=np.float16),
            "sheet": np.stack([scene.sheet[middle, middle] for scene in scenes]),
        }

    def forward(self, batch: dict[str, Tensor], ramp: float) -> dict[str, Tensor]:
        levels, maps = self.detector.dense(batch["pixels"])
        dense = batch["dense"].float()
        heat, weight, box_weight = dense[:, :3].unbind(1)
        # Crowded sheets would otherwise outweigh everything else in the batch.
        per_crop = (box_weight.sum((1, 2), keepdim=True) + 25) ** -0.5
        count = (box_weight * per_crop).sum().clamp(min=1)
        focal = (maps[:, 0].sigmoid() - heat).square()
        heat_loss = focal * functional.binary_cross_entropy_with_logits(maps[:, 0], heat, reduction="none")
        errors = (maps[:, 1:] - dense[:, 3:]).abs()
        box_loss = 0.25 * errors[:, :2].sum(1) + errors[:, 2:].sum(1)
        sheet_loss = functional.binary_cross_entropy_with_logits(
            self.detector.sheet_logits(levels), batch["sheet"] / 255, (batch["sheet"] != UNKNOWN).float()
        )
        return {
            "heat": 3 * (heat_loss * weight * per_crop).sum() / count,
            "box": (box_loss * box_weight * per_crop).sum() / count,
            "sheet": 3 * sheet_loss,
        }
