"""Several vocabularies as one list of classes, and which of them each label means."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from wsi_screen.errors import UsageError
from wsi_screen.training.datasets.images import LabelledImage
from wsi_screen.vocabulary.schema import CellClass, Vocabulary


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
        known = {
            label: self.index((rename or {}).get(label, label), image.path) for label in set(image.labels)
        }
        return np.array([known[label] for label in image.labels], np.int64)

    def domain_of(self, labels: np.ndarray) -> np.ndarray:
        """Which classes are in the vocabularies that best account for an image's labels."""
        cover = self._membership[:, np.unique(labels)].sum(axis=1)
        in_domain = self._membership[cover == cover.max()].any(axis=0)
        in_domain[labels] = True
        return in_domain
