"""The columns that heads add to a cell table. Each is computed when it is first read."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from wsi_screen.geometry.boxes import centres
from wsi_screen.heads.adapter import description
from wsi_screen.heads.atypia import AtypiaHead, sigmoid
from wsi_screen.heads.head import Head
from wsi_screen.heads.traits import ABUNDANT_NC_RATIO, is_standard, trait_columns
from wsi_screen.heads.words import reads_glossary
from wsi_screen.store.regions import PerRegion, weights_for_codes
from wsi_screen.store.table import Lazy, Table

PerCell = Callable[[PerRegion, int], np.ndarray]
"""Applies a function of stored features, which gives so many numbers, to every cell of the table."""

_OF_NUCLEUS = (
    "nucleus",
    "nucleus_area_um2",
    "nucleus_darkness",
    "nucleus_irregularity",
    "nucleus_elongation",
)
_OF_CELL = ("cytoplasm", "cell_area_um2", "nc_ratio")
_LAYERS = ("class", "attribute")
_FEWEST_NORMAL_NUCLEI = 5


def with_heads(cells: Table, head: Head, mpp: np.ndarray, per_cell: PerCell) -> Table:
    """`cells` must be all those of a slide, since a cell is judged beside the others."""
    judged = _with_linear_heads(cells, head, mpp, per_cell) if head.has_heads else cells
    if "nucleus_darkness" not in judged:
        return judged
    return judged.add(nucleus_darkness=Lazy(lambda: _relative_darkness(judged)))


def _with_linear_heads(cells: Table, head: Head, mpp: np.ndarray, per_cell: PerCell) -> Table:
    options, tensors = head.spec.options, head.tensors
    classes, attributes = options["classes"], options["attributes"]
    is_abnormal = np.isin(classes, options["abnormal_classes"])
    is_epithelial = is_abnormal | np.isin(classes, options.get("normal_classes", ["NILM", "other"]))
    is_low_grade = np.isin(classes, options.get("low_grade_classes", []))
    atypia_head = AtypiaHead(is_abnormal, options["atypia_bias"], is_low_grade)

    @cache
    def logits() -> list[np.ndarray]:
        weight, bias = (
            np.concatenate([tensors[f"{k}_{part}"] for k in _LAYERS]) for part in ("weight", "bias")
        )
        folded = weights_for_codes(weight, bias[:, None])
        return np.hsplit(per_cell(lambda regions: regions.similarity(folded).T, len(bias)), [len(classes)])

    @cache
    def atypia() -> np.ndarray:
        """Given that it is a cell."""
        area_um2, trust = cells["trait.nucleus_um2"], cells["trait.nucleus_trust"]
        return atypia_head.atypia(logits()[0], area_um2, centres(cells.box_px) * mpp, trust).astype(
            np.float32
        )

    def share_of(chosen: np.ndarray) -> Lazy:
        return Lazy(lambda: (probabilities.values @ chosen.astype(np.float32)).clip(max=1))

    def has_no_cell_outline() -> np.ndarray:
        # Where the two networks disagree, the outline has probably stopped at a fold or a halo.
        is_abundant = logits()[1][:, attributes.index("abundant")] >= 0 if "abundant" in attributes else False
        return is_debris.values | (is_abundant & (cells["nc_ratio"] >= 2 * ABUNDANT_NC_RATIO))

    probabilities = Lazy(lambda: atypia_head.probabilities(logits()[0], atypia()))
    not_a_cell = share_of(np.isin(classes, options["not_cells"]))
    is_debris, is_misdrawn = Lazy(lambda: not_a_cell.values >= 0.5), Lazy(has_no_cell_outline)
    columns: dict[str, Any] = {
        **{name: _Withheld(cells.columns[name], is_debris) for name in _OF_NUCLEUS},
        **{name: _Withheld(cells.columns[name], is_misdrawn) for name in _OF_CELL},
        "atypia": Lazy(lambda: atypia() * cells.objectness),
        "head.suspicion": Lazy(
            lambda: sigmoid(atypia_head.log_odds(logits()[0]) + np.log(cells.objectness.clip(1e-6)))
        ),
        "head.class_logits": Lazy(lambda: logits()[0]),
        "head.attribute_logits": Lazy(lambda: logits()[1]),
        "head.class_probabilities": probabilities,
        "head.not_a_cell": not_a_cell,
        "head.epithelial": share_of(is_epithelial),
        "head.embedding": Lazy(
            lambda: per_cell(lambda regions: regions.features(), head.spec.stored_channels)
        ),
    }
    judged = cells.add(**columns)
    judged = judged.add(**trait_columns(judged, head))
    if reads_glossary(head):
        return judged
    return judged.add(**{"head.description": Lazy(lambda: description(judged, head))})


@dataclass(frozen=True)
class _Withheld:
    """A column that reads NaN in some rows."""

    column: Any
    is_withheld: Lazy

    def __getitem__(self, rows: slice | np.ndarray) -> np.ndarray:
        return np.where(self.is_withheld[rows], np.nan, self.column[rows].T).T


def _relative_darkness(cells: Table) -> np.ndarray:
    """Against the slide's normal nuclei, which takes out the strength of the stain."""
    darkness = cells["nucleus_darkness"]
    normal = darkness[is_standard(cells["nucleus_area_um2"], cells["atypia"], cells.objectness)]
    return darkness / np.float32(np.median(normal) if len(normal) >= _FEWEST_NORMAL_NUCLEI else np.nan)
