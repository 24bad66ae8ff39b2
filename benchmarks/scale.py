"""How time and memory grow: with area, with cells, with workers and with slides."""

import json
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from benchmarks.harness import benchmark_slide, command, repeated_part, run_lite
from wsi_screen.query.encoded import EncodedSlide
from wsi_screen.query.finishing import finish
from wsi_screen.store.layout import Status
from wsi_screen.store.reading import Store
from wsi_screen.store.regions import Regions
from wsi_screen.store.writing import BlockWriter, create_store


def area(scratch: Path) -> None:
    small, large = (
        run_lite(repeated_part(scratch / f"x{a * b}.svs", 29, a, b), scratch / "area")
        for a, b in ((1, 1), (2, 5))
    )
    print(f"ten times the area: {small} -> {large};", end=" ")
    print(f"{large.seconds / small.seconds:.1f}x the time, {large.peak_mb / small.peak_mb:.2f}x the memory")


def cells(scratch: Path, source: Path) -> None:
    costs = []
    for count in (100_000, 1_000_000):
        store_of(count, EncodedSlide(source), scratch / f"{count}/slide/features.zarr")
        costs.append(
            command("requery", "--domain", "thyroid", "--min-score", 0, "--out", scratch / str(count))
        )
    print(
        f"requery of 100,000 and 1,000,000 cells: {costs[0]} -> {costs[1]}; "
        f"{costs[1].seconds / costs[0].seconds:.1f}x"
    )


def workers(scratch: Path) -> None:
    (preset := scratch / "one-thread.yaml").write_text("threads: 1")
    whole, encoding = [], []
    for count in (1, 2):
        out = scratch / f"workers-{count}"
        cost = run_lite(benchmark_slide(), out, "--pipeline", preset, "--workers", count, "--no-report")
        whole.append(cost.seconds)
        encoding.append(json.loads(next(out.glob("*/thyroid.json")).read_text())["timings_s"]["encode"])
    for part, (one, two) in (("whole process", whole), ("encoding", encoding)):
        print(f"one and two single-thread workers, {part}: {one:.1f} s, {two:.1f} s; {one / two:.2f}x")


def slides(scratch: Path) -> None:
    for count in (20, 200):
        (folder := scratch / f"{count}-slides").mkdir()
        for number in range(count):
            repeated_part(folder / f"{number}.svs", 4, shift=number % 40 - 20)
        print(
            f"{count} small slides on two workers, the client: "
            f"{run_lite(folder, folder / 'out', '--workers', 2)}"
        )
    cost = command("requery", "--vocab", "novel.yaml", "--no-report", "--out", folder / "out")
    print(f"requery of the 200: {cost.seconds / 200:.3f} s a slide")


def store_of(count: int, source: EncodedSlide, path: Path) -> None:
    """Real features on a lattice of 400 cells to a tile."""
    grid = source.grid
    side_px = int(grid.core * grid.downsample_x)
    grid = replace(grid, width_px=25 * side_px, height_px=count // 400 // 25 * side_px)
    provenance = replace(
        source.provenance, grid=asdict(grid), slide={**source.provenance.slide, "path": "none"}
    )
    path.parent.mkdir(parents=True)
    create_store(
        path,
        provenance,
        source.head.tensors,
        tile_count=len(grid),
        channels=source.spec.stored_channels,
        code_type=source.spec.code_type(False),
        chunk_rows=4096,
        extras={},
    )
    pool, rng = Regions.join([regions for _, regions in source.tiles()]), np.random.default_rng(0)
    corners = np.indices((20, 20)).reshape(2, -1).T * (grid.core / 20) + grid.margin + 8
    store = Store(path)
    for block in range(store.block_count):
        writer = BlockWriter(store, block)
        for tile in store.block_tiles(block):
            regions = pool[rng.integers(len(pool), size=400)]
            regions.box[:], regions.table[:, 5] = (
                grid.to_slide_px(tile, np.hstack([corners, corners + 30])),
                np.arange(400),
            )
            writer.add(tile, Status.SCREENED, regions)
        writer.close()
    finish(path)
