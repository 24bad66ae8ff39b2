"""One question for any number of stores: some words or a cell to resemble, and criteria to meet."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from wsi_screen.errors import ModelError, StoreError, UsageError
from wsi_screen.extract.merging import PerRegion
from wsi_screen.heads.head import Head
from wsi_screen.heads.spm import unit
from wsi_screen.query.detect import detect
from wsi_screen.query.encoded import EncodedSlide
from wsi_screen.query.scoring import EXAMPLES, Scorer
from wsi_screen.query.teach.placing import cells_named
from wsi_screen.store.cells import Cells
from wsi_screen.store.regions import Regions
from wsi_screen.vocabulary.criteria import MEASUREMENTS, Criterion, meets
from wsi_screen.vocabulary.schema import CellClass, Vocabulary

COLUMNS = (*MEASUREMENTS, "x", "y")
"""Those that a search's criteria may name."""

_SURE_CELL_SCORE = 0.3
_CANDIDATES_PER_TILE = 400


@dataclass(frozen=True)
class Likeness:
    """The cosine between cells' embeddings, with negative ones as zero."""

    head: Head
    direction: np.ndarray
    cell: Cells
    """The one to resemble."""

    @classmethod
    def of(cls, cell_id: str, encoded: EncodedSlide) -> "Likeness":
        cells, rows = cells_named(encoded, [cell_id])
        if rows[0] < 0:
            raise UsageError(f"No store here has the cell {cell_id}. Copy an id from a result.")
        return cls(encoded.head, direction(encoded.head, encoded.embedding(cells[rows]))[0], cells[rows])

    def match(self, regions: Regions) -> np.ndarray:
        own = self.head.embedding(regions.features(), regions.level)[:, : len(self.direction)]
        lengths = np.sqrt(np.einsum("ij,ij->i", own, own)).clip(1e-12)  # far faster than scaling each row
        return (own @ self.direction / lengths)[:, None]

    def conclude(self, matched: np.ndarray, cells: Cells) -> np.ndarray:
        return matched.clip(0, 1) * (cells.objectness >= _SURE_CELL_SCORE)[:, None]


def direction(head: Head, embedding: np.ndarray) -> np.ndarray:
    """Without the surroundings, or the cells most like one would be its neighbours."""
    return unit(embedding[:, : head.spec.embedding_channels - head.spec.group_channels])


@dataclass(frozen=True)
class Query:
    """With neither `text` nor `like`, the cells that meet the criteria score how surely they are cells."""

    text: str = ""
    like: Likeness | None = None
    where: Sequence[Criterion] = ()
    _scorers: dict[object, Scorer | ModelError] = field(default_factory=dict, init=False, compare=False)

    def matcher(self, head: Head) -> Scorer | Likeness | None:
        """The text is embedded once for each model. So is a failure to load its text encoder kept."""
        if not self.text:
            return self.like
        if (key := (head.sha256, repr(head.spec))) not in self._scorers:
            try:
                self._scorers[key] = _text_scorer(head, self.text)
            except ModelError as failure:
                self._scorers[key] = failure
        if isinstance(scorer := self._scorers[key], ModelError):
            raise scorer
        return scorer

    def trust(self, head: Head) -> str:
        matcher = self.matcher(head)
        return matcher.trust[0] if isinstance(matcher, Scorer) else EXAMPLES if matcher else "criteria"

    def unread(self, head: Head) -> tuple[str, ...]:
        """The phrases that mean nothing to the model."""
        matcher = self.matcher(head)
        return tuple(matcher.matcher.unread[0]) if isinstance(matcher, Scorer) else ()

    def obstacle(self, head: Head) -> str | None:
        """Why the model can find no cell for the text, if it cannot."""
        if isinstance(matcher := self.matcher(head), Scorer):
            if not matcher.matcher.is_findable[0]:
                return f"{self.text!r} is not screened for: {head.spec.name} finds only cells with a nucleus."
            if not matcher.matcher.is_readable[0]:
                return f"{head.spec.name} can read none of {self.text!r}. Describe the cells' morphology."
        return None

    def scored(self, encoded: EncodedSlide, top: int | None = None) -> Cells:
        """Every cell that meets the criteria, with its `score`. A dense model gives only the best."""
        self.check(encoded)
        matcher = self.matcher(encoded.head)
        if encoded.spec.kind.is_dense and matcher:
            cells = detect(encoded, _best_of_each_tile(matcher, top or 0), 1)
            return cells[self.allows(cells, encoded.head)]
        if matcher:
            cells = detect(encoded, matcher.match, matcher.width if isinstance(matcher, Scorer) else 1)
            cells = cells.add(scores=matcher.conclude(cells.scores, cells))
        elif (table := encoded.table) is not None:
            cells = table.add(scores=table.objectness[:, None])
        else:
            raise StoreError(f"{encoded.spec.name} has no cells until it is asked for some. Add some text.")
        return cells[self.allows(cells, encoded.head)]

    def allows(self, cells: Cells, head: Head) -> np.ndarray:
        columns = {criterion.column: cells[criterion.column] for criterion in self.where}
        return meets(self.where, columns, len(cells)) & (self.obstacle(head) is None)

    def check(self, encoded: EncodedSlide) -> None:
        """Raises if the store cannot answer."""
        name = encoded.spec.name
        if self.like and self.like.head.sha256 != encoded.head.sha256:
            raise StoreError(
                f"It was screened by other weights ({name}) than the cell was, so the two cannot be compared."
            )
        for column in {criterion.column for criterion in self.where} - {"x", "y"}:
            if encoded.table is None or column not in encoded.table:
                raise UsageError(f"{name} does not measure {column}. Screen the slides with --model morph.")


def _text_scorer(head: Head, text: str) -> Scorer:
    """One class, with each clause as a prompt. Its role keeps a model from asking for atypia as well."""
    clauses = tuple(filter(None, (clause.strip() for clause in re.split(r"[,;]", text))))
    if (spec := head.spec).text_only and spec.spm.lambda1:
        # The scale for a whole bank of prompts would saturate on one or two, leaving the best cells tied.
        gentle = replace(spec.text_only, scale=1 / spec.spm.lambda1, bias=0.0)
        head = replace(head, spec=replace(spec, text_only=gentle))
    sought = CellClass(text, "background", prompts_by_attribute={"": clauses})
    return Scorer(head, Vocabulary("search", (sought,)), flag_atypia=False)


def _best_of_each_tile(matcher: Scorer | Likeness, top: int) -> PerRegion:
    """In a dense model every location is a candidate, and merging them all would be wasted."""

    def limited(regions: Regions) -> np.ndarray:
        scores = matcher.conclude(matcher.match(regions), Cells.of(regions))
        count = min(len(scores), max(_CANDIDATES_PER_TILE, 20 * top))
        return np.where(scores >= np.partition(scores[:, 0], -count)[-count], scores, 0)

    return limited
