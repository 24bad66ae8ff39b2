"""The best rows of many entries, in three ever narrower passes. The model itself scores in each.

Each cluster gets one score, then the rows of the best clusters do, and last the best of those are checked
and scored exactly as a store's are.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice

import numpy as np

from wsi_screen.heads.words import GlossaryMatcher
from wsi_screen.query.index.entries import Entry, Mapped
from wsi_screen.query.scoring import Scorer
from wsi_screen.query.similarity import CosineSimilarity
from wsi_screen.store.regions import Regions
from wsi_screen.store.table import Lazy, Table
from wsi_screen.vocabulary.criteria import MEASUREMENTS, Criterion, meets

FIRST_ROUND_CELLS = 100_000
_PROBED_PER_MATCH = 20
_SHARE_OF_NEWCOMERS = 0.1
"""A round that changes no more of the matches than this is the last."""
_SPARE_CANDIDATES = 20
"""Beyond twice the matches. The second pass is only nearly exact."""
_ENTRIES_PER_BATCH = 8

Matcher = Scorer | CosineSimilarity
Rows = dict[int, np.ndarray]
"""Some rows, by the number of their entry."""

_CANDIDATE = np.dtype([("entry", np.int32), ("row", np.int32), ("score", np.float32)])


@dataclass(frozen=True)
class Probed:
    cells: dict[int, Table]
    """By the number of the entry, its candidates in the order of its store, with their exact `scores`."""
    is_exhaustive: bool
    totals: list[int]
    unmeasured: list[dict[str, int]]
    """For each entry: how many rows meet the criteria, and how many lack each of their columns."""


def best_cells(
    entries: Sequence[Entry], matcher: Matcher | None, where: Sequence[Criterion], top: int
) -> Probed:
    """All of `entries` are of one model. With no `matcher`, cells rank by how surely they are cells."""
    masks, unmeasured = zip(*(_allowed(entry, where) for entry in entries), strict=True)
    totals = [int(mask.sum()) for mask in masks]
    allowed, kept = {n: mask for n, mask in enumerate(masks) if totals[n]}, 2 * top + _SPARE_CANDIDATES
    if matcher is None:
        best, passed_over = _surest(entries, allowed, kept), 0
    else:
        best, passed_over = _likeliest(entries, matcher, allowed, top, kept)
    found = {
        n: _exact(entries[n].open(), rows, matcher)
        for n, rows in _by_entry(best["entry"], best["row"]).items()
    }
    return Probed(found, not passed_over, totals, list(unmeasured))


def _allowed(entry: Entry, where: Sequence[Criterion]) -> tuple[np.ndarray, dict[str, int]]:
    columns = {c.column: entry.open()[f"row.{c.column}"] for c in where if entry.about["rows"]}
    unmeasured = {name: int(np.isnan(values).sum()) for name, values in columns.items()}
    return meets(where, columns, entry.about["rows"]), unmeasured


def _surest(entries: Sequence[Entry], allowed: dict[int, np.ndarray], count: int) -> np.ndarray:
    best = np.empty(0, _CANDIDATE)
    for number, mask in allowed.items():
        scores = (mapped := entries[number].open())["row.cell_score"]
        rows = np.flatnonzero(mask & (scores > best["score"][-1]) if len(best) == count else mask)
        rows = rows[np.argsort(mapped["row.place"][rows])]  # for ties
        best = _best(np.r_[best, _candidates({number: rows}, scores[rows])], count)
    return best


def _likeliest(
    entries: Sequence[Entry], matcher: Matcher, allowed: dict[int, np.ndarray], top: int, count: int
) -> tuple[np.ndarray, int]:
    """`count` candidates for the `top` matches, and how many of the allowed rows were never scored."""
    best, left = np.empty(0, _CANDIDATE), sum(map(np.count_nonzero, allowed.values()))
    if left > 2 * (first := max(FIRST_ROUND_CELLS, _PROBED_PER_MATCH * top)):
        rounds = _rounds(entries, matcher, allowed, first)
    else:
        rounds = iter([({n: np.flatnonzero(mask) for n, mask in allowed.items()}, np.inf)])
    for rows, hope in rounds:
        scores, parts = np.empty(0, np.float32), ((entries[n].open(), some) for n, some in rows.items())
        while batch := list(islice(parts, _ENTRIES_PER_BATCH)):
            scores = np.append(scores, _nearly_exact(matcher, batch))
        newcomers = np.count_nonzero(scores > best["score"][top - 1]) if len(best) >= top else top
        best, left = _best(np.r_[best, _candidates(rows, scores)], count), left - len(scores)
        if newcomers <= _SHARE_OF_NEWCOMERS * top or np.count_nonzero(best["score"] > hope) >= top:
            break
    return best, int(left)


def _rounds(
    entries: Sequence[Entry], matcher: Matcher, allowed: dict[int, np.ndarray], count: int
) -> Iterator[tuple[Rows, float]]:
    """The allowed rows, best clusters first: `count` of them, and then each time as many as so far.

    With each round comes the most that a later row can hope to score, where that is known.
    """
    facts, promises = [], []
    for number, mask in allowed.items():
        edges = (mapped := entries[number].open())["cluster_edges"]
        starts, lengths = edges[:-1], np.diff(edges)
        sizes = lengths if mask.all() else np.add.reduceat(mask, starts, dtype=np.int32)
        promise, is_bound = _promise(matcher, mapped)
        facts.append(np.stack([np.full(len(starts), number), starts, lengths, sizes])[:, sizes > 0])
        promises.append(promise[sizes > 0])
    order = np.argsort(-(scores := np.concatenate(promises)))
    owners, starts, lengths, sizes = np.hstack(facts)
    rows_before, done = sizes[order].cumsum() - sizes[order], 0
    while done < len(order):
        end = max(done + 1, int(np.searchsorted(rows_before, count)))
        chosen = np.sort(order[done:end])
        runs = lengths[chosen]
        rows = np.repeat(starts[chosen] - (runs.cumsum() - runs), runs) + np.arange(runs.sum())
        by_entry = _by_entry(np.repeat(owners[chosen], runs), rows)
        hope = scores[order[end]] if is_bound and end < len(order) else np.inf
        yield {n: some[allowed[n][some]] for n, some in by_entry.items()}, hope
        done, count = end, 2 * count


def _promise(matcher: Matcher, mapped: Mapped) -> tuple[np.ndarray, bool]:
    """A score for each cluster, and whether none of its rows can beat it. If not, it is that of its mean."""
    if isinstance(matcher, CosineSimilarity):
        return _matched(matcher, mapped, Regions(mapped["mean_table"], mapped["mean_codes"]))[:, 0], False
    if isinstance(matcher.matcher, GlossaryMatcher):
        return matcher.matcher.bound(mapped["evidence"].T), True
    if not matcher.width:
        return np.maximum.reduceat(mapped["row.cell_score"], mapped["cluster_edges"][:-1]), True
    kind = "peak" if (channels := matcher.matcher.rising_channels) else "mean"
    centroids = Regions(mapped[f"{kind}_table"], mapped[f"{kind}_codes"][:, :channels])
    most = {name: mapped[f"most.{name}"] for name in MEASUREMENTS if f"most.{name}" in mapped.entry.layout}
    columns = Table({"tile": centroids.location, **most})
    return matcher.conclude(matcher.match(centroids), columns)[:, 0], bool(channels)


def _matched(matcher: Matcher, mapped: Mapped, regions: Regions) -> np.ndarray:
    if isinstance(matcher, CosineSimilarity) and mapped.entry.about["is_added"]:
        return matcher.cosines(regions.features())
    return matcher.match(regions)


def _nearly_exact(matcher: Matcher, batch: list[tuple[Mapped, np.ndarray]]) -> np.ndarray:
    """Where a score depends on the rest of its tile, the batch stands in for that."""

    def column(name: str) -> np.ndarray:
        return np.concatenate([mapped[f"row.{name}"][rows] for mapped, rows in batch])

    def regions() -> Regions:
        return Regions.join([mapped.regions(rows) for mapped, rows in batch])

    columns = {name: Lazy(partial(column, name)) for name in batch[0][0].entry.columns}
    rows = Table({**columns, "tile": column("tile"), "head.embedding": Lazy(lambda: regions().features())})
    reads_features = isinstance(matcher, CosineSimilarity) or matcher.width
    matched = _matched(matcher, batch[0][0], regions()) if reads_features else np.empty((len(rows), 0))
    return matcher.conclude(matched, rows)[:, 0]


def _exact(mapped: Mapped, places: np.ndarray, matcher: Matcher | None) -> Table:
    places = places[np.argsort(mapped["row.place"][places])]  # the order of the store, which settles ties
    rows, regions = mapped.checked_rows(places), mapped.checked_regions(places)
    if matcher is None:
        return rows.add(scores=rows.objectness[:, None])
    matched = _matched(matcher, mapped, regions)
    if isinstance(matcher, Scorer) and matcher.width:
        edges = mapped["tile_edges"]
        for tile in np.unique(rows.tile):
            whole = mapped.checked_regions(mapped["by_tile"][edges[tile] : edges[tile + 1]])
            matched[rows.tile == tile] = matcher.match(whole)[rows["row"][rows.tile == tile]]
    return rows.add(scores=matcher.conclude(matched, rows.add(**{"head.embedding": regions.features()})))


def _by_entry(owners: np.ndarray, rows: np.ndarray) -> Rows:
    order = np.argsort(owners, kind="stable")
    starts = np.flatnonzero(np.diff(owners[order], prepend=-1))
    return dict(zip(owners[order[starts]].tolist(), np.split(rows[order], starts[1:]), strict=False))


def _candidates(rows: Rows, scores: np.ndarray) -> np.ndarray:
    found = np.empty(len(scores), _CANDIDATE)
    if rows:
        found["entry"] = np.repeat(list(rows), list(map(len, rows.values())))
        found["row"], found["score"] = np.concatenate(list(rows.values())), scores
    return found


def _best(candidates: np.ndarray, count: int) -> np.ndarray:
    """Best first, and of equals the earlier."""
    if len(candidates) > count:
        candidates = candidates[candidates["score"] >= np.partition(candidates["score"], -count)[-count]]
    return candidates[np.argsort(-candidates["score"], kind="stable")[:count]]
