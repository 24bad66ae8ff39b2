"""One vocabulary, ready to score the cells of one model: the model's matching, the rules, then lessons."""

import copy
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from wsi_screen.errors import VocabularyError
from wsi_screen.heads.adapter import AdapterMatcher
from wsi_screen.heads.cells import with_heads
from wsi_screen.heads.head import Head
from wsi_screen.heads.matcher import Matcher
from wsi_screen.heads.words import GlossaryMatcher, reads_glossary
from wsi_screen.networks.spec import ModelSpec
from wsi_screen.query.rules import Rules, as_matched, with_unexplained
from wsi_screen.query.teach.lessons import Lessons, check_taught_with
from wsi_screen.query.trust import class_trust
from wsi_screen.store.regions import Regions
from wsi_screen.store.table import Table
from wsi_screen.vocabulary.lessons import SlideLessons
from wsi_screen.vocabulary.loading import bank, bank_names
from wsi_screen.vocabulary.schema import CellClass, Vocabulary


def _matcher_for(head: Head) -> type[Matcher]:
    if head.spec.architecture != "morph":
        return Matcher
    return GlossaryMatcher if reads_glossary(head) else AdapterMatcher


def _for_boxes(classes: Sequence[CellClass], spec: ModelSpec) -> list[CellClass]:
    """Without the banks' criteria for classes that a dense model learned, which would only hide findings."""
    stock = {(c.text_for(spec.architecture), c.where) for name in bank_names() for c in bank(name).classes}
    texts = [c.text_for(spec.architecture) for c in classes]
    return [
        replace(c, where=()) if spec.was_trained_on(text) and (text, c.where) in stock else c
        for c, text in zip(classes, texts, strict=True)
    ]


class Scorer:
    """Picklable, so that a cohort's vocabulary is embedded once."""

    def __init__(
        self,
        head: Head,
        vocabulary: Vocabulary,
        *,
        use_names: bool = True,
        flag_atypia: bool = True,
    ) -> None:
        """With `flag_atypia`, a model that measures atypia adds the class `Atypical, unexplained`."""
        spec = head.spec
        check_taught_with(vocabulary, head)
        self.head = head.without_adapter()  # which would be most of what is sent to a worker
        self.vocabulary = vocabulary.for_architecture(spec.architecture)
        if not self.vocabulary.classes:
            raise VocabularyError(
                f"{vocabulary.name}: no class is for {spec.architecture}. See their `models`."
            )
        if flag_atypia and not spec.is_dense:
            self.vocabulary = with_unexplained(self.vocabulary, head)
        self.classes = classes = self.vocabulary.classes
        self.matcher = (head.matcher_type or _matcher_for(head))(
            head, [as_matched(c, spec) for c in classes], use_names
        )
        self.rules = Rules(
            _for_boxes(classes, spec) if head.has_cells else classes, self.matcher, spec, head.columns
        )
        self.is_trained = self.matcher.is_trained
        self.lessons = Lessons(self.vocabulary, self.is_trained, spec.embedding_channels)
        self._taught = [(index, c.lesson) for index, c in enumerate(classes) if c.lesson]
        if any(len(lesson.weights) != spec.embedding_channels for _, lesson in self._taught):
            raise VocabularyError(f"{vocabulary.name}: a lesson is damaged. Teach it again with --examples.")
        self._lesson_weights = np.array([lesson.weights for _, lesson in self._taught], np.float32)
        self.width = self.matcher.width + len(self._taught)

    @cached_property
    def trust(self) -> list[str]:
        return class_trust(self.vocabulary, self.head.spec, self.rules, self.lessons)

    @property
    def not_screened(self) -> list[str | None]:
        """For each class, why it can take no cells, or None."""
        return [None if self.lessons.members[k] else why for k, why in enumerate(self.rules.obstacles)]

    def with_lessons(self, lessons: Iterable[SlideLessons]) -> "Scorer":
        """The same words, so that what `match` gave holds for both."""
        other = copy.copy(self)
        vars(other).pop("trust", None)
        other.vocabulary = replace(self.vocabulary, lessons=tuple(lessons))
        other.lessons = Lessons(other.vocabulary, self.is_trained, self.head.spec.embedding_channels)
        return other

    def on(self, device: str) -> "Scorer":
        """The same, matching with PyTorch on `device`."""
        from wsi_screen.heads.device_matcher import DeviceMatcher

        other = copy.copy(self)
        other.matcher = DeviceMatcher(self.matcher, device)
        return other

    def match(self, regions: Regions) -> np.ndarray:
        """[regions, width]: all that is needed of one tile's features. The rest works on the whole table."""
        if not self._taught:
            return self.matcher.match(regions)
        learned = self.head.embedding(regions.features(), regions.level) @ self._lesson_weights.T
        return np.hstack([self.matcher.match(regions), learned])

    def conclude(self, matched: np.ndarray, cells: Table) -> np.ndarray:
        """Scores [cells, classes] from 0 to 1, from what `match` gave for the cells. `lessons` act next."""
        by_text, learned = np.hsplit(matched, [self.matcher.width])
        logits = self.matcher.weigh(self.matcher.logits(by_text, cells), cells)
        for column, (index, lesson) in enumerate(self._taught):
            logits[:, index] = lesson.text_weight * logits[:, index] + learned[:, column] + lesson.bias
        scores = self.matcher.scores(logits, cells)
        # A region has no measurements until it has been merged into a box.
        return scores * self.rules.by_words if self.head.spec.is_dense else self.rules.applied(scores, cells)

    def scores(self, regions: Regions) -> np.ndarray:
        """For one whole tile, unmerged, and so without groups."""
        mpp, alone = np.full(2, self.head.spec.mpp), Table.of(regions).add(group_size=np.ones(len(regions)))
        cells = with_heads(alone, self.head, mpp, lambda function, _: function(regions))
        scores = self.conclude(self.match(regions), cells)
        if not self.lessons:
            return scores
        embedding = self.head.embedding(regions.features(), regions.level)
        return self.lessons.corrected(scores, embedding, regions.objectness)
