"""What words can say of a cell: its traits, and how well they bear out each concept of the lexicon."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from wsi_screen.extract.measuring import Outlines

SEEN_TRAITS = ("lobed", "vacuoles", "abundant")
"""The traits that the encoder judges. The others are measured."""
ABUNDANT_NC_RATIO = 0.2
"""The highest at which the encoder was taught to call the cytoplasm abundant."""
_SQUAMOUS_UM2 = 1100
_USUAL_DARKNESS, _USUAL_CELLS = 1.1, 8
"""A tile's normal nuclei are its standard of darkness, together with this many of the usual kind."""
_STANDARD_NUCLEUS_UM2 = 30
"""Smaller nuclei are mostly leukocytes' or pyknotic, and darker than those that cytologists compare with."""


def is_standard(nucleus_um2: np.ndarray, atypia: np.ndarray, cell_score: np.ndarray) -> np.ndarray:
    """Which nuclei are the normal ones that darkness is judged against."""
    return (nucleus_um2 > _STANDARD_NUCLEUS_UM2) & (atypia < 0.1) & (cell_score > 0.5)


def shape_traits(outlines: "Outlines", abundant: np.ndarray) -> dict[str, np.ndarray]:
    """Words must rank every cell, so they also use the outlines that are too unsure to be reported."""
    nucleus, cell = outlines.nucleus, outlines.cell
    # In a heap of flat cells the outliner stops at the first fold, while the encoder still sees cytoplasm.
    doubted = abundant * ~outlines.has_cell
    cell_um2 = cell.area_um2 * np.maximum(_SQUAMOUS_UM2 / cell.area_um2, 1) ** doubted
    nc_ratio = nucleus.area_um2 / cell_um2
    offset = np.linalg.norm(nucleus.centre_px - cell.centre_px, axis=1) / cell.lengths_px.mean(axis=1)
    return {
        "nucleus_um": 2 * np.sqrt(nucleus.area_um2 / np.pi),
        "cell_um": 2 * np.sqrt(cell_um2 / np.pi),
        "nc_ratio": nc_ratio * np.minimum(ABUNDANT_NC_RATIO / nc_ratio, 1) ** abundant,
        "elongation": nucleus.elongation,
        "irregularity": nucleus.irregularity,
        "eccentricity": offset * (1 - doubted),
        "cell_elongation": cell.elongation,
        "cell_irregularity": cell.irregularity,
    }


def relative_darkness(darkness: np.ndarray, is_standard: np.ndarray) -> np.ndarray:
    total = darkness[is_standard].sum() + _USUAL_CELLS * _USUAL_DARKNESS
    return darkness / (total / (is_standard.sum() + _USUAL_CELLS))


def concept_values(traits: Mapping[str, np.ndarray], names: list[str], ranges: np.ndarray) -> np.ndarray:
    """[cells, concepts], above 0 where a concept holds. Each has a trait, and its `low`, `high` and `soft`.

    A class is the sum of its prompts. Truth is therefore flattened more than falsehood, so that one very
    true prompt does not excuse a false one. It never levels off, so that a search can still rank by it.
    """
    values, (low, high, soft) = np.stack([traits[name] for name in names], axis=1), ranges.T
    margin = np.minimum(values - low, high - values) / soft
    return np.where(margin > 0, 0.4 * np.arcsinh(margin), 0.8 * np.arcsinh(margin / 2).clip(-2.5))
