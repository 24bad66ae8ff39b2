"""Stream tiles through Stage I into the store. One process and a cluster's workers run this same code."""

import threading
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, nullcontext
from dataclasses import replace
from functools import lru_cache
from itertools import groupby

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from wsi_screen.errors import ModelError
from wsi_screen.extract.merging import SEAM_SLACK
from wsi_screen.extract.plan import Job, cell_job, tiles_in
from wsi_screen.extract.stage_one import load_stage_one
from wsi_screen.networks.architecture import Frame, StageOne
from wsi_screen.networks.catalog import architecture_of
from wsi_screen.networks.model import Model
from wsi_screen.networks.runtime.choice import Compute
from wsi_screen.networks.spec import ModelSpec
from wsi_screen.paths import usable_cores
from wsi_screen.slides.quality import tile_maps
from wsi_screen.slides.slide import Slide
from wsi_screen.slides.tiles import Tile, TileReader
from wsi_screen.store.layout import Status
from wsi_screen.store.reading import Store
from wsi_screen.store.regions import Regions
from wsi_screen.store.writing import BlockWriter
from wsi_screen.threads import prefetch

_MAX_TILES_PER_BATCH = 64
"""Counting blank ones, so that a long stretch of glass still reaches the store as it goes."""

_loading = threading.Lock()


def encode_blocks(
    job: Job, blocks: Iterable[int], advance: Callable[[int], None] = lambda tiles: None
) -> None:
    _encode(job, blocks, advance, job.open_slide)


def encode_block(job: Job, block: int) -> None:
    """For a worker, whose next block is likely to be of the same slide, which it therefore leaves open."""
    _encode(job, [block], lambda tiles: None, lambda: nullcontext(_last_slide(job)))


def _encode(
    job: Job,
    blocks: Iterable[int],
    advance: Callable[[int], None],
    open_slide: Callable[[], AbstractContextManager[Slide]],
) -> None:
    store, blocks = Store(job.store), list(blocks)
    if of_cells := [block - store.block_count for block in blocks if block >= store.block_count]:
        _encode(cell_job(job), of_cells, advance, open_slide)
    grid, spec = store.grid, ModelSpec.from_json(store.provenance.model["spec"])
    todo = [
        tile
        for block in blocks
        if block < store.block_count
        for tile, status in zip(store.block_tiles(block), store.block_records(block)["status"], strict=True)
        if status == Status.PENDING
    ]
    if not todo:
        return
    with _loading:
        stage_one = _stage_one(job.load_model(), job.compute, job.settings.lossless)
    in_roi = tiles_in(store.roi, grid)
    with ExitStack() as stack:
        slide = stack.enter_context(open_slide())
        kind = architecture_of(spec)
        in_windows = job.compute.windows and kind.location_stride is not None
        size, plane = spec.tile_size(grid), store.provenance.settings["plane"]
        reader = TileReader(slide, grid, size, plane, in_windows, kind.looks_between_windows)
        results = stack.enter_context(
            closing(encode_tiles(reader, stage_one, todo, in_roi, job.compute.threads))
        )
        for block, members in groupby(results, key=lambda result: result[0].index // store.block_size):
            with closing(BlockWriter(store, block)) as writer:
                for tile, regions in members:
                    skipped = Status.BLANK if in_roi[tile.index] else Status.OUTSIDE_ROI
                    writer.add(
                        tile.index,
                        skipped if regions is None else Status.SCREENED,
                        regions,
                        plane=tile.plane,
                        blur_um=tile.blur_um,
                        unreadable_share=tile.unreadable_share,
                    )
                    advance(1)


def encode_tiles(
    reader: TileReader, stage_one: StageOne, indices: Iterable[int], in_roi: np.ndarray, threads: int | None
) -> Generator[tuple[Tile, Regions | None], None, None]:
    """Each tile in order, with boxes in slide pixels. Reading, inference and the caller's work overlap."""

    grid, size = reader.grid, reader.slide.pixel_size
    scale = np.array([grid.downsample_x, grid.downsample_y])

    def frame(tile: Tile) -> Frame:
        origin_px = grid.to_slide_px(tile.index, np.zeros(4))
        boxes_px = np.array([grid.core_px(tile.index), [0, 0, grid.width_px, grid.height_px]])
        core, whole = (boxes_px - origin_px) / np.tile(scale, 2)
        slack = np.array([-1, -1, 1, 1]) * SEAM_SLACK
        mpp = scale * (size.x_um, size.y_um)
        return Frame(core + slack, mpp, whole.clip(0, reader.size * 2), tile.windows)

    def read(index: int) -> Tile:
        return reader.read(index) if in_roi[index] else Tile(index, None)

    def infer(batch: list[Tile]) -> list[tuple[Tile, Regions | None]]:
        frames = [frame(tile) for tile in batch if tile.pixels is not None]
        found = iter(stage_one.encode([tile.pixels for tile in batch if tile.pixels is not None], frames))
        return [(tile, None if tile.pixels is None else place(tile, next(found))) for tile in batch]

    def place(tile: Tile, regions: Regions) -> Regions:
        traits = (values for name, values in regions.columns.items() if name.startswith("trait."))
        if not all(np.isfinite(values).all() for values in (regions.table, regions.codes, *traits)):
            raise ModelError("The network's output is not finite. Try --device cpu, or other weights.")
        regions.move(grid.to_slide_px(tile.index, np.zeros(4))[:2], scale)
        assert tile.pixels is not None
        return replace(regions, maps={**regions.maps, **tile.maps, **tile_maps(tile.pixels)})

    threads = min(threads or usable_cores(), 32)
    with ExitStack() as stack:
        # Every core has a tile of its own, so OpenCV's and NumPy's threads would only spin, waiting for one.
        stack.enter_context(threadpool_limits(1, "blas"))
        stack.callback(cv2.setNumThreads, cv2.getNumThreads())
        cv2.setNumThreads(1)
        tiles = stack.enter_context(
            closing(prefetch(read, indices, threads=threads, ahead=threads + stage_one.batch_size))
        )
        # A crowded tile takes as long as several sparse ones, so the other threads must be able to pass it.
        workers = stage_one.concurrency
        batches = prefetch(infer, _batched(tiles, stage_one), threads=workers, ahead=3 * workers - 1)
        for batch in stack.enter_context(closing(batches)):
            yield from batch


def _batched(tiles: Iterable[Tile], stage_one: StageOne) -> Iterator[list[Tile]]:
    batch: list[Tile] = []
    for tile in tiles:
        batch.append(tile)
        if (
            sum(t.pixels is not None for t in batch) >= stage_one.batch_size
            or len(batch) == _MAX_TILES_PER_BATCH
        ):
            yield batch
            batch = []
    if batch:
        yield batch


@lru_cache(1)
def _last_slide(job: Job) -> Slide:
    return job.open_slide()


@lru_cache(2)
def _stage_one(model: Model, compute: Compute, lossless: bool) -> StageOne:
    return load_stage_one(
        model,
        compute.device,
        threads=compute.cores,
        lossless=lossless,
        compiled=compute.compiled,
        batch_size=compute.batch_size,
    )
