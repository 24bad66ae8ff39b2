"""Several vocabularies as one list of classes, and which of them each label means."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from wsi_screen.errors import UsageError
from wsi_screen.query.rules import UNEXPLAINED
from wsi_screen.qupath import class_key, parents_of
from wsi_screen.training.datasets.images import LabelledImage
from wsi_screen.vocabulary.lessons import NOT_A_FINDING
from wsi_screen.vocabulary.schema import FLAGGED_ROLES, REJECTED_PREFIX, CellClass, Vocabulary

NO_CLASS = -1


class Classes:
    """Classes with the same encoded text are one class, which belongs to every vocabulary that lists it."""

    def __init__(self, vocabularies: Sequence[Vocabulary], architecture: str) -> None:
        parts = [vocabulary.for_architecture(architecture) for vocabulary in vocabularies]
        by_text: dict[str, CellClass] = {}
        self.names: list[str] = []
        for part in parts:
            for cell_class in part.classes:
                text = cell_class.text_for(architecture)
                if known := by_text.get(text):
                    aliases = dict.fromkeys([*known.aliases, cell_class.name, *cell_class.aliases])
                    by_text[text] = replace(known, aliases=tuple(a for a in aliases if a != known.name))
                else:
                    by_text[text] = cell_class
                    is_taken = cell_class.name in self.names
                    self.names.append(f"{cell_class.name} ({part.name})" if is_taken else cell_class.name)
        self.vocabulary = replace(parts[0], classes=tuple(by_text.values()))
        self.texts = list(by_text)
        self._membership = np.array(
            [np.isin(self.texts, [c.text_for(architecture) for c in p.classes]) for p in parts]
        )

    def __len__(self) -> int:
        return len(self.texts)

    def index(self, label: str, where: object) -> int:
        index = self.vocabulary.index_of(label)
        if index is None:
            raise UsageError(
                f"{where}: the label {label!r} is in no vocabulary. Add it as a class, or as an alias of one."
            )
        return index

    def of(self, image: LabelledImage, rename: Mapping[str, str] | None = None) -> np.ndarray:
        """Each mark's class, or `NO_CLASS` where a reviewer only said what it is not."""
        targets = self.targets(image, rename)
        return np.where((targets == 1).any(axis=1), (targets == 1).argmax(axis=1), NO_CLASS)

    def targets(self, image: LabelledImage, rename: Mapping[str, str] | None = None) -> np.ndarray:
        """[marks, classes]: 1 where a mark is of the class, 0 where it is not, and NaN where nobody said."""
        known = {name: self._target((rename or {}).get(name, name), image.path) for name in set(image.labels)}
        return np.array([known[label] for label in image.labels], np.float32).reshape(-1, len(self))

    def _target(self, label: str, where: object) -> np.ndarray:
        vocabulary, numbers = self.vocabulary, np.arange(len(self))
        is_flagged = np.array([cell_class.role in FLAGGED_ROLES for cell_class in vocabulary.classes])
        for name in (label, *parents_of(label)):  # `Neutrophil: Positive` is a neutrophil
            if meaning := vocabulary.meaning_of(name):
                index, is_one = meaning
                return numbers == index if is_one else np.where(numbers == index, 0, np.nan)
        if class_key(label) == class_key(NOT_A_FINDING):
            return np.where(is_flagged, 0, np.nan)
        if class_key(label) == class_key(UNEXPLAINED.name):
            return np.where(is_flagged, np.nan, 0)
        if class_key(label) == class_key(REJECTED_PREFIX + UNEXPLAINED.name):
            return self._target(NOT_A_FINDING, where)
        if vocabulary.is_rejection(label):
            raise UsageError(
                f"{where}: {label!r} rejects a class that is in no vocabulary. Add the one that the slide "
                "was reviewed with, or remove those rows."
            )
        return numbers == self.index(label, where)

    def domain_of(self, labels: np.ndarray) -> np.ndarray:
        """Which classes are in the vocabularies that best account for an image's labels."""
        labels = np.unique(labels[labels != NO_CLASS])
        cover = self._membership[:, labels].sum(axis=1)
        in_domain = self._membership[cover == cover.max()].any(axis=0)
        in_domain[labels] = True
        return in_domain
