"""A recipe's images at morph's scale, each with its labelled cells and those that a detector finds in it."""

import csv
import logging
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch

from wsi_screen.files import read_text
from wsi_screen.networks.detector import MIN_PEAK, Detector, find_peaks
from wsi_screen.networks.morph.rays import MPP
from wsi_screen.slides.opening import open_slide
from wsi_screen.threads import prefetch
from wsi_screen.training.datasets.diagnosed import read_diagnosed
from wsi_screen.training.datasets.images import LabelledImage, zoomed
from wsi_screen.training.evaluation.metrics import match_centres
from wsi_screen.training.loop import has_fast_halves
from wsi_screen.training.morph.recipe import MorphRecipe, MorphSource

log = logging.getLogger(__name__)

_HIT_PX = 6 / MPP
_SLIDE_FIELD_UM = 192
_HELD_OUT_BLOCK = 3
"""Neighbouring images are often of one slide, so they are held out together."""


@dataclass(frozen=True)
class Field:
    pixels: np.ndarray
    source: int
    labels: tuple[str, ...]
    boxes: np.ndarray
    """Of the labelled cells. A point is a box of no size."""
    held_out: bool = False
    is_negative: bool | None = None
    """Its slide's diagnosis, if that is all that is known."""
    nuclei: np.ndarray | None = None
    """A number for each nucleus and 0 elsewhere, where the data has masks."""
    attributes: Mapping[str, str] = field(default_factory=dict)
    """Of its first labelled cell."""
    centres: np.ndarray = field(default_factory=lambda: np.empty((0, 2)))
    """The labelled cells first, then those that only the detector found."""
    sizes: np.ndarray = field(default_factory=lambda: np.empty((0, 2)))
    objectness: np.ndarray = field(default_factory=lambda: np.empty(0))
    """Zero, as is its size, for a labelled cell that the detector missed."""

    @property
    def marks(self) -> np.ndarray:
        return (self.boxes[:, :2] + self.boxes[:, 2:]) / 2


def read_fields(recipe: MorphRecipe) -> list[Field]:
    def read(item: tuple[int, LabelledImage, dict[str, Any]]) -> Field:
        source, image, facts = item
        zoom = image.zoom_to(MPP)
        return Field(image.pixels(zoom), source, image.labels, image.boxes * zoom, **facts)

    items = [(k, *item) for k, source in enumerate(recipe.data) for item in _images(source, recipe)]
    log.info("Reading %d fields.", len(items))
    return list(prefetch(read, items, threads=8, ahead=16))


def with_detections(field: Field, detector: Detector, min_peak: float = MIN_PEAK) -> Field:
    """A labelled cell is put where the detector finds it, as it will be in use."""
    found = detect(field.pixels, detector, min_peak)
    hits = match_centres(found[:, :2], found[:, 4], field.marks, _HIT_PX)
    labelled = np.pad(field.marks, [(0, 0), (0, 3)])
    labelled[hits[hits >= 0]] = found[hits >= 0]
    is_other = (np.linalg.norm(found[:, None, :2] - labelled[:, :2], axis=2) > _HIT_PX / 2).all(axis=1)
    cells = np.concatenate([labelled, found[is_other]], dtype=np.float32)
    return replace(field, centres=cells[:, :2], sizes=cells[:, 2:4], objectness=cells[:, 4])


@torch.inference_mode()
def detect(pixels: np.ndarray, detector: Detector, min_peak: float = MIN_PEAK) -> np.ndarray:
    """Rows of x, y, width, height and objectness."""
    height, width = pixels.shape[:2]
    padded = np.pad(pixels, [(0, -height % 32), (0, -width % 32), (0, 0)], mode="edge")
    device = detector.predict.weight.device
    with torch.autocast(device.type, enabled=has_fast_halves(device)):
        maps = detector.dense(torch.from_numpy(padded[None]).to(device))[1]
    _, _, box, logit = find_peaks(maps, min_peak)
    columns = [(box[:, :2] + box[:, 2:]) / 2, box[:, 2:] - box[:, :2], detector.objectness(logit)[:, None]]
    found = torch.cat(columns, dim=1).cpu().numpy()
    return found[((found[:, :2] > 0) & (found[:, :2] < (width, height))).all(axis=1)]


def _images(source: MorphSource, recipe: MorphRecipe) -> Iterator[tuple[LabelledImage, dict[str, Any]]]:
    if source.labels:
        images, attributes = source.read(), _attributes(source)
        for image, held in zip(images, _held_out(len(images), recipe.calibration_share), strict=True):
            is_held = bool(held) or image.path.stem in source.calibrate_on
            yield image, {"held_out": is_held, "attributes": attributes.get(image.path.name, {})}
    elif source.diagnoses:
        yield from _diagnosed(source, recipe)
    elif source.masks:
        paths = sorted(source.masks.glob(f"{source.prefix}*.jpg"))
        for path, held in zip(paths, _held_out(len(paths), recipe.calibration_share), strict=True):
            image = LabelledImage(path, mpp=source.mpp)
            yield image, {"nuclei": _numbered_nuclei(image), "held_out": bool(held)}
    elif source.images and source.images.is_dir():
        for path in sorted(source.images.glob("*.jpg")):
            yield LabelledImage(path, mpp=source.mpp), {}
    else:
        yield from ((image, {}) for image in _random_fields(source, np.random.default_rng(recipe.seed)))


def _held_out(count: int, share: float) -> np.ndarray:
    block = np.arange(count) // (_HELD_OUT_BLOCK if count >= 60 else 1)
    return np.floor((block + 1) * share + 0.4) > np.floor(block * share + 0.4)


def _attributes(source: MorphSource) -> dict[str, dict[str, str]]:
    if not source.attributes:
        return {}
    rows = csv.DictReader(read_text(source.attributes, max_mb=64).splitlines())
    return {Path(row.pop("image")).name: row for row in rows}


def _numbered_nuclei(image: LabelledImage) -> np.ndarray:
    mask = cv2.imread(str(image.path.with_name(f"{image.path.stem}-nuclei.png")), cv2.IMREAD_ANYDEPTH)
    if mask.dtype == np.uint8:  # black and white
        mask = cv2.connectedComponents((mask > 127).astype(np.uint8))[1]
    size = zoomed(np.zeros(mask.shape, np.uint8), image.zoom_to(MPP)).shape[::-1]
    return cv2.resize(mask.astype(np.uint16), size, interpolation=cv2.INTER_NEAREST_EXACT)


def _random_fields(source: MorphSource, rng: np.random.Generator) -> Iterator[LabelledImage]:
    assert source.images is not None
    with open_slide(source.images, mpp=source.mpp) as slide:
        mpp, size = slide.pixel_size.x_um, np.array([slide.width_px, slide.height_px])
    side = round(_SLIDE_FIELD_UM / mpp)
    for left, top in rng.integers(0, np.maximum(size - side, 1), (source.fields, 2)).tolist():
        yield LabelledImage(source.images, mpp=mpp, region_px=(left, top, left + side, top + side))


def _diagnosed(source: MorphSource, recipe: MorphRecipe) -> Iterator[tuple[LabelledImage, dict[str, Any]]]:
    """Whole negative slides are held out, since the threshold must hold on a slide that was never seen."""
    assert source.diagnoses is not None
    images = read_diagnosed(
        source.diagnoses,
        negative=[source.negative] if source.negative else [],
        split=recipe.diagnosed_split,
        mpp=source.mpp,
    )
    negative = sorted({image.slide for image in images if image.is_negative})
    held = set(np.array(negative)[_held_out(len(negative), 2 * recipe.calibration_share)])
    for image in images:
        yield image, {"is_negative": image.is_negative, "held_out": image.slide in held}
