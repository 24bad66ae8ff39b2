"""Training cells, as one structured array per image."""

from dataclasses import dataclass

import numpy as np

TRAITS = (
    *("nucleus_um", "cell_um", "nc_ratio", "elongation", "irregularity", "eccentricity"),
    *("crowding", "multinucleated"),
    *("darkness", "warmth", "density", "texture", "granularity", "vacuoles", "halo"),
    *("nucleoli", "groove", "inclusion", "spindle", "polygonal", "red_cell", "debris"),
)
UNLABELLED = -1

CELL = np.dtype(
    [
        ("centre", np.float32, 2),
        ("size", np.float32, 2),
        ("label", np.int64),
        ("source", np.int64),  # whose beliefs about unlabelled cells apply, or -1 for none
        ("presence", np.float32),  # 1 a cell, 0 a decoy such as a red cell, NaN in doubt
        ("traits", np.float32, len(TRAITS)),  # NaN where not known
    ]
)


@dataclass(frozen=True)
class Field:
    """Anything in it that is not among `cells` is background."""

    pixels: np.ndarray
    cells: np.ndarray


def new_cells(centres: np.ndarray, sizes: np.ndarray | float, presence: np.ndarray | float) -> np.ndarray:
    cells = np.zeros(len(centres), CELL)
    cells["centre"], cells["size"], cells["presence"] = np.reshape(centres, (-1, 2)), sizes, presence
    cells["label"], cells["source"], cells["traits"] = UNLABELLED, -1, np.nan
    return cells


def columns(*traits: str) -> list[int]:
    return [TRAITS.index(trait) for trait in traits]


def set_traits(cells: np.ndarray, index: int, values: dict[str, float]) -> None:
    cells["traits"][index, columns(*values)] = list(values.values())
