"""One round of teaching: decisions join a vocabulary's lessons, and the round says what came of it."""

import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from wsi_screen.errors import StoreError, UsageError
from wsi_screen.query.encoded import EncodedSlide
from wsi_screen.query.rules import with_unexplained
from wsi_screen.query.scoring import Scorer
from wsi_screen.query.teach.correction import left_out
from wsi_screen.query.teach.decisions import Decision
from wsi_screen.query.teach.describing import TaughtTable
from wsi_screen.query.teach.keeping import by_label, key_of, merged
from wsi_screen.query.teach.labels import UNASSIGNED, meaning_of, role_of, spelled, standing
from wsi_screen.query.teach.lessons import check_taught_with, refusal
from wsi_screen.query.teach.placing import Placed, place
from wsi_screen.query.teach.rows import by_table, places_of
from wsi_screen.store.table import ID_KINDS
from wsi_screen.vocabulary.lessons import MAX_EXAMPLES, SlideLessons, labels_by_cell, packed, unpacked
from wsi_screen.vocabulary.schema import MAX_CLASSES, CellClass, Vocabulary

_MAX_NUMBERS = 600_000
"""In all examples together, so that a wide embedding keeps the vocabulary within its size."""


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
    table: str = "cells",
    embedding: str | Mapping[str, str] | None = None,
) -> Round:
    """Earlier lessons from any of `slides` are taken afresh, so they follow changes to the prompts.

    `table` is that of drawn shapes, since an id names its own. `embedding` may be given by table. Without
    one, a table is taught on the one that it was taught on before, or else on the model's own.
    """
    placed = place(decisions, slides, drawn_on=drawn_on, uncropped=uncropped, table=table)
    head = _one_model(placed, slides, vocabulary).head
    vocabulary = replace(vocabulary.for_architecture(head.spec.architecture), taught_with=head.sha256)
    vocabulary = _with_classes(with_unexplained(vocabulary, head), placed)
    if isinstance(embedding, str):
        having = [
            kind for kind in ID_KINDS if any(embedding in e.store.embeddings(kind) for e in slides.values())
        ]
        embedding = dict.fromkeys(having or ID_KINDS, embedding)
    if not (added := list(_new_lessons(vocabulary, placed, slides, embedding or {}))):
        raise UsageError(f"{placed.notices[-1]} Teach it to the vocabulary that it was made with.")
    threshold = head.spec.min_score if min_score is None else min_score

    before = Scorer(head, vocabulary)
    untaught, lessons = before.with_lessons(()), merged(vocabulary, added)
    tables = _open_tables(lessons, slides, untaught, threshold, placed.notices)
    if not (added := [new for new in added if key_of(new) in tables]):
        raise StoreError(placed.notices[-1])
    lessons = tuple(_described(merged(vocabulary, added), tables, untaught))
    after = before.with_lessons(_spare_taught_classes(lessons, tables, untaught))

    moves = np.sum([_moves(taught, before, after) for taught in tables.values()], axis=0)
    np.fill_diagonal(moves, 0)
    learned = Counter(label for new in added for label, cells in new.decisions.items() for _ in cells)
    taught = replace(vocabulary, lessons=after.vocabulary.lessons)
    return Round(taught, dict(learned), int(moves.sum()), _reports(after, moves, threshold), placed.notices)


def _one_model(placed: Placed, slides: Mapping[str, EncodedSlide], vocabulary: Vocabulary) -> EncodedSlide:
    """Takes from `placed` the slides of other weights than were taught, and gives one that stays."""
    weights = {name: slides[name].head.sha256 for name in placed.labels}
    if vocabulary.taught_with is None and len(set(weights.values())) > 1:
        raise UsageError("its cells come from stores of different models. Teach one model at a time.")
    others = [name for name in weights if vocabulary.taught_with not in (None, weights[name])]
    if len(others) == len(weights):
        check_taught_with(vocabulary, slides[others[0]].head)
    for name in others:
        count = len(placed.labels.pop(name))
        placed.notices.append(f"{count} decision(s) on {name} are left out: another model screened it.")
    return slides[next(iter(placed.labels))]


def _with_classes(vocabulary: Vocabulary, placed: Placed) -> Vocabulary:
    """The vocabulary with a class for each new label. The classes that it has are never changed."""
    roles = {decision.label: decision.role for labels in placed.labels.values() for _, decision in labels}
    for label, given in roles.items():
        if vocabulary.index_of(label) is None and not vocabulary.is_rejection(label):
            if len(vocabulary.classes) >= MAX_CLASSES:
                raise UsageError(f"its labels would make more than {MAX_CLASSES} classes. Use fewer.")
            new = CellClass(label, role_of(label, vocabulary, given), from_examples=True)
            vocabulary = replace(vocabulary, classes=(*vocabulary.classes, new))
            role = f"Its role is {new.role}."
            if new.role == UNASSIGNED:
                role = (
                    "It has no role, so it is flagged but not abnormal. Set `role` in the saved vocabulary."
                )
            placed.notices.append(f"{label!r} is a new class, learned from its examples alone. {role}")
    for label in (label for label in roles if meaning_of(label, vocabulary) is None):
        placed.notices.append(f"{label!r} rejects a class that the vocabulary lacks, and is left out.")
    return vocabulary


def _new_lessons(
    vocabulary: Vocabulary, placed: Placed, slides: Mapping[str, EncodedSlide], embeddings: Mapping[str, str]
) -> Iterator[SlideLessons]:
    """The decisions under their classes' own names, with no examples yet."""
    earlier = {lessons.table: lessons for lessons in vocabulary.lessons}
    for slide, decided in placed.labels.items():
        encoded, labels = slides[slide], defaultdict[str, list[str]](list)
        given = {decision.label for _, decision in decided}
        names = {label: spelled(label, vocabulary) for label in given if meaning_of(label, vocabulary)}
        for row_id, decision in (pair for pair in decided if pair[1].label in names):
            labels[row_id] = standing([*labels[row_id], names[decision.label]], vocabulary)
        for ids, rows in by_table(encoded, sorted(labels)):
            before = earlier.get(rows.kind)
            name = embeddings.get(rows.kind) or (before.embedding if before else "")
            identity = encoded.embedding_id(name or None, rows.kind).replace(encoded.head.sha256, "")
            new = SlideLessons(
                slide,
                by_label({row_id: labels[row_id] for row_id in ids}),
                table=rows.kind,
                embedding=name,
                embedding_id=identity,
                fingerprint=encoded.provenance.slide["fingerprint"],
                places=dict(
                    zip(ids, map(tuple, places_of(rows).astype(float).round(1).tolist()), strict=True)
                ),
            )
            if earlier.setdefault(rows.kind, new).embedding_id != identity:
                raise refusal(vocabulary, f"on another embedding than {slide}'s", f" --embedding {name}")
            yield new


def _open_tables(
    lessons: Sequence[SlideLessons],
    slides: Mapping[str, EncodedSlide],
    untaught: Scorer,
    min_score: float,
    notices: list[str],
) -> dict[str, TaughtTable]:
    """Those that have lessons and can be read, by their key."""
    stores = {e.id_prefix: e for e in slides.values() if e.head.sha256 == untaught.head.sha256}
    tables = {}
    for taught in lessons:
        if encoded := stores.get(key_of(taught)[:-1]):
            name = taught.embedding or None
            try:
                if encoded.embedding_id(name, taught.table) == (taught.embedding_id or encoded.head.sha256):
                    tables[key_of(taught)] = TaughtTable(encoded, taught.table, name, untaught, min_score)
            except (StoreError, UsageError) as damage:
                notices.append(f"{taught.slide} gives no new lessons. {damage}")
    return tables


def _described(
    lessons: Sequence[SlideLessons], tables: Mapping[str, TaughtTable], untaught: Scorer
) -> Iterator[SlideLessons]:
    """With examples for as many decided cells as a vocabulary keeps, shared evenly among the labels."""
    turns, taken = {}, Counter[str]()
    labels = labels_by_cell(lessons)
    for cell in sorted(labels, key=lambda cell: zlib.crc32(cell.encode())):  # a fair, repeatable shuffle
        turns[cell] = taken[labels[cell][0]]
        taken[labels[cell][0]] += 1
    channels = max([len(table.mean) for table in tables.values()] + [len(s.mean) // 4 for s in lessons])
    room = min(MAX_EXAMPLES, _MAX_NUMBERS // channels)
    chosen = {cell: rank for rank, cell in enumerate(sorted(turns, key=turns.__getitem__)[:room])}
    denied = _denied(lessons, untaught.vocabulary)
    for slide in lessons:
        examples = [example for example in slide.examples if example.cell in chosen]
        if table := tables.get(key_of(slide)):
            fresh = table.examples({cell: denied[cell] for cell in labels_by_cell([slide]) if cell in chosen})
            examples = list({example.cell: example for example in (*examples, *fresh)}.values())
            slide = replace(slide, mean=packed(table.mean), variance=packed(table.variance))
        yield replace(slide, examples=tuple(sorted(examples, key=lambda example: chosen[example.cell])))


def _denied(lessons: Sequence[SlideLessons], vocabulary: Vocabulary) -> dict[str, np.ndarray]:
    """For each decided cell, the classes that it is not of."""
    classes = np.arange(len(vocabulary.classes))
    denied: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(len(classes), bool))
    for slide in lessons:
        for label, cells in slide.decisions.items():
            if meaning := meaning_of(label, vocabulary):
                mask = (
                    np.isin(classes, meaning.denied) if meaning.member is None else classes != meaning.member
                )
                denied |= {cell: denied[cell] | mask for cell in cells}
    return denied


def _spare_taught_classes(
    lessons: Sequence[SlideLessons], tables: Mapping[str, TaughtTable], untaught: Scorer
) -> Iterator[SlideLessons]:
    """Shorten rejections so that they also spare the cells that examples, not words, put in their class."""
    is_rejection = untaught.vocabulary.is_rejection
    accepted = [
        replace(slide, decisions={k: ids for k, ids in slide.decisions.items() if not is_rejection(k)})
        for slide in lessons
    ]
    unrejected, denied = labels_by_cell(accepted), _denied(lessons, untaught.vocabulary)
    scorer = untaught.with_lessons(accepted) if 0 < len(unrejected) < len(denied) else None
    for slide in lessons:
        rejected = [example for example in slide.examples if example.cell not in unrejected]
        if scorer and rejected and (table := tables.get(key_of(slide))):
            against = {example.cell: denied[example.cell] for example in rejected}
            safe = table.safe_reach(unpacked(e.embedding for e in rejected), against, table.scored(scorer))
            limits = dict(zip(against, safe.round(5).tolist(), strict=True))
            examples = (replace(e, reach=min(e.reach, limits.get(e.cell, e.reach))) for e in slide.examples)
            slide = replace(slide, examples=tuple(examples))
        yield slide


def _moves(table: TaughtTable, before: Scorer, after: Scorer) -> np.ndarray:
    """How many rows went from each class to each. The last row and column are for no class."""
    # A dense model has other cells under other lessons, so they are paired by id.
    scored = [table.scored(before), table.scored(after)]
    every = np.union1d(*(rows.numbers for rows in scored))
    classes = np.full((2, len(every)), -1)
    for side, rows in zip(classes, scored, strict=True):
        side[np.searchsorted(every, rows.numbers)] = table.classes_of(rows)
    moves = np.zeros((len(after.classes) + 1,) * 2, int)
    np.add.at(moves, tuple(classes), 1)
    return moves


def _reports(scorer: Scorer, moves: np.ndarray, min_score: float) -> list[ClassReport]:
    count = len(scorer.classes)
    tested = np.zeros((4, count), int)
    for evidence, _ in scorer.lessons.fits.values():
        scores, member, other = left_out(evidence, scorer.is_trained), evidence.is_member, evidence.is_other
        given = (scores.argmax(axis=1)[:, None] == np.arange(count)) & (scores >= min_score)
        tested += np.sum([member, member & given, other, other & ~given], axis=1) * scorer.lessons.is_moved
    figures = np.vstack([moves.sum(axis=0)[:count], moves.sum(axis=1)[:count], tested]).T.tolist()
    return [ClassReport(c.name, *row) for c, row in zip(scorer.classes, figures, strict=True) if any(row)]
