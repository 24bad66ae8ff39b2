"""One round of teaching: decisions join a vocabulary's lessons, and the round says what came of it."""

import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from wsi_screen.errors import StoreError, UsageError
from wsi_screen.query.encoded import EncodedSlide
from wsi_screen.query.rules import with_unexplained
from wsi_screen.query.scoring import Scorer
from wsi_screen.query.teach.decisions import Decision
from wsi_screen.query.teach.describing import Study
from wsi_screen.query.teach.placing import Placed, place
from wsi_screen.qupath import class_key
from wsi_screen.vocabulary.lessons import (
    MAX_DECISIONS,
    MAX_EXAMPLES,
    SlideLessons,
    labels_by_cell,
    packed,
    unpacked,
)
from wsi_screen.vocabulary.schema import MAX_CLASSES, REJECTED_PREFIX, CellClass, Vocabulary

_ID_PREFIX = slice(0, -12)
"""The part of a cell's id that names its slide."""


@dataclass(frozen=True)
class ClassReport:
    name: str
    gained: int
    lost: int
    """Cells that entered and left the class in this round, on the slides that have lessons and were read."""
    members: int
    members_found: int
    """Examples of the class, and how many of them are given it when they are left out of the lessons."""
    others: int
    others_refused: int
    """Examples that are not of the class, and how many of them are kept out of it when left out."""

    def __str__(self) -> str:
        parts = [f"finds {self.members_found} of its {self.members}"] * bool(self.members)
        parts += [f"refuses {self.others_refused} of {self.others} others"] * bool(self.others)
        accuracy = f" On examples left out it {' and '.join(parts)}." if parts else ""
        return f"{self.name} gained {self.gained:,} cell(s) and lost {self.lost:,}.{accuracy}"


@dataclass(frozen=True)
class Round:
    vocabulary: Vocabulary
    learned: Mapping[str, int]
    """This round's decisions by label."""
    changed: int
    """Cells that changed class."""
    classes: list[ClassReport]
    """Those that have lessons, or that gained or lost cells."""
    notices: list[str]


def learn(
    vocabulary: Vocabulary,
    decisions: Sequence[Decision],
    slides: Mapping[str, EncodedSlide],
    min_score: float | None = None,
    *,
    drawn_on: str | None = None,
    uncropped: bool = False,
) -> Round:
    """Earlier lessons from any of `slides` are taken afresh, so they follow changes to the prompts."""
    placed = place(decisions, slides, drawn_on=drawn_on, uncropped=uncropped)
    head = _one_model(placed, slides, vocabulary).head
    vocabulary = replace(vocabulary.for_architecture(head.spec.architecture), taught_with=head.sha256)
    vocabulary, added = _with_classes(with_unexplained(vocabulary, head), placed)
    threshold = head.spec.min_score if min_score is None else min_score

    before = Scorer(head, vocabulary)
    untaught = before.with_lessons(())
    studies = _studies([*vocabulary.lessons, *added], slides, untaught, threshold, placed.notices)
    if not (added := [own for own in added if _key(own) in studies]):
        raise StoreError(placed.notices[-1])
    lessons = _described(merged(vocabulary, added), studies, untaught)
    after = before.with_lessons(_spare_taught_classes(lessons, studies, untaught))

    count = len(after.classes)
    moves = np.zeros((count + 1, count + 1), int)
    for study in studies.values():
        moves += _moves(study, before, after)
    np.fill_diagonal(moves, 0)
    learned = Counter(label for own in added for label, cells in own.decisions.items() for _ in cells)
    reports = _reports(after, moves, threshold)
    taught = replace(vocabulary, lessons=after.vocabulary.lessons)
    return Round(taught, dict(learned), int(moves.sum()), reports, placed.notices)


def merged(vocabulary: Vocabulary, later: Iterable[SlideLessons]) -> tuple[SlideLessons, ...]:
    """Its own lessons and the later ones, in an order that does not depend on the order of teaching."""
    slides: dict[str, SlideLessons] = {}
    for own in (*vocabulary.lessons, *later):
        if own.decisions:
            old = slides.get(_key(own), SlideLessons(own.slide, {}))
            labels = labels_by_cell([old])
            for cell, new in labels_by_cell([own]).items():
                labels[cell] = standing([*labels.get(cell, []), *new], vocabulary)
            examples = {example.cell: example for example in (*old.examples, *own.examples)}
            slides[_key(own)] = SlideLessons(
                own.slide,
                _by_label(labels),
                tuple(examples.values()),
                own.mean or old.mean,
                own.variance or old.variance,
            )
    if sum(len(cells) for own in slides.values() for cells in own.decisions.values()) > MAX_DECISIONS:
        raise UsageError(f"a vocabulary holds at most {MAX_DECISIONS:,} decisions. Give or keep fewer.")
    return tuple(slides[key] for key in sorted(slides))


def withdraw(vocabulary: Vocabulary, what: Iterable[str]) -> Vocabulary:
    """Without the decisions that `what` names: by cell id, label, class or slide.

    A class that only its examples defined goes with the last of them.
    """
    keys = set(map(class_key, what))
    named = {vocabulary.index_of(key) for key in keys} - {None}
    lessons = []
    for own in vocabulary.lessons:
        decisions = {
            label: kept
            for label, cells in own.decisions.items()
            if not keys & {class_key(label), class_key(own.slide)}
            and (vocabulary.meaning_of(label) or [None])[0] not in named
            and (kept := tuple(cell for cell in cells if cell not in keys))
        }
        if decided := {cell for cells in decisions.values() for cell in cells}:
            examples = tuple(example for example in own.examples if example.cell in decided)
            lessons.append(replace(own, decisions=decisions, examples=examples))
    in_use = {vocabulary.meaning_of(label) for own in lessons for label in own.decisions}
    classes = []
    for index, cell_class in enumerate(vocabulary.classes):
        rest = replace(cell_class, lesson=None) if index in named else cell_class
        if rest.lesson or not cell_class.is_wordless or (index, True) in in_use:
            classes.append(rest)
    return replace(vocabulary, classes=tuple(classes), lessons=tuple(lessons))


def standing(labels: Iterable[str], vocabulary: Vocabulary) -> list[str]:
    """Which of one cell's labels, oldest first, still hold.

    A class replaces all that was said before. A rejection replaces only the class that it denies.
    """
    kept: list[str] = []
    for later in labels:
        earlier = kept if vocabulary.is_rejection(later) else []
        kept = [label for label in earlier if later not in (label, REJECTED_PREFIX + label)] + [later]
    return kept


def _key(lessons: SlideLessons) -> str:
    return next(iter(lessons.decisions.values()))[0][_ID_PREFIX]


def _by_label(labels: Mapping[str, list[str]]) -> dict[str, tuple[str, ...]]:
    cells = defaultdict(list)
    for cell, own in sorted(labels.items()):
        for label in own:
            cells[label].append(cell)
    return {label: tuple(cells[label]) for label in sorted(cells)}


def _one_model(placed: Placed, slides: Mapping[str, EncodedSlide], vocabulary: Vocabulary) -> EncodedSlide:
    """Takes from `placed` the slides of other weights than were taught, and gives one that stays."""
    weights = {name: slides[name].head.sha256 for name in placed.labels}
    if vocabulary.taught_with is None and len(set(weights.values())) > 1:
        raise UsageError("its cells come from stores of different models. Teach one model at a time.")
    others = [name for name in weights if vocabulary.taught_with not in (None, weights[name])]
    if len(others) == len(weights):
        raise UsageError(
            f"{vocabulary.name} was taught on the features of another model than that of {others[0]}. Start "
            "from a vocabulary that has no lessons, under another --name."
        )
    for name in others:
        count = len(placed.labels.pop(name))
        placed.notices.append(f"{count} decision(s) on {name} are left out: another model screened it.")
    return slides[next(iter(placed.labels))]


def _with_classes(vocabulary: Vocabulary, placed: Placed) -> tuple[Vocabulary, list[SlideLessons]]:
    """The vocabulary with a class for each new label, and the decisions under their classes' own names."""
    given = dict.fromkeys(label for own in placed.labels.values() for _, label in own)
    for label in given:
        if vocabulary.meaning_of(label) is None and not vocabulary.is_rejection(label):
            if len(vocabulary.classes) >= MAX_CLASSES:
                raise UsageError(f"its labels would make more than {MAX_CLASSES} classes. Use fewer.")
            role = "background" if label.endswith("*") else "abnormal"  # as QuPath's Ignore*
            new = CellClass(label, role, from_examples=True)
            vocabulary = replace(vocabulary, classes=(*vocabulary.classes, new))
            placed.notices.append(
                f"{label!r} is not in the vocabulary, so it is learned from its examples alone."
            )
    spelled = {}
    for label in given:
        if meaning := vocabulary.meaning_of(label):
            spelled[label] = ("" if meaning[1] else REJECTED_PREFIX) + vocabulary.classes[meaning[0]].name
        else:
            placed.notices.append(f"{label!r} rejects a class that the vocabulary lacks, and is left out.")
    if not spelled:
        raise UsageError(f"{placed.notices[-1]} Teach it to the vocabulary that it was made with.")
    added = []
    for slide, own in placed.labels.items():
        labels: dict[str, list[str]] = {}
        for cell, label in own:
            if label in spelled:
                labels[cell] = standing([*labels.get(cell, []), spelled[label]], vocabulary)
        if labels:
            added.append(SlideLessons(slide, _by_label(labels)))
    return vocabulary, added


def _studies(
    lessons: Sequence[SlideLessons],
    slides: Mapping[str, EncodedSlide],
    untaught: Scorer,
    min_score: float,
    notices: list[str],
) -> dict[str, Study]:
    """Of the slides that have lessons and can be read, by the prefix of their ids."""
    wanted = set(map(_key, lessons))
    studies: dict[str, Study] = {}
    for name, encoded in slides.items():
        if encoded.id_prefix in wanted - studies.keys() and encoded.head.sha256 == untaught.head.sha256:
            try:
                studies[encoded.id_prefix] = Study(encoded, untaught, min_score)
            except StoreError as damage:
                notices.append(f"{name} gives no new lessons. {damage}")
    return studies


def _described(
    lessons: Sequence[SlideLessons], studies: Mapping[str, Study], untaught: Scorer
) -> tuple[SlideLessons, ...]:
    """With examples for as many decided cells as a vocabulary keeps, shared evenly among the labels."""
    turns, taken = {}, Counter[str]()
    labels = labels_by_cell(lessons)
    for cell in sorted(labels, key=lambda cell: zlib.crc32(cell.encode())):  # a fair, repeatable shuffle
        turns[cell] = taken[labels[cell][0]]
        taken[labels[cell][0]] += 1
    chosen = {cell: rank for rank, cell in enumerate(sorted(turns, key=turns.__getitem__)[:MAX_EXAMPLES])}
    denied = _denied(lessons, untaught.vocabulary)
    described = []
    for own in lessons:
        examples = [example for example in own.examples if example.cell in chosen]
        if study := studies.get(_key(own)):
            ids = [cell for cell in labels_by_cell([own]) if cell in chosen]
            fresh = study.examples({cell: denied[cell] for cell in ids})
            examples = list({example.cell: example for example in (*examples, *fresh)}.values())
            own = replace(own, mean=packed(study.mean), variance=packed(study.variance))
        described.append(replace(own, examples=tuple(sorted(examples, key=lambda e: chosen[e.cell]))))
    return tuple(described)


def _denied(lessons: Sequence[SlideLessons], vocabulary: Vocabulary) -> dict[str, np.ndarray]:
    """For each decided cell, the classes that it is not of."""
    classes = np.arange(len(vocabulary.classes))
    denied: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(len(classes), bool))
    for own in lessons:
        for label, cells in own.decisions.items():
            if meaning := vocabulary.meaning_of(label):
                mask = (classes == meaning[0]) != meaning[1]
                denied |= {cell: denied[cell] | mask for cell in cells}
    return denied


def _spare_taught_classes(
    lessons: Sequence[SlideLessons], studies: Mapping[str, Study], untaught: Scorer
) -> tuple[SlideLessons, ...]:
    """Shorten rejections so that they also spare the cells that examples, not words, put in their class."""
    accepted = tuple(
        replace(
            own, decisions={k: v for k, v in own.decisions.items() if not untaught.vocabulary.is_rejection(k)}
        )
        for own in lessons
    )
    unrejected, labels = labels_by_cell(accepted), labels_by_cell(lessons)
    if not unrejected or len(unrejected) == len(labels):
        return tuple(lessons)
    scorer, denied, spared = untaught.with_lessons(accepted), _denied(lessons, untaught.vocabulary), []
    for own in lessons:
        rejected = [example for example in own.examples if example.cell not in unrejected]
        if rejected and (study := studies.get(_key(own))):
            against = {example.cell: denied[example.cell] for example in rejected}
            safe = study.safe_reach(unpacked(e.embedding for e in rejected), against, study.scored(scorer))
            limits = dict(zip(against, safe.round(5).tolist(), strict=True))
            examples = (replace(e, reach=min(e.reach, limits.get(e.cell, e.reach))) for e in own.examples)
            own = replace(own, examples=tuple(examples))
        spared.append(own)
    return tuple(spared)


def _moves(study: Study, before: Scorer, after: Scorer) -> np.ndarray:
    """How many cells went from each class to each. The last row and column are for no class."""
    scored = [study.scored(before), study.scored(after)]
    # A dense model has other cells under other lessons, so they are paired by their place in the store.
    places = [cells.tile.astype(np.int64) << 32 | cells["row"] for cells in scored]
    every = np.union1d(*places)
    classes = np.full((2, len(every)), -1)
    for own, cells, where in zip(classes, scored, places, strict=True):
        own[np.searchsorted(every, where)] = study.classes_of(cells)
    moves = np.zeros((len(after.classes) + 1,) * 2, int)
    np.add.at(moves, tuple(classes), 1)
    return moves


def _reports(scorer: Scorer, moves: np.ndarray, min_score: float) -> list[ClassReport]:
    lessons, count = scorer.lessons, len(scorer.classes)
    left_out = np.zeros((4, count), int)
    if lessons.examples:
        scores, evidence = lessons.left_out(), lessons.evidence
        given = (scores.argmax(axis=1)[:, None] == np.arange(count)) & (scores >= min_score)
        masks = [
            evidence.is_member,
            evidence.is_member & given,
            evidence.is_other,
            evidence.is_other & ~given,
        ]
        left_out = np.sum(masks, axis=1) * lessons.is_moved
    figures = np.vstack([moves.sum(axis=0)[:count], moves.sum(axis=1)[:count], left_out]).T.tolist()
    return [ClassReport(c.name, *own) for c, own in zip(scorer.classes, figures, strict=True) if any(own)]
