"""The fastest model: a cut ResNet-18 heat map."""

from typing import Any

from wsi_screen.networks.architecture import Architecture
from wsi_screen.networks.model import Model


class Lite(Architecture):
    name = "lite"
    description = "A small detector trained by this project"
    location_stride = 4
    looks_between_windows = False

    def network(self, model: Model) -> Any:
        from wsi_screen.networks.lite.network import LiteNetwork

        return model.load_into(LiteNetwork())

    def optimise(self, network: Any) -> None:
        from wsi_screen.networks import detector_int8

        detector_int8.convert(network)
