"""How morph read words before it had a glossary: a text adapter, and SPM on a fixed list of concepts.

Stores that hold those concepts, and models that were fine-tuned on them, are still scored this way.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from wsi_screen.heads.atypia import LOGIT_SCALE, logit, sigmoid
from wsi_screen.heads.head import Head
from wsi_screen.heads.lesions import Lesions
from wsi_screen.heads.matcher import Matcher
from wsi_screen.networks.text.embedding import embed
from wsi_screen.qupath import class_key
from wsi_screen.store.table import Table
from wsi_screen.vocabulary.schema import CellClass

_JOINTS = re.compile(
    r"\s*[,;]\s*(?:and\s+|with\s+)?|\s+(?:with|and|having|showing|has|have)\s+", re.IGNORECASE
)
_ARTICLE = re.compile(r"^(?:an?|the)\s+", re.IGNORECASE)
_NO_CLAIM = ("", "cell", "cells")
_NOT_A_CELL = -1.5
"""How false every concept is of a red cell or of debris."""


class AdapterMatcher(Matcher):
    def __init__(self, head: Head, classes: Sequence[CellClass], use_names: bool = True) -> None:
        spec = head.spec
        said = [_clauses_of(c, head) for c in classes]
        texts = list(dict.fromkeys(text for of_class in said for text in of_class))
        meanings = concepts_of(embed(spec.text_encoder, texts), head.tensors) if texts else np.empty((0, 0))
        is_read = {text: meaning.any() for text, meaning in zip(texts, meanings, strict=True)}
        read = [tuple(filter(is_read.get, of_class)) for of_class in said]
        trimmed = [replace(c, prompts_by_attribute={"": kept}) for c, kept in zip(classes, read, strict=True)]
        super().__init__(_Reader(spec, head.sha256, head.tensors), trimmed, use_names)

        if "name_bias" in head.tensors:  # a fine-tuned name has a length and a bias of its own
            by_text = {class_key(text): row for row, text in enumerate(spec.trained_texts)}
            rows = [by_text[class_key(self.texts[index])] for index in np.flatnonzero(self.is_trained)]
            lengths = np.linalg.norm(head.tensors["names"][rows], axis=1, keepdims=True)
            self.name_weight[self.is_trained] *= lengths
            self._bias[0, self.is_trained, 0] = head.tensors["scale"] * head.tensors["name_bias"][rows]
        self.unread = [tuple(text for text in of_class if not is_read[text]) for of_class in said]
        self.is_readable = self.is_trained | np.array([bool(kept) for kept in read])
        self._lesions = Lesions(spec, classes, self.ceiling)
        self.is_findable = self._lesions.is_findable

    def weigh(self, matched: np.ndarray, cells: Table) -> np.ndarray:
        return self._lesions.bounded(matched, cells)


class _Reader(Head):
    def text_vectors(self, embeddings: np.ndarray) -> np.ndarray:
        concepts = concepts_of(embeddings, self.tensors)
        spare = self.tensors["names"].shape[1] - concepts.shape[-1]
        return np.pad(concepts, [(0, 0)] * (concepts.ndim - 1) + [(0, spare)])


def _clauses_of(cell_class: CellClass, head: Head) -> list[str]:
    name = cell_class.text_for(head.spec.architecture)
    needs_no_words = cell_class.is_wordless or head.spec.was_trained_on(name)
    prompts = cell_class.prompts or (() if needs_no_words else (name,))
    return list(dict.fromkeys(clause for prompt in prompts for clause in clauses(prompt)))


def clauses(prompt: str) -> list[str]:
    """Read apart, since the text encoder confuses a large cell with a small nucleus and the reverse.

    A lone adjective, as in "large, dark nucleus", stays with the words that follow it.
    """
    found, waiting = [], ""
    parts = [_ARTICLE.sub("", part).strip() for part in _JOINTS.split(prompt)]
    parts = [part for part in parts if part.casefold() not in _NO_CLAIM]
    for number, part in enumerate(parts, 1):
        if " " not in part and number < len(parts) and not _is_noun(part):
            waiting += f"{part} "
        else:
            found.append(waiting + part)
            waiting = ""
    return found or [prompt]


def _is_noun(word: str) -> bool:
    return word.casefold().endswith(("ia", "tion", "sis", "ism", "phil", "cyte", "phage", "us", "i", "s"))


def concepts_of(embeddings: np.ndarray, tensors: Mapping[str, np.ndarray]) -> np.ndarray:
    """[..., concepts], 1 for each that a text asserts. The adapter's last output says that it is unread."""
    hidden = (embeddings @ tensors["adapter_in"] + tensors["adapter_bias"]).clip(min=0)
    logits = hidden @ tensors["adapter_out"] + tensors["adapter_out_bias"]
    is_read = (logits[..., -1:] < 0) & embeddings.any(axis=-1, keepdims=True)
    return ((logits[..., :-1] > 0) & is_read).astype(np.float32)


def description(cells: Table, head: Head) -> np.ndarray:
    """What a fine-tuned model's names are matched against: class odds, concepts, and the embedding's end."""
    traits = {
        name.partition(".")[2]: name for name in cells.all_names if name.startswith(("trait.", "head."))
    }
    seen = dict(zip(head.spec.options["attributes"], sigmoid(cells["head.attribute_logits"].T), strict=True))
    values = np.stack(
        [seen[t] if t in seen else cells[traits[t]] for t in head.spec.options["traits"]], axis=1
    )
    low, high, soft = head.tensors["ranges"].T
    margin = np.minimum(values - low, high - values) / soft
    concepts = np.where(margin > 0, 0.4 * np.arcsinh(margin), 0.8 * np.arcsinh(margin / 2).clip(-2.5))
    concepts += cells["head.not_a_cell"][:, None] * (_NOT_A_CELL - concepts)
    parts = [logit(cells["head.class_probabilities"]) / LOGIT_SCALE, concepts]
    if channels := head.tensors["names"].shape[1] - sum(part.shape[1] for part in parts):
        parts.append(cells["head.embedding"][:, -channels:])
    return np.hstack(parts, dtype=np.float32)
