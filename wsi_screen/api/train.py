"""Train a model from a recipe."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from wsi_screen.errors import UsageError
from wsi_screen.networks.runtime.choice import resolve_device
from wsi_screen.options import PathLike
from wsi_screen.presets import read_preset
from wsi_screen.training.morph.recipe import MorphRecipe
from wsi_screen.training.recipe import CytoSpmRecipe


def train(recipe: PathLike, *, device: str = "auto", settings: Mapping[str, Any] | None = None) -> Path:
    """Returns the model's folder. `settings` override the recipe's. An unfinished run is resumed."""
    architecture = (read_preset(recipe) | dict(settings or {})).get("architecture")
    if architecture not in ("morph", "cytospm"):
        raise UsageError(
            f"{recipe}: `architecture` must be morph or cytospm. To teach the bundled model your classes, "
            "set `architecture: morph` and `start_from: morph`."
        )
    plan = (MorphRecipe if architecture == "morph" else CytoSpmRecipe).load(recipe, **(settings or {}))
    from wsi_screen.training.cytospm.train import train_cytospm
    from wsi_screen.training.loop import joined
    from wsi_screen.training.morph.train import train_morph
    from wsi_screen.training.starting import first_model, refuse_another_recipe

    if (first := first_model(plan)) and first.spec.architecture != plan.architecture:
        raise UsageError(
            f"{recipe}: `start_from: {plan.start_from}` is a {first.spec.architecture} model, and the "
            f"architecture is {plan.architecture}. Change one of the two."
        )
    with joined(resolve_device(device)) as process:
        refuse_another_recipe(plan, record=process.rank == 0)
        if isinstance(plan, MorphRecipe):
            train_morph(plan, process)
        else:
            train_cytospm(plan, process)
    return plan.out
