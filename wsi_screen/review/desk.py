"""What a reviewer can do to a results folder. It holds no state, so any number of tabs can share one."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path
from typing import NamedTuple

from wsi_screen.errors import UsageError, suggestion
from wsi_screen.files import file_name, tidy, write_text
from wsi_screen.query.encoded import EncodedSlide
from wsi_screen.query.rules import UNEXPLAINED
from wsi_screen.query.teach.labels import spelled
from wsi_screen.query.teach.rows import by_table, places_of
from wsi_screen.qupath import class_key
from wsi_screen.review import teaching
from wsi_screen.review.conclusions import Conclusion, checked
from wsi_screen.review.editions import Edition
from wsi_screen.review.journal import Journal, Mark, Version
from wsi_screen.review.standing import domain_of, standing, taught
from wsi_screen.vocabulary.loading import bank, from_yaml
from wsi_screen.vocabulary.schema import DOMAINS, MAX_TEXT_CHARACTERS, ROLES, Vocabulary


class Choice(NamedTuple):
    slide: str
    encoded: EncodedSlide
    id: str
    label: str | None
    """None clears the label."""
    role: str | None = None
    """Needed for a new label, and for no other."""


class Act(NamedTuple):
    id: int
    replaced: dict[str, str]
    """By id, the other labels that it took the place of."""


class Desk:
    def __init__(self, out: Path) -> None:
        self.out, self.journal = out, Journal(out)
        self.undo = self.journal.undo
        self.learn = partial(teaching.learn, self.journal)
        self.withdraw = partial(teaching.withdraw, self.journal)
        self.remove = partial(teaching.remove, self.journal)

    def decide(self, vocabulary: Vocabulary, choices: Sequence[Choice], tab: str | None = None) -> Act:
        """One act, which `undo(tab)` takes back."""
        domain, by_slide = domain_of(vocabulary), defaultdict(list)
        marks, inherited, replaced, new_labels = list[Mark](), list[Mark](), {}, dict[str, str]()
        named = self._named(vocabulary, {(c.label, c.role): c for c in choices}.values(), new_labels)
        for choice in choices:
            by_slide[choice.slide, choice.encoded].append(choice)
        for (slide, encoded), chosen in by_slide.items():
            decided, lessons = standing(self.journal, encoded, vocabulary), taught(encoded, vocabulary)
            before, fingerprint = decided.labels(encoded, vocabulary), encoded.provenance.slide["fingerprint"]
            places = {
                row_id: place
                for ids, rows in by_table(encoded, [choice.id for choice in chosen])
                for row_id, place in zip(ids, places_of(rows).tolist(), strict=True)
            }
            for choice in chosen:
                if choice.id not in places:
                    raise UsageError(f"{slide} has no cell {choice.id}. Reload the page.")
                label, role = named[choice.label, choice.role]
                x_px, y_px = places[choice.id]
                marks.append(mark := Mark(fingerprint, slide, choice.id, x_px, y_px, label, role, domain))
                if before.get(choice.id, [label])[-1] != label:
                    replaced[choice.id] = before[choice.id][-1]
                if choice.id not in decided.marks:
                    inherited += [mark._replace(label=old, role=None) for old in lessons.get(choice.id, ())]
        if inherited:  # labels that came with the vocabulary enter the journal first, for undo to return to
            self.journal.record(inherited)
        return Act(self.journal.record(marks, tab, [(domain, *new) for new in new_labels.items()]), replaced)

    def labels(self, encoded: EncodedSlide, vocabulary: Vocabulary) -> dict[str, str]:
        """The last standing label of each decided cell, group and patch."""
        labels = standing(self.journal, encoded, vocabulary).labels(encoded, vocabulary)
        return {row_id: given[-1] for row_id, given in labels.items()}

    def made_labels(self, vocabulary: Vocabulary) -> dict[str, str]:
        """The role of each label that was made up in this domain, and is not a class yet."""
        made = self.journal.labels(domain_of(vocabulary))
        return {label: role for label, role in made.items() if vocabulary.index_of(label) is None}

    def edition(self, key: str) -> Edition:
        if not (kept := self.journal.version(key)):
            raise UsageError(f"{self.journal.path} has no vocabulary {key}. Choose one from the menu.")
        name, yaml, note, state = kept
        vocabulary, known = from_yaml(yaml, name), json.loads(state)
        withdrawn, learned = known.get("withdrawn", {}), tuple(known.get("learned", ()))
        return Edition(key.rpartition("~")[0], vocabulary, note, withdrawn, learned, kept_key=key)

    def keep(self, edition: Edition) -> None:
        """It becomes the current version. The one that it came from is kept too, wherever that was."""
        versions = [edition.parent] if edition.parent and not self.journal.version(edition.parent.key) else []
        self.journal.keep_versions(
            (e.key, e.vocabulary.name, e.yaml, e.note, e.state) for e in (*versions, edition)
        )

    def current(self, origin: str) -> str | None:
        """The key of the version that was last kept or restored."""
        return self.journal.recall(f"vocabulary:{origin}")

    def versions(self) -> list[Version]:
        return self.journal.versions()

    def save(self, edition: Edition) -> Path:
        """Never over another file, which may hold other lessons."""
        stem = file_name(edition.vocabulary.name)
        paths = (self.out / f"{stem}{f'-{n}' if n > 1 else ''}.yaml" for n in count(1))
        path = next(path for path in paths if not path.exists() or path.read_bytes() == edition.yaml.encode())
        write_text(path, edition.yaml)
        return path

    def conclude(
        self,
        edition: Edition,
        slides: Mapping[str, EncodedSlide],
        *,
        reviewer: str,
        category: str,
        adequacy: str,
        comment: str = "",
        case: str | None = None,
    ) -> Conclusion:
        """An earlier conclusion stays on record, and so does the vocabulary that this one was made with."""
        models = sorted({f"{e.spec.name} {e.head.sha256[:8]}" for e in slides.values()})
        facts = case, edition.vocabulary.system, ", ".join(models), edition.key
        conclusion = Conclusion(reviewer, category, adequacy, comment, *facts)
        conclusion = checked(conclusion, categories_of(edition.vocabulary))
        if not self.journal.version(edition.key):
            self.keep(edition)
        fingerprints = {name: encoded.provenance.slide["fingerprint"] for name, encoded in slides.items()}
        self.journal.conclude(conclusion, fingerprints)
        return self.journal.conclusions(fingerprints.values())[0]

    def _named(
        self, vocabulary: Vocabulary, choices: Iterable[Choice], new_labels: dict[str, str]
    ) -> dict[tuple[str | None, str | None], tuple[str | None, str | None]]:
        """Each label and role as they are recorded. Labels that are made up here join `new_labels`."""
        if vocabulary.index_of(UNEXPLAINED.name) is None:
            vocabulary = replace(vocabulary, classes=(*vocabulary.classes, UNEXPLAINED))
        made, named = {class_key(k): (k, role) for k, role in self.made_labels(vocabulary).items()}, {}
        for choice in choices:
            label, role = spelled(tidy(choice.label or ""), vocabulary), None
            if len(label) > MAX_TEXT_CHARACTERS:
                raise UsageError(f"A label is over {MAX_TEXT_CHARACTERS:,} characters. Shorten it.")
            if (index := vocabulary.index_of(label)) is not None:
                role = vocabulary.classes[index].role
            elif label and not vocabulary.is_rejection(label):
                label, role = made.get(class_key(label), (label, None))
                if (role := choice.role or role) not in ROLES:
                    raise UsageError(f"The new label {label!r} needs a role. {suggestion('', ROLES)}")
                made[class_key(label)], new_labels[label] = (label, role), str(role)
            named[choice.label, choice.role] = label or None, role
        return named


def categories_of(vocabulary: Vocabulary) -> tuple[str, ...]:
    """One that was saved before banks had categories takes those of its domain."""
    if vocabulary.categories or vocabulary.domain not in DOMAINS:
        return vocabulary.categories
    return bank(vocabulary.domain).categories
