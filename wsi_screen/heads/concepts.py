"""How well cells and groups bear out what a phrase means, from 0 to 1."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from wsi_screen.geometry.groups import pooled
from wsi_screen.heads.atypia import sigmoid
from wsi_screen.heads.traits import architecture_traits
from wsi_screen.networks.spec import ModelSpec
from wsi_screen.store.table import Table
from wsi_screen.vocabulary.lexicon import Feature
from wsi_screen.vocabulary.reading import Joined, Meaning, Phrase, features_of, kinds_of, read
from wsi_screen.vocabulary.schema import CellClass

_TRUST = {
    **dict.fromkeys(("nucleus_um", "elongation", "irregularity"), "nucleus_trust"),
    **dict.fromkeys(("darkness", "hyperchromasia", "texture"), "nucleus_trust"),
    **dict.fromkeys(("cell_elongation", "cell_irregularity", "eccentricity"), "has_cell"),
    **dict.fromkeys(("cell_um", "density", "warmth", "granularity"), "has_cytoplasm"),
}
"""How far each trait could be measured. In a dark clump, the "cytoplasm" is other cells' nuclei.

The N:C ratio is not doubted, or it would miss the high-grade cells that lie in crowds.
"""
ANY_GROUP = "group of cells"
_UNKNOWN = 0.3
"""The fit of what could not be measured. It ranks below a cell that is seen to fit, and above a misfit."""


def fit(
    meaning: Meaning, probability: Callable[[Feature], np.ndarray], *, is_bound: bool = False
) -> np.ndarray:
    """All parts must hold, so probabilities multiply. The root keeps a long description from scoring 0.

    With `is_bound`, the probabilities are the highest possible, and so is the result.
    """
    if isinstance(meaning, Feature):
        return probability(meaning)
    values = [fit(part, probability, is_bound=is_bound) for part in meaning.parts]
    if meaning.how == "not":
        return np.ones_like(values[0]) if is_bound else 1 - values[0]
    if meaning.how == "any":
        return np.sum(values, axis=0).clip(max=1) if kinds_of(meaning) else np.max(values, axis=0)
    is_kind = [bool(kinds_of(part)) for part in meaning.parts]
    root = max(1, is_kind.count(False)) ** -0.5
    return np.prod([v if kind else v**root for v, kind in zip(values, is_kind, strict=True)], axis=0)


class CellConcepts:
    """The probability of each feature for the cells of a table. That of groups is their group's."""

    def __init__(self, cells: Table, spec: ModelSpec) -> None:
        self._cells, self._options = cells, spec.options
        self._probabilities: dict[Feature, np.ndarray] = {}
        self._columns: dict[str, np.ndarray] = {}

    def __call__(self, feature: Feature) -> np.ndarray:
        if feature not in self._probabilities:
            self._probabilities[feature] = self._probability(feature).astype(np.float32, copy=False)
        return self._probabilities[feature]

    def _probability(self, feature: Feature) -> np.ndarray:
        if feature.table == "groups":
            is_member = self._column("group_size") > 1
            if feature.name == ANY_GROUP or "head.architecture" not in self._cells:
                return np.where(is_member, 0.85, 0.15)
            traits = dict(zip(architecture_traits(), self._column("architecture").T, strict=True))
            return is_member * _of_groups(feature, Table(traits, "groups"))
        if feature.classes:
            return self._column("head.kinds")[:, np.isin(self._options["classes"], feature.classes)].sum(
                axis=1
            )
        probability = self._learned(feature.learned, feature.degree)
        if probability is None:
            probability = self._measured(feature) if feature.trait else np.zeros(len(self._cells))
        if (in_leukocytes := self._learned(feature.in_leukocytes, feature.degree)) is None:
            return probability
        return probability + self._column("head.leukocyte") * (in_leukocytes - probability)

    def _measured(self, feature: Feature) -> np.ndarray:
        probability = _within(self._column(str(feature.trait)), feature)
        trust = self._column(_TRUST[feature.trait]) if feature.trait in _TRUST else 1
        return probability + (1 - trust) * _UNKNOWN * (1 - 2 * probability)  # towards a half

    def _learned(self, names: Sequence[str], degree: int) -> np.ndarray | None:
        """The values of one `COLUMN:VALUE` attribute exclude each other."""
        attributes = self._options["attributes"]
        if not names or not {*names} <= {*attributes}:
            return None
        column, _, value = names[0].partition(":")
        rivals = [name for name in attributes if name.partition(":")[0] == column]
        probabilities = sigmoid(self._column("head.attribute_logits")[:, np.isin(attributes, rivals)])
        probability = probabilities[:, np.isin(rivals, names)].sum(axis=1)
        if value and rivals[1:]:
            probability /= probabilities.sum(axis=1).clip(1e-12)
        return probability ** (1 + max(degree, 0))

    def _column(self, name: str) -> np.ndarray:
        if name not in self._columns:
            stored = next(n for n in (f"head.{name}", f"trait.{name}", name) if n in self._cells)
            self._columns[name] = self._cells[stored]
        return self._columns[name]


def group_fit(meaning: Meaning, groups: Table, cells: Table, spec: ModelSpec) -> np.ndarray:
    """A feature of cells holds for a group as far as it does for its members, on average."""
    members = cells[cells["group"] >= 0]
    of_members, is_empty = CellConcepts(members, spec), groups["nuclei"] == 0

    def probability(feature: Feature) -> np.ndarray:
        if feature.table == "groups":
            return _of_groups(feature, groups)
        return np.where(is_empty, _UNKNOWN, pooled(of_members(feature), members["group"], len(groups)))

    return fit(meaning, probability)


def architecture(classes: Sequence[CellClass], groups: Table) -> np.ndarray:
    """[groups, classes] from -1 to 1: the fit of the best of a class's phrases on architecture, else 0."""
    result = np.zeros((len(groups), len(classes)), np.float32)
    for index, cell_class in enumerate(classes if len(groups) else ()):
        phrases = (phrase for prompt in cell_class.prompts for phrase in read(prompt, cell_class.glossary))
        meanings = filter(None, (_of_architecture(phrase.meaning) for phrase in phrases))
        if fits := [fit(meaning, lambda feature: _of_groups(feature, groups)) for meaning in meanings]:
            result[:, index] = 2 * np.max(fits, axis=0) - 1
    return result


def as_seen_by(spec: ModelSpec, phrase: Phrase) -> Phrase:
    """The phrase, or its refusal if it needs a class or an attribute that this model has not learned."""
    known = {*spec.options["classes"], *spec.options["attributes"]}
    for feature in features_of(phrase.meaning) if phrase.meaning else ():
        attributes = (feature.learned, feature.in_leukocytes)
        if not (feature.trait or known & {*feature.classes} or any(a and known >= {*a} for a in attributes)):
            return replace(phrase, meaning=None, cause=f"{spec.name} has not learned {feature.name!r}")
    return phrase


def _of_architecture(meaning: Meaning | None) -> Meaning | None:
    """Without what it says of the members."""
    if not isinstance(meaning, Joined):
        return meaning if meaning and meaning.table == "groups" else None
    parts = tuple(filter(None, map(_of_architecture, meaning.parts)))
    return Joined(meaning.how, parts) if parts else None


def _of_groups(feature: Feature, groups: Table) -> np.ndarray:
    probability = np.nan_to_num(_within(groups[str(feature.trait)].astype(np.float32), feature), nan=_UNKNOWN)
    if feature.trait in ("crowding", "nuclei") and feature.high == np.inf:
        # In the most crowded groups, few of the nuclei can be told apart.
        hidden = np.nan_to_num(groups["sheet"] * sigmoid((groups["density"] - 0.5) / 0.05))
        return np.maximum(probability, 0.8 * hidden)
    return probability


def _within(values: np.ndarray, feature: Feature) -> np.ndarray:
    """Truth never levels off, so that a search can still rank the truest cells."""
    margin = np.minimum(values - feature.low, feature.high - values) / feature.soft
    if feature.degree:
        margin = margin - 2 if feature.degree > 0 else np.minimum(margin + 1, 3 - margin)
    return sigmoid(np.where(margin > 0, 1.5 * np.arcsinh(margin), 3 * np.arcsinh(margin / 2)))
