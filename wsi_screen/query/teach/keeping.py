"""Add lessons to a vocabulary, and take them out again. None of this needs a store."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace

from wsi_screen.errors import UsageError
from wsi_screen.query.teach.decisions import Decision
from wsi_screen.query.teach.labels import standing
from wsi_screen.qupath import class_key
from wsi_screen.vocabulary.lessons import MAX_DECISIONS, SlideLessons, labels_by_cell
from wsi_screen.vocabulary.schema import Vocabulary


def table_key(row_id: str) -> str:
    """The part of an id that names its store and its table."""
    return row_id[:-11]


def key_of(lessons: SlideLessons) -> str:
    return table_key(next(iter(lessons.decisions.values()))[0])


def by_label(labels: Mapping[str, list[str]]) -> dict[str, tuple[str, ...]]:
    cells = defaultdict(list)
    for cell, given in sorted(labels.items()):
        for label in given:
            cells[label].append(cell)
    return {label: tuple(cells[label]) for label in sorted(cells)}


def merged(vocabulary: Vocabulary, later: Iterable[SlideLessons]) -> tuple[SlideLessons, ...]:
    """Its own lessons and the later ones, in an order that does not depend on the order of teaching."""
    tables: dict[str, SlideLessons] = {}
    for new in (lessons for lessons in (*vocabulary.lessons, *later) if lessons.decisions):
        old = tables.get(key_of(new), SlideLessons(new.slide, {}))
        labels = labels_by_cell([old])
        for cell, given in labels_by_cell([new]).items():
            labels[cell] = standing([*labels.get(cell, []), *given], vocabulary)
        tables[key_of(new)] = replace(
            new,
            decisions=by_label(labels),
            examples=tuple({example.cell: example for example in (*old.examples, *new.examples)}.values()),
            mean=new.mean or old.mean,
            variance=new.variance or old.variance,
            places=dict(sorted({**old.places, **new.places}.items())),
        )
    if sum(len(cells) for lessons in tables.values() for cells in lessons.decisions.values()) > MAX_DECISIONS:
        raise UsageError(f"a vocabulary holds at most {MAX_DECISIONS:,} decisions. Give or keep fewer.")
    return tuple(tables[key] for key in sorted(tables))


def without(vocabulary: Vocabulary, is_dropped: Callable[[SlideLessons, str, str], bool]) -> Vocabulary:
    """`is_dropped` is asked about each decision: its slide's lessons, its label and its id."""
    kept = []
    for lessons in vocabulary.lessons:
        decisions = {
            label: ids
            for label, cells in lessons.decisions.items()
            if (ids := tuple(cell for cell in cells if not is_dropped(lessons, label, cell)))
        }
        if decided := {cell for cells in decisions.values() for cell in cells}:
            examples = tuple(example for example in lessons.examples if example.cell in decided)
            places = {cell: place for cell, place in lessons.places.items() if cell in decided}
            kept.append(replace(lessons, decisions=decisions, examples=examples, places=places))
    is_taught = kept or any(c.lesson for c in vocabulary.classes)
    return replace(
        vocabulary,
        lessons=tuple(kept),
        taught_with=vocabulary.taught_with if is_taught else None,
        is_complete=vocabulary.is_complete or bool(vocabulary.taught_with),
    )


def withdraw(vocabulary: Vocabulary, what: Iterable[str]) -> Vocabulary:
    """Without the decisions that `what` names: by id, label, class or slide.

    A class that only its examples defined goes with the last of them.
    """
    keys = set(map(class_key, what))
    named = {vocabulary.index_of(key) for key in keys} - {None}
    labels = {label for lessons in vocabulary.lessons for label in lessons.decisions}
    gone = {k for k in labels if class_key(k) in keys or (vocabulary.meaning_of(k) or [None])[0] in named}
    classes = tuple(replace(c, lesson=None) if k in named else c for k, c in enumerate(vocabulary.classes))
    rest = without(
        replace(vocabulary, classes=classes),
        lambda lessons, label, cell: label in gone or cell in keys or class_key(lessons.slide) in keys,
    )
    emptied = [
        c.name
        for k, c in enumerate(vocabulary.classes)
        if c.is_wordless and not c.where and (k in named or (c.name in labels and not c.lesson))
    ]
    return without_unused(rest, emptied)


def without_unused(vocabulary: Vocabulary, names: Iterable[str]) -> Vocabulary:
    """Without those of the named classes that have no example."""
    unused = set(names) - {label for lessons in vocabulary.lessons for label in lessons.decisions}
    return replace(vocabulary, classes=tuple(c for c in vocabulary.classes if c.name not in unused))


def untaught(vocabulary: Vocabulary) -> Vocabulary:
    """Its words, roles and criteria, with nothing that is tied to a model's weights."""
    classes = tuple(
        replace(c, lesson=None, from_examples=c.from_examples or c.is_wordless) for c in vocabulary.classes
    )
    return without(replace(vocabulary, classes=classes), lambda *_: True)


def decisions_in(vocabulary: Vocabulary) -> list[Decision]:
    """Those that it was taught. One of format 2 has no place, and is found only by its id."""
    return [
        Decision(label, cell, lessons.fingerprint or None, lessons.slide, place_px=lessons.places.get(cell))
        for lessons in vocabulary.lessons
        for cell, labels in labels_by_cell([lessons]).items()
        for label in labels
    ]
