"""What a run starts from: a model, new weights, or its own earlier attempt."""

import json
import logging
from collections.abc import Callable, Iterable
from typing import TypeVar, cast

from wsi_screen.errors import ModelError, UsageError
from wsi_screen.files import sha256_of, write_text
from wsi_screen.networks.catalog import find_model, network_of
from wsi_screen.networks.model import WEIGHTS_FILE, Model
from wsi_screen.qupath import class_key
from wsi_screen.training.recipe import Recipe

log = logging.getLogger(__name__)

N = TypeVar("N")
_NEW_WEIGHTS = ("imagenet", "random")


def first_network(kind: Callable[..., N], source: str) -> N:
    """That of a model, or a new one with a backbone from `imagenet` or a `random` one."""
    if source not in _NEW_WEIGHTS:
        if type(network := network_of(find_model(source))) is not kind:
            raise UsageError(f"{source}: this model is not of the recipe's architecture. Name one that is.")
        return cast(N, network)
    try:
        return kind(pretrained=source == "imagenet")
    except Exception:
        if source != "imagenet":
            raise
        raise ModelError("Cannot download the ImageNet weights. Go online, or change `start_from`.") from None


def first_model(recipe: Recipe) -> Model | None:
    return None if recipe.start_from in _NEW_WEIGHTS else find_model(recipe.start_from)


def untaught_texts(recipe: Recipe, taught: Iterable[str]) -> list[str]:
    """The first model's trained texts that are not among `taught`."""
    model, keys = first_model(recipe), set(map(class_key, taught))
    return [text for text in (model.spec.trained_texts if model else ()) if class_key(text) not in keys]


def warn_of_lost_classes(recipe: Recipe, taught: Iterable[str]) -> None:
    if lost := untaught_texts(recipe, taught):
        message = "The data has no cells of these classes of %s, so the new model will forget them: %s."
        log.warning(message, recipe.start_from, "; ".join(lost))


def refuse_another_recipe(recipe: Recipe, *, record: bool) -> None:
    """Half a run of one recipe and half of another would give a model that neither describes."""
    path = recipe.checkpoints / "recipe.json"
    now = json.loads(recipe.model_dump_json(exclude={"out", "checkpoint_every"}))
    labels = [source.labels for source in recipe.data if source.labels and source.labels.is_file()]
    now["the labels' content"] = sha256_of(*labels)
    now["the classes' words"] = [[c.name, *c.prompts] for c in recipe.classes().vocabulary.classes]
    if any(recipe.checkpoints.glob("*.pt")) or (recipe.out / WEIGHTS_FILE).exists():
        try:
            then = json.loads(path.read_bytes())
        except (OSError, ValueError):
            log.warning("%s has no record of its recipe, which is taken to be this one.", recipe.out)
            then = now
        if changed := [key for key in now if now[key] != then.get(key, now[key])]:
            raise UsageError(
                f"{recipe.out}: it was trained with another recipe, which differs in {', '.join(changed)}. "
                f"Undo that to resume, or choose another `out`. The earlier settings are in {path}."
            )
    if record:
        write_text(path, json.dumps(now, indent=2, ensure_ascii=False) + "\n")
