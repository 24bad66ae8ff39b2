"""Which rows of one store are exported, and their columns, a few thousand rows at a time."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from wsi_screen.errors import UsageError, suggestion
from wsi_screen.geometry.groups import NO_GROUP
from wsi_screen.query.encoded import EncodedSlide
from wsi_screen.query.findings import Findings
from wsi_screen.review.journal import Journal
from wsi_screen.review.result import reviewed
from wsi_screen.review.standing import standing
from wsi_screen.store.table import Table
from wsi_screen.vocabulary.criteria import MEASUREMENTS, meets, parse_criterion, warn_if_none_can_meet
from wsi_screen.vocabulary.schema import DOMAINS, Vocabulary

Part = dict[str, np.ndarray]
"""Columns of equal length. Text is an array of objects; an empty value is None or NaN."""

TEXT = ("slide", "class", "reviewed_class", "review", "decision")
"""Besides `id`, which is the only text that never repeats."""
_ROWS_PER_PART = 16_384
_PLACE = ("x", "y", "x1", "y1", "x2", "y2")
_INTERNAL = ("tile", "row", "location", "scores", "best")


@dataclass(frozen=True)
class Selection:
    slide: str
    encoded: EncodedSlide
    rows: Table
    embedding: str | None
    offset_px: np.ndarray

    @property
    def names(self) -> list[str]:
        first = ["slide", "id", *_PLACE, "plane", *["cell_score"] * (self.rows.kind == "cells")]
        hidden = (*first, *_INTERNAL, *["cell_score"] * (self.rows.kind == "patches"))
        return [*first, *(name for name in self.rows.names if name not in hidden), "embedding"]

    @property
    def flat_names(self) -> list[str]:
        """Those that hold one value for a row."""
        return [
            name for name in self.names if name != "embedding" and self.column(self.rows[:0], name).ndim == 1
        ]

    def parts(self, names: Sequence[str] | None = None) -> Iterator[Part]:
        """At least one, so that an export without rows still has its columns."""
        for name in names or ():
            if name not in self.names:
                raise UsageError(f"{self.slide} has no column {name!r}. {suggestion(name, self.names)}")
        for start in range(0, max(len(self.rows), 1), _ROWS_PER_PART):
            rows = self.rows[start : start + _ROWS_PER_PART]
            yield {name: self.column(rows, name) for name in names or self.names}

    def column(self, rows: Table, name: str) -> np.ndarray:
        if name == "slide":
            return np.full(len(rows), self.slide, object)
        if name == "id":
            return np.array(self.encoded.ids(rows), object)
        if name == "embedding":
            return self.encoded.embedding(rows, self.embedding)
        values = rows[name] if name in rows else np.full(len(rows), np.nan, np.float32)
        if name == "group":
            return np.ma.masked_equal(values, NO_GROUP)
        if name in _PLACE:
            return values + np.float32(self.offset_px["xy".index(name[0])])
        values = padded(values) if name == "outline" else values
        return values + self.offset_px.astype(np.float32) if values.ndim == 3 else values

    def where(self, texts: Sequence[str]) -> "Selection":
        if not texts:
            return self
        numbers = [name for name in self.flat_names if name in self.rows and name not in TEXT]
        criteria = [
            parse_criterion(text, dict.fromkeys([*numbers, *MEASUREMENTS, "score"])) for text in texts
        ]
        warn_if_none_can_meet(criteria)
        for criterion in (criterion for criterion in criteria if criterion.column not in numbers):
            remedy = "Screen it with --model morph" if self.rows.kind == "cells" else "Only cells have it"
            raise UsageError(
                f"'{criterion}': {self.slide} has no {criterion.column}. "
                f"{'Give --domain or --vocab' if criterion.column == 'score' else remedy}."
            )
        columns = {c.column: np.asarray(self.column(self.rows, c.column)) for c in criteria}
        return replace(self, rows=self.rows[meets(criteria, columns, len(self.rows))])


def padded(outlines: Sequence[np.ndarray] | np.ndarray) -> np.ndarray:
    """Outlines of any lengths as [N, most points, 2], filled up with NaN."""
    result = np.full((len(outlines), max(map(len, outlines), default=1), 2), np.nan, np.float32)
    for row, points in enumerate(outlines):
        result[row, : len(points)] = points
    return result


def with_classes(findings: Findings, table: str, journal: Journal) -> Table:
    """`class` and the scores are always the model's. A person's word has columns of its own."""
    scorer, review = findings.scorer, reviewed(findings, journal)
    rows = findings.cells if findings.cells.kind == table else findings.table(table)
    names = np.array([*(c.name for c in review.classes), None], object)
    verdicts = review.cells if rows is findings.cells else review.groups or review.cells
    per_class = {
        f"score:{c.name}": np.full(len(rows), np.nan, np.float32) if obstacle else rows.scores[:, index]
        for index, (c, obstacle) in enumerate(zip(scorer.classes, scorer.not_screened, strict=True))
    }
    personal = {
        "reviewed_class": names[verdicts.class_index],
        "review": verdicts.state,
        "decision": verdicts.decision,
    }
    return rows.add(
        **{"class": names[np.where(rows.score >= findings.min_score, rows.best, -1)], "score": rows.score},
        **per_class,
        **{name: np.where(review.is_reviewed & (text != ""), text, None) for name, text in personal.items()},
    )


def with_decisions(encoded: EncodedSlide, rows: Table, journal: Journal) -> Table:
    """With no vocabulary to choose a domain, the last label that was given in any."""
    named = {mark.domain for mark in journal.marks(encoded.provenance.slide["fingerprint"])}
    domains = {domain for domain in named if domain} | set(DOMAINS if None in named else ())
    marks = [
        (history[-1].act, row_id, history[-1].label)
        for domain in domains
        for row_id, history in standing(journal, encoded, Vocabulary(domain, (), domain=domain)).marks.items()
        if history
    ]
    labels: Mapping[str, str | None] = {row_id: label for _, row_id, label in sorted(marks)}
    places, decision = encoded.rows_of(rows, list(labels)), np.full(len(rows), None, object)
    decision[places[places >= 0]] = np.array(list(labels.values()), object)[places >= 0]
    return rows.add(decision=decision)
