"""What is known of each training cell, as the set of classes that it may belong to.

Few cells have a label of their own. A slide's diagnosis, or a cell's size, still rules classes out. Those
labels are the model's, and the rules for them are all in this file.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from wsi_screen.extract.measuring import Outlines
from wsi_screen.networks.morph import rays
from wsi_screen.networks.morph.segmenter import Segmenter
from wsi_screen.training.datasets.classes import Classes
from wsi_screen.training.datasets.images import LabelledImage
from wsi_screen.training.morph.fields import Field
from wsi_screen.training.morph.recipe import MorphRecipe
from wsi_screen.vocabulary.loading import load_vocabulary
from wsi_screen.vocabulary.schema import CellClass

OTHER = "other"
"""Whatever no class describes. It has the last output."""
RED_CELL, DEBRIS, NORMAL = "Red cell", "Debris", "NILM"
HIGH_GRADE = ("HSIL or worse", "ASC-H")
ATTRIBUTES = ("lobed", "vacuoles", "abundant", "halo", "binucleated")
"""Those that are model-labelled, from a cell's class or because it was drawn so."""
ANY_LEUKOCYTE = "leukocyte"
_LEUKOCYTES = ("Neutrophil", "Lymphocyte")
_LEUKOCYTE_NUCLEUS_UM2, _LEUKOCYTE_UM2, _SQUAMOUS_UM2 = 40, 170, 500
_SPECK_UM2 = 12
_SAME_CELL_PX = 9 / rays.MPP
_SURE, _SURELY_A_CELL = 0.4, 0.7


@dataclass(frozen=True)
class Cell:
    field: Field
    centre: np.ndarray
    objectness: float
    nucleus_um2: float
    nucleus_trust: float
    outline_px: np.ndarray
    """The cell's, round its centre."""
    is_clear: bool
    has_cytoplasm: bool
    """False of a dark lump, in which no nucleus can be told from the rest."""
    kind: str
    """A class's name, or a key of `Targets.sets`. Empty if nothing is known."""
    attributes: Mapping[str, str]

    @property
    def nucleus_px(self) -> float:
        return float(np.sqrt(self.nucleus_um2 / np.pi) / rays.MPP)


def names_of(cell_class: CellClass) -> list[str]:
    return list(dict.fromkeys([cell_class.text_for("morph"), cell_class.name, *cell_class.aliases]))


class Targets:
    """The classes that the encoder learns, and which of them each kind of cell may be."""

    def __init__(self, recipe: MorphRecipe, fields: list[Field]) -> None:
        self._classes: Classes = recipe.classes()
        self._hidden = {self._name(name) for name in recipe.hide}
        self._is_lesion = np.array([c.role == "abnormal" for c in self._classes.vocabulary.classes])
        self._renames = [source.rename for source in recipe.data]
        labels = {(label, field.source) for field in fields for label in field.labels}
        self._names = {pair: self._read(*pair) for pair in labels}
        seen = {*self._names.values()} | {RED_CELL, DEBRIS}
        self.classes = [c for c in self._classes.vocabulary.classes if c.name in seen]
        self.names = [*(c.name for c in self.classes), OTHER]
        self.is_abnormal = np.array([*(c.role == "abnormal" for c in self.classes), False])
        self.low_grade = [c.name for c in self.classes if c.role == "abnormal" and c.grade == "low"]
        # A bank's background classes are taught, by model-made labels, wherever its lesions are.
        banks = [load_vocabulary(name) for name in recipe.vocabulary]
        lesions = [
            bank for bank in banks if any(c.role == "abnormal" and c.name in seen for c in bank.classes)
        ]
        self.domains = {
            c.name: sorted(
                {bank.domain for bank in lesions if bank.domain and bank.index_of(c.name) is not None}
            )
            for c in self.classes
        }
        """The specimen types on which each class was learned."""
        tabled = {f"{column}:{value}" for field in fields for column, value in field.attributes.items()}
        self.attributes = [*ATTRIBUTES, *sorted(tabled)]
        is_not_a_cell, is_squamous = np.isin(self.names, [RED_CELL, DEBRIS]), np.isin(self.names, [NORMAL])
        is_epithelial = self.is_abnormal | np.isin(self.names, [OTHER])
        self.sets = {name: np.isin(self.names, [name]) for name in self.names} | {
            "abnormal": self.is_abnormal,
            "not abnormal": np.isin(self.names, [NORMAL, *_LEUKOCYTES, DEBRIS, OTHER]),
            "not squamous": np.isin(self.names, [*_LEUKOCYTES, RED_CELL, DEBRIS, OTHER]),
            "leukocyte": np.isin(self.names, _LEUKOCYTES if set(_LEUKOCYTES) & seen else [OTHER]),
            "glandular": np.isin(self.names, [OTHER]),
            "epithelial": is_epithelial,
            "any squamous": self.is_abnormal | is_squamous,
            "any leukocyte": ~(is_epithelial | is_squamous | is_not_a_cell)
            if "Neutrophil" in seen
            else ~is_not_a_cell,
            "granulocyte": np.isin(
                self.names, ["Neutrophil", "Eosinophil"] if "Neutrophil" in seen else [OTHER]
            ),
            "not a cell": is_not_a_cell,
            "nucleated": ~is_not_a_cell,
            "squamous": np.isin(self.names, [NORMAL if NORMAL in seen else OTHER]),
        }

    def name_of(self, label: str, source: int) -> str:
        """A class or a kind of cell. Empty for a class that the recipe hides."""
        return self._names[label, source]

    def _read(self, label: str, source: int) -> str:
        label = self._renames[source].get(label, label)
        if label == ANY_LEUKOCYTE:
            return "any leukocyte"
        [target] = self._classes.targets(LabelledImage(Path("The recipe's data"), np.zeros((1, 4)), (label,)))
        if not (target == 1).any():  # a reviewer said only what it is not
            return "not abnormal" if (target[self._is_lesion] == 0).all() else ""
        name = self._classes.vocabulary.classes[int(np.nanargmax(target))].name
        return "" if name in self._hidden else name

    def _name(self, label: str) -> str:
        return self._classes.vocabulary.classes[self._classes.index(label, "The recipe's data")].name


@torch.inference_mode()
def outline(pixels: np.ndarray, centres: np.ndarray, segmenter: Segmenter) -> Outlines:
    views = torch.from_numpy(rays.around(pixels, centres)).to(segmenter.clear.weight.device)
    parts = zip(*(segmenter(part) for part in views.split(32)), strict=True)
    return Outlines.of(centres, *(torch.cat(part).cpu().numpy() for part in parts))


def cells_of(field: Field, outlines: Outlines, targets: Targets, recipe: MorphRecipe) -> list[Cell]:
    names = [targets.name_of(label, field.source) for label in field.labels]
    has_crowds = any(name in ("", *HIGH_GRADE) for name in names)
    # Only one nucleus of a binucleated cell may be marked.
    marked = field.centres[: len(names)]
    is_by_a_mark = (np.linalg.norm(field.centres[:, None] - marked, axis=2) < _SAME_CELL_PX).any(axis=1)
    has_cytoplasm = outlines.has_nucleus & (outlines.nc_ratio < 0.7)
    source = recipe.data[field.source]
    tumour_um2 = source.tumour_above_um2
    cells = []
    for row, area in enumerate(outlines.nucleus.area_um2.tolist()):
        is_sure, is_clear = field.objectness[row] > _SURE, bool(outlines.has_cell[row])
        is_small, cell_um2 = area < _LEUKOCYTE_NUCLEUS_UM2, outlines.cell.area_um2[row]
        is_leukocyte = is_sure and is_small and area > _SPECK_UM2 and cell_um2 < _LEUKOCYTE_UM2
        if row < len(names):
            kind = names[row]
        elif is_by_a_mark[row] and area > 2 * _SPECK_UM2:
            kind = ""
        elif source.complete and field.nuclei is None:
            kind = "not a cell"
        elif source.complete and field.nuclei is not None:
            kind = "nucleated" if field.nuclei[tuple(field.centres[row].astype(int)[::-1])] else ""
        elif source.squames_marked:
            kind = "leukocyte" if is_leukocyte else "not squamous" if is_small or not has_crowds else ""
        elif names or source.blood:
            kind = ""
        elif field.is_negative:
            is_squamous = is_sure and is_clear and cell_um2 > _SQUAMOUS_UM2
            kind = "squamous" if is_squamous else "leukocyte" if is_leukocyte and is_clear else "not abnormal"
        elif tumour_um2 and is_sure and area > tumour_um2 and has_cytoplasm[row]:
            kind = "abnormal"
        else:
            kind = "leukocyte" if is_leukocyte and is_clear and area < _LEUKOCYTE_NUCLEUS_UM2 * 0.7 else ""
        # Or a kind of cell that no label names would be taken for debris, and no words could find it.
        if not kind and is_clear and field.objectness[row] > _SURELY_A_CELL and area > 2 * _SPECK_UM2:
            kind = "nucleated"
        centre = outlines.nucleus.centre_px[row]
        outline_px = outlines.cell.points_px[row] - centre
        cells.append(
            Cell(
                field,
                centre,
                float(field.objectness[row]),
                area,
                float(outlines.nucleus_trust[row]),
                outline_px,
                is_clear,
                bool(has_cytoplasm[row]),
                kind,
                field.attributes if row == 0 else {},
            )
        )
    return cells
