"""All that is known of older stores. They open in place, and their tiles are never written again.

Format 1 has no cell table, so its regions are merged in memory, as are those of any store without one.
Format 2 has no maps or groups, and `morph` stored its judgements in place of an embedding: `atypia` is a
column, and the features begin with what words are matched against. Its head has no linear layers to apply.
Tables and embeddings can be added to both, since those only add folders.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from wsi_screen.errors import StoreError
from wsi_screen.store.layout import Provenance, digest

REMEDY = (
    "An earlier release wrote it, so it cannot be added to. Screen the slide again with `wsi-screen run "
    "--overwrite`, which replaces the store and its results, or with another --out."
)


def upgraded(attributes: dict[str, Any]) -> dict[str, Any]:
    """The root's attributes, as the present format has them."""
    model = attributes["model"]
    # One hash, of the file of weights, stood for the whole model and for its embedding.
    return attributes | {"model": {"identity": model["sha256"], "embedding": model["sha256"]} | model}


def has_same_features(old: Mapping[str, Any], new: Mapping[str, Any]) -> bool:
    """Whether two models store the same numbers. An older store cannot take other settings of its heads."""
    if "features" in old:
        return bool(old["features"] == new["features"])
    settings = [digest({key: model["spec"][key] for key in old["spec"]}) for model in (old, new)]
    return old["embedding"] == new["embedding"] and settings[0] == settings[1]


def refuse_if_misread(path: Path, old: Provenance, new: Provenance) -> None:
    """The first release misread some slides. `new` is what a store of the same slide would record now."""
    if any(old.grid[side] != new.grid[side] for side in ("width_px", "height_px")):
        cause = "it left out a region, or put the origin elsewhere"
    elif old.slide["planes"] != new.slide["planes"]:
        cause = "it did not tell its focal planes or scenes apart"
    else:  # a store that lists no quirks was written without looking for any
        cause = "" if "quirks" in old.slide else ", and ".join(new.slide["quirks"])
    if cause:
        raise StoreError(f"{path} was made by a version that misread this slide: {cause}. {REMEDY}")
