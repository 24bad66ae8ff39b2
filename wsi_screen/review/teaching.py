"""Teach a vocabulary what stands in the journal, and withdraw it again."""

from collections.abc import Collection, Mapping
from dataclasses import replace

from wsi_screen.errors import UsageError
from wsi_screen.query.encoded import EncodedSlide
from wsi_screen.query.rules import UNEXPLAINED
from wsi_screen.query.teach import learning
from wsi_screen.query.teach.decisions import Decision
from wsi_screen.query.teach.keeping import decisions_in, untaught, without, without_unused
from wsi_screen.query.teach.labels import meaning_of, spelled
from wsi_screen.qupath import class_key
from wsi_screen.review.editions import Edition, refuse_reserved
from wsi_screen.review.journal import Journal, Mark
from wsi_screen.review.standing import domain_of, standing
from wsi_screen.vocabulary.schema import REJECTED_PREFIX


def learn(
    journal: Journal,
    edition: Edition,
    slides: Mapping[str, EncodedSlide],
    min_score: float | None = None,
    embedding: str | None = None,
) -> tuple[Edition, learning.Round]:
    """For the model of the first slide. Decisions that were undone or cleared since are unlearned."""
    weights, vocabulary = next(iter(slides.values())).head.sha256, edition.vocabulary
    notices = [
        f"The decisions on {name} are left out: another model screened it."
        for name, encoded in slides.items()
        if encoded.head.sha256 != weights
    ]
    slides = {name: encoded for name, encoded in slides.items() if encoded.head.sha256 == weights}
    marks, known = list[tuple[str, Mark]](), set[str]()
    for name, encoded in slides.items():
        decided = standing(journal, encoded, vocabulary)
        known |= decided.marks.keys() | decided.earlier_ids
        marks += [(cell, mark) for cell, history in sorted(decided.marks.items()) for mark in history]
        if decided.unplaced:
            notices.append(
                f"{len(decided.unplaced)} decision(s) on {name} lie where this model found nothing."
            )

    vocabulary = without(vocabulary, lambda _, label, cell: cell in known)
    decisions = []
    embeddings = {lessons.embedding for lessons in edition.vocabulary.lessons}
    if vocabulary.taught_with not in (None, weights) or (embedding and embeddings - {embedding}):
        decisions, vocabulary = decisions_in(vocabulary), untaught(vocabulary)
    vocabulary = without_unused(vocabulary, edition.learned)
    decisions += _to_teach(marks, edition, journal.labels(domain_of(vocabulary)), notices)
    if decisions:
        taught_on = {lessons.table: lessons.embedding for lessons in edition.vocabulary.lessons}
        done = learning.learn(vocabulary, decisions, slides, min_score, embedding=embedding or taught_on)
    elif vocabulary.lessons != edition.vocabulary.lessons:
        done = learning.Round(vocabulary, {}, 0, [], [])
    else:
        notices.append("There is nothing to learn from. Accept, reject or relabel some cells first.")
        raise UsageError(" ".join(notices))

    # Learning keeps to the classes of one architecture, but must not take the others from the vocabulary.
    theirs = {c.name for c in vocabulary.classes}
    added = tuple(c for c in done.vocabulary.classes if c.name not in theirs and c != UNEXPLAINED)
    taught = replace(done.vocabulary, classes=vocabulary.classes + added)
    learned = sorted({c.name for c in added} | (theirs & {*edition.learned}))
    note = f"Learned from {sum(done.learned.values()):,} decision(s)"
    following = edition.then(taught, note, learned=tuple(learned))
    return following, replace(done, vocabulary=following.vocabulary, notices=notices + done.notices)


def withdraw(journal: Journal, edition: Edition, label: str) -> Edition:
    """The decisions with this label still stand in the result, but those made so far are taught no more."""
    label = spelled(label, edition.vocabulary)
    return _withdrawn(journal, edition, [label], f"Withdrew the lessons of {label}")


def remove(journal: Journal, edition: Edition, name: str) -> Edition:
    refuse_reserved(name)
    if (index := edition.vocabulary.index_of(name)) is None:
        raise UsageError(f"{edition.vocabulary.name} has no class {name!r}. Choose one of its own.")
    name = edition.vocabulary.classes[index].name
    return _withdrawn(journal, edition, [name, REJECTED_PREFIX + name], f"Removed {name}", [name])


def _withdrawn(
    journal: Journal, edition: Edition, labels: Collection[str], note: str, removed: Collection[str] = ()
) -> Edition:
    vocabulary = without(edition.vocabulary, lambda _, label, cell: label in labels)
    vocabulary = without_unused(vocabulary, [*edition.learned, *removed])
    if adequacy := vocabulary.adequacy:
        counted = tuple(name for name in adequacy.classes if name not in removed)
        vocabulary = replace(vocabulary, adequacy=replace(adequacy, classes=counted) if counted else None)
    withdrawn = {**edition.withdrawn, **dict.fromkeys(map(class_key, labels), journal.last_act())}
    learned = tuple(name for name in edition.learned if vocabulary.index_of(name) is not None)
    return edition.then(vocabulary, note, withdrawn=withdrawn, learned=learned)


def _to_teach(
    marks: list[tuple[str, Mark]], edition: Edition, made: Mapping[str, str], notices: list[str]
) -> list[Decision]:
    """A label becomes a class only if a person made it up, and not for being another vocabulary's."""
    given = [
        (cell, mark.label, made.get(mark.label) or (None if mark.domain else mark.role))
        for cell, mark in marks
        if mark.label and mark.act > edition.withdrawn.get(class_key(mark.label), 0)
    ]
    vocabulary = without_unused(replace(edition.vocabulary, lessons=()), edition.learned)
    new = {label for _, label, role in given if role and not vocabulary.is_rejection(label)}
    new |= {UNEXPLAINED.name}
    unknown = {
        label
        for label in {label for _, label, _ in given}
        if not meaning_of(label, vocabulary) and label.removeprefix(REJECTED_PREFIX) not in new
    }
    notices += [f"{label!r} is of a class that this vocabulary lacks, and is left out." for label in unknown]
    return [Decision(label, cell, role=role) for cell, label, role in given if label not in unknown]
