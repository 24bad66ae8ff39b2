"""Train, round, calibrate and save a lite model."""

from dataclasses import replace

import numpy as np
import torch

from wsi_screen.networks.lite import int8
from wsi_screen.networks.lite.network import MATCHED_CHANNELS, LiteNetwork
from wsi_screen.networks.model import read_spec, save_model
from wsi_screen.paths import bundled
from wsi_screen.training.lite.calibration import calibrate
from wsi_screen.training.lite.corpus import Corpus
from wsi_screen.training.lite.extending import compact, extend
from wsi_screen.training.lite.general import fit_general
from wsi_screen.training.lite.grounding import fit_words, sample_cells
from wsi_screen.training.lite.language import Language, names_of
from wsi_screen.training.lite.naming import fit_names, in_crops, in_fields
from wsi_screen.training.lite.tasks import DetectTask
from wsi_screen.training.loop import Process, check_finite, fit
from wsi_screen.training.recipe import Recipe
from wsi_screen.training.starting import first_model, first_network, untaught_texts, warn_of_lost_classes

_BOUNDING_CROPS = 48


def train_lite(recipe: Recipe, process: Process) -> None:
    classes, mpp, encoder = recipe.classes(), recipe.mpp or 0.5, recipe.text_encoder or "minilm"
    teacher = first_network(LiteNetwork, recipe.teacher).to(process.device) if recipe.teacher else None
    corpus = Corpus(recipe, classes, mpp, teacher)
    taught = [text for label in corpus.labels for text in names_of(classes.vocabulary.classes[label])]
    torch.manual_seed(recipe.seed)
    network, first = first_network(LiteNetwork, recipe.start_from), first_model(recipe)
    if first and recipe.keep_classes and (kept := untaught_texts(recipe, taught)):
        if process.rank == 0:
            extend(first, network.to(process.device), kept, recipe, corpus)
        return
    warn_of_lost_classes(recipe, taught)
    language = Language(classes.vocabulary.classes, corpus, encoder, recipe.spm_settings())
    if first:
        head = dict(first.head.tensors)
        if head["adapter_in"].shape == language.adapter["adapter_in"].shape:
            language.adapter.load_state_dict({k: torch.from_numpy(head[k]) for k in language.adapter})

    rng = np.random.default_rng(recipe.seed)
    int8.bound(network, torch.from_numpy(np.stack([c.pixels for c in corpus.crops(_BOUNDING_CROPS, rng)])))
    network.trunk[0].requires_grad_(not recipe.freeze_stem)
    steps = recipe.steps or max(1, recipe.epochs * corpus.image_count // recipe.batch)
    task = DetectTask(network, language, corpus, recipe.trunk_rate_share)
    fit(task, recipe, steps, recipe.checkpoints / "detect.pt", process)
    if process.rank:
        return
    int8.round_kernels(network)
    torch.manual_seed(recipe.seed)  # a resumed run ends like an unbroken one
    if recipe.grounding_crops:
        fit_words(network, language, sample_cells(network, corpus, recipe.grounding_crops, rng), rng)
    proposed = [in_fields(network, corpus), in_crops(network, corpus, recipe.naming_crops, rng)]
    vectors, bias = fit_names(network, proposed, corpus.groups())
    fit_general(network, corpus, recipe.general_crops, rng)
    network.cpu()

    names = {
        text: np.pad(vector, (MATCHED_CHANNELS, 0))
        for label, vector in zip(corpus.labels, vectors, strict=True)
        for text in names_of(classes.vocabulary.classes[label])
    }
    head = language.tensors() | {"names": np.stack(list(names.values()))}
    head |= {"scale": np.ones(1, np.float32), "bias": np.full(1, bias, np.float32)}
    spec = replace(read_spec(bundled("models") / "lite"), name=recipe.out.name, text_encoder=encoder, mpp=mpp)
    spec = replace(spec, min_score=0.3, calibrated=False, text_only=None)
    spec = replace(spec, spm=recipe.spm_settings(), trained_texts=tuple(names))
    weights = compact(network)
    weights["objectness_calibration"] = np.array([1, 0], np.float32)
    check_finite(weights | head)
    raw = save_model(recipe.checkpoints / "uncalibrated", spec, weights, head)
    fitted = calibrate(raw, classes, corpus, str(process.device))
    weights["objectness_calibration"][:] = fitted.objectness
    gain, offset = map(float, fitted.classes)
    head |= {"scale": head["scale"] * gain, "bias": head["bias"] * gain + offset}
    save_model(recipe.out, fitted.spec, weights, head)
