"""What words are matched against: a cell's odds of each class, and how well it bears out each concept."""

import numpy as np

from wsi_screen.heads.atypia import LOGIT_SCALE, logit, sigmoid
from wsi_screen.heads.concepts import ABUNDANT_NC_RATIO, concept_values, is_standard, relative_darkness
from wsi_screen.heads.head import Head
from wsi_screen.store.table import Table

_SQUAMOUS_UM2 = 1100
_NOT_A_CELL = -1.5
"""How false every concept is of a red cell or of debris."""


def description(cells: Table, head: Head) -> np.ndarray:
    """The names of a fine-tuned model are longer, and read the end of the embedding too."""
    concepts = concept_values(_traits(cells, head), head.spec.options["traits"], head.tensors["ranges"])
    concepts += cells["head.not_a_cell"][:, None] * (_NOT_A_CELL - concepts)
    parts = [logit(cells["head.class_probabilities"]) / LOGIT_SCALE, concepts]
    if channels := head.tensors["names"].shape[1] - sum(part.shape[1] for part in parts):
        parts.append(cells["head.embedding"][:, -channels:])
    return np.hstack(parts, dtype=np.float32)


def _traits(cells: Table, head: Head) -> dict[str, np.ndarray]:
    """Words must rank every cell, so they also use the outlines that are too unsure to be reported."""
    raw = {name.removeprefix("trait."): cells[name] for name in cells.all_names if name.startswith("trait.")}
    seen = dict(zip(head.spec.options["attributes"], sigmoid(cells["head.attribute_logits"].T), strict=True))
    atypia = cells["atypia"] / cells.objectness
    # In a heap of flat cells the segmenter stops at the first fold, while the encoder still sees cytoplasm.
    doubted = seen["abundant"] * (1 - raw["has_cell"])
    cell_um2 = raw["cell_um2"] * np.maximum(_SQUAMOUS_UM2 / raw["cell_um2"], 1) ** doubted
    nc_ratio = raw["nucleus_um2"] / cell_um2
    nc_ratio *= np.minimum(ABUNDANT_NC_RATIO / nc_ratio, 1) ** seen["abundant"]
    return {
        **raw,
        **seen,
        "nucleus_um": 2 * np.sqrt(raw["nucleus_um2"] / np.pi),
        "cell_um": 2 * np.sqrt(cell_um2 / np.pi),
        "nc_ratio": nc_ratio,
        "eccentricity": raw["offset"] * (1 - doubted),
        "darkness": relative_darkness(
            raw["darkness"], is_standard(raw["nucleus_um2"], atypia, cells.objectness)
        ),
        "halo": np.where(nc_ratio < 0.25, raw["halo"], np.float32(-0.3)),
        "atypia": logit(atypia),
    }
