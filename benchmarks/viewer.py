"""How fast the viewer answers, as the page would ask: `python -m benchmarks.viewer`.

Each figure is a median after one request of its kind. Every text is new, so that no answer is a kept one.
"""

import argparse
import itertools
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import httpx
import numpy as np

from benchmarks.harness import benchmark_slide, command
from wsi_screen.query.encoded import EncodedSlide
from wsi_screen.review.journal import JOURNAL_NAME
from wsi_screen.store.layout import STORE_NAME, Status
from wsi_screen.store.reading import Store
from wsi_screen.store.table import Table
from wsi_screen.store.writing import BlockWriter, create_store, write_table
from wsi_screen.vocabulary.lessons import NOT_A_FINDING

_REPEATS = 5
_FEATURES = (
    ("large nucleus", "small nucleus"),
    ("dark nucleus", "pale nucleus"),
    ("round nucleus", "elongated nucleus", "irregular nucleus"),
    ("scant cytoplasm", "abundant cytoplasm"),
)


class Page:
    def __init__(self, address: str, slide: str, domain: str) -> None:
        origin, token = address.split("/?token=")
        self.http = httpx.Client(base_url=f"{origin}/{token}/api/", timeout=600, trust_env=False)
        self.here = {"slide": slide, "vocab": domain}
        self._texts = map(", ".join, itertools.product(*_FEATURES))

    def get(self, route: str, **query: Any) -> httpx.Response:
        return self.http.get(route, params=self.here | query).raise_for_status()

    def post(self, route: str, **body: Any) -> dict[str, Any]:
        return self.http.post(route, json=self.here | body).raise_for_status().json()

    def show(self) -> None:
        """What the page needs before it can draw the counts and the gallery."""
        for route in ("slide", "gallery", "labels", "progress"):
            self.get(route)

    def decide(self, labels: dict[str, str]) -> None:
        """Until the page has its new labels and counts."""
        slide = self.here["slide"]
        decisions = [
            {"slide": slide, "id": cell, "label": labels[cell], "role": "abnormal"} for cell in labels
        ]
        self.post("decisions", tab="benchmark", decisions=decisions)
        self.get("labels")
        self.get("progress")

    def ask(self) -> None:
        self.get("gallery", ask=next(self._texts))

    def edit(self) -> None:
        self.post(
            "vocabulary/edit", name="Large cell", role="abnormal", prompts=next(self._texts).split(", ")
        )
        self.show()


@contextmanager
def viewing(out: Path, slide: str, domain: str) -> Iterator[Page]:
    (out / JOURNAL_NAME).unlink(missing_ok=True)  # of an earlier measurement
    arguments = [sys.executable, "-m", "wsi_screen", "view", out, "--no-browser"]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            page, started = Page(server.stdout.readline().strip(), slide, domain), time.perf_counter()
            cells = page.get("slide").json()["sets"]["all"]
            print(f"{cells:,} cells\n  first opening: {time.perf_counter() - started:.2f} s")
            yield page
            peak_kb = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{server.pid}/status").read_text())[1]
            print(f"  the server's peak memory: {int(peak_kb) / 1024:.0f} MB")
        finally:
            server.kill()


def report(
    name: str, work: Callable[[], object], repeats: int = _REPEATS, prepare: Callable[[], object] = tuple
) -> None:
    seconds = []
    for _ in range(repeats + 1):
        prepare()
        started = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - started)
    print(f"  {name}: {1000 * statistics.median(seconds[1:]):.0f} ms")


def any_slide(page: Page) -> None:
    report("a new text query", page.ask)
    report("a vocabulary edit", page.edit)
    cells = iter(page.get("gallery", set="all", order="reversed").json()["cells"])
    report("a decision", lambda: page.decide({next(cells)["id"]: NOT_A_FINDING}))


def with_pixels(page: Page) -> None:
    offered, size_px = iter(page.get("gallery", set="all").json()["cells"]), page.get("slide").json()["size"]

    def decide() -> None:
        cells = zip(itertools.islice(offered, 8), itertools.cycle(["Taught A", "Taught B"]))
        page.decide({cell["id"]: label for cell, label in cells})

    report("Learn, from 16 to 48 decisions", lambda: (page.post("learn"), page.show()), prepare=decide)

    rng = np.random.default_rng(0)

    def tile() -> None:
        level = int(rng.integers(5))
        column, row = rng.integers(size_px) // (256 << level)
        page.get("tile", level=level, column=column, row=row)

    report("a tile, at a random place and one of five zooms", tile, 200)


def repeated(source: EncodedSlide, cells: int, path: Path) -> None:
    """The store again and again, one copy below the other, with its cells and groups."""
    table, tiles = source.rows(), len(source.grid)
    copies, step_px = -(-cells // len(table)), source.grid.rows * source.grid.core * source.grid.downsample_y
    grid = replace(source.grid, height_px=int(copies * step_px))
    provenance = replace(
        source.provenance, grid=asdict(grid), slide=source.provenance.slide | {"path": "none"}
    )
    layout = {"channels": source.spec.stored_channels, "code_type": source.spec.code_type(False)}
    path.parent.mkdir(parents=True, exist_ok=True)
    create_store(
        path, provenance, source.head.tensors, tile_count=len(grid), chunk_rows=1024, extras={}, **layout
    )
    store, regions, status = (
        Store(path),
        dict(source.tiles()),
        source.store.records()["status"],
    )
    for block in range(store.block_count):
        with closing(BlockWriter(store, block)) as writer:
            for tile in store.block_tiles(block):  # a region's own box is not read once there is a table
                writer.add(tile, Status(status[tile % tiles]), regions.get(tile % tiles))
    steps = dict.fromkeys(("y", "y1", "y2"), step_px) | {"tile": tiles}
    steps |= dict.fromkeys(("nucleus", "cytoplasm", "outline"), (0, step_px))
    for stored in filter(None, map(source.store.table, ("cells", "groups"))):
        columns = {}
        for name in stored.all_names:
            values = stored[name]
            step = (values >= 0) * len(source.rows("groups")) if name == "group" else steps.get(name, 0)
            columns[name] = np.concatenate([_moved(values, np.multiply(step, n)) for n in range(copies)])
        write_table(store, Table(columns, stored.kind), source.store.made_by(stored.kind))


def _moved(values: np.ndarray, by: np.ndarray) -> np.ndarray:
    if values.dtype == object:  # rings of any length
        return np.fromiter((_moved(ring, by) for ring in values), object, len(values))
    return values + by.astype(values.dtype)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", type=Path, help="a folder in which the stores are kept for the next time")
    parser.add_argument("--prepare", action="store_true", help="only make those stores")
    parser.add_argument("--model", default="morph")
    parser.add_argument("--domain", default="thyroid")
    parser.add_argument("--cells", type=int, default=1_000_000, help="at least, in the large slide")
    given, name = parser.parse_args(), benchmark_slide().stem
    with tempfile.TemporaryDirectory() as scratch:
        small, large = ((given.keep or Path(scratch)) / part for part in ("out", f"{given.cells}-cells"))
        if not (small / name / STORE_NAME / "cells").exists():
            options = ("--model", given.model, "--domain", given.domain, "--out", small, "--no-report")
            command("run", benchmark_slide(), *options)
        if not (large / name / STORE_NAME / "cells").exists():
            repeated(EncodedSlide(small / name / STORE_NAME), given.cells, large / name / STORE_NAME)
        if given.prepare:
            return
        with viewing(small, name, given.domain) as page:
            any_slide(page)
            with_pixels(page)
        with viewing(large, name, given.domain) as page:
            any_slide(page)


if __name__ == "__main__":
    main()
