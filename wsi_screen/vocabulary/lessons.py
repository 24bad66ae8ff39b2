"""What users taught, as a vocabulary keeps it: their decisions slide by slide, and the cells behind them.

Nothing fitted is kept. So lessons add up in any order, each can be withdrawn, and none needs its slide again.
"""

import base64
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from wsi_screen.vocabulary.document import Node

NOT_A_FINDING = "Not a finding"
"""The label that Reject gives. The cell leaves every flagged class."""

MAX_DECISIONS = 20_000
MAX_EXAMPLES = 1500
"""With both limits reached, the file is still within the size that a vocabulary may have."""
_TEXTS = ("table", "embedding", "embedding_id", "fingerprint")


@dataclass(frozen=True)
class Example:
    """A decided cell, as the model saw it before any decision."""

    cell: str
    embedding: bytes
    """Little-endian float32, as are the other vectors here."""
    scores: Mapping[str, float]
    """By class, leaving out those near zero."""
    cell_score: float
    was: str | None
    """The class that it had."""
    reach: float
    """The squared distance within which its slide's cells are near it, where the slide's variance is 1."""
    atypia: float | None = None
    """None if the model measures none, and in format 2."""


@dataclass(frozen=True)
class SlideLessons:
    """Of one table of one slide."""

    slide: str
    decisions: Mapping[str, tuple[str, ...]]
    """Cell ids by label."""
    examples: tuple[Example, ...] = ()
    mean: bytes = b""
    variance: bytes = b""
    """Of the embeddings of the slide's cells, which give distances their scale."""
    table: str = "cells"
    embedding: str = ""
    embedding_id: str = ""
    """The name of the embedding that was taught, and what made it. Both are empty for the model's own."""
    fingerprint: str = ""
    places: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    """With the slide's fingerprint, these find the decided cells again after a change of weights."""


def labels_by_cell(lessons: Iterable[SlideLessons]) -> dict[str, list[str]]:
    """For each decided cell, its class or the classes that it was rejected from, as `Not CLASS`."""
    labels = defaultdict(list)
    for slide in lessons:
        for label, cells in slide.decisions.items():
            for cell in cells:
                labels[cell].append(label)
    return dict(labels)


def unnamed(lessons: Iterable[SlideLessons]) -> tuple[SlideLessons, ...]:
    """For a slide's own folder, which may be shared and must not name other patients' slides."""
    return tuple(replace(slide, slide=f"slide {number}") for number, slide in enumerate(lessons, 1))


def packed(vector: np.ndarray) -> bytes:
    return vector.astype("<f4").tobytes()


def unpacked(vectors: Iterable[bytes]) -> np.ndarray:
    return np.stack([np.frombuffer(vector, "<f4") for vector in vectors])


def lessons_document(lessons: Iterable[SlideLessons]) -> list[dict[str, Any]]:
    return [
        {
            "slide": slide.slide,
            **{key: getattr(slide, key) for key in _TEXTS if getattr(slide, key)},
            "decisions": {label: list(cells) for label, cells in slide.decisions.items()},
            "places": {cell: f"{x:.1f} {y:.1f}" for cell, (x, y) in slide.places.items()},
            "mean": _text(slide.mean),
            "variance": _text(slide.variance),
            "examples": [
                vars(e) | {"embedding": _text(e.embedding), "scores": dict(e.scores)} for e in slide.examples
            ],
        }
        for slide in lessons
    ]


def parse_lessons(node: Node) -> tuple[SlideLessons, ...]:
    lessons = []
    for item in node.value if isinstance(node.value, list) else [node]:
        try:
            lessons.append(_slide_lessons(_plain(item)))
        except (AttributeError, KeyError, TypeError, ValueError) as cause:
            raise item.error(
                f"this slide's lessons are damaged ({cause!r}). Remove them, and teach its decisions again."
            ) from None
    return tuple(lessons)


def _slide_lessons(entry: Any) -> SlideLessons:
    mean, variance = _vector(entry["mean"]), _vector(entry["variance"])
    examples = tuple(
        Example(
            str(e["cell"]),
            _vector(e["embedding"]),
            {name: _number(score, 1) for name, score in dict(e["scores"]).items()},
            _number(e["cell_score"], 1),
            str(e["was"]) or None,
            _number(e["reach"], 1e12),
            _number(e["atypia"], 1) if e.get("atypia") else None,
        )
        for e in entry["examples"]
    )
    unpacked([mean, variance, *(e.embedding for e in examples)])  # refuses vectors of different lengths
    if any(cells and not isinstance(cells, list) for cells in dict(entry["decisions"]).values()):
        raise ValueError("a label has no list of ids")
    decisions = {label: tuple(map(str, cells)) for label, cells in dict(entry["decisions"]).items() if cells}
    places = {cell: _point(text) for cell, text in dict(entry.get("places") or {}).items()}
    texts = {key: str(entry[key]) for key in _TEXTS if key in entry}
    return SlideLessons(str(entry["slide"]), decisions, examples, mean, variance, places=places, **texts)


def _point(text: str) -> tuple[float, float]:
    x, y = np.asarray_chkfinite(text.split(), float).tolist()
    return x, y


def _plain(node: Node) -> Any:
    if isinstance(node.value, tuple):
        return {key.value: _plain(value) for key, value in node.value}
    return [_plain(item) for item in node.value] if isinstance(node.value, list) else node.value


def _text(vector: bytes) -> str:
    return base64.b64encode(vector).decode()


def _vector(text: str) -> bytes:
    vector = base64.b64decode(text)
    if not vector or not np.isfinite(unpacked([vector])).all():
        raise ValueError("a vector is empty or not finite")
    return vector


def _number(text: str, most: float) -> float:
    if not 0 <= (number := float(text)) <= most:
        raise ValueError(f"{text} is out of range")
    return number
