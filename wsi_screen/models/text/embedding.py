"""Unit-length embeddings: shipped, else cached on disk, else computed."""

import logging
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path
from typing import Protocol

import numpy as np

from wsi_screen.errors import ModelError, VocabularyError
from wsi_screen.paths import bundled, cache_folder

log = logging.getLogger(__name__)


class TextEncoder(Protocol):
    max_tokens: int

    def count_tokens(self, text: str) -> int: ...
    def encode(self, texts: Sequence[str]) -> np.ndarray: ...


@cache
def load_encoder(name: str) -> TextEncoder:
    """A name stands for one pinned revision for good, since stores and the cache refer to it."""
    if name == "minilm":
        from wsi_screen.models.text.minilm import MiniLm

        return MiniLm()
    if name == "biomedclip":
        from wsi_screen.models.text.biomedclip import BiomedClip

        return BiomedClip()
    raise ModelError(f"The text encoder {name!r} is not known. Upgrade wsi-screen.")


def shipped_path(encoder: str) -> Path:
    return bundled("models") / "lite" / f"{encoder}-embeddings.npz"


def embed(encoder: str, texts: Sequence[str]) -> np.ndarray:
    known = dict(_shipped(encoder))
    if missing := [text for text in dict.fromkeys(texts) if text not in known]:
        known |= _from_cache(encoder, missing)
    if missing := [text for text in missing if text not in known]:
        computed = dict(zip(missing, compute(encoder, missing), strict=True))
        with _database() as database, database:
            rows = [(encoder, text, vector.tobytes()) for text, vector in computed.items()]
            database.executemany("INSERT OR IGNORE INTO embedding VALUES (?, ?, ?)", rows)
        known |= computed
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
    for text in texts:
        if (count := model.count_tokens(text)) > model.max_tokens:
            raise VocabularyError(
                f"The text starting {text[:60]!r} is too long: {count} tokens, where the encoder reads "
                f"{model.max_tokens}. Split it into short prompts, one feature each."
            )
    vectors = model.encode(texts).astype(np.float32)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


@cache
def _shipped(encoder: str) -> dict[str, np.ndarray]:
    if not shipped_path(encoder).exists():
        return {}
    with np.load(shipped_path(encoder)) as arrays:
        return dict(zip(arrays["texts"].tolist(), arrays["vectors"], strict=True))


def _from_cache(encoder: str, texts: Sequence[str]) -> dict[str, np.ndarray]:
    found = {}
    query = "SELECT vector FROM embedding WHERE encoder = ? AND text = ?"
    with _database() as database:
        for text in texts:
            if row := database.execute(query, (encoder, text)).fetchone():
                found[text] = np.frombuffer(row[0], np.float32)
    return found


@contextmanager
def _database() -> Iterator[sqlite3.Connection]:
    """The cache only saves time, so trouble with it is never an error."""
    table = "CREATE TABLE IF NOT EXISTS embedding (encoder, text, vector, PRIMARY KEY (encoder, text))"
    try:
        cache_folder().mkdir(parents=True, exist_ok=True)
        connection = sqlite3.connect(cache_folder() / "text-embeddings.sqlite", timeout=10)
        connection.execute(table)
    except (OSError, sqlite3.Error):
        connection = sqlite3.connect(":memory:")
        connection.execute(table)
    with closing(connection):
        try:
            yield connection
        except sqlite3.Error as cause:
            log.warning("The text cache in %s cannot be used (%s).", cache_folder(), cause)
