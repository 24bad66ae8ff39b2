"""Reading a prompt: which concepts it asserts, or that it means nothing to the model."""

import re
from collections.abc import Mapping

import numpy as np

_JOINTS = re.compile(
    r"\s*[,;]\s*(?:and\s+|with\s+)?|\s+(?:with|and|having|showing|has|have)\s+", re.IGNORECASE
)
_ARTICLE = re.compile(r"^(?:an?|the)\s+", re.IGNORECASE)
_NO_CLAIM = ("", "cell", "cells")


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


def adapter_logits(embeddings: np.ndarray, tensors: Mapping[str, np.ndarray]) -> np.ndarray:
    """[..., concepts + 1]. The last says that the text is about something that the model cannot see."""
    hidden = (embeddings @ tensors["adapter_in"] + tensors["adapter_bias"]).clip(min=0)
    return hidden @ tensors["adapter_out"] + tensors["adapter_out_bias"]


def concepts_of(embeddings: np.ndarray, tensors: Mapping[str, np.ndarray]) -> np.ndarray:
    """[..., concepts], 1 for each that a text asserts. A text that cannot be read has none."""
    logits = adapter_logits(embeddings, tensors)
    is_read = (logits[..., -1:] < 0) & embeddings.any(axis=-1, keepdims=True)
    return ((logits[..., :-1] > 0) & is_read).astype(np.float32)
