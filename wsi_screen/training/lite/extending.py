"""Teach a finished lite model some classes, and leave the others exactly as they are.

Training its network on data that lacks a class makes it forget that class. So the network stays fixed, and
only the vectors of the data's classes are fitted: a new one freely, a known one close to what it was.
"""

import logging
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from wsi_screen.errors import UsageError
from wsi_screen.networks.lite.network import (
    DESCRIPTION_CHANNELS,
    GENERAL_CHANNELS,
    MATCHED_CHANNELS,
    NAMED_CHANNELS,
    LiteNetwork,
)
from wsi_screen.networks.model import Model, save_model
from wsi_screen.qupath import class_key
from wsi_screen.training.lite.corpus import Corpus
from wsi_screen.training.lite.language import names_of
from wsi_screen.training.lite.naming import Proposed, in_crops, in_fields
from wsi_screen.training.loop import check_finite
from wsi_screen.training.recipe import Recipe

log = logging.getLogger(__name__)

_CROPS_PER_IMAGE = 4
_STEPS = 400
_RATE = 0.03
_NEW_STIFFNESS, _KNOWN_STIFFNESS = 2.0, 300.0
"""What it costs, in the log loss of cells, to change the say that a channel has in a class's logit by one."""
_UNLABELLED_SHARE = 0.5
"""Labels are partial, so all unlabelled cells together count for at most this share of the labelled ones."""


def extend(first: Model, network: LiteNetwork, kept: list[str], recipe: Recipe, corpus: Corpus) -> None:
    """`kept` are the trained texts of `first` that the data has no cells of."""
    spec, head = first.spec, dict(first.head.tensors)
    for setting in ("mpp", "text_encoder", "spm"):
        if getattr(recipe, setting) not in (None, getattr(spec, setting)):
            raise UsageError(
                f"{recipe.start_from} cannot keep its classes with another `{setting}`. Remove that setting, "
                "or set `keep_classes: false`."
            )
    log.warning(
        "%s knows classes that the data lacks. To keep them its network stays fixed, and `steps` is not "
        "used. `keep_classes: false` trains the network too, and forgets them.",
        recipe.start_from,
    )
    width = MATCHED_CHANNELS + NAMED_CHANNELS + GENERAL_CHANNELS
    padded = np.pad(head["names"], [(0, 0), (0, width - head["names"].shape[1])])
    known = dict(zip(map(class_key, spec.trained_texts), padded, strict=True))
    every = recipe.classes().vocabulary.classes
    texts = [names_of(every[label]) for label in corpus.labels]
    before = np.stack([known.get(class_key(own[0]), np.zeros(width, np.float32)) for own in texts])

    np.nan_to_num(corpus.beliefs, copy=False)  # keeps the unlabelled cells among the proposals
    crops = min(recipe.naming_crops, _CROPS_PER_IMAGE * corpus.image_count)
    sets = [in_fields(network, corpus), in_crops(network, corpus, crops, np.random.default_rng(recipe.seed))]
    if missed := [
        own[0] for own, found in zip(texts, (sets[0].targets == 1).any(dim=0), strict=True) if not found
    ]:
        raise UsageError(
            f"{recipe.start_from} finds none of the cells labelled {missed[0]!r}. Check `mpp`, or train its "
            "network too, with `keep_classes: false`."
        )
    vectors = _fit(network, sets, torch.from_numpy(before), float(head["scale"][0]), float(head["bias"][0]))

    names = {text: known[class_key(text)] for text in kept}
    names |= {text: vector for own, vector in zip(texts, vectors, strict=True) for text in own}
    head["names"] = np.stack(list(names.values()))
    check_finite(head)
    spec = replace(spec, name=recipe.out.name, trained_texts=tuple(names), calibrated=False)
    save_model(recipe.out, spec, compact(network), head)


def _fit(network: LiteNetwork, sets: list[Proposed], before: Tensor, scale: float, bias: float) -> np.ndarray:
    """Unit vectors, by logistic regression. A row of `before` is zero for a new class."""
    with torch.no_grad():
        survey = torch.cat([own.survey for own in sets]).float()
        cell, network = survey[:, :DESCRIPTION_CHANNELS], network.cpu()
        parts = [network.matched(network.standardise(cell)), network.named(survey), network.cell(cell)]
    features, targets = torch.cat(parts, dim=1), torch.cat([own.targets for own in sets]).float()
    is_labelled = (targets == 1).any(dim=1, keepdim=True)
    doubt = min(1.0, _UNLABELLED_SHARE * int(is_labelled.sum()) / max(int((~is_labelled).sum()), 1))
    # Crops show the same cells again, which adds variety but no evidence.
    repeats = is_labelled.sum() / (sets[0].targets == 1).sum()
    weights = torch.where(is_labelled, 1.0, doubt) * ~targets.isnan() / repeats
    is_known = before.any(dim=1, keepdim=True)
    # Most unlabelled cells are not of a new class. For a known one, they should go on scoring as they did.
    unchanged = ~is_labelled & is_known.T
    weights = torch.where(unchanged, 1 / repeats, weights)
    targets = torch.where(unchanged, (scale * features @ before.T + bias).sigmoid(), targets.nan_to_num())
    size = features.square().mean(dim=0).sqrt() + 1e-3  # channels differ in size twentyfold
    typical = (targets / targets.sum(dim=0)).T @ features - features.mean(dim=0)
    start = torch.where(is_known, before, functional.normalize(typical / size**3))
    stiffness = torch.where(is_known, _KNOWN_STIFFNESS, _NEW_STIFFNESS)
    change = nn.Parameter(torch.zeros_like(before))
    optimiser = torch.optim.Adam([change], _RATE)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, _STEPS)
    for _ in range(_STEPS):
        unit = functional.normalize(start + change / size)
        logits = scale * features @ unit.T + bias
        loss = functional.binary_cross_entropy_with_logits(logits, targets, weights, reduction="sum")
        optimiser.zero_grad()
        (loss + (stiffness * ((unit - before) * size).square()).sum()).backward()
        optimiser.step()
        schedule.step()
    return unit.detach().numpy()


def compact(network: LiteNetwork) -> dict[str, np.ndarray]:
    """Kernels are kept in half precision, which halves the file and changes no result that matters."""
    return {
        name: (own.half() if own.ndim > 1 else own).cpu().numpy()
        for name, own in network.state_dict().items()
    }
