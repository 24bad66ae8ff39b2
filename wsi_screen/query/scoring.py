"""Stage II for one model and one vocabulary: a tile's regions in, scores between 0 and 1 out."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from wsi_screen.errors import VocabularyError
from wsi_screen.models.head import Head
from wsi_screen.models.spm import PromptBank, Terms
from wsi_screen.models.text.embedding import embed_classes
from wsi_screen.store.regions import Regions
from wsi_screen.vocabulary.schema import CellClass, Vocabulary

TRAINED, EXAMPLES, TEXT_ONLY = "trained", "examples", "text-only"
_BEST_PROMPTS = 3
_PLACEHOLDER = "Debris"


def sigmoid(logits: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-logits.clip(-60, 60)))


@dataclass(frozen=True)
class Explanation:
    terms: dict[str, float]
    """What each part adds to the logit."""
    prompts: list[str]


class Scorer:
    """Picklable, so that a cohort's vocabulary is embedded once."""

    def __init__(self, head: Head, vocabulary: Vocabulary, *, use_names: bool = True) -> None:
        spec = head.spec
        if vocabulary.taught_with not in (None, head.sha256):
            raise VocabularyError(
                f"{vocabulary.name} was taught on the features of another model, which mean nothing to "
                f"{spec.name}. Screen with that model, or teach the examples again on this store."
            )
        self.head = head.without_adapter()  # which would be most of what is sent to a worker
        self.vocabulary = vocabulary.for_architecture(spec.architecture)
        classes = self.vocabulary.classes
        if not classes:
            raise VocabularyError(
                f"{vocabulary.name}: no class is for {spec.architecture}. See their `models`."
            )
        names = [c.text_for(spec.architecture) for c in classes]
        self.prompts = [c.prompts or (name,) for c, name in zip(classes, names, strict=True)]
        # A class known by its examples alone ignores its text, so it needs no encoder.
        spoken = [_PLACEHOLDER if c.is_wordless else name for c, name in zip(classes, names, strict=True)]
        prompts = [c.prompts or (name,) for c, name in zip(classes, spoken, strict=True)]
        of_names, of_prompts, mask = embed_classes(spec.text_encoder, spoken, prompts)
        self.bank = PromptBank(
            head.name_vectors(names, of_names), head.text_vectors(of_prompts), mask, spec.spm
        )
        self._folded = [head.fold(self.bank.vectors, level) for level in range(len(head.tensors["scale"]))]

        self.is_trained = np.array([spec.was_trained_on(name) for name in names])
        self.trust = [_trust(c, trained) for c, trained in zip(classes, self.is_trained, strict=True)]
        shape = (len(head.tensors["scale"]), len(classes), 1)
        self._scale, self._bias = (
            np.broadcast_to(head.tensors[k][:, None, None], shape).copy() for k in ("scale", "bias")
        )
        self.name_weight = np.full(shape[1:], use_names, np.float32)
        self._ceiling = np.ones(len(classes), np.float32)
        if scale := spec.text_only:
            self._scale[:, ~self.is_trained], self._bias[:, ~self.is_trained] = scale.scale, scale.bias
            self.name_weight[~self.is_trained] *= scale.name_weight
            self._ceiling[np.array(self.trust) == TEXT_ONLY] = scale.ceiling
        self._taught = [(index, c.lesson) for index, c in enumerate(classes) if c.lesson]
        if any(len(lesson.weights) != spec.embedding_channels for _, lesson in self._taught):
            raise VocabularyError(f"{vocabulary.name}: a lesson is damaged. Teach it again with --examples.")
        self._lesson_weights = np.array([lesson.weights for _, lesson in self._taught], np.float32)

    @property
    def classes(self) -> tuple[CellClass, ...]:
        return self.vocabulary.classes

    def scores(self, regions: Regions) -> np.ndarray:
        """[regions, classes]. `regions` must be one whole tile, which is the Top-P window."""
        return sigmoid(self.logits(regions)) * self._ceiling * regions.objectness[:, None]

    def logits(self, regions: Regions) -> np.ndarray:
        logits = self.text_logits(regions)
        if self._taught:
            learned = self.head.embedding(regions.features(), regions.level) @ self._lesson_weights.T
            for column, (index, lesson) in enumerate(self._taught):
                logits[:, index] = lesson.text_weight * logits[:, index] + learned[:, column] + lesson.bias
        return logits

    def text_logits(self, regions: Regions) -> np.ndarray:
        logits = np.empty((len(regions), len(self.classes)), np.float32)
        for level, rows, _, terms in self._match(regions):
            total = terms.total(self.head.spec.spm, name_weight=self.name_weight)
            logits[rows] = (total * self._scale[level] + self._bias[level]).T
        return logits

    def explain(self, regions: Regions, wanted: list[tuple[int, int]]) -> list[Explanation]:
        """Why each (row, class) of one tile scored as it did."""
        spm, by_level = self.head.spec.spm, {match[0]: match[1:] for match in self._match(regions)}
        from_examples = self.logits(regions) - self.text_logits(regions) if self._taught else None
        explanations = []
        for row, index in wanted:
            level = int(regions.table[row, 6])
            rows, similarity, terms = by_level[level]
            column, scale = row - rows.start, float(self._scale[level, index, 0])
            weights = (float(self.name_weight[index, 0]), spm.lambda1, spm.lambda2)
            parts = {
                label: scale * weight * float(term[index, column])
                for label, weight, term in zip(
                    ("name", "prototype", "best prompt"), weights, terms, strict=True
                )
            }
            parts["bias"] = float(self._bias[level, index, 0])
            if from_examples is not None:
                parts["examples"] = float(from_examples[row, index])
            own = similarity[len(self.classes) :, column].reshape(self.bank.mask.shape)[
                index, : len(self.prompts[index])
            ]
            explanations.append(
                Explanation(parts, [self.prompts[index][j] for j in np.argsort(-own)[:_BEST_PROMPTS]])
            )
        return explanations

    def _match(self, regions: Regions) -> Iterator[tuple[int, slice, np.ndarray, Terms]]:
        edges = np.searchsorted(regions.level, np.arange(len(self._folded) + 1))
        for level, folded in enumerate(self._folded):
            if edges[level] < edges[level + 1]:
                rows = slice(edges[level], edges[level + 1])
                similarity = regions[rows].similarity(*folded)
                yield level, rows, similarity, self.bank.match(similarity)


def _trust(cell_class: CellClass, is_trained: bool) -> str:
    if cell_class.lesson and cell_class.lesson.count:
        return EXAMPLES
    return TRAINED if is_trained else TEXT_ONLY
