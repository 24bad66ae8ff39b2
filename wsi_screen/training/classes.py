"""The classes of a recipe, and which of them each label means."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from wsi_screen.datasets.images import LabelledImage
from wsi_screen.errors import UsageError
from wsi_screen.training.recipe import Recipe, Source
from wsi_screen.vocabulary.loading import load_vocabulary
from wsi_screen.vocabulary.schema import CellClass, Vocabulary


class Classes:
    """Several vocabularies as one list. A class belongs to every vocabulary that lists it."""

    def __init__(self, recipe: Recipe) -> None:
        parts = [load_vocabulary(name).for_architecture(recipe.architecture) for name in recipe.vocabulary]
        by_text: dict[str, CellClass] = {}
        for cell_class in (c for part in parts for c in part.classes):
            by_text.setdefault(cell_class.text_for(recipe.architecture), cell_class)
        self.vocabulary = replace(parts[0], classes=tuple(by_text.values()))
        self.texts = list(by_text)
        self.membership = np.array([self._members(part, recipe.architecture) for part in parts])
        """[vocabularies, classes]."""

    def __len__(self) -> int:
        return len(self.texts)

    def index(self, label: str, where: object) -> int:
        index = self.vocabulary.index_of(label)
        if index is None:
            raise UsageError(
                f"{where}: the label {label!r} is in no vocabulary of the recipe. Add it as a class or an "
                "alias, or map it with `rename`."
            )
        return index

    def of(self, image: LabelledImage, source: Source) -> np.ndarray:
        return np.array([self.index(source.rename.get(x, x), source.labels) for x in image.labels], np.int64)

    def domain_of(self, labels: Sequence[int] | np.ndarray) -> np.ndarray:
        """The classes of the vocabularies that best account for these labels."""
        cover = self.membership[:, np.unique(labels).astype(int)].sum(axis=1)
        in_domain = self.membership[cover == cover.max()].any(axis=0)
        in_domain[np.asarray(labels, int)] = True
        return in_domain

    def _members(self, part: Vocabulary, architecture: str) -> list[bool]:
        texts = {c.text_for(architecture) for c in part.classes}
        return [text in texts for text in self.texts]
