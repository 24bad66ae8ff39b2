"""The default model: a detector finds the nuclei, then each cell is segmented, measured and embedded."""

from types import MappingProxyType
from typing import Any

from wsi_screen.networks.architecture import Architecture
from wsi_screen.networks.lite import Lite
from wsi_screen.networks.model import Model

_MEASUREMENTS = (
    *("nucleus_area_um2", "cell_area_um2", "nc_ratio"),
    *("nucleus_darkness", "nucleus_irregularity", "nucleus_elongation"),
)
_TRAITS = (
    *("nucleus_um2", "elongation", "irregularity", "nucleus_trust", "darkness", "texture", "crowding"),
    *("cell_um2", "cell_elongation", "cell_irregularity", "has_cell", "offset"),
    *("density", "warmth", "granularity", "halo"),
)


class Morph(Architecture):
    name = "morph"
    description = "Outlines, measures and judges each cell; trained by this project"
    location_stride = Lite.location_stride
    columns = MappingProxyType(
        {"x": (), "y": (), "nucleus": (32, 2), "cytoplasm": (32, 2)}
        | dict.fromkeys((*_MEASUREMENTS, *(f"trait.{name}" for name in _TRAITS)), ())
    )

    def network(self, model: Model) -> Any:
        """Its detector. A model of format 1 has none of its own, and was trained on lite's."""
        from wsi_screen.networks.detector import Detector

        if not model.tensors("detector.predict."):
            return Lite().network(Lite().fetch())
        return model.load_into(Detector(pruned=True), "detector.")

    def optimise(self, network: Any) -> None:
        Lite().optimise(network)
