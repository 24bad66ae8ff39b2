"""The best cells, groups or patches of many stores."""

import hashlib
import heapq
import logging
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from wsi_screen.api import shared
from wsi_screen.cohort.stores import list_stores
from wsi_screen.cohort.tasks import cause_of
from wsi_screen.errors import ModelError, UsageError, WsiScreenError
from wsi_screen.files import tidy
from wsi_screen.heads.head import Head
from wsi_screen.options import DEFAULT_OUT, PathLike, Paths
from wsi_screen.outputs.matches import SearchResult, write_matches
from wsi_screen.query.coverage import warnings_of
from wsi_screen.query.encoded import EncodedSlide
from wsi_screen.query.index import probing
from wsi_screen.query.index.entries import FOLDER, Added, Entry
from wsi_screen.query.matches import Found, Match
from wsi_screen.query.readings import Reading
from wsi_screen.query.search import Query
from wsi_screen.query.similarity import CosineSimilarity
from wsi_screen.remote import to_write_in
from wsi_screen.store.table import Table
from wsi_screen.vocabulary.criteria import warn_if_none_can_meet
from wsi_screen.vocabulary.loading import load_glossary

log = logging.getLogger(__name__)

Stores = Mapping[str, Path | EncodedSlide]


def search(
    text: str | None = None,
    stores: Paths = (),
    *,
    like: str | None = None,
    where: str | Iterable[str] = (),
    out: PathLike = DEFAULT_OUT,
    top: int = 48,
    uncropped: bool = False,
    exact: bool = False,
    table: str | None = None,
    embedding: str | None = None,
    glossary: PathLike | None = None,
) -> SearchResult:
    """The `top` rows for `text`, or most like the one with the id `like`, among those that meet `where`.

    The words, or the id, say whether these are cells or groups, unless `table` does.
    The index of `out`, or of a results folder in `stores`, is used if there is one, unless `exact` is set.
    """
    text, where = tidy(text or ""), [where] if isinstance(where, str) else list(where)
    terms = load_glossary(Path(glossary)) if glossary else None
    # A mistake in the question matters before any in the paths.
    query = replace(Query.parse(text, where, table=table, glossary=terms), embedding=embedding)
    warn_if_none_can_meet(query.where)
    _check(query, like, top)
    sources, out = shared.as_paths(stores), to_write_in(out)
    listing, indexes = list_stores(sources or [out]), [] if exact else [out, *sources]
    found = find_matches(listing.stores, query, like=like, top=top, uncropped=uncropped, indexes=indexes)
    found.failures.update(listing.left_out)
    for slide, cause in found.failures.items():
        log.error("%s was not searched. %s", slide, cause)
    for notice in found.notices:
        log.warning("%s", notice)
    title = ", ".join(filter(None, [f"Like {like}" if like else text, *where, table, embedding]))
    words = re.sub(r"\W+", "-", title.casefold()).strip("-")[:48]
    folder = out / "searches" / f"{words}-{hashlib.sha256(title.encode()).hexdigest()[:6]}"
    write_matches(found, folder, title, uncropped=uncropped)
    about = (found.notices, found.readings, found.refusal, found.table)
    return SearchResult(found.matches, folder, found.failures, found.query, *about)


@dataclass
class _Answer:
    """Of one slide."""

    head: Head
    matches: list[Match]
    """With their scores not yet rounded, which would leave many of an archive's best cells tied."""
    warnings: list[str]
    is_from_index: bool = False
    is_exhaustive: bool = True
    total: int | None = None
    """How many rows met the criteria."""
    unmeasured: Mapping[str, int] = field(default_factory=dict)


@dataclass
class _Ranking:
    """Of the slides whose scores can be compared."""

    head: Head
    slides: list[str] = field(default_factory=list)
    matches: list[Match] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    stores_read: int = 0
    is_exhaustive: bool = True
    total: int | None = 0
    unmeasured: Counter[str] = field(default_factory=Counter)

    def add(self, slide: str, answer: _Answer, top: int, example: Match | None) -> None:
        self.slides.append(slide)
        self.notices += [f"{slide}: {warning}" for warning in answer.warnings]
        self.stores_read += not answer.is_from_index
        self.is_exhaustive &= answer.is_exhaustive
        self.total = None if self.total is None or answer.total is None else self.total + answer.total
        self.unmeasured.update(answer.unmeasured)
        if others := [match for match in answer.matches if not (example and match.id == example.id)]:
            self.matches = heapq.nlargest(top, self.matches + others, key=lambda match: match.score)


def find_matches(
    stores: Stores,
    query: Query | None = None,
    *,
    text: str = "",
    like: str | None = None,
    where: Iterable[str] = (),
    top: int = 48,
    uncropped: bool = False,
    indexes: Iterable[Path] = (),
    on_slide: Callable[[str], None] = lambda slide: None,
) -> Found:
    """Writes nothing. `indexes` are results folders whose index is to be used, if they have one.

    Two models' scores for words differ in scale, so the one with most slides answers.
    """
    _check(query := query or Query.parse(text, where), like, top)
    folders = [index for out in dict.fromkeys(indexes) if (index := out / FOLDER).is_dir()]
    entries = _entries(stores, folders)
    cosine, example = _example(like, query, stores, entries, uncropped) if like else (None, None)
    query = replace(query, like=cosine)
    if cosine and cosine.identity != cosine.head.sha256:
        entries = _entries(stores, folders, (cosine.table, cosine.identity))
    elif query.embedding or query.table == "patches":  # words through a text tower are scored from the stores
        entries, folders = {}, []
    rankings: dict[str, _Ranking] = {}
    failures: dict[str, Exception] = {}
    for slide, found in _answers(query, stores, entries, top + 1, uncropped):
        if isinstance(found, Exception):
            failures[slide] = found
        else:
            ranking = rankings.setdefault(found.head.identity if query.text else "", _Ranking(found.head))
            ranking.add(slide, found, top, example)
        on_slide(slide)
    causes = {slide: cause_of(failure) for slide, failure in failures.items()}
    if not rankings:
        for cause in failures.values():
            if isinstance(cause, UsageError | ModelError):  # no fault of a store's
                raise cause
        return Found([], causes, example)
    answer = max(rankings.values(), key=lambda ranking: len(ranking.slides))
    for other in (ranking for ranking in rankings.values() if ranking is not answer):
        causes |= dict.fromkeys(
            other.slides,
            f"It was screened by other weights ({other.head.spec.name}) than the rest, so its scores cannot "
            "be ranked with theirs. Search it apart.",
        )
    head, table = answer.head, query.table_for(answer.head)
    notices = [*_about_words(query, head), *(_about_index(answer) if folders and table != "groups" else ())]
    notices += [
        f"{column} could not be measured in {count:,} {table}, which are left out."
        for column, count in answer.unmeasured.items()
        if count
    ]
    return Found(
        [replace(match, score=round(match.score, 4)) for match in answer.matches],
        causes,
        example,
        notices + answer.notices,
        len(answer.slides),
        query.trust(head),
        [*query.readings(head), *(Reading("criterion", str(criterion)) for criterion in query.where)],
        query.obstacle(head),
        table,
        answer.total,
    )


def _check(query: Query, like: str | None, top: int) -> None:
    if (query.text and like) or not (query.text or like or query.where) or top < 1:
        raise UsageError("Give some text or --like CELL_ID or --where, and a --top of at least 1.")


def _opened(store: Path | EncodedSlide) -> EncodedSlide:
    return store if isinstance(store, EncodedSlide) else EncodedSlide(store)


def _path(store: Path | EncodedSlide) -> Path:
    return store.store.path if isinstance(store, EncodedSlide) else store


def _entries(stores: Stores, folders: list[Path], added: Added | None = None) -> dict[str, Entry]:
    found = (
        (slide, Entry.find(folder, _path(store), added))
        for folder in folders
        for slide, store in stores.items()
    )
    return {slide: entry for slide, entry in found if entry}


def _answers(
    query: Query, stores: Stores, entries: Mapping[str, Entry], top: int, uncropped: bool
) -> Iterator[tuple[str, _Answer | Exception]]:
    by_model: dict[str, dict[str, Entry]] = defaultdict(dict)
    for slide, entry in entries.items():
        by_model[entry.about["model"]][slide] = entry
    answers: dict[str, _Answer] = {}
    for alike in by_model.values():
        try:
            answers |= _from_index(query, stores, alike, top, uncropped)
        except WsiScreenError:  # the stores will give the cause, each for itself
            continue
        except (OSError, ValueError, LookupError, TypeError) as cause:
            message = "The index in %s cannot be read (%s). Delete it, and run `wsi-screen index`."
            log.warning(message, next(iter(alike.values())).path.parent, cause)
    for slide, store in stores.items():
        try:
            yield slide, answers.get(slide) or _from_store(query, slide, _opened(store), top, uncropped)
        except Exception as failure:
            yield slide, failure


def _from_store(query: Query, slide: str, encoded: EncodedSlide, top: int, uncropped: bool) -> _Answer:
    warnings, view = warnings_of(encoded), query.view(encoded)
    rows = query.scored(view, top)
    matches = _stored_matches(slide, encoded, rows[np.argsort(-rows.score, kind="stable")[:top]], uncropped)
    return _Answer(view.head, matches, warnings, total=len(rows), unmeasured=query.unmeasured(view))


def _from_index(
    query: Query, stores: Stores, entries: Mapping[str, Entry], top: int, uncropped: bool
) -> dict[str, _Answer]:
    """All of `entries` are of one model."""
    if query.table_for((first := _opened(stores[next(iter(entries))])).head) == "groups":
        return {}
    query.check(first)
    found = probing.best_cells(list(entries.values()), query.matcher(first.head), query.where, top)
    answers, can_find = {}, not query.obstacle(first.head)
    for number, (slide, entry) in enumerate(entries.items()):
        matches = []
        if can_find and number in found.cells:
            cells = found.cells[number][np.argsort(-found.cells[number].score, kind="stable")[:top]]
            offset_px = np.array(entry.about["bounds_offset_px"]) * uncropped
            matches = _matches(slide, _path(stores[slide]), entry.cell_ids(cells), cells, offset_px)
        counts = (found.totals[number] * can_find, found.unmeasured[number])
        answers[slide] = _Answer(
            first.head, matches, entry.about["warnings"], True, found.is_exhaustive, *counts
        )
    return answers


def _example(
    cell_id: str, query: Query, stores: Stores, entries: Mapping[str, Entry], uncropped: bool
) -> tuple[CosineSimilarity, Match]:
    unread, refusal = [], None
    for slide, store in stores.items():
        if slide in entries and not cell_id.strip().lower().startswith(entries[slide].about["id_prefix"]):
            continue
        try:
            if table := (encoded := _opened(store)).table_of(cell_id):
                if query.table not in (None, table.replace("regions", "cells")):
                    raise UsageError(f"{cell_id} is one of the {table}. Leave out --table {query.table}.")
                cosine = CosineSimilarity.of(cell_id, encoded, query.embedding)
                cell = cosine.cell.add(scores=np.ones((1, 1)))
                return cosine, _stored_matches(slide, encoded, cell, uncropped)[0]
        except UsageError as failure:  # another store of the same slide may have it
            refusal = refusal or failure
        except Exception:  # its cause is told when its turn to be searched comes
            unread.append(slide)
    doubt = f" It may be of {', '.join(unread)}, which cannot be read." if unread else ""
    raise refusal or UsageError(
        f"No store here has the cell {cell_id}.{doubt} Copy an id from a result, and include its store."
    )


def _stored_matches(slide: str, encoded: EncodedSlide, cells: Table, uncropped: bool) -> list[Match]:
    return _matches(slide, encoded.store.path, encoded.ids(cells), cells, encoded.offset_px(uncropped))


def _matches(slide: str, store: Path, ids: list[str], cells: Table, offset_px: np.ndarray) -> list[Match]:
    boxes = (cells.box_px.astype(float) + np.tile(offset_px, 2)).round(1).tolist()
    rows = zip(ids, boxes, cells.score.tolist(), strict=True)
    return [Match(slide, store, cell, tuple(box), score) for cell, box, score in rows]


def _about_index(ranking: _Ranking) -> Iterator[str]:
    if ranking.stores_read and not ranking.head.spec.is_dense:
        yield (
            f"{ranking.stores_read} slide(s) are not in the index as they are now, so their stores were "
            "read, which is slower. `wsi-screen index --out FOLDER` adds those of a results folder."
        )
    if not ranking.is_exhaustive:
        yield "The index was used, so a few of the best cells may be missing. --exact scores every cell."


def _about_words(query: Query, head: Head) -> list[str]:
    if obstacle := query.obstacle(head):
        return [obstacle]
    return [
        f"{head.spec.name} cannot read {reading.phrase!r} ({reading.cause}), and searched without it."
        for reading in query.readings(head)
        if not reading.read_as
    ]
