"""The fastest model: a cut ResNet-18 heat map."""

from typing import Any

from wsi_screen.models.architecture import Architecture
from wsi_screen.models.model import Model


class Lite(Architecture):
    name = "lite"
    description = "A small detector trained by this project"
    location_stride = 4
    looks_between_windows = False

    def network(self, model: Model) -> Any:
        from wsi_screen.models.lite.network import LiteNetwork

        return model.load_into(LiteNetwork())

    def optimise(self, network: Any) -> None:
        from wsi_screen.models.lite import int8

        int8.convert(network)
