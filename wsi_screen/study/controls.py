"""Controls for confounding: what a classifier makes of the diagnoses from things that are no evidence."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace

import numpy as np

from wsi_screen.geometry.boxes import centres
from wsi_screen.heads.case import Inputs
from wsi_screen.query.encoded import EncodedSlide
from wsi_screen.study.bags import Bag
from wsi_screen.study.learning import Cases
from wsi_screen.study.rows import Rows

CONTROLS = {
    "background_colour": "background colour alone",
    "least_atypical_cells": "the least atypical cells alone",
    "cell_count": "the number of cells alone",
    "site": "the site alone",
    "shuffled": "shuffled diagnoses",
}
_WINDOWS, _WINDOW_UM, _WINDOW_PX = 16, 150, 48
_BACKGROUND_QUANTILES = (0.5, 0.75, 0.95)
"""Cells are darker than what they lie on, and seldom cover half of a window."""

Clues = dict[str, np.ndarray | None]
"""By control, what it knows of one case. None if that cannot be had."""


@dataclass(frozen=True)
class SlideClues:
    background: np.ndarray
    """[pixels, RGB]. Empty if the slide is gone."""
    cells: np.ndarray | None
    """Their embeddings, then their atypia. None without one."""
    count: int

    @classmethod
    def read(cls, encoded: EncodedSlide, rows: Rows, inputs: Inputs, slides: int) -> "SlideClues":
        """For one of a case's `slides`."""
        cells, features = encoded.table, None
        if cells is not None and "atypia" in cells:
            features = rows.features
            if inputs.table != "cells":
                features = np.column_stack([encoded.embedding(cells), cells["atypia"]])
        background = _background(encoded, rows, max(2, _WINDOWS // slides))
        return cls(background, features, len(rows if cells is None else cells))


def clues_of(slides: Sequence[SlideClues]) -> Clues:
    pixels = np.concatenate([slide.background for slide in slides])
    cells = np.concatenate([slide.cells for slide in slides if slide.cells is not None] or [np.empty(0)])
    return {
        "background_colour": np.quantile(pixels, _BACKGROUND_QUANTILES, axis=0).ravel()
        if len(pixels)
        else None,
        "least_atypical_cells": cells[cells[:, -1] <= np.median(cells[:, -1]), :-1].mean(axis=0)
        if len(cells)
        else None,
        "cell_count": np.log1p([sum(slide.count for slide in slides)]),
    }


def as_cases(clues: Sequence[np.ndarray | None], cases: Cases) -> Cases | None:
    """The cases as one control knows them. One that lacks the clue gets the average. None if most lack it."""
    known = [clue for clue in clues if clue is not None]
    if 2 * len(known) < len(clues):
        return None
    average = np.mean(known, axis=0)
    return replace(cases, bags=[Bag.single(average if clue is None else clue) for clue in clues])


def _background(encoded: EncodedSlide, rows: Rows, windows: int) -> np.ndarray:
    """Pixels from round some rows, so that a wide margin of bare glass does not stand for the specimen."""
    size_px, pixels = np.array([encoded.grid.width_px, encoded.grid.height_px]), [np.empty((0, 3), np.uint8)]
    half_px = np.minimum(_WINDOW_UM / encoded.mpp, size_px) / 2
    with encoded.open_slide() or nullcontext() as slide:
        for row in np.linspace(0, len(rows) - 1, min(windows, len(rows))).astype(int):
            if slide is None:
                break
            middle = centres(rows.box_px[[row]])[0].clip(half_px, size_px - half_px)
            window, _ = slide.read(
                (*(middle - half_px), *(middle + half_px)), (_WINDOW_PX,) * 2, rows.plane[row]
            )
            pixels.append(window.reshape(-1, 3))
    return np.concatenate(pixels)
