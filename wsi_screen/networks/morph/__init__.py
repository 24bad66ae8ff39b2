"""The default model: lite's detector finds the nuclei, then each cell is outlined and looked at closely."""

from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Any

import numpy as np

from wsi_screen.geometry.groups import group_columns
from wsi_screen.heads.concepts import is_standard
from wsi_screen.heads.head import Head
from wsi_screen.heads.matcher import Matcher
from wsi_screen.heads.morph_matcher import MorphMatcher
from wsi_screen.networks.architecture import Architecture, StageOne
from wsi_screen.networks.lite import Lite
from wsi_screen.networks.model import Model
from wsi_screen.store.table import Table
from wsi_screen.vocabulary.schema import CellClass

_MEASUREMENTS = (
    *("nucleus_area_um2", "cell_area_um2", "nc_ratio"),
    *("nucleus_darkness", "nucleus_irregularity", "nucleus_elongation"),
)
_FEWEST_NORMAL_NUCLEI = 5


class Morph(Architecture):
    name = "morph"
    description = "Outlines, measures and judges each cell; trained by this project"
    location_stride = Lite.location_stride
    columns = MappingProxyType(
        {"x": (), "y": (), "nucleus": (32, 2), "cytoplasm": (32, 2)}
        | dict.fromkeys((*_MEASUREMENTS, "atypia"), ())
    )

    def network(self, model: Model) -> Any:
        return Lite().fetch().network()

    def stage_one(self, model: Model, device: str, **settings: Any) -> StageOne:
        from wsi_screen.extract.morph import MorphStageOne

        return MorphStageOne(model, device, **settings)

    def finish(self, cells: Table, head: Head, mpp: np.ndarray) -> Mapping[str, np.ndarray]:
        darkness = cells["nucleus_darkness"]
        normal = darkness[is_standard(cells["nucleus_area_um2"], cells["atypia"], cells["cell_score"])]
        standard = np.median(normal) if len(normal) >= _FEWEST_NORMAL_NUCLEI else np.nan
        return {"nucleus_darkness": (darkness / standard).astype(np.float32), **group_columns(cells, mpp)}

    def matcher(self, head: Head, classes: Sequence[CellClass], use_names: bool) -> Matcher:
        return MorphMatcher(head, classes, use_names)
