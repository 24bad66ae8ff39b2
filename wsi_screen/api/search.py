"""The best cells of many stores."""

import hashlib
import heapq
import logging
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from wsi_screen.api import shared
from wsi_screen.cohort.stores import list_stores
from wsi_screen.cohort.tasks import cause_of
from wsi_screen.errors import ModelError, UsageError
from wsi_screen.files import tidy
from wsi_screen.models.head import Head
from wsi_screen.options import DEFAULT_OUT, PathLike, Paths
from wsi_screen.outputs.matches import Found, Match, SearchResult, write_matches
from wsi_screen.query.coverage import coverage_of
from wsi_screen.query.encoded import EncodedSlide
from wsi_screen.query.search import COLUMNS, Likeness, Query
from wsi_screen.store.cells import Cells
from wsi_screen.vocabulary.criteria import parse_criterion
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
) -> SearchResult:
    """The `top` cells for `text`, or most like the cell with the id `like`, among those that meet `where`."""
    text, where = tidy(text or ""), [where] if isinstance(where, str) else list(where)
    listing = list_stores(shared.as_paths(stores) or [Path(out)])
    found = find_matches(listing.stores, text=text, like=like, where=where, top=top, uncropped=uncropped)
    found.failures.update(listing.left_out)
    for slide, cause in found.failures.items():
        log.error("%s was not searched. %s", slide, cause)
    for notice in found.notices:
        log.warning("%s", notice)
    title = ", ".join(filter(None, [f"Like {like}" if like else text, *where]))
    words = re.sub(r"\W+", "-", title.casefold()).strip("-")[:48]
    folder = Path(out) / "searches" / f"{words}-{hashlib.sha256(title.encode()).hexdigest()[:6]}"
    write_matches(found, folder, title, uncropped=uncropped)
    return SearchResult(found.matches, folder, found.failures, found.query, found.notices)


@dataclass
class _Ranking:
    """Of the slides whose scores can be compared."""

    head: Head
    slides: list[str] = field(default_factory=list)
    matches: list[Match] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)


def find_matches(
    stores: Stores,
    *,
    text: str = "",
    like: str | None = None,
    where: Iterable[str] = (),
    top: int = 48,
    uncropped: bool = False,
    on_slide: Callable[[str], None] = lambda slide: None,
) -> Found:
    """Writes nothing. Two models' scores for words differ in scale, so the one with most slides answers."""
    criteria = tuple(parse_criterion(criterion, COLUMNS) for criterion in where)
    if (text and like) or not (text or like or criteria) or top < 1:
        raise UsageError("Give some text or --like CELL_ID or --where, and a --top of at least 1.")
    if len(text) > MAX_TEXT_CHARACTERS:
        raise UsageError(
            f"The text has more than {MAX_TEXT_CHARACTERS:,} characters. A few phrases are enough."
        )
    likeness, example = _example(like, stores, uncropped) if like else (None, None)
    query = Query(text, likeness, criteria)
    rankings: dict[str, _Ranking] = {}
    failures: dict[str, Exception] = {}
    for slide, store in stores.items():
        try:
            encoded = _opened(store)
            warnings = coverage_of(encoded).warnings
            cells = query.scored(encoded, top)
            matches = _matches(
                slide, encoded, cells[np.argsort(-cells.score, kind="stable")[: top + 1]], uncropped
            )
        except Exception as failure:
            failures[slide] = failure
        else:
            ranking = rankings.setdefault(encoded.head.sha256 if text else "", _Ranking(encoded.head))
            ranking.slides.append(slide)
            ranking.notices += [f"{slide}: {warning}" for warning in warnings]
            others = [match for match in matches if not (example and match.id == example.id)]
            ranking.matches = heapq.nlargest(top, ranking.matches + others, key=lambda match: match.score)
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
    notices = [*_about_words(query, answer.head), *answer.notices]
    return Found(answer.matches, causes, example, notices, len(answer.slides), query.trust(answer.head))


def _opened(store: Path | EncodedSlide) -> EncodedSlide:
    return store if isinstance(store, EncodedSlide) else EncodedSlide(store)


def _example(cell_id: str, stores: Stores, uncropped: bool) -> tuple[Likeness, Match]:
    unread = []
    for slide, store in stores.items():
        try:
            if (encoded := _opened(store)).locate(cell_id):
                likeness = Likeness.of(cell_id, encoded)
                return likeness, _matches(
                    slide, encoded, likeness.cell.add(scores=np.ones((1, 1))), uncropped
                )[0]
        except UsageError:
            continue
        except Exception:  # its cause is told when its turn to be searched comes
            unread.append(slide)
    doubt = f" It may be of {', '.join(unread)}, which cannot be read." if unread else ""
    raise UsageError(
        f"No store here has the cell {cell_id}.{doubt} Copy an id from a result, and include its store."
    )


def _matches(slide: str, encoded: EncodedSlide, cells: Cells, uncropped: bool) -> list[Match]:
    boxes = (cells.box_px.astype(float) + np.tile(encoded.offset_px(uncropped), 2)).round(1).tolist()
    rows = zip(encoded.cell_ids(cells.tile, cells.location), boxes, cells.score.tolist(), strict=True)
    return [Match(slide, encoded.store.path, cell, tuple(box), round(score, 4)) for cell, box, score in rows]


def _about_words(query: Query, head: Head) -> list[str]:
    if obstacle := query.obstacle(head):
        return [obstacle]
    unread = ", ".join(map(repr, query.unread(head)))
    return [f"{head.spec.name} cannot read {unread}, and searched without it."] if unread else []
