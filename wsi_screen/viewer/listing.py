"""Which cells the gallery lists for a question, and in what order."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from pydantic import BaseModel, Field

from wsi_screen.errors import UsageError
from wsi_screen.files import tidy
from wsi_screen.outputs.report.classes import TRUST_MEANING, class_entries
from wsi_screen.outputs.report.measures import MEASURES, measured, parse_measure, values_of
from wsi_screen.outputs.shortlist import FAINTEST_NEAR_MISS, review_order
from wsi_screen.query.findings import Findings
from wsi_screen.query.search import Likeness, Query
from wsi_screen.query.teach.offer import offer
from wsi_screen.viewer.opened import Scored
from wsi_screen.viewer.workspace import Workspace
from wsi_screen.vocabulary.criteria import Criterion, meets
from wsi_screen.vocabulary.schema import MAX_TEXT_CHARACTERS

RANKING_NOTE = "A ranking: the best cells come first even if none fits well."
_OFFERED = 30
_COMPARISON = re.compile("[<>=≤≥≠]")


class Question(BaseModel, frozen=True):
    """The part of the page's address that fills the gallery."""

    slide: str
    vocab: str | None = None
    class_name: str | None = Field(default=None, alias="class")
    set: Literal["flagged", "all", "unclassified", "near", "offered", "moved"] | None = None
    since: str | None = None
    """The vocabulary that `moved` compares with."""
    ask: str = Field(default="", max_length=MAX_TEXT_CHARACTERS)
    like: str | None = None
    where: str = Field(default="", max_length=MAX_TEXT_CHARACTERS)
    sort: str = ""
    order: Literal["reversed"] | None = None
    show: Literal["decided", "undecided"] | None = None

    def words_and_criteria(self) -> tuple[str, list[Criterion]]:
        """What is asked may mix the two: `dark nucleus and N:C ratio >= 0.7`."""
        words, criteria = [], []
        for clause in re.split(r";|,(?!\d)", f"{self.ask}; {self.where}"):  # a comma may be a decimal one
            parts = re.split(r"\band\b", clause) if _COMPARISON.search(clause) else [clause]
            for part in filter(None, map(tidy, parts)):
                if _COMPARISON.search(part):
                    criteria.append(parse_measure(part, [*MEASURES, "score", "x", "y"]))
                else:
                    words.append(part)
        return ", ".join(words), criteria


@dataclass(frozen=True)
class Listing:
    findings: Findings
    rows: np.ndarray
    scores: np.ndarray
    """For every cell of `findings`, the score that this list goes by."""
    title: str
    note: str = ""
    trust: str | None = None
    shown_for: int | None = None
    """The class that its cells are near misses of."""
    is_ranking: bool = False
    """It holds every cell, and only its head means anything."""
    is_by_class: bool = False
    """Its cells stand class by class."""
    notices: Sequence[str] = ()

    def values(self, column: str) -> np.ndarray:
        cells, mpp = self.findings.cells, self.findings.encoded.mpp
        return self.scores if column == "score" else values_of(cells, column, mpp)


def columns_of(findings: Findings) -> dict[str, str]:
    """What a gallery can be sorted and filtered by, with the names to show."""
    return {"score": "Score"} | {column: MEASURES[column].name for column in measured(findings.cells)}


def listing_for(workspace: Workspace, question: Question) -> Listing:
    scored = workspace.scored(question.slide, question.vocab)
    words, criteria = question.words_and_criteria()
    needs_labels = question.show or question.set == "offered"
    decided = tuple(workspace.labels(question.slide, question.vocab)) if needs_labels else ()

    def choose() -> Listing:
        if words or question.like:
            query = Query(words, _likeness(workspace, question))
            return _ranking(scored, query, tidy(question.ask) or words or "More like this cell")
        if question.ask:
            everything = np.arange(len(scored.classes))
            return _by_class(scored, everything, tidy(question.ask), TRUST_MEANING["criteria"], "criteria")
        if question.class_name:
            return _of_class(scored, scored.class_index(question.class_name), question.set == "near")
        if question.set == "moved":
            return _moved(workspace.scored(question.slide, question.since), scored)
        return _of_set(scored, question.set or "flagged", decided)

    # Sorting and filtering must not ask the question again.
    chosen_by = (question.class_name, question.set, question.since, question.ask, words, question.like)
    chosen = scored.listings.get((chosen_by, decided if question.set == "offered" else ()), choose)
    return scored.listings.get(
        (chosen_by, question.where, question.sort, question.order, question.show, decided),
        lambda: _sorted(_filtered(chosen, criteria, question.show, decided), question),
    )


def _likeness(workspace: Workspace, question: Question) -> Likeness | None:
    return Likeness.of(question.like, workspace.slide(question.slide).encoded) if question.like else None


def _ranking(scored: Scored, query: Query, title: str) -> Listing:
    encoded = scored.slide.encoded
    if obstacle := query.obstacle(encoded.head):
        raise UsageError(obstacle)
    cells = query.scored(encoded)
    findings = scored.over(cells) if encoded.table is None else scored.findings
    rows = _best_first(cells.score)
    if query.like:
        own = query.like.cell
        rows = rows[((cells.tile != own.tile[0]) | (cells.location != own.location[0]))[rows]]
    trust = query.trust(encoded.head) if query.text else None
    notices = [
        f"The model cannot read “{words}”, and went without it." for words in query.unread(encoded.head)
    ]
    return Listing(findings, rows, cells.score, title, RANKING_NOTE, trust, is_ranking=True, notices=notices)


def _best_first(scores: np.ndarray) -> np.ndarray:
    """Ties stay in order. Positive floats sort as their bits do, and sorting numbers is quicker than rows."""
    keys = -np.abs(scores, dtype=np.float32).view(np.int32).astype(np.int64) << 32 | np.arange(len(scores))
    return np.sort(keys) & 0xFFFFFFFF


def _of_class(scored: Scored, index: int, near_misses: bool) -> Listing:
    findings = scored.findings
    scores, is_member = findings.cells.scores[:, index], scored.classes == index
    [entry] = (entry for entry in class_entries(findings, scored.summary) if entry["index"] == index)
    rows = np.flatnonzero(~is_member & (scores >= FAINTEST_NEAR_MISS) if near_misses else is_member)
    rows = rows[np.argsort(-scores[rows], kind="stable")]
    note = "Not counted in this class, but the closest to it." if near_misses else entry["meaning"]
    return Listing(
        findings, rows, scores, entry["name"], note, entry["trust"], index if near_misses else None
    )


def _of_set(scored: Scored, name: str, decided: Iterable[str]) -> Listing:
    if name == "offered":
        rows = offer(scored.findings, _OFFERED, exclude=scored.rows_of(decided))
        note = "The cells whose labels would teach most. Decide them, then press Learn."
        return Listing(scored.findings, rows, scored.findings.cells.score, "Worth labelling next", note)
    if name == "unclassified":
        note = "No class scores high enough for these. That does not make them normal."
        return _by_class(scored, np.flatnonzero(scored.classes < 0), "Unclassified", note)
    if name == "all":
        return _by_class(scored, np.arange(len(scored.classes)), "Every cell")
    return _by_class(scored, np.flatnonzero(scored.flagged), "Flagged cells")


def moved_rows(before: Scored, after: Scored) -> np.ndarray:
    """Of `after`: the cells whose class differs. The vocabularies may number their classes differently."""
    numbers = {c.name: index for index, c in enumerate(after.findings.scorer.classes)}
    renumbered = np.array([*(numbers.get(c.name, -2) for c in before.findings.scorer.classes), -1])
    was, cells, encoded = renumbered[before.classes], after.findings.cells, after.slide.encoded
    if encoded.table is None:  # a dense model's cells come and go with the vocabulary
        rows = encoded.rows_of(before.findings.cells, encoded.cell_ids(cells.tile, cells.location))
        was = np.append(was, -1)[rows]
    return np.flatnonzero(was != after.classes)


def _moved(before: Scored, after: Scored) -> Listing:
    note = "Their class changed with the last lesson. Each is shown with the class that it has now."
    return _by_class(after, moved_rows(before, after), "Cells that moved", note)


def _by_class(
    scored: Scored, rows: np.ndarray, title: str, note: str = "", trust: str | None = None
) -> Listing:
    """The gravest class first, and in each the best cell first."""
    findings = scored.findings
    place = np.append(np.argsort(review_order(findings)), len(findings.scorer.classes))
    order = np.argsort(2 * place[scored.classes[rows]] - findings.cells.score[rows], kind="stable")
    return Listing(findings, rows[order], findings.cells.score, title, note, trust, is_by_class=True)


def _filtered(listing: Listing, where: list[Criterion], show: str | None, decided: Sequence[str]) -> Listing:
    findings = listing.findings
    for column in {criterion.column for criterion in where} - {"x", "y"}:
        _check_column(column, findings)
    values = {criterion.column: listing.values(criterion.column) for criterion in where}
    keep = meets(where, values, len(findings.cells))
    notices = [
        f"{MEASURES[column].name} could not be measured in {count:,} cell(s), which are left out."
        for column, own in values.items()
        if (count := np.isnan(own[listing.rows]).sum())
    ]
    if show:
        is_decided = np.isin(np.arange(len(keep)), findings.encoded.rows_of(findings.cells, decided))
        keep &= is_decided == (show == "decided")
    return replace(listing, rows=listing.rows[keep[listing.rows]], notices=[*listing.notices, *notices])


def _sorted(listing: Listing, question: Question) -> Listing:
    if not question.sort:
        return replace(listing, rows=listing.rows[::-1]) if question.order else listing
    _check_column(question.sort, listing.findings)
    values = listing.values(question.sort)[listing.rows]
    order = np.argsort(values if question.order else -values, kind="stable")  # NaN comes last either way
    return replace(listing, rows=listing.rows[order], is_by_class=False)


def _check_column(column: str, findings: Findings) -> None:
    if column not in (columns := columns_of(findings)):
        raise UsageError(
            f"{findings.encoded.spec.name} does not measure {column}. Use {' or '.join(columns)}, or screen "
            "the slide with --model morph."
        )
