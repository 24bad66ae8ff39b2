"""One question for any number of stores: some words or an example to resemble, and criteria to meet."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from wsi_screen.errors import ModelError, StoreError, UsageError, suggestion
from wsi_screen.geometry.group_measurements import GROUP_MEASUREMENTS
from wsi_screen.geometry.groups import pooled
from wsi_screen.heads.concepts import group_fit
from wsi_screen.heads.head import Head
from wsi_screen.heads.words import GlossaryMatcher, meaning_of, reads_glossary
from wsi_screen.query.boxes import scored_by_boxes
from wsi_screen.query.detect import detect
from wsi_screen.query.embedded import seen_through
from wsi_screen.query.encoded import EncodedSlide
from wsi_screen.query.readings import Reading, class_readings
from wsi_screen.query.scoring import Scorer
from wsi_screen.query.similarity import CosineSimilarity
from wsi_screen.query.trust import CRITERIA, EXAMPLES
from wsi_screen.qupath import class_key
from wsi_screen.store.regions import PerRegion, Regions
from wsi_screen.store.table import ID_KINDS, Table
from wsi_screen.vocabulary.criteria import MEASUREMENTS, SCORE, Criterion, meets
from wsi_screen.vocabulary.lexicon import Feature
from wsi_screen.vocabulary.prose import parse_criteria, split_criteria
from wsi_screen.vocabulary.reading import is_about_groups, read
from wsi_screen.vocabulary.schema import MAX_TEXT_CHARACTERS, CellClass, Vocabulary

COLUMNS = (*MEASUREMENTS, "x", "y")
"""Those that a search's criteria may name of cells."""

_CANDIDATES_PER_TILE = 400
_FEWEST_KEPT = 12
_RED_CELL = "Red blood cell"


@dataclass(frozen=True)
class Query:
    """With neither `text` nor `like`, the rows that meet the criteria score how surely they are there."""

    text: str = ""
    like: CosineSimilarity | None = None
    where: Sequence[Criterion] = ()
    table: str | None = None
    """If none is given, the example or the words decide."""
    embedding: str | None = None
    glossary: Mapping[str, str] = field(default_factory=dict)
    domain: str | None = None
    """The slides' specimen type, if it is known, on which trust depends."""
    _scorers: dict[str, Scorer | ModelError] = field(default_factory=dict, init=False, compare=False)

    @classmethod
    def parse(
        cls,
        text: str = "",
        where: Iterable[str] = (),
        *,
        table: str | None = None,
        glossary: Mapping[str, str] | None = None,
        other_columns: Sequence[str] = (),
    ) -> "Query":
        """`text` may mix words and criteria. `other_columns` are those that the caller applies itself."""
        if table not in (None, *ID_KINDS):
            raise UsageError(f"There is no table {table!r}. {suggestion(str(table), ID_KINDS)}")
        if max(map(len, texts := [text, *where])) > MAX_TEXT_CHARACTERS:
            raise UsageError(
                f"The text has more than {MAX_TEXT_CHARACTERS:,} characters. A few phrases are enough."
            )

        def parsed(*columns: str) -> Query:
            words, criteria = split_criteria(text, columns := (*dict.fromkeys(columns), *other_columns))
            criteria += tuple(
                c for stated in texts[1:] for c in parse_criteria(stated, columns, literal=True)
            )
            return cls(words, where=criteria, table=table, glossary=glossary or {})

        if table in ("cells", "patches"):
            return parsed(*(COLUMNS if table == "cells" else ("x", "y")))
        query = parsed(*COLUMNS, *GROUP_MEASUREMENTS)
        if table is None and not query._is_about_groups and not query._has_group_criteria:
            return query
        of_groups = parsed(*GROUP_MEASUREMENTS, *COLUMNS)
        if not (of_cells := {c.column for c in of_groups.where} & {*MEASUREMENTS} - {*GROUP_MEASUREMENTS}):
            return of_groups
        if table or query._has_group_criteria:
            raise UsageError(f"Groups have no {min(of_cells)}. Use one of: {', '.join(GROUP_MEASUREMENTS)}.")
        return replace(query, table="cells")

    def table_for(self, head: Head) -> str:
        if table := self.like.table if self.like else self.table:
            return table
        is_by_words = self._is_about_groups and reads_glossary(head)
        return "groups" if is_by_words or self._has_group_criteria else "cells"

    @cached_property
    def _is_about_groups(self) -> bool:
        meaning = meaning_of(read(self.text, self.glossary))
        return meaning is not None and is_about_groups(meaning)

    @property
    def _has_group_criteria(self) -> bool:
        return any(c.column in GROUP_MEASUREMENTS and c.column not in COLUMNS for c in self.where)

    def view(self, encoded: EncodedSlide) -> EncodedSlide:
        """The store, with the head that answers: words may go to an added embedding's text encoder."""
        if not self.text or "embedding" in encoded.spec.options:
            return encoded
        return seen_through(encoded, self.table or "cells", self.embedding)

    def matcher(self, head: Head) -> Scorer | CosineSimilarity | None:
        """The text is read once for each model. So is a failure to load its text encoder kept."""
        if not self.text:
            return self.like
        if head.identity not in self._scorers:
            try:
                self._scorers[head.identity] = self._text_scorer(head)
            except ModelError as failure:
                self._scorers[head.identity] = failure
        if isinstance(scorer := self._scorers[head.identity], ModelError):
            raise scorer
        return scorer

    def trust(self, head: Head) -> str:
        matcher = self.matcher(head)
        return matcher.trust[0] if isinstance(matcher, Scorer) else EXAMPLES if matcher else CRITERIA

    def readings(self, head: Head) -> list[Reading]:
        """What each phrase was read as."""
        if not isinstance(scorer := self.matcher(head), Scorer):
            return []
        if scorer.is_trained[0] and isinstance(scorer.matcher, GlossaryMatcher):
            return [Reading(self.text, f"the learned class {scorer.classes[0].name}")]
        return class_readings(scorer, 0)

    def unread(self, head: Head) -> tuple[str, ...]:
        return tuple(reading.phrase for reading in self.readings(head) if not reading.read_as)

    def obstacle(self, head: Head) -> str | None:
        """Why the text is refused, if it is."""
        if not isinstance(scorer := self.matcher(head), Scorer) or scorer.matcher.is_readable[0]:
            return None
        causes = "; ".join(dict.fromkeys(reading.cause for reading in self.readings(head)))
        listed = "`wsi-screen vocab glossary` lists what it reads"
        remedy = listed if reads_glossary(head) else "Describe the cells' morphology"
        return f"{head.spec.name} can read none of {self.text!r}: {causes}. {remedy}."

    def scored(self, encoded: EncodedSlide, top: int | None = None) -> Table:
        """Every row that meets the criteria, with its `score`. A dense model gives only the best."""
        self.check(encoded := self.view(encoded))
        rows = self._every_row(encoded, top or 0)
        return rows[self.allows(rows, encoded.head)]

    def _every_row(self, encoded: EncodedSlide, top: int) -> Table:
        matcher, table = self.matcher(encoded.head), self.table_for(encoded.head)
        is_own = not self.like or self.like.identity == encoded.head.sha256
        if encoded.table is None and table == "cells" and is_own:
            if matcher:
                return detect(encoded, _best_of_each_tile(matcher, top), 1)
            if not encoded.has(table):
                raise StoreError(f"{encoded.spec.name} has no cells until it is asked for some. Add text.")
        rows = encoded.rows(table)
        if table == "groups" and "cell_score" not in rows:
            cells = encoded.rows("cells")
            rows = rows.add(
                cell_score=np.fmax(pooled(cells.objectness, cells["group"], len(rows)), rows["sheet"])
            )
        if not isinstance(matcher, Scorer):
            return rows.add(scores=matcher.scores(encoded, rows) if matcher else rows.objectness[:, None])
        if table == "groups" and isinstance(words := matcher.matcher, GlossaryMatcher) and words.meanings[0]:
            fit = group_fit(words.meanings[0][0], rows, encoded.rows("cells"), encoded.spec)
            return rows.add(scores=(fit * rows.objectness * words.ceiling[0])[:, None])
        if encoded.table is None:
            boxes = detect(encoded, _best_of_each_tile(matcher, top), 1)
            scores = (cells := scored_by_boxes(encoded.rows("cells"), boxes)).scores
        else:
            cells = detect(encoded, matcher.match, matcher.width)
            scores = matcher.conclude(cells.scores, cells)
        if cells.kind != table:
            return rows.add(scores=pooled(scores, cells["group"], len(rows)))
        return cells.add(scores=scores)

    def allows(self, rows: Table, head: Head) -> np.ndarray:
        columns = {criterion.column: rows[criterion.column] for criterion in self.where}
        return meets(self.where, columns, len(rows)) & (self.obstacle(head) is None)

    def unmeasured(self, encoded: EncodedSlide) -> dict[str, int]:
        """For each column of the criteria, how many rows are left out for having no value."""
        rows = encoded.rows(self.table_for(encoded.head)) if encoded.table is not None else Table({})
        return {c.column: int(np.isnan(rows[c.column]).sum()) for c in self.where if c.column in rows}

    def check(self, encoded: EncodedSlide) -> None:
        """Raises if the store cannot answer."""
        if self.like:
            self.like.check(encoded)
        table = self.table_for(encoded.head)
        for column in {criterion.column for criterion in self.where} - {"x", "y"}:
            if column not in (encoded.head.columns if table == "cells" else encoded.rows(table)):
                remedy = "Screen the slides with --model morph." if table == "cells" else "Leave it out."
                of_what = "" if table == "cells" else f" of {table}"
                raise UsageError(f"{encoded.spec.name} does not measure {column}{of_what}. {remedy}")

    def as_class(self, encoded: EncodedSlide) -> CellClass:
        """A class that takes the cells that answer the question, whichever class they have now.

        Words alone would lose each of them to a trained class, so it has a criterion on their score.
        """
        where = tuple(c for c in self.where if c.column in MEASUREMENTS)
        sought = replace(self._sought(encoded.head), name=self.text or "Criteria", where=where)
        if self.text and encoded.table is not None:
            scorer = Scorer(
                encoded.head, Vocabulary("kept", (sought,), glossary=self.glossary), flag_atypia=False
            )
            cells = detect(encoded, scorer.match, scorer.width)
            scores = np.sort(scorer.conclude(cells.scores, cells)[:, 0])
            least = scores[scores > 0][-_FEWEST_KEPT:].min(initial=encoded.spec.min_score)
            where += (Criterion(SCORE, ">=", max(int(least * 100), 1) / 100),)
        return replace(sought, role="abnormal", where=where)

    def _sought(self, head: Head) -> CellClass:
        """Its role keeps a model from asking for atypia as well."""
        prompts = [self.text] if reads_glossary(head) else re.split(r"[,;]", self.text)
        prompts_by_attribute = {"": tuple(filter(None, map(str.strip, prompts)))}
        return CellClass(self.text, "unassigned", prompts_by_attribute=prompts_by_attribute)

    def _text_scorer(self, head: Head) -> Scorer:
        sought = self._sought(head)
        if reads_glossary(head):
            sought = self._with_trained_name(sought, head)
        elif (spec := head.spec).text_only and spec.spm.lambda1:
            # The scale for a whole bank of prompts would saturate on one or two, leaving the best cells tied.
            gentle = replace(spec.text_only, scale=1 / spec.spm.lambda1, bias=0.0)
            head = replace(head, spec=replace(spec, text_only=gentle))
        vocabulary = Vocabulary("search", (sought,), self.domain, glossary=self.glossary)
        return Scorer(head, vocabulary, flag_atypia=False)

    def _with_trained_name(self, sought: CellClass, head: Head) -> CellClass:
        """A term for a trained class, such as "polymorphs", is answered by that class's head."""
        meaning = meaning_of(read(self.text, self.glossary))
        if isinstance(meaning, Feature) and len(meaning.classes) == 1:
            return replace(sought, name=meaning.classes[0])
        # The head of red cells weeds them out, and the few that are rows at all would be a poor answer.
        is_background = class_key(self.text) in map(class_key, (*head.spec.options["not_cells"], _RED_CELL))
        return replace(sought, name="") if is_background else sought


def _best_of_each_tile(matcher: Scorer | CosineSimilarity, top: int) -> PerRegion:
    """In a dense model every location is a candidate, and merging them all would be wasted."""

    def limited(regions: Regions) -> np.ndarray:
        scores = matcher.conclude(matcher.match(regions), Table.of(regions))
        count = min(len(scores), max(_CANDIDATES_PER_TILE, 20 * top))
        return np.where(scores >= np.partition(scores[:, 0], -count)[-count], scores, 0)

    return limited
