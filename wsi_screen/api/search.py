"""The best cells of many stores."""

import hashlib
import heapq
import logging
import re
from collections import defaultdict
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
from wsi_screen.outputs.matches import Found, Match, SearchResult, write_matches
from wsi_screen.query.coverage import coverage_of
from wsi_screen.query.encoded import EncodedSlide
from wsi_screen.query.index import probing
from wsi_screen.query.index.entries import FOLDER, Entry
from wsi_screen.query.search import COLUMNS, Likeness, Query
from wsi_screen.remote import to_write_in
from wsi_screen.store.cells import Cells
from wsi_screen.vocabulary.criteria import Criterion, parse_criterion
from wsi_screen.vocabulary.schema import MAX_TEXT_CHARACTERS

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
) -> SearchResult:
    """The `top` cells for `text`, or most like the cell with the id `like`, among those that meet `where`.

    The index of `out`, or of a results folder in `stores`, is used if there is one, unless `exact` is set.
    """
    text, where = tidy(text or ""), [where] if isinstance(where, str) else list(where)
    _checked(text, like, where, top)  # a mistake in the question matters before any in the paths
    sources, out = shared.as_paths(stores), to_write_in(out)
    listing, indexes = list_stores(sources or [out]), [] if exact else [out, *sources]
    found = find_matches(
        listing.stores, text=text, like=like, where=where, top=top, uncropped=uncropped, indexes=indexes
    )
    found.failures.update(listing.left_out)
    for slide, cause in found.failures.items():
        log.error("%s was not searched. %s", slide, cause)
    for notice in found.notices:
        log.warning("%s", notice)
    title = ", ".join(filter(None, [f"Like {like}" if like else text, *where]))
    words = re.sub(r"\W+", "-", title.casefold()).strip("-")[:48]
    folder = out / "searches" / f"{words}-{hashlib.sha256(title.encode()).hexdigest()[:6]}"
    write_matches(found, folder, title, uncropped=uncropped)
    return SearchResult(found.matches, folder, found.failures, found.query, found.notices)


@dataclass
class _Answer:
    """Of one slide."""

    head: Head
    matches: list[Match]
    """With their scores not yet rounded, which would leave many of an archive's best cells tied."""
    warnings: list[str]
    is_from_index: bool = False
    is_exhaustive: bool = True


@dataclass
class _Ranking:
    """Of the slides whose scores can be compared."""

    head: Head
    slides: list[str] = field(default_factory=list)
    matches: list[Match] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    stores_read: int = 0
    is_exhaustive: bool = True

    def add(self, slide: str, answer: _Answer, top: int, example: Match | None) -> None:
        self.slides.append(slide)
        self.notices += [f"{slide}: {warning}" for warning in answer.warnings]
        self.stores_read += not answer.is_from_index
        self.is_exhaustive &= answer.is_exhaustive
        if others := [match for match in answer.matches if not (example and match.id == example.id)]:
            self.matches = heapq.nlargest(top, self.matches + others, key=lambda match: match.score)


def find_matches(
    stores: Stores,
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
    criteria = _checked(text, like, where, top)
    folders = [own / FOLDER for own in dict.fromkeys(indexes) if (own / FOLDER).is_dir()]
    entries = _entries(stores, folders)
    likeness, example = _example(like, stores, entries, uncropped) if like else (None, None)
    query = Query(text, likeness, criteria)
    rankings: dict[str, _Ranking] = {}
    failures: dict[str, Exception] = {}
    for slide, found in _answers(query, stores, entries, top + 1, uncropped):
        if isinstance(found, Exception):
            failures[slide] = found
        else:
            ranking = rankings.setdefault(found.head.sha256 if text else "", _Ranking(found.head))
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
    notices = [*_about_words(query, answer.head), *(_about_index(answer) if folders else ()), *answer.notices]
    matches = [replace(match, score=round(match.score, 4)) for match in answer.matches]
    return Found(matches, causes, example, notices, len(answer.slides), query.trust(answer.head))


def _checked(text: str, like: str | None, where: Iterable[str], top: int) -> tuple[Criterion, ...]:
    criteria = tuple(parse_criterion(criterion, COLUMNS) for criterion in where)
    if (text and like) or not (text or like or criteria) or top < 1:
        raise UsageError("Give some text or --like CELL_ID or --where, and a --top of at least 1.")
    if len(text) > MAX_TEXT_CHARACTERS:
        raise UsageError(
            f"The text has more than {MAX_TEXT_CHARACTERS:,} characters. A few phrases are enough."
        )
    return criteria


def _opened(store: Path | EncodedSlide) -> EncodedSlide:
    return store if isinstance(store, EncodedSlide) else EncodedSlide(store)


def _path(store: Path | EncodedSlide) -> Path:
    return store.store.path if isinstance(store, EncodedSlide) else store


def _entries(stores: Stores, folders: list[Path]) -> dict[str, Entry]:
    found = ((slide, Entry.find(own, _path(store))) for own in folders for slide, store in stores.items())
    return {slide: entry for slide, entry in found if entry}


def _answers(
    query: Query, stores: Stores, entries: Mapping[str, Entry], top: int, uncropped: bool
) -> Iterator[tuple[str, _Answer | Exception]]:
    by_model: dict[str, dict[str, Entry]] = defaultdict(dict)
    for slide, entry in entries.items():
        by_model[entry.about["model"]][slide] = entry
    answers: dict[str, _Answer] = {}
    for own in by_model.values():
        try:
            answers |= _from_index(query, stores, own, top, uncropped)
        except WsiScreenError:  # the stores will give the cause, each for itself
            continue
        except (OSError, ValueError, LookupError, TypeError) as cause:
            message = "The index in %s cannot be read (%s). Delete it, and run `wsi-screen index`."
            log.warning(message, next(iter(own.values())).path.parent, cause)
    for slide, store in stores.items():
        try:
            yield slide, answers.get(slide) or _from_store(query, slide, _opened(store), top, uncropped)
        except Exception as failure:
            yield slide, failure


def _from_store(query: Query, slide: str, encoded: EncodedSlide, top: int, uncropped: bool) -> _Answer:
    warnings, cells = coverage_of(encoded).warnings, query.scored(encoded, top)
    best = cells[np.argsort(-cells.score, kind="stable")[:top]]
    return _Answer(encoded.head, _stored_matches(slide, encoded, best, uncropped), warnings)


def _from_index(
    query: Query, stores: Stores, entries: Mapping[str, Entry], top: int, uncropped: bool
) -> dict[str, _Answer]:
    """All of `entries` are of one model."""
    query.check(first := _opened(stores[next(iter(entries))]))
    found = probing.best_cells(list(entries.values()), query.matcher(first.head), query.where, top)
    answers, can_find = {}, not query.obstacle(first.head)
    for number, (slide, entry) in enumerate(entries.items()):
        matches = []
        if can_find and number in found.cells:
            cells = found.cells[number][np.argsort(-found.cells[number].score, kind="stable")[:top]]
            offset_px = np.array(entry.about["bounds_offset_px"]) * uncropped
            matches = _matches(slide, _path(stores[slide]), entry.cell_ids(cells), cells, offset_px)
        answers[slide] = _Answer(first.head, matches, entry.about["warnings"], True, found.is_exhaustive)
    return answers


def _example(
    cell_id: str, stores: Stores, entries: Mapping[str, Entry], uncropped: bool
) -> tuple[Likeness, Match]:
    unread = []
    for slide, store in stores.items():
        if slide in entries and not cell_id.strip().lower().startswith(entries[slide].about["id_prefix"]):
            continue
        try:
            if (encoded := _opened(store)).locate(cell_id):
                likeness = Likeness.of(cell_id, encoded)
                cell = likeness.cell.add(scores=np.ones((1, 1)))
                return likeness, _stored_matches(slide, encoded, cell, uncropped)[0]
        except UsageError:
            continue
        except Exception:  # its cause is told when its turn to be searched comes
            unread.append(slide)
    doubt = f" It may be of {', '.join(unread)}, which cannot be read." if unread else ""
    raise UsageError(
        f"No store here has the cell {cell_id}.{doubt} Copy an id from a result, and include its store."
    )


def _stored_matches(slide: str, encoded: EncodedSlide, cells: Cells, uncropped: bool) -> list[Match]:
    ids = encoded.cell_ids(cells.tile, cells.location)
    return _matches(slide, encoded.store.path, ids, cells, encoded.offset_px(uncropped))


def _matches(slide: str, store: Path, ids: list[str], cells: Cells, offset_px: np.ndarray) -> list[Match]:
    boxes = (cells.box_px.astype(float) + np.tile(offset_px, 2)).round(1).tolist()
    rows = zip(ids, boxes, cells.score.tolist(), strict=True)
    return [Match(slide, store, cell, tuple(box), score) for cell, box, score in rows]


def _about_index(ranking: _Ranking) -> Iterator[str]:
    if ranking.stores_read and not ranking.head.spec.kind.is_dense:
        yield (
            f"{ranking.stores_read} slide(s) are not in the index as they are now, so their stores were "
            "read, which is slower. `wsi-screen index --out FOLDER` adds those of a results folder."
        )
    if not ranking.is_exhaustive:
        yield "The index was used, so a few of the best cells may be missing. --exact scores every cell."


def _about_words(query: Query, head: Head) -> list[str]:
    if obstacle := query.obstacle(head):
        return [obstacle]
    unread = ", ".join(map(repr, query.unread(head)))
    return [f"{head.spec.name} cannot read {unread}, and searched without it."] if unread else []
