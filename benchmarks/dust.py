"""What dusty glass costs, and whether skipping it loses a cell. Times are CPU seconds on one thread.

WSI_SCREEN_DATA=/path/to/data python -m benchmarks.dust [MODEL [CELLS_OF_EACH_KIND]]
"""

import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import cv2
import numpy as np

from benchmarks.harness import benchmark_slide, data
from tests.extract.dusty import (
    MPP,
    NeverSkipping,
    blood_cells,
    cervical_cells,
    dusty_glass,
    lay,
    loaded,
    screen,
)
from tests.support import write_slide
from wsi_screen.geometry.boxes import centres
from wsi_screen.heads.head import Head
from wsi_screen.query.scoring import Scorer
from wsi_screen.slides.opening import open_slide
from wsi_screen.store.regions import Regions
from wsi_screen.vocabulary.loading import bank

STAIN_SHARES = (1, 0.3, 0.1, 0.05, 0.02)
_FIELD_PX = 288
"""One cell to a small slide, so that no other cell can cause its tile to be screened whole."""


def cost(name: str, scratch: Path) -> None:
    glass = cv2.resize(dusty_glass(928 * 4, 928 * 4, np.random.default_rng(0)), None, fx=2, fy=2)
    dusty, seconds = write_slide(scratch / "dust.svs", glass, MPP / 2, levels=(1, 4, 16)), []
    for path, tiles in ((dusty, range(16)), (benchmark_slide(), range(7, 240, 16))):
        with open_slide(path) as slide:
            screen(slide, name, tiles[:2])  # which compiles the network
        with open_slide(path) as slide:
            started = time.process_time()
            screen(slide, name, tiles)
            seconds.append((time.process_time() - started) / len(tiles))
    print(f"A dusty tile takes {seconds[0] * 1000:.0f} ms, {seconds[0] / seconds[1]:.1%} of a cellular one.")


def losses(name: str, count: int, scratch: Path) -> None:
    rng, scorer, errors = np.random.default_rng(0), Scorer(Head.of(loaded(name)[0]), bank("cervical")), []
    cells = blood_cells(data(), count) + cervical_cells(data(), count)
    for share in STAIN_SHARES:
        tally: Counter[str] = Counter()
        for cell in cells:
            glass, place = dusty_glass(_FIELD_PX, _FIELD_PX, rng, 50), rng.integers(80, _FIELD_PX - 80, 2)
            lay(glass, cell, place, share)
            with open_slide(write_slide(scratch / "cell.svs", glass, MPP)) as slide:
                [(tile, ours)] = screen(slide, name)
                is_whole = tile.pixels is not None and not tile.windows
                whole = ours if is_whole else screen(slide, name, reader_type=NeverSkipping)[0][1]
            if (theirs := _row_at(whole, place)) is None:
                continue
            tally["found in whole tiles"] += 1
            if (row := _row_at(ours, place)) is None:
                tally["LOST"] += 1
            elif not is_whole:
                tally["in windows"] += 1
                tally["with the same id"] += int(ours.location[row] == whole.location[theirs])
                errors.append(np.abs(scorer.scores(ours)[row] - scorer.scores(whole)[theirs]).max())
        print(f"{len(cells)} cells at {share:.0%} of their stain: {dict(tally)}", flush=True)
    print(f"Largest change in a cell's scores: median {np.median(errors):.4f}, most {max(errors):.4f}")


def _row_at(regions: Regions | None, place: np.ndarray) -> int | None:
    if not regions:
        return None
    distances = np.abs(centres(regions.box) - place).max(axis=1)
    return int(distances.argmin()) if distances.min() < 16 else None


if __name__ == "__main__":
    cv2.setNumThreads(1)
    model, count = [*sys.argv[1:], None, None][:2]
    with tempfile.TemporaryDirectory() as folder:
        cost(model or "morph", Path(folder))
        losses(model or "morph", int(count or 30), Path(folder))
