"""Unit-length embeddings: shipped, else cached on disk, else computed."""

import logging
import sqlite3
from collections.abc import Sequence
from contextlib import closing
from functools import cache
from pathlib import Path
from typing import Protocol

import numpy as np

from wsi_screen.errors import ModelError, VocabularyError
from wsi_screen.paths import bundled, cache_folder

log = logging.getLogger(__name__)

_BATCH = 64
_TABLE = "CREATE TABLE IF NOT EXISTS embedding (encoder, text, vector, PRIMARY KEY (encoder, text))"


class TextEncoder(Protocol):
    max_tokens: int

    def tokens(self, text: str) -> list[int]: ...
    def encode(self, ids: np.ndarray) -> np.ndarray: ...


@cache
def load_encoder(name: str) -> TextEncoder:
    """A name stands for one pinned revision for good, since stores and the cache refer to it."""
    if name == "minilm":
        from wsi_screen.networks.text.minilm import MiniLm

        return MiniLm()
    if name == "biomedclip":
        from wsi_screen.networks.text.biomedclip import BiomedClip

        return BiomedClip()
    if name.startswith("clip:"):
        from wsi_screen.networks.encoders.clip_text import ClipText

        return ClipText(name)
    raise ModelError(f"The text encoder {name!r} is not known. Upgrade wsi-screen.")


def shipped_path(encoder: str) -> Path:
    return bundled("models") / "lite" / f"{encoder}-embeddings.npz"


def embed(encoder: str, texts: Sequence[str]) -> np.ndarray:
    known = dict(_shipped(encoder))
    if missing := [(encoder, text) for text in dict.fromkeys(texts) if text not in known]:
        cached = _in_cache("SELECT text, vector FROM embedding WHERE encoder = ? AND text = ?", missing)
        known |= {text: np.frombuffer(vector, np.float32) for text, vector in cached}
    if new := [text for _, text in missing if text not in known]:
        known |= zip(new, compute(encoder, new), strict=True)
        rows = [(encoder, text, known[text].tobytes()) for text in new]
        _in_cache("INSERT OR IGNORE INTO embedding VALUES (?, ?, ?)", rows)
    return np.stack([known[text] for text in texts])


def embed_classes(
    encoder: str, names: Sequence[str], prompts: Sequence[Sequence[str]]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Names [C, D], prompts [C, M, D] padded with zeros, and the mask [C, M] of the real ones."""
    vectors = embed(encoder, [*names, *(prompt for group in prompts for prompt in group)])
    counts = np.array([len(group) for group in prompts])
    mask = np.arange(counts.max()) < counts[:, None]
    padded = np.zeros((*mask.shape, vectors.shape[1]), np.float32)
    padded[mask] = vectors[len(names) :]
    return vectors[: len(names)], padded, mask


def compute(encoder: str, texts: Sequence[str]) -> np.ndarray:
    try:
        model = load_encoder(encoder)
    except ModelError as error:
        raise ModelError(f"New text, such as {texts[0][:60]!r}, needs the text encoder. {error}") from None
    tokens = {text: model.tokens(text) for text in texts}
    found: dict[str, np.ndarray] = {}
    for count in sorted(set(map(len, tokens.values())), reverse=True):  # equal lengths need no padding
        alike = [text for text, ids in tokens.items() if len(ids) == count]
        if count > model.max_tokens:
            raise VocabularyError(
                f"The text starting {alike[0][:60]!r} is too long: {count} tokens, where the encoder reads "
                f"{model.max_tokens}. Split it into short prompts, one feature each."
            )
        for batch in (alike[start : start + _BATCH] for start in range(0, len(alike), _BATCH)):
            found |= zip(batch, model.encode(np.array([tokens[text] for text in batch])), strict=True)
    vectors = np.array([found[text] for text in texts], np.float32)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


@cache
def _shipped(encoder: str) -> dict[str, np.ndarray]:
    if not encoder.isalpha() or not shipped_path(encoder).exists():
        return {}
    with np.load(shipped_path(encoder)) as arrays:
        return dict(zip(arrays["texts"].tolist(), arrays["vectors"], strict=True))


def _in_cache(statement: str, rows: Sequence[tuple]) -> list[tuple]:
    """Runs `statement` for each row. The cache only saves time, so trouble with it is never an error."""
    try:
        cache_folder().mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(cache_folder() / "text-embeddings.sqlite", timeout=10)) as db, db:
            db.execute(_TABLE)
            return [found for row in rows for found in db.execute(statement, row)]
    except (OSError, sqlite3.Error) as cause:
        log.warning("The text cache in %s cannot be used (%s).", cache_folder(), cause)
        return []
