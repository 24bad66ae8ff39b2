"""A recipe's images at morph's scale, each with the cells that the detector finds in it."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np
import torch

from wsi_screen.networks.lite.network import LiteNetwork, find_peaks
from wsi_screen.networks.morph.rays import MPP
from wsi_screen.sheets import read_sheet
from wsi_screen.training.datasets.formats import read_dataset
from wsi_screen.training.datasets.images import LabelledImage, zoomed
from wsi_screen.training.evaluation.metrics import match_centres
from wsi_screen.training.lite.corpus import calibration_slice
from wsi_screen.training.lite.fields import random_fields
from wsi_screen.training.morph.recipe import MorphRecipe, MorphSource

log = logging.getLogger(__name__)

_HIT_PX = 6 / MPP
_COLUMNS = ("image", "slide", "diagnosis")
_NO_BOXES = np.empty((0, 4))


@dataclass(frozen=True)
class Field:
    pixels: np.ndarray
    source: int
    centres: np.ndarray
    """The labelled cells first, then those that only the detector found."""
    objectness: np.ndarray
    """Zero for a labelled cell that it missed."""
    labels: tuple[str, ...]
    boxes: np.ndarray
    """Of the labelled cells. A point is a box of no size."""
    held_out: bool = False
    slide: str = ""
    is_negative: bool | None = None
    """Its slide's diagnosis, if that is all that is known."""
    nuclei: np.ndarray | None = None
    """A mask, where the data has one."""


def gather(recipe: MorphRecipe, detector: LiteNetwork) -> list[Field]:
    fields = []
    for number, source in enumerate(recipe.data):
        own = [_field(image, number, detector, **facts) for image, facts in _images(source, recipe)]
        cells = sum(len(field.centres) for field in own)
        name = source.labels or source.diagnoses or source.masks or source.images
        log.info("%s: %d fields, %d cells", name, len(own), cells)
        fields += own
    return fields


def _images(source: MorphSource, recipe: MorphRecipe) -> Iterator[tuple[LabelledImage, dict]]:
    if source.labels:
        images = read_dataset(source.labels, images=source.images, mpp=source.mpp)
        for image, held in zip(images, calibration_slice(len(images), recipe.calibration_share), strict=True):
            yield image, {"held_out": bool(held) or image.path.stem in source.calibrate_on}
    elif source.diagnoses:
        yield from _diagnosed(source, recipe)
    elif source.masks:
        for path in sorted(source.masks.glob("*.jpg")):
            image = LabelledImage(path, _NO_BOXES, (), source.mpp)
            mask = cv2.imread(str(path.with_name(f"{path.stem}-nuclei.png")), cv2.IMREAD_GRAYSCALE)
            yield image, {"nuclei": zoomed(mask, image.zoom_to(MPP)) > 127}
    else:
        for image in random_fields(source, np.random.default_rng(recipe.seed)):
            yield image, {}


def _diagnosed(source: MorphSource, recipe: MorphRecipe) -> Iterator[tuple[LabelledImage, dict]]:
    """Whole negative slides are held out, since the threshold must hold on a slide that was never seen."""
    assert source.diagnoses is not None
    sheet = read_sheet(source.diagnoses, dict.fromkeys((*_COLUMNS, "split"), ()), _COLUMNS)
    rows = [row for row in sheet if row["split"] in ("", recipe.diagnosed_split)]
    negative = sorted({row["slide"] for row in rows if row["diagnosis"] == source.negative})
    held = set(np.array(negative)[calibration_slice(len(negative), 2 * recipe.calibration_share)])
    for row in rows:
        facts = {"slide": row["slide"], "is_negative": row["slide"] in negative}
        image = LabelledImage(source.diagnoses.parent / row["image"], _NO_BOXES, (), source.mpp)
        yield image, facts | {"held_out": row["slide"] in held}


def _field(image: LabelledImage, source: int, detector: LiteNetwork, **facts: object) -> Field:
    zoom = image.zoom_to(MPP)
    pixels, marked = image.pixels(zoom), image.centres * zoom
    found, objectness = detect(pixels, detector)
    hits = match_centres(found, objectness, marked, _HIT_PX) if len(marked) else np.full(len(found), -1)
    # A labelled cell is shown where the detector puts it, as it will be in use.
    centres, sureness = marked.copy(), np.zeros(len(marked))
    centres[hits[hits >= 0]], sureness[hits[hits >= 0]] = found[hits >= 0], objectness[hits >= 0]
    gaps = np.linalg.norm(found[:, None] - centres, axis=2)
    is_other = (gaps > _HIT_PX / 2).all(axis=1)
    return Field(
        pixels,
        source,
        np.concatenate([centres, found[is_other]]).astype(np.float32),
        np.concatenate([sureness, objectness[is_other]]).astype(np.float32),
        image.labels,
        image.boxes * zoom,
        **facts,  # type: ignore[arg-type]
    )


@torch.inference_mode()
def detect(pixels: np.ndarray, detector: LiteNetwork) -> tuple[np.ndarray, np.ndarray]:
    """Centres and objectness."""
    height, width = pixels.shape[:2]
    padded = np.pad(pixels, [(0, -height % 16), (0, -width % 16), (0, 0)], mode="edge")
    gain, offset = detector.objectness_calibration
    _, _, box, logit = find_peaks(detector.dense(torch.from_numpy(padded[None]).to(gain.device))[1])
    centres = ((box[:, :2] + box[:, 2:]) / 2).cpu().numpy()
    inside = ((centres > 0) & (centres < (width, height))).all(axis=1)
    return centres[inside], (logit * gain + offset).sigmoid().cpu().numpy()[inside]
