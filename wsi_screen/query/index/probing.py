"""The best cells of many entries, in three ever narrower passes. The model itself scores in each.

One made-up cell is scored for each cluster, then the cells of the best clusters, and last the best of those
exactly as a store's are: each with the whole of its tile, on which its score can depend.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from wsi_screen.query.index.entries import Entry, Mapped
from wsi_screen.query.scoring import Scorer
from wsi_screen.query.search import Likeness
from wsi_screen.store.cells import Cells
from wsi_screen.store.regions import Regions
from wsi_screen.vocabulary.criteria import MEASUREMENTS, Criterion, meets

FIRST_ROUND_CELLS = 100_000
_PROBED_PER_MATCH = 20
_SHARE_OF_NEWCOMERS = 0.1
"""A round that changes no more of the matches than this is the last."""
_SPARE_CANDIDATES = 20
"""Beyond twice the matches. The second pass is only nearly exact."""
_ROWS_PER_BATCH = 2000
"""So that they stay in a CPU's cache."""
_PARTS_PER_BATCH = 32
"""A part may keep its file open."""

Matcher = Scorer | Likeness
Rows = dict[int, np.ndarray]
"""Some cells, by the number of their entry."""
Part = tuple[Regions, dict[str, np.ndarray]]
"""Some regions, and the columns that the model may read of them."""

_CANDIDATE = np.dtype([("entry", np.int32), ("row", np.int32), ("score", np.float32)])


@dataclass(frozen=True)
class Probed:
    cells: dict[int, Cells]
    """By the number of the entry, its candidates in the order of its store, with their exact `scores`."""
    is_exhaustive: bool


def best_cells(
    entries: Sequence[Entry], matcher: Matcher | None, where: Sequence[Criterion], top: int
) -> Probed:
    """All of `entries` are of one model. With no `matcher`, cells rank by how surely they are cells."""
    allowed = {n: _allowed(entry, where) for n, entry in enumerate(entries) if entry.about["cells"]}
    allowed = {n: mask for n, mask in allowed.items() if mask.any()}
    kept = 2 * top + _SPARE_CANDIDATES
    if matcher is None:
        best, passed_over = _surest(entries, allowed, kept), 0
    else:
        best, passed_over = _likeliest(entries, matcher, allowed, top, kept)
    rows = _by_entry(best["entry"], best["row"])
    return Probed({n: _exact(entries[n].open(), own, matcher) for n, own in rows.items()}, not passed_over)


def _likeliest(
    entries: Sequence[Entry], matcher: Matcher, allowed: dict[int, np.ndarray], top: int, count: int
) -> tuple[np.ndarray, int]:
    """`count` candidates for the `top` matches, and how many of the allowed cells were never scored."""
    best, left = np.empty(0, _CANDIDATE), sum(map(np.count_nonzero, allowed.values()))
    if left > 2 * (first := max(FIRST_ROUND_CELLS, _PROBED_PER_MATCH * top)):
        rounds = _rounds(entries, matcher, allowed, first)
    else:
        rounds = iter([({n: np.flatnonzero(mask) for n, mask in allowed.items()}, np.inf)])
    for rows, hope in rounds:
        scores = _scores(matcher, (_cells(entries[n].open(), own) for n, own in rows.items()))
        newcomers = np.count_nonzero(scores > best["score"][top - 1]) if len(best) >= top else top
        best, left = _best(np.r_[best, _candidates(rows, scores)], count), left - len(scores)
        if newcomers <= _SHARE_OF_NEWCOMERS * top or np.count_nonzero(best["score"] > hope) >= top:
            break
    return best, int(left)


def _allowed(entry: Entry, where: Sequence[Criterion]) -> np.ndarray:
    columns = {own.column: entry.open()[f"cell.{own.column}"] for own in where}
    return meets(where, columns, entry.about["cells"])


def _surest(entries: Sequence[Entry], allowed: dict[int, np.ndarray], count: int) -> np.ndarray:
    best = np.empty(0, _CANDIDATE)
    for number, mask in allowed.items():
        scores = (mapped := entries[number].open())["cell.cell_score"]
        rows = np.flatnonzero(mask & (scores > best["score"][-1]) if len(best) == count else mask)
        rows = rows[np.lexsort([mapped["cell.row"][rows], mapped["cell.tile"][rows]])]  # for ties
        best = _best(np.r_[best, _candidates({number: rows}, scores[rows])], count)
    return best


def _rounds(
    entries: Sequence[Entry], matcher: Matcher, allowed: dict[int, np.ndarray], count: int
) -> Iterator[tuple[Rows, float]]:
    """The allowed cells, best clusters first: `count` of them, and then each time as many as so far.

    With each round comes the most that a later cell can hope to score. That is known where the words only
    ever ask for more of a channel: no cell beats one that has its cluster's peak in every channel.
    """
    facts, channels = [], matcher.matcher.rising_channels if isinstance(matcher, Scorer) else None
    kind = "peak" if channels else "mean"

    def stand_ins() -> Iterator[Part]:
        for number, mask in allowed.items():
            edges = (mapped := entries[number].open())["cluster_edges"]
            starts, lengths = edges[:-1], np.diff(edges)
            sizes = lengths if mask.all() else np.add.reduceat(mask, starts, dtype=np.int32)
            some = np.flatnonzero(sizes)
            facts.append(np.stack([np.full(len(starts), number), starts, lengths, sizes])[:, some])
            regions = Regions(mapped[f"{kind}_table"], mapped[f"{kind}_codes"][:, :channels])
            yield regions if sizes.all() else regions[some], {"tile": some, **mapped.columns("most.", some)}

    order = np.argsort(-(scores := _scores(matcher, stand_ins())))
    owners, starts, lengths, sizes = np.hstack(facts)
    cells_before, done = sizes[order].cumsum() - sizes[order], 0
    while done < len(order):
        end = max(done + 1, int(np.searchsorted(cells_before, count)))
        chosen = np.sort(order[done:end])
        own = lengths[chosen]
        rows = np.repeat(starts[chosen] - (own.cumsum() - own), own) + np.arange(own.sum())
        by_entry = _by_entry(np.repeat(owners[chosen], own), rows)
        hope = scores[order[end]] if channels and end < len(order) else np.inf
        yield {n: some[allowed[n][some]] for n, some in by_entry.items()}, hope
        done, count = end, 2 * count


def _by_entry(owners: np.ndarray, rows: np.ndarray) -> Rows:
    order = np.argsort(owners, kind="stable")
    starts = np.flatnonzero(np.diff(owners[order], prepend=-1))
    return dict(zip(owners[order[starts]].tolist(), np.split(rows[order], starts[1:]), strict=False))


def _cells(mapped: Mapped, rows: np.ndarray) -> Part:
    return mapped.regions(rows), {"tile": rows, **mapped.columns("cell.", rows, MEASUREMENTS)}


def _scores(matcher: Matcher, parts: Iterable[Part]) -> np.ndarray:
    """Nearly exact: each batch stands in for a tile."""
    scores = [np.empty(0, np.float32)]
    for batch in _batches(parts):
        cells = Cells({name: np.concatenate([own[name] for _, own in batch]) for name in batch[0][1]})
        matched = matcher.match(Regions.join([regions for regions, _ in batch]))
        scores.append(matcher.conclude(matched, cells)[:, 0])
    return np.concatenate(scores)


def _batches(parts: Iterable[Part]) -> Iterator[list[Part]]:
    batch, rows = [], 0
    for part in parts:
        batch.append(part)
        rows += len(part[0])
        if len(batch) == _PARTS_PER_BATCH or rows >= _ROWS_PER_BATCH:
            yield batch
            batch, rows = [], 0
    if batch:
        yield batch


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


def _exact(mapped: Mapped, rows: np.ndarray, matcher: Matcher | None) -> Cells:
    cells = Cells(mapped.columns("cell.", rows))
    cells = cells[np.lexsort([cells["row"], cells.tile])]  # the order of the store, which settles ties
    if matcher is None:
        return cells.add(scores=cells.objectness[:, None])
    matched = [matcher.match(mapped.tile(t))[cells["row"][cells.tile == t]] for t in np.unique(cells.tile)]
    return cells.add(scores=matcher.conclude(np.concatenate(matched), cells))
