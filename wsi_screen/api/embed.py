"""Add another encoder's embedding to stores."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from wsi_screen.api import shared
from wsi_screen.cohort import embedding
from wsi_screen.cohort.embedding import EmbedJob
from wsi_screen.cohort.stores import list_stores
from wsi_screen.cohort.tasks import Progress, Runner, Silence, cause_of
from wsi_screen.errors import StoreError, UsageError, suggestion
from wsi_screen.extract.plan import Compute
from wsi_screen.files import file_name
from wsi_screen.networks.encoders.loading import checked_source, name_of
from wsi_screen.networks.runtime.choice import check_device
from wsi_screen.options import DEFAULT_OUT, PathLike, Paths
from wsi_screen.remote import is_remote
from wsi_screen.store.writing import exclusive

log = logging.getLogger(__name__)

CROP_UM = {"cells": 56.0, "groups": None, "patches": 112.0}
"""In 224 pixels, a cell is seen as at 40x and a patch as at 20x. A group's crop is as large as it is."""
_CROP_LIMITS_UM = (8, 2048)
_TASKS_PER_SLIDE, _MOST_CHUNKS_PER_TASK = 32, 16


@dataclass(frozen=True)
class EmbedResult:
    slide: str
    store: Path | None
    table: str
    name: str
    """What `--embedding` takes."""
    rows: int = 0
    channels: int = 0
    error: str | None = None


def embed(
    stores: Paths = (),
    *,
    encoder: PathLike | Callable[..., Any],
    table: str = "cells",
    crop_um: float | None = None,
    name: str | None = None,
    out: PathLike = DEFAULT_OUT,
    transform: Callable[..., Any] | None = None,
    device: str = "auto",
    batch_size: int | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    overwrite: bool = False,
    trust_remote_code: bool = False,
    progress: Progress | None = None,
) -> list[EmbedResult]:
    """Embed each row of `table` in the stores, or in all under `out`. Unfinished work is resumed.

    `encoder` may also be a function or module from a float32 batch [N, 3, 224, 224] of RGB from 0 to 1, on
    `device`, to [N, channels]. `transform`, from one PIL image to a tensor, gives it another size and
    normalisation; a timm model brings its own.

    A slide that fails has `error` set in its result; only a fault in the request itself raises.
    """
    if table not in CROP_UM:
        raise UsageError(f"There is no table {table!r}. {suggestion(table, CROP_UM)}")
    if crop_um is not None and not _CROP_LIMITS_UM[0] <= crop_um <= _CROP_LIMITS_UM[1]:
        raise UsageError("--crop-um {:g}: give a width from {} to {} µm.".format(crop_um, *_CROP_LIMITS_UM))
    if batch_size is not None and batch_size < 1:
        raise UsageError("--batch-size must be at least 1.")
    source, compute = checked_source(encoder), Compute(check_device(device), batch_size=batch_size)
    name = file_name(name_of(source).strip("<>")) if name is None else name
    if name != file_name(name):
        raise UsageError(f"--name {name!r} cannot name a folder. Give one such as {file_name(name)!r}.")
    side_um = CROP_UM[table] if crop_um is None else float(crop_um)
    job = EmbedJob(source, transform, table, name, side_um, compute, trust_remote_code, overwrite)
    listing = list_stores(shared.as_paths(stores) or shared.as_paths(out))
    results = [_failed(job, slide, None, cause) for slide, cause in listing.left_out.items()]
    try:
        with shared.runner_for(workers, scheduler, device=compute.device) as runner:
            work = partial(
                _embed_slide, runner, job, runner.call(embedding.describe, job), progress or Silence()
            )
            return results + runner.each_slide(work, listing.stores.items())
    finally:
        embedding.unload()


def _embed_slide(
    runner: Runner, job: EmbedJob, made_by: Mapping[str, Any], progress: Progress, slide: str, store: Path
) -> EmbedResult:
    try:
        if is_remote(store):
            raise StoreError(f"{store}: `embed` writes into the store. Copy it to a disk first.")
        with exclusive(store):
            rows, chunks = runner.call(embedding.prepare, job, store, made_by)
            if (left := _rows_in(chunks)) < rows:
                log.info(
                    "%s: %s of %s %s are already embedded.", slide, f"{rows - left:,}", f"{rows:,}", job.table
                )
            progress.begin(slide, left)
            if runner.is_local and chunks:  # one stream, so that reading never pauses between chunks
                embedding.fill(job, store, made_by, chunks, partial(progress.advance, slide))
            else:
                step = min(len(chunks) // _TASKS_PER_SLIDE + 1, _MOST_CHUNKS_PER_TASK)
                tasks = [chunks[start : start + step] for start in range(0, len(chunks), step)]
                done = runner.map(embedding.fill, [(job, store, made_by, task) for task in tasks])
                for _, task in zip(done, tasks, strict=True):
                    progress.advance(slide, _rows_in(task))
    except Exception as failure:
        return _failed(job, slide, store, cause_of(failure))
    finally:
        progress.end(slide)
    return EmbedResult(slide, store, job.table, job.name, rows, made_by["channels"])


def _rows_in(chunks: list[slice]) -> int:
    return sum(chunk.stop - chunk.start for chunk in chunks)


def _failed(job: EmbedJob, slide: str, store: Path | None, cause: str) -> EmbedResult:
    log.error("%s failed. %s", slide, cause)
    return EmbedResult(slide, store, job.table, job.name, error=cause)
