"""Labels on whole slides, from QuPath or from a review. Each slide is cut into fields round them."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import shapely

from wsi_screen.errors import UsageError
from wsi_screen.qupath import FINGERPRINT_KEY, is_ignored, read_labels
from wsi_screen.remote import as_path, kind_at
from wsi_screen.sheets import Row
from wsi_screen.slides.opening import open_slide
from wsi_screen.slides.slide import Slide
from wsi_screen.training.datasets.images import LabelledImage, Mark, marked

log = logging.getLogger(__name__)

_FIELD_UM = 320


def from_qupath(path: Path, slide_path: Path, mpp: float | None) -> list[LabelledImage]:
    objects = read_labels(path)
    ignored = shapely.union_all([item.geometry for item in objects if is_ignored(item.label or "")])
    with open_slide(slide_path, mpp=mpp) as slide:
        # The viewer exports a whole cohort's decisions as one file, each naming its slide.
        named = [item.metadata.get(FINGERPRINT_KEY) for item in objects]
        accepted = (None, slide.fingerprint() if any(named) else None)
        if strays := sum(name not in accepted for name in named):
            log.warning("%s: ignoring %d object(s) of other slides than %s.", path, strays, slide_path.name)
        marks = [
            (list(part.bounds), item.label or "")
            for item, name in zip(objects, named, strict=True)
            for part in shapely.get_parts(item.geometry)
            if name in accepted and not is_ignored(item.label or "") and not ignored.covers(part.centroid)
        ]
        return _fields(slide, marks)


def from_decisions(rows: Sequence[Row], folder: Path | None, mpp: float | None) -> list[LabelledImage]:
    """The rows of `wsi-screen decisions export`. `folder` is where the slides are now, if they have moved."""
    by_slide = defaultdict(list)
    for row in rows:
        if row["table"] in ("", "cells", "regions"):
            by_slide[row["fingerprint"]].append(row)
    if others := len(rows) - sum(map(len, by_slide.values())):
        log.warning("Ignoring %d decision(s) on groups or patches, which say nothing of one cell.", others)
    fields = []
    for fingerprint, decided in by_slide.items():
        first = decided[0]
        path = folder / as_path(first["image"]).name if folder else as_path(first["image"])
        if not kind_at(path):
            raise UsageError(f"{first.where}: the slide {path} is not there. Give its folder as `images`.")
        with open_slide(path, mpp=mpp or (first.number("mpp") if first["mpp"] else None)) as slide:
            if slide.fingerprint() != fingerprint:
                raise UsageError(
                    f"{first.where}: {path} is not the slide that was reviewed. Give its folder as `images`."
                )
            boxes = ([row.number(edge) for edge in ("x1", "y1", "x2", "y2")] for row in decided)
            fields += _fields(slide, list(zip(boxes, (row["label"] for row in decided), strict=True)))
    return fields


def _fields(slide: Slide, marks: Sequence[Mark]) -> list[LabelledImage]:
    """They overlap, so that every mark has its surroundings in one of them."""
    mpp = slide.pixel_size.x_um
    if abs(slide.pixel_size.y_um / mpp - 1) > 0.02:
        raise UsageError(f"{slide.path}: training needs square pixels. Export the slide resampled.")
    whole, side, fields = marked(slide.path, marks), round(_FIELD_UM / mpp), []
    if whole.share_inside(slide.width_px, slide.height_px) < 0.5:
        raise UsageError(
            f"{slide.path}: most of the labels lie outside it. Check that they are of this slide."
        )
    for corner in np.unique(whole.centres // side, axis=0).astype(int) * side - side // 10:
        region = np.r_[corner, corner + side * 6 // 5]
        inside = np.flatnonzero(((whole.centres >= region[:2]) & (whole.centres < region[2:])).all(axis=1))
        boxes, labels = whole.boxes[inside] - np.tile(corner, 2), tuple(whole.labels[i] for i in inside)
        fields.append(replace(whole, boxes=boxes, labels=labels, mpp=mpp, region_px=tuple(region.tolist())))
    return fields
