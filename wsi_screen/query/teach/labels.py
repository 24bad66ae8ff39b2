"""What a decision's label says about a vocabulary's classes."""

from collections.abc import Iterable
from typing import NamedTuple

from wsi_screen.qupath import class_key, is_ignored, parents_of
from wsi_screen.vocabulary.lessons import NOT_A_FINDING
from wsi_screen.vocabulary.schema import REJECTED_PREFIX, ROLES, Vocabulary

UNASSIGNED = "unassigned"


class Meaning(NamedTuple):
    member: int | None
    """The class that the cell is of, and then of no other."""
    denied: tuple[int, ...] = ()
    """Otherwise, the classes that it is not of."""


def meaning_of(label: str, vocabulary: Vocabulary) -> Meaning | None:
    """None if the label speaks of a class that the vocabulary lacks."""
    if found := vocabulary.meaning_of(label):
        index, is_member = found
        return Meaning(index) if is_member else Meaning(None, (index,))
    if is_not_a_finding(label):
        return Meaning(None, tuple(k for k, c in enumerate(vocabulary.classes) if c.is_flagged))
    return None


def is_not_a_finding(label: str) -> bool:
    return class_key(label) == class_key(NOT_A_FINDING)


def spelled(label: str, vocabulary: Vocabulary) -> str:
    """The label under its class's own name, if it has a class."""
    if found := vocabulary.meaning_of(label):
        return ("" if found[1] else REJECTED_PREFIX) + vocabulary.classes[found[0]].name
    return NOT_A_FINDING if is_not_a_finding(label) else label


def role_of(label: str, vocabulary: Vocabulary, given: str | None = None) -> str:
    """A class's own role outranks the one given. With neither, nothing makes a label abnormal unasked."""
    if (index := vocabulary.index_of(label)) is not None:
        return vocabulary.classes[index].role
    if given:
        return given
    for parent in parents_of(label):
        if (index := vocabulary.index_of(parent)) is not None:
            return vocabulary.classes[index].role
        if class_key(parent) in ROLES:
            return class_key(parent)
    return "background" if is_ignored(label) else UNASSIGNED


def standing(labels: Iterable[str], vocabulary: Vocabulary) -> list[str]:
    """Which of one cell's labels, oldest first, still hold.

    `Not CLASS` replaces only the class that it denies. Any other label replaces all that was said before.
    """
    kept: list[str] = []
    for later in labels:
        earlier = kept if vocabulary.is_rejection(later) and not is_not_a_finding(later) else []
        kept = [label for label in earlier if later not in (label, REJECTED_PREFIX + label)] + [later]
    return kept
