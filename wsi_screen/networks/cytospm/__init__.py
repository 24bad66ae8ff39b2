"""The paper's network, which describes every location and so has no cells until it has a vocabulary."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from wsi_screen.errors import ModelError
from wsi_screen.networks.architecture import Architecture
from wsi_screen.networks.hub import HubFile
from wsi_screen.networks.model import Model, read_spec
from wsi_screen.paths import bundled

log = logging.getLogger(__name__)

CHECKPOINT = HubFile(
    "Doilion111/CytoSPM",
    "5533e885759371f62838577998aea8b68ae882ef",
    "cytospm_convnext_t.pth",
    "bc94215314319f712c731e8f5f24388df29d254cc2029695d32e815efb3aac4d",
)
_TERMS = (
    "cytospm is the CytoSPM authors' checkpoint: about 150 MB, and about 800 MB for its text encoder. Its "
    "licence is taken to be GPL-3.0. Its scale and its default threshold are estimates."
)


class CytoSpm(Architecture):
    name = "cytospm"
    description = "The authors' checkpoint, about 950 MB; GPL-3.0 assumed"

    def downloads(self) -> Sequence[HubFile]:
        """The network is no use without its text encoder, so both must be there before any slide is read."""
        from wsi_screen.networks.text import biomedclip

        return (CHECKPOINT, *biomedclip.FILES)

    def fetch(self) -> Model:
        if missing := [file for file in self.downloads() if not file.path.exists()]:
            log.info(_TERMS)
            for file in missing:
                file.fetch()
        model = Model(read_spec(bundled("models") / self.name), CHECKPOINT.path)
        if model.sha256 != CHECKPOINT.sha256:
            CHECKPOINT.path.unlink()
            raise ModelError(f"{CHECKPOINT.path} was corrupt and has been removed. Try again to download it.")
        return model

    def from_checkpoint(self, path: Path) -> Model:
        model = Model(read_spec(bundled("models") / self.name), path)
        if model.sha256 != CHECKPOINT.sha256:
            log.warning("%s is not the published checkpoint: its SHA-256 differs.", path.name)
        return model

    def head_tensors(self, model: Model) -> Mapping[str, np.ndarray]:
        if model.weights.suffix == ".safetensors":
            return super().head_tensors(model)
        from wsi_screen.networks.cytospm.checkpoint import head_tensors

        return head_tensors(self.network(model))

    def network(self, model: Model) -> Any:
        from wsi_screen.networks.cytospm.checkpoint import CytoSpmNetwork, load_published

        is_ours = model.weights.suffix == ".safetensors"
        return model.load_into(CytoSpmNetwork()) if is_ours else load_published(model.weights)

    def optimise(self, network: Any) -> None:
        from wsi_screen.networks.cytospm.rewrites import rewrite

        rewrite(network)
