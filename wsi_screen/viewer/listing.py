"""An ordered list of rows from the tables of one case, and how it is filtered, sorted and cut into pages."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from wsi_screen.errors import UsageError
from wsi_screen.outputs.report.measures import Measure, measured, measures_of, values_of
from wsi_screen.review.result import UNDECIDED
from wsi_screen.viewer.opened import Part
from wsi_screen.vocabulary.criteria import Criterion, meets

PAGE = 48
HEAD_OF_RANKING = 96


class Page(NamedTuple):
    places: np.ndarray
    """In the listing."""
    first: int
    total: int
    previous: int | None
    next: int | None
    """Where those pages start in the listing."""


@dataclass(frozen=True)
class Listing:
    parts: Sequence[Part]
    part: np.ndarray
    row: np.ndarray
    score: np.ndarray
    """For each entry: which of the parts it is of, its row there, and the score that the list goes by."""
    title: str = ""
    note: str = ""
    trust: str | None = None
    shown_for: int | None = None
    """The class that its entries are near misses of."""
    is_ranking: bool = False
    """It holds every row, and only its head means anything."""
    is_by_class: bool = False
    notices: Sequence[str] = ()

    @classmethod
    def of(
        cls,
        parts: Sequence[Part],
        rows_of: Callable[[Part], np.ndarray],
        scores_of: Callable[[Part], np.ndarray] = lambda part: part.table.score,
    ) -> "Listing":
        """Part by part."""
        rows = [np.asarray(rows_of(part), int) for part in parts]
        scores = np.concatenate([scores_of(part)[chosen] for part, chosen in zip(parts, rows, strict=True)])
        return cls(parts, np.repeat(range(len(parts)), list(map(len, rows))), np.concatenate(rows), scores)

    def __len__(self) -> int:
        return len(self.row)

    def __getitem__(self, places: np.ndarray | slice) -> "Listing":
        return replace(self, part=self.part[places], row=self.row[places], score=self.score[places])

    def gather(self, of_rows: Callable[[Part], np.ndarray]) -> np.ndarray:
        """For each entry, its value in the array that the function gives for its part."""
        found = [of_rows(part) for part in self.parts]
        values = np.empty(len(self), np.result_type(*found))
        for index, column in enumerate(found):
            is_of = self.part == index
            values[is_of] = column[self.row[is_of]]
        return values

    @cached_property
    def measures(self) -> dict[str, Measure]:
        """What it can be sorted and filtered by. Those of cells come first."""
        tables = [part.table for part in reversed(self.parts) if len(part.table)] or [self.parts[-1].table]
        found = {name: measures_of(table)[name] for table in tables for name in measured(table)}
        return {"score": Measure("Score", "{:.2f}")} | found

    def values(self, column: str) -> np.ndarray:
        """NaN in a table that lacks the measurement."""
        if column == "score":
            return self.score

        def of_rows(part: Part) -> np.ndarray:
            is_known = column in part.table or column in measured(part.table)
            mpp = part.findings.encoded.mpp
            return values_of(part.table, column, mpp) if is_known else np.full(len(part.table), np.nan)

        if not any(column in part.table or column in measured(part.table) for part in self.parts):
            names = ", ".join(measure.name for measure in self.measures.values())
            raise UsageError(
                f"{self.parts[0].findings.encoded.spec.name} does not measure {column} here. Use "
                f"{names}, or screen the slide with --model morph."
            )
        return self.gather(of_rows)

    def best_first(self) -> "Listing":
        """Ties stay in order. Positive floats sort as their bits do, and that is quicker than an argsort."""
        bits = self.score.clip(0).astype(np.float32).view(np.int32).astype(np.int64) & 0x7FFFFFFF
        return self[np.sort(-bits << 32 | np.arange(len(self))) & 0xFFFFFFFF]

    def filtered(self, where: Sequence[Criterion]) -> "Listing":
        if not where:
            return self
        values = {criterion.column: self.values(criterion.column) for criterion in where}
        notices = [
            f"{self.measures[column].name} could not be measured in {count:,}, which are left out."
            for column, found in values.items()
            if column in self.measures and (count := np.isnan(found).sum())
        ]
        return replace(self[meets(where, values, len(self))], notices=[*self.notices, *notices])

    def sorted(self, column: str, is_reversed: bool) -> "Listing":
        """Of a ranking, only the head: sorting all of it would leave nothing of the question."""
        if not column and not is_reversed:
            return self
        listing = self
        if self.is_ranking:
            listing = replace(self[:HEAD_OF_RANKING], note=f"The best {HEAD_OF_RANKING}, in another order.")
        if not column:
            return listing[::-1]
        values = listing.values(column)
        order = np.argsort(values if is_reversed else -values, kind="stable")  # NaN comes last either way
        return replace(listing[order], is_by_class=False)

    def is_in(self, state: str | None) -> np.ndarray:
        """Which entries are in that state of review. None stands for any."""
        return self.gather(lambda part: _is_in(part, state)) if state else np.ones(len(self), bool)

    def place_of(self, slide: str, row_id: str) -> int | None:
        for index, part in enumerate(self.parts):
            is_it = (self.part == index) & np.isin(self.row, part.rows_of([row_id]))
            if part.scored.slide.name == slide and is_it.any():
                return int(is_it.argmax())
        return None

    def page(self, state: str | None, start: int | None, around: int = 0) -> Page:
        """From the place `start`, or else the page that holds the place `around`.

        Places count the entries that `state` hides, so that deciding some never makes the next page skip any.
        """
        shown = np.flatnonzero(self.is_in(state))
        first = (
            int(shown.searchsorted(around)) // PAGE * PAGE
            if start is None
            else int(shown.searchsorted(start))
        )
        first = first if first < len(shown) else max(0, len(shown) - PAGE)
        previous = int(shown[max(0, first - PAGE)]) if first else None
        following = int(shown[first + PAGE]) if first + PAGE < len(shown) else None
        return Page(shown[first : first + PAGE], first, len(shown), previous, following)


def _is_in(part: Part, state: str) -> np.ndarray:
    """By id, since the part may be a dense model's answer to a question rather than the reviewed table."""
    mask = np.zeros(len(part.table), bool)
    mask[part.rows_of(part.scored.ids_in("decided" if state == UNDECIDED else state))] = True
    return ~mask if state == UNDECIDED else mask
