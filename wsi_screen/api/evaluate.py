"""Measure a model on labelled images."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from wsi_screen.api.shared import as_paths
from wsi_screen.errors import UsageError
from wsi_screen.heads.head import Head
from wsi_screen.networks.catalog import find_model
from wsi_screen.options import PathLike, Paths
from wsi_screen.query.scoring import Scorer
from wsi_screen.training.datasets.classes import Classes
from wsi_screen.training.datasets.formats import read_dataset
from wsi_screen.training.evaluation.fields import ImageEncoder
from wsi_screen.training.evaluation.protocol import measure
from wsi_screen.vocabulary.loading import load_vocabulary

TERMS = ("name", "prototype", "max")


def evaluate(
    labels: PathLike,
    *,
    vocab: Paths = (),
    domain: str | None = None,
    novel_labels: PathLike | None = None,
    novel_vocab: Paths = (),
    images: PathLike | None = None,
    model: PathLike = "auto",
    mpp: float | None = None,
    letterbox: bool = False,
    hit_um: float | None = None,
    terms: Sequence[str] = TERMS,
    top_p: float | None = None,
    top_q: float | None = None,
    device: str = "auto",
) -> dict[str, Any]:
    """What `eval --json` prints: `base` and, with a novel split, `novel` and their `average`."""
    if bool(novel_labels) != bool(novel_vocab):
        raise UsageError("--novel-labels and --novel-vocab go together. Give both.")
    vocabularies = [load_vocabulary(v, domain) for v in as_paths(vocab)] or [load_vocabulary(None, domain)]
    splits = {"base": (labels, vocabularies)}
    if novel_labels:  # only the novel classes are predicted, as in the paper
        vocabularies = [load_vocabulary(v, competitors=False) for v in as_paths(novel_vocab)]
        splits["novel"] = (novel_labels, vocabularies)
    root = Path(images) if images else None
    data = {
        split: read_dataset(Path(path), images=root, mpp=mpp, split="val")
        for split, (path, _) in splits.items()
    }
    found = find_model(str(model))
    head, encoder = (
        ablated(Head.of(found), terms, top_p, top_q),
        ImageEncoder(found, device, lossless=letterbox),
    )
    figures: dict[str, Any] = {"model": found.spec.name}
    for split, (_, vocabularies) in splits.items():
        classes = Classes(vocabularies, found.spec.architecture)
        scorer = Scorer(head, classes.vocabulary, use_names="name" in terms, flag_atypia=False)
        encode = encoder.letterboxed if letterbox else encoder.tiled
        figures[split] = measure(data[split], classes, scorer, encode, hit_um)
    if novel_labels:
        base, novel = figures["base"]["mean"], figures["novel"]["mean"]
        figures["average"] = {name: (base[name] + novel[name]) / 2 for name in base if name in novel}
    return figures


def ablated(head: Head, terms: Sequence[str], top_p: float | None = None, top_q: float | None = None) -> Head:
    if not terms or not set(terms) <= set(TERMS):
        raise UsageError(f"--terms takes some of {', '.join(TERMS)}, separated by commas.")
    if (top_p is not None and top_p <= 0) or (top_q is not None and top_q < 0):
        raise UsageError("--top-p must be above 0, and --top-q at least 0.")
    spm = head.spec.spm
    spm = replace(
        spm,
        top_p=spm.top_p if top_p is None else top_p,
        top_q=spm.top_q if top_q is None else top_q,
        lambda1=spm.lambda1 * ("prototype" in terms),
        lambda2=spm.lambda2 * ("max" in terms),
    )
    return replace(head, spec=replace(head.spec, spm=spm))
