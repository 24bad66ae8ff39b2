"""Stage II for morph: a trained class by its head, and any other by the features that its prompts name."""

from collections.abc import Callable, Hashable, Sequence
from functools import cache, partial

import numpy as np

from wsi_screen.heads.atypia import LOGIT_SCALE, logit, sigmoid
from wsi_screen.heads.concepts import ANY_GROUP, CellConcepts, as_seen_by, fit
from wsi_screen.heads.head import Head
from wsi_screen.heads.lesions import Lesions
from wsi_screen.heads.matcher import Matcher
from wsi_screen.networks.spec import ModelSpec
from wsi_screen.qupath import class_key
from wsi_screen.store.table import Table
from wsi_screen.vocabulary.lexicon import Feature, lexicon
from wsi_screen.vocabulary.reading import (
    Meaning,
    Phrase,
    features_of,
    is_about_groups,
    joined,
    kinds_of,
    read,
)
from wsi_screen.vocabulary.schema import CellClass

_PROMPT_WEIGHT = 0.1
"""The say that a trained class's prompts have beside its head. They can only raise its score."""
_MOST_KEPT = 24
_MOST_SAY = 3.0
"""One prompt of many must not decide a class, since few cells show all that a textbook lists."""


def reads_glossary(head: Head) -> bool:
    """If not, words go through the model's text encoder."""
    return head.has_heads and not {"name_bias", "ranges"} <= head.tensors.keys()


class GlossaryMatcher(Matcher):
    """A class's logit is the sum of its prompts' over the root of their number.

    That is SPM's prototype term, for prompts that are orthogonal and all kept.
    """

    rising_channels = None

    def __init__(self, head: Head, classes: Sequence[CellClass], use_names: bool = True) -> None:
        self.spec, self.width = (spec := head.spec), 0
        self.texts = [c.text_for(spec.architecture) for c in classes]
        self.is_trained = np.array([spec.was_trained_on(text) for text in self.texts])
        said = [
            [[as_seen_by(spec, phrase) for phrase in read(prompt, c.glossary)] for prompt in prompts]
            for c, text, is_trained in zip(classes, self.texts, self.is_trained, strict=True)
            for prompts in [c.prompts or (() if c.is_wordless or is_trained else (text,))]
        ]
        self.phrases = [list(dict.fromkeys(p for prompt in prompts for p in prompt)) for prompts in said]
        """For each class, what each of its phrases was read as."""
        self.meanings = [list(dict.fromkeys(filter(None, map(meaning_of, prompts)))) for prompts in said]
        self._said = [tuple(dict.fromkeys(map(_of_cells, m) if m[1:] else m)) for m in self.meanings]
        self.unread = [tuple(p.text for p in phrases if not p.meaning) for phrases in self.phrases]
        self.is_readable = self.is_trained | np.array([bool(meanings) for meanings in self.meanings])
        self.ceiling = np.where(self.is_trained, 1, spec.text_only.ceiling if spec.text_only else 1).astype(
            "f"
        )
        self._lesions = Lesions(spec, classes, self.ceiling)
        self.is_findable = self._lesions.is_findable

        self._is_background = [c.role == "background" for c in classes]
        self._is_named = self.is_trained & use_names
        rows = {class_key(text): row for row, text in enumerate(spec.trained_texts)}
        named = [rows[class_key(self.texts[index])] for index in np.flatnonzero(self._is_named)]
        self._names = head.tensors["names"][named] * head.tensors["scale"]
        self._name_bias = None
        """A fine-tuned model has one, and its names read the embedding too."""
        if "name_bias" in head.tensors:
            self._name_bias = head.tensors["name_bias"][named] * head.tensors["scale"]

    def logits(self, matched: np.ndarray, cells: Table) -> np.ndarray:
        concepts = CellConcepts(cells, self.spec)
        of_prompt = cache(lambda meaning: logit(fit(meaning, concepts)))

        def of_class(said: tuple[Meaning, ...]) -> np.ndarray:
            most = _MOST_SAY if said[1:] else np.inf
            shares = (of_prompt(meaning).clip(-most, most) / len(said) ** 0.5 for meaning in said)
            return sum(shares, np.zeros(len(cells), np.float32))

        logits = np.stack([_kept(cells, said, partial(of_class, said)) for said in self._said])
        if self._is_named.any():
            by_name = _kept(cells, self._names.tobytes(), partial(self._by_name, cells))
            logits[self._is_named] = by_name + _PROMPT_WEIGHT * logits[self._is_named].clip(0)
        return logits.T

    def _by_name(self, cells: Table) -> np.ndarray:
        odds = logit(_class_probabilities(cells, self.spec)) / LOGIT_SCALE
        of_classes, of_embedding = np.hsplit(self._names, [odds.shape[1]])
        if self._name_bias is None:
            return of_classes @ odds.T
        return of_classes @ odds.T + of_embedding @ cells["head.embedding"].T + self._name_bias[:, None]

    def weigh(self, matched: np.ndarray, cells: Table) -> np.ndarray:
        return self._lesions.bounded(matched, cells)

    def scores(self, logits: np.ndarray, cells: Table) -> np.ndarray:
        scores = sigmoid(logits) * self.ceiling * cells.objectness[:, None]
        for index in np.flatnonzero(~self._is_named).tolist():
            scores[:, index] *= self._subject(index, cells)
        return scores

    def _subject(self, index: int, cells: Table) -> np.ndarray | float:
        """How surely each cell is of the kind that a class's words are about."""
        meanings = self.meanings[index]
        if kinds := [name for meaning in meanings for name in kinds_of(meaning)]:
            is_kind = np.isin(self.spec.options["classes"], kinds).astype(np.float32)
            if not meanings[1:]:  # the one prompt has already said so
                return 1
            # The kind is learned, so the ceiling on words must not hand the cell to a less likely kind.
            return (cells["head.kinds"] @ is_kind / self.ceiling[index]).clip(max=1)
        if self._is_background[index] or any(map(_asks_for_leukocytes, meanings)):
            return 1 - cells["head.not_a_cell"]
        return cells["head.subject"]

    def bound(self, highest: np.ndarray) -> np.ndarray:
        """For a question: the best score of any cell whose `evidence` is at most a row of `highest`."""
        features = {name: column for column, name in enumerate(lexicon().features)}
        of_classes, (subject, cell_score) = highest[:, len(features) : -2], highest[:, -2:].T
        if self._name_bias is not None and self._is_named[0]:
            return cell_score

        def probability(feature: Feature) -> np.ndarray:
            return np.maximum(highest[:, features[feature.name]], feature.degree < 0)

        best = [fit(meaning, probability, is_bound=True) for meaning in self.meanings[0]]
        if self._is_named[0]:
            total = logit(of_classes[:, self._names[0].argmax()]) + _PROMPT_WEIGHT * np.maximum(
                sum(map(logit, best)), 0
            )
            return sigmoid(total) * cell_score
        is_free = any(kinds_of(meaning) or _asks_for_leukocytes(meaning) for meaning in self.meanings[0])
        return sum(best) * self.ceiling[0] * cell_score * (1 if is_free else subject)


def _kept(cells: Table, key: Hashable, compute: Callable[[], np.ndarray]) -> np.ndarray:
    values = cells.kept.pop(key, None)
    cells.kept[key] = values = compute() if values is None else values
    for oldest in list(cells.kept)[:-_MOST_KEPT]:
        cells.kept.pop(oldest, None)
    return values


def evidence(cells: Table, spec: ModelSpec) -> np.ndarray:
    """[cells, columns] from 0 to 1. An index keeps the highest of each in a cluster, for `bound`."""
    features = map(CellConcepts(cells, spec), lexicon().features.values())
    return np.column_stack(
        [*features, _class_probabilities(cells, spec), cells["head.subject"], cells.objectness]
    )


def _class_probabilities(cells: Table, spec: ModelSpec) -> np.ndarray:
    """The likeliest grade has all of the atypia, so that doubt about the grade hides no cell."""
    is_abnormal = np.isin(spec.options["classes"], spec.options["abnormal_classes"])
    return np.where(is_abnormal, cells["head.class_probabilities"], cells["head.kinds"])


def meaning_of(phrases: Sequence[Phrase]) -> Meaning | None:
    """What the phrases that were read say together."""
    meanings = [phrase.meaning for phrase in phrases if phrase.meaning]
    return joined("all", meanings) if meanings else None


def _of_cells(meaning: Meaning) -> Meaning:
    """Among a class's prompts, architecture says only that a cell is in a group. Groups weigh the rest."""
    is_architecture = all(feature.table == "groups" for feature in features_of(meaning))
    return lexicon().features[ANY_GROUP] if is_architecture and is_about_groups(meaning) else meaning


def _asks_for_leukocytes(meaning: Meaning) -> bool:
    """As "lobed nucleus" does."""
    return any(feature.leukocytes for feature in features_of(meaning, denied=False))
