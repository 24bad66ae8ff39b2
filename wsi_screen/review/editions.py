"""The versions of a vocabulary.

An edit or a lesson never changes a vocabulary. It makes another, whose key follows from its content. So a
link always shows the same thing, and any earlier version can be restored.
"""

import hashlib
import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from wsi_screen.errors import UsageError
from wsi_screen.files import tidy
from wsi_screen.query.rules import UNEXPLAINED
from wsi_screen.query.teach.keeping import untaught
from wsi_screen.query.teach.labels import is_not_a_finding
from wsi_screen.qupath import class_key
from wsi_screen.review.standing import stem_of
from wsi_screen.vocabulary.criteria import Criterion
from wsi_screen.vocabulary.loading import from_yaml
from wsi_screen.vocabulary.schema import CellClass, Vocabulary
from wsi_screen.vocabulary.writing import to_yaml


@dataclass(frozen=True)
class Edition:
    origin: str
    """The name of the results or the bank that it started from."""
    vocabulary: Vocabulary
    note: str = "As it was at first"
    withdrawn: Mapping[str, int] = field(default_factory=dict)
    """By label, the last act whose decisions are not to be taught."""
    learned: tuple[str, ...] = ()
    """The classes that learning made and nobody has edited. Each goes with its last example."""
    parent: "Edition | None" = field(default=None, compare=False, repr=False)
    kept_key: str = field(default="", compare=False)

    @cached_property
    def yaml(self) -> str:
        return to_yaml(self.vocabulary)

    @property
    def state(self) -> str:
        return json.dumps({"withdrawn": self.withdrawn, "learned": self.learned}, sort_keys=True)

    @cached_property
    def key(self) -> str:
        if self.kept_key:
            return self.kept_key
        digest = hashlib.sha256((self.yaml + self.state).encode(errors="replace")).hexdigest()
        return f"{self.origin}~{digest[:10]}"

    def then(self, vocabulary: Vocabulary, note: str, **state: Any) -> "Edition":
        """The next version. It is checked by reading back what would be saved."""
        name = f"{stem_of(self.vocabulary.name)}-{'examples' if vocabulary.lessons else 'edited'}"
        vocabulary = replace(vocabulary, name=name, is_complete=True)
        from_yaml(to_yaml(replace(vocabulary, lessons=())), name)
        parent = replace(self, parent=None, kept_key=self.key)
        return replace(self, vocabulary=vocabulary, note=note, parent=parent, kept_key="", **state)


def original(name: str, vocabulary: Vocabulary) -> Edition:
    return Edition(name, vocabulary)


def for_weights(edition: Edition, sha256: str) -> Edition:
    """The edition, or its words alone if it was taught on other weights. Learning then teaches it again."""
    if edition.vocabulary.taught_with in (None, sha256):
        return edition
    return edition.then(untaught(edition.vocabulary), "Without the lessons of another model")


def edited(
    edition: Edition,
    name: str,
    *,
    role: str,
    prompts: Sequence[str] = (),
    where: Sequence[Criterion] = (),
    is_new: bool = False,
) -> Edition:
    vocabulary, name = edition.vocabulary, tidy(name)
    classes, index = list(vocabulary.classes), vocabulary.index_of(name)
    refuse_reserved(name)
    if is_new and index is not None:
        raise UsageError(f"{classes[index].name!r} already goes by that name. Edit it, or choose another.")
    note = f"{'Added' if index is None else 'Edited'} {name}"
    if index is None:
        index, classes = len(classes), [*classes, CellClass(name)]
    groups = _regrouped(classes[index], [tidy(prompt) for prompt in prompts])
    classes[index] = replace(classes[index], role=role, prompts_by_attribute=groups, where=tuple(where))
    learned = tuple(other for other in edition.learned if other != classes[index].name)
    return edition.then(replace(vocabulary, classes=tuple(classes)), note, learned=learned)


def refuse_reserved(name: str) -> None:
    if is_not_a_finding(name) or class_key(name) == class_key(UNEXPLAINED.name):
        raise UsageError(f"{name!r} has a fixed meaning, and cannot be changed. Choose another class.")


def lessons_of(edition: Edition) -> list[dict[str, Any]]:
    cells, slides = Counter[str](), set()
    for lessons in edition.vocabulary.lessons:
        cells.update({label: len(ids) for label, ids in lessons.decisions.items()})
        slides |= {(label, lessons.slide) for label in lessons.decisions}
    spread = Counter(label for label, _ in slides)
    return [{"label": label, "cells": count, "slides": spread[label]} for label, count in cells.most_common()]


def _regrouped(cell_class: CellClass, prompts: list[str]) -> dict[str, tuple[str, ...]]:
    """An editor shows a plain list. Prompts that stay keep their attribute, such as `nucleus`."""
    groups = {
        attribute: tuple(prompt for prompt in group if prompt in prompts)
        for attribute, group in cell_class.prompts_by_attribute.items()
    }
    home = "other" if any(groups) else ""
    groups[home] = (*groups.get(home, ()), *(p for p in prompts if p not in cell_class.prompts))
    return {attribute: group for attribute, group in groups.items() if group}
