"""How fast the viewer answers, as the page would ask: `python -m benchmarks.viewer`.

Each figure is a median after one request of its kind. Every text is new, so the text encoder runs each time.
"""

import argparse
import itertools
import re
import statistics
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import httpx
import numpy as np

from benchmarks.harness import benchmark_slide, command
from benchmarks.scale import store_of
from wsi_screen.query.encoded import EncodedSlide
from wsi_screen.store.layout import STORE_NAME

_REPEATS = 5


class Page:
    def __init__(self, address: str, slide: str, domain: str) -> None:
        origin, token = address.split("/?token=")
        self.http = httpx.Client(base_url=f"{origin}/{token}/api/", timeout=600, trust_env=False)
        self.here = {"slide": slide, "vocab": domain}

    def get(self, route: str, **query: Any) -> httpx.Response:
        return self.http.get(route, params=self.here | query).raise_for_status()

    def post(self, route: str, **body: Any) -> dict[str, Any]:
        return self.http.post(route, json=self.here | body).raise_for_status().json()

    def show(self, **query: Any) -> None:
        """What the page needs before it can draw the counts and the gallery."""
        self.get("slide", **query)
        self.get("gallery", **query)

    def ask(self) -> None:
        self.get("gallery", ask=f"large dark nucleus, cell number {uuid.uuid4().int % 10**6}")

    def edit(self) -> None:
        prompts = ["large nucleus", "scant cytoplasm", f"dark nucleus of grade {uuid.uuid4().int % 10**6}"]
        edited = self.post("vocabulary/edit", name="Large cell", role="abnormal", prompts=prompts)
        self.show(vocab=edited["vocab"])


@contextmanager
def viewing(out: Path, slide: str, domain: str) -> Iterator[Page]:
    arguments = [sys.executable, "-m", "wsi_screen", "view", out, "--no-browser"]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            page, started = Page(server.stdout.readline().strip(), slide, domain), time.perf_counter()
            cells = page.get("slide").json()["cellCount"]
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


def one_slide(page: Page) -> None:
    report("a new text query", page.ask)
    report("a vocabulary edit", page.edit)

    offered, size_px = iter(page.get("gallery", set="all").json()["cells"]), page.get("slide").json()["size"]

    def decide() -> None:
        cells = zip(itertools.islice(offered, 8), itertools.cycle(["Taught A", "Taught B"]))
        page.post("decisions", decisions=[{"slide": c["slide"], "id": c["id"], "label": n} for c, n in cells])

    report(
        "Learn, from 16 to 48 decisions", lambda: page.show(vocab=page.post("learn")["vocab"]), prepare=decide
    )

    rng = np.random.default_rng(0)

    def tile() -> None:
        level = int(rng.integers(5))
        column, row = rng.integers(size_px) // (256 << level)
        page.get("tile", level=level, column=column, row=row)

    report("a tile, at a random place and one of five zooms", tile, 200)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--slide", type=Path, help="default: the benchmark slide")
    parser.add_argument("--store", type=Path, help="a store of that slide, to save screening it")
    parser.add_argument("--model", default="morph")
    parser.add_argument("--domain", default="thyroid")
    parser.add_argument("--cells", type=int, default=1_000_000, help="of the large slide; 0 skips it")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        out, large = Path(scratch, "out"), Path(scratch, "large")
        options = ("--domain", given.domain, "--out", out, "--no-report")
        if given.store:
            command("requery", given.store, *options)
        else:
            command("run", given.slide or benchmark_slide(), "--model", given.model, *options)
        [folder] = (path for path in out.iterdir() if path.is_dir())
        with viewing(out, folder.name, given.domain) as page:
            one_slide(page)
        if given.cells:
            store_of(
                given.cells, EncodedSlide(given.store or folder / STORE_NAME), large / "slide" / STORE_NAME
            )
            with viewing(large, "slide", given.domain) as page:
                report("a new text query", page.ask, 3)
                report("a vocabulary edit", page.edit, 3)


if __name__ == "__main__":
    main()
