"""The paper's objective, and saving the result as a model folder."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torchvision.ops import complete_box_iou_loss

from wsi_screen.heads.spm import PromptBank
from wsi_screen.networks.cytospm.checkpoint import head_tensors
from wsi_screen.networks.cytospm.network import CytoSpmNetwork, decode_boxes, locations
from wsi_screen.networks.model import read_spec, save_model
from wsi_screen.networks.spec import SpmSettings
from wsi_screen.networks.text.embedding import embed_classes
from wsi_screen.paths import bundled
from wsi_screen.training.cytospm.losses import assign, distribution_focal_loss
from wsi_screen.training.cytospm.samples import KNOWN_STRIDE, Samples
from wsi_screen.training.loop import Process, Task, check_finite, fit
from wsi_screen.training.recipe import CytoSpmRecipe
from wsi_screen.training.starting import first_network, warn_of_lost_classes

_BOX_WEIGHT, _DISTRIBUTION_WEIGHT = 5.0, 0.375


class CytoSpmTask(Task):
    shares_batch_norm = True

    def __init__(
        self,
        network: CytoSpmNetwork,
        samples: Samples,
        text: tuple[np.ndarray, ...],
        spm: SpmSettings,
        batch: int,
    ) -> None:
        super().__init__()
        self.network, self._samples, self._text, self._spm, self._batch = network, samples, text, spm, batch

    def batch(self, size: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
        return self._samples.batch(size, rng)

    def forward(self, batch: dict[str, Tensor], ramp: float) -> dict[str, Tensor]:
        pixels = batch["pixels"]
        features, sides = self.network.dense(pixels)
        embeddings = [
            level.embed(x).flatten(2).float() for level, x in zip(self.network.heads(), features, strict=True)
        ]
        with torch.autocast(pixels.device.type, enabled=False):
            return self._losses(self._logits(embeddings, ramp), sides, batch)

    def _logits(self, embeddings: list[Tensor], ramp: float) -> Tensor:
        """[images, locations, classes]. Each level of each image is a Top-P window."""
        names, prompts, mask = (torch.from_numpy(array).to(embeddings[0].device) for array in self._text)
        bank, levels = PromptBank(names, prompts, mask, self._spm), []
        for level, regions in zip(self.network.heads(), embeddings, strict=True):
            sums = [
                bank.match(s).total(self._spm, ramp=ramp) for s in bank.vectors @ regions[:, : names.shape[1]]
            ]
            levels.append(torch.stack(sums) * level.logit_scale.exp() + level.bias)
        return torch.cat(levels, dim=2).transpose(1, 2)

    def _losses(self, logits: Tensor, sides: Tensor, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        centres, strides, _ = locations(batch["pixels"].shape[1], batch["pixels"].shape[2], logits.device)
        boxes = decode_boxes(sides, centres, strides)
        owners = [batch["image"] == image for image in range(len(logits))]
        assigned = [
            assign(
                logits[image].sigmoid(), boxes[image], centres, batch["boxes"][rows], batch["labels"][rows]
            )
            for image, rows in enumerate(owners)
        ]
        targets, truth = (torch.stack(parts) for parts in zip(*assigned, strict=True))
        quality = targets.sum(dim=2)
        image, place = quality.nonzero().unbind(1)
        column, row = (centres.long() // KNOWN_STRIDE).unbind(1)
        is_taught = batch["known"][:, row, column] | (quality > 0)[..., None]
        in_domain = batch["in_domain"].float()
        weights = (in_domain / in_domain.mean(dim=1, keepdim=True))[:, None] * is_taught
        spread = distribution_focal_loss(
            sides[image, place], truth[image, place], centres[place], strides[place]
        )
        misfit = complete_box_iou_loss(boxes[image, place], truth[image, place])
        losses = {
            "class": functional.binary_cross_entropy_with_logits(logits, targets, weights, reduction="sum"),
            "box": _BOX_WEIGHT * quality[image, place] @ misfit,
            "distribution": _DISTRIBUTION_WEIGHT * quality[image, place] @ spread,
        }
        return {name: loss / targets.sum().clamp(min=1) * self._batch for name, loss in losses.items()}


def freeze_stages(network: CytoSpmNetwork, count: int) -> None:
    """The stem goes with the first stage."""
    for name, part in network.backbone.named_children():
        stage = int(name.removeprefix("stages_")) if name.startswith("stages_") else 0
        part.requires_grad_(stage >= count)


def train_cytospm(recipe: CytoSpmRecipe, process: Process) -> None:
    published, classes = read_spec(bundled("models") / "cytospm"), recipe.classes()
    encoder, mpp = recipe.text_encoder or published.text_encoder, recipe.mpp or published.mpp
    samples = Samples(recipe, classes, mpp)
    prompts = [
        c.prompts or (text,) for c, text in zip(classes.vocabulary.classes, classes.texts, strict=True)
    ]
    text = embed_classes(encoder, classes.texts, prompts)
    torch.manual_seed(recipe.seed)
    network = first_network(CytoSpmNetwork, recipe.start_from)
    freeze_stages(network, recipe.frozen_stages)
    warn_of_lost_classes(recipe, [classes.texts[label] for label in samples.labels])
    steps = recipe.steps or max(1, recipe.epochs * len(samples) // recipe.batch)
    task = CytoSpmTask(network, samples, text, recipe.spm_settings(), recipe.batch)
    fit(task, recipe, steps, recipe.checkpoints / "detect.pt", process)
    if process.rank == 0:
        spec = replace(
            published, name=recipe.out.name, text_encoder=encoder, mpp=mpp, spm=recipe.spm_settings()
        )
        trained = tuple(classes.texts[label] for label in samples.labels)
        spec = replace(spec, tile=recipe.crop, margin=max(16, recipe.crop // 320 * 32), trained_texts=trained)
        weights = {name: tensor.cpu().numpy() for name, tensor in network.state_dict().items()}
        check_finite(weights)
        save_model(recipe.out, spec, weights, head_tensors(network))
