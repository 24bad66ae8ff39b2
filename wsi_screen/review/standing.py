"""The decisions that stand on a slide, in one vocabulary's domain."""

import re
from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from weakref import WeakKeyDictionary

from wsi_screen.query.encoded import EncodedSlide
from wsi_screen.query.teach import labels
from wsi_screen.query.teach.decisions import Decision, role_in_first_format
from wsi_screen.review.journal import Journal, Mark
from wsi_screen.vocabulary.lessons import labels_by_cell
from wsi_screen.vocabulary.loading import bank
from wsi_screen.vocabulary.schema import DOMAINS, Vocabulary

_present_ids: WeakKeyDictionary[EncodedSlide, dict[str, str]] = WeakKeyDictionary()


@dataclass(frozen=True)
class Standing:
    marks: dict[str, list[Mark]]
    """By the store's present ids, the marks that hold, oldest first. Empty where all were taken back."""
    unplaced: list[Mark]
    """Those that hold on something which an earlier model found, and this store lacks."""
    earlier_ids: set[str]
    """Every id under which the marks were made."""

    def labels(self, encoded: EncodedSlide, vocabulary: Vocabulary) -> dict[str, list[str]]:
        """Where the journal is silent, the labels that the vocabulary was taught stand."""
        decided = {cell: [mark.label or "" for mark in marks] for cell, marks in self.marks.items()}
        return {cell: given for cell, given in (taught(encoded, vocabulary) | decided).items() if given}


def stem_of(name: str) -> str:
    """What the versions of one vocabulary share."""
    return re.sub(r"(-(edited|examples)(-\d+)?)+$", "", name)


def domain_of(vocabulary: Vocabulary) -> str:
    """A vocabulary that names no domain is one of its own."""
    return vocabulary.domain or stem_of(vocabulary.name)


def taught(encoded: EncodedSlide, vocabulary: Vocabulary) -> dict[str, list[str]]:
    lessons = labels_by_cell(vocabulary.lessons)
    return {cell: given for cell, given in lessons.items() if cell.startswith(encoded.id_prefix)}


def standing(journal: Journal, encoded: EncodedSlide, vocabulary: Vocabulary) -> Standing:
    domain, fits = domain_of(vocabulary), cache(lambda label: _fits_first_format(label, vocabulary))
    marks = [
        mark._replace(role=role_in_first_format(mark.label)) if mark.label and not mark.domain else mark
        for mark in journal.marks(encoded.provenance.slide["fingerprint"])
        if mark.domain == domain or (mark.domain is None and fits(mark.label))
    ]
    present, histories = _present(encoded, marks), defaultdict[str, list[Mark]](list)
    for mark in marks:
        history = histories[cell := present.get(mark.cell, mark.cell)]
        if history and mark.label:
            by_label = {earlier.label or "": earlier for earlier in (*history, mark)}
            kept = labels.standing([m.label or "" for m in (*history, mark)], vocabulary)
            histories[cell] = [by_label[label] for label in kept]
        else:
            histories[cell] = [mark] if mark.label else []
    found = {cell: history for cell, history in histories.items() if cell.startswith(encoded.id_prefix)}
    lost = [mark for cell, history in histories.items() if cell not in found for mark in history]
    return Standing(found, lost, {mark.cell for mark in marks})


def _present(encoded: EncodedSlide, marks: list[Mark]) -> dict[str, str]:
    """Ids change when a slide is screened again with another model, but a cell's place does not."""
    known = _present_ids.setdefault(encoded, {})
    moved = {m.cell: m for m in marks if not m.cell.startswith(encoded.id_prefix) and m.cell not in known}
    if moved:
        from wsi_screen.query.teach.placing import ids_of  # which imports shapely

        found = ids_of([Decision("", m.cell, place_px=(m.x_px, m.y_px)) for m in moved.values()], encoded)
        known.update((cell, ids[0] if ids else cell) for cell, ids in zip(moved, found, strict=True))
    return known


def _fits_first_format(label: str | None, vocabulary: Vocabulary) -> bool:
    """Those marks name no domain. One is taken as made elsewhere only if its class is another bank's."""
    if label is None or vocabulary.meaning_of(label):
        return True
    homes = [domain for domain in DOMAINS if bank(domain).meaning_of(label)]
    return not homes or vocabulary.domain in homes
