"""The index on a made-up archive, against exact search. docs/search.md says how the archive is made.

python -m benchmarks.index FOLDER [--model morph] [--stores 500] [--views 100000] [recall] [time] [libraries]

FOLDER keeps the archive, its index and the exact answers for the next time: about 25 MB for each store.
"""

import argparse
import json
import time
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path

import numpy as np

import wsi_screen
from benchmarks.harness import command, timed
from wsi_screen.api.index import update_index
from wsi_screen.api.search import find_matches
from wsi_screen.cohort.stores import list_stores
from wsi_screen.files import write_text
from wsi_screen.query.encoded import EncodedSlide
from wsi_screen.query.search import Query
from wsi_screen.query.similarity import CosineSimilarity

TOP = 50
TEXTS = (
    *("large nucleus", "small nucleus", "dark nucleus, scant cytoplasm", "irregular nuclear membrane"),
    *("HSIL", "Eosinophil"),
    "enlarged hyperchromatic nucleus, high nuclear to cytoplasmic ratio",
    "small round cell, dense chromatin, thin rim of cytoplasm",
    "lobed nucleus, granular cytoplasm",
    "polygonal cell, abundant cytoplasm, pyknotic nucleus",
)
DOUBTFUL = "cell_score < 0.5"


class Measures:
    def __init__(self, out: Path, count: int) -> None:
        self._out, self._stores = out, dict(list(list_stores([out]).stores.items())[:count])
        self._sizes = (count // 10, count) if count >= 100 else (count,)
        self._first = first = EncodedSlide(next(iter(self._stores.values())), keep=True)
        table = first.rows()
        cells = table[np.flatnonzero(table.objectness > 0.5)[:4]]
        where = ["nc_ratio >= 0.7"] if "nc_ratio" in table else [DOUBTFUL]
        self._questions: list[dict] = [{"text": text} for text in TEXTS]
        self._questions += [{"like": cell} for cell in first.ids(cells)]
        self._questions += [{"text": TEXTS[0], "where": where}, {"where": where}]

    def recall(self) -> None:
        for size in self._sizes:
            right = []
            for number, question in enumerate(self._questions):
                every = [pair for slide in list(self._stores)[:size] for pair in self._exact(slide)[number]]
                ranked = [
                    cell
                    for cell, _ in sorted(every, key=lambda pair: -pair[1])
                    if cell != question.get("like")
                ]
                started = time.process_time()
                right.append(len({match.id for match in self._ask(size, question)} & set(ranked[:TOP])))
                print(f"  {right[-1]} of {TOP} in {time.process_time() - started:.2f} CPU s: {question}")
            print(f"{size} stores: {np.mean(right) / TOP:.1%} of the exact best, and at least {min(right)}")

    def time(self) -> None:
        """The first pass may have to read the index from the disk, which the system then keeps in memory."""
        for turn in ("first", "second"):
            seconds = np.array(
                [[timed(partial(self._ask, n, q)) for q in self._questions] for n in self._sizes]
            )
            for size, times in zip(self._sizes, seconds, strict=True):
                print(f"{size} stores, {turn} pass: median {np.median(times):.2f} s, most {times.max():.2f}")
            growth = seconds[-1] / seconds[0]
            print(f"growth: median {np.median(growth):.1f}x, most {growth.max():.1f}x")
        whole = timed(lambda: wsi_screen.search(TEXTS[0], out=self._out, top=TOP))
        print(f"wsi_screen.search, which also lists the stores and writes the files: {whole:.2f} s")
        for words in ([TEXTS[0]], ["--like", self._questions[len(TEXTS)]["like"]], ["--where", DOUBTFUL]):
            print(f"search {' '.join(words)}: {command('search', *words, '--out', self._out)}")
        new = f"a large nucleus, {time.time_ns() % 10**6} granules"
        print(f"search with new text: {command('search', new, '--out', self._out)}")
        print(f"index, with nothing to add: {command('index', '--out', self._out)}")
        started, few = time.perf_counter(), dict(list(self._stores.items())[:50])
        find_matches(few, text=TEXTS[0], top=TOP)
        print(f"without the index, {len(few)} stores: {time.perf_counter() - started:.1f} s")

    def libraries(self) -> None:
        """Whether a library's nearest neighbours could answer text, even if told the answer's mean."""
        import faiss

        points = self._first.embedding(self._first.rows())
        faiss.normalize_L2(points)
        for text in TEXTS:
            best = np.argsort(-Query.parse(text).scored(self._first).score)[:TOP]
            _, nearest = faiss.knn(points[best].mean(axis=0)[None], points, TOP, faiss.METRIC_INNER_PRODUCT)
            print(f"{text}: {np.isin(best, nearest).sum()} of the {TOP} best cells are nearest to their mean")

    def _ask(self, size: int, question: dict) -> list[wsi_screen.Match]:
        stores = dict(list(self._stores.items())[:size])
        found = find_matches(stores, top=TOP, indexes=[self._out], **question)
        assert not any("not in the index" in notice for notice in found.notices), "the index was not used"
        return found.matches

    def _exact(self, slide: str) -> list[list[tuple[str, float]]]:
        """For each question, the best ids and scores of one store, as `--exact` works them out."""
        path = self._out.with_name("exact") / f"{slide}.json"
        if not path.exists():
            encoded, answers = EncodedSlide(self._stores[slide], keep=True), []
            for query in self._queries:
                cells = query.scored(encoded)
                cells = cells[np.argsort(-cells.score, kind="stable")[: TOP + 1]]
                answers.append([*zip(encoded.ids(cells), cells.score.tolist(), strict=True)])
            write_text(path, json.dumps(answers))
        return json.loads(path.read_bytes())

    @cached_property
    def _queries(self) -> list[Query]:
        return [
            replace(
                Query.parse(question.get("text", ""), question.get("where", ())),
                like=CosineSimilarity.of(question["like"], self._first) if "like" in question else None,
            )
            for question in self._questions
        ]


if __name__ == "__main__":
    from benchmarks.archive import augmented_cells, write_archive

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model", default="morph")
    parser.add_argument("--stores", type=int, default=500)
    parser.add_argument("--views", type=int, default=100_000, help="how many augmented cells to screen")
    parser.add_argument("measures", nargs="*", default=["recall", "time"])
    given = parser.parse_intermixed_args()
    archive = given.folder / "archive"
    write_archive(augmented_cells(given.folder, given.model, given.views), archive, given.stores)
    started, done = time.process_time(), update_index(archive)
    print(
        f"{done.cells:,} cells; indexing {done.written} stores took {time.process_time() - started:.0f} CPU s"
    )
    for measure in given.measures:
        getattr(Measures(archive, given.stores), measure)()
