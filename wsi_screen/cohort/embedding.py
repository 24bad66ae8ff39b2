"""The steps of `embed`. One process and a cluster's workers run this same code."""

import threading
import uuid
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import asdict, dataclass, field
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from wsi_screen.errors import ModelError, StoreError
from wsi_screen.extract import embedding, patches
from wsi_screen.extract.plan import Compute
from wsi_screen.geometry.boxes import centres
from wsi_screen.networks.encoders.loading import Source, load_encoder
from wsi_screen.networks.runtime.choice import resolve_device
from wsi_screen.paths import usable_cores
from wsi_screen.query.embedded import slide_of
from wsi_screen.query.encoded import EncodedSlide
from wsi_screen.store import writing
from wsi_screen.store.parts import Embedding, embedding_identity
from wsi_screen.store.reading import Store
from wsi_screen.store.table import Table
from wsi_screen.threads import prefetch

if TYPE_CHECKING:
    from wsi_screen.networks.encoders.inference import Inference

CHUNK_ROWS = 512
"""The most that an interruption loses."""
_MOST_READERS = 8

_loading = threading.Lock()


@dataclass(frozen=True)
class EmbedJob:
    """What is to be added to each store, in a form that can be sent to a worker."""

    encoder: Source = field(compare=False)
    transform: Callable[..., Any] | None = field(compare=False)
    table: str
    name: str
    crop_um: float | None
    compute: Compute
    trust_remote_code: bool = False
    overwrite: bool = False
    attempt: uuid.UUID = field(default_factory=uuid.uuid4)
    """Makes each call's job a new one, since a folder or a function may have other weights by now."""


@lru_cache(1)
def _load(job: EmbedJob) -> tuple["Inference", dict[str, Any]]:
    import torch

    from wsi_screen.networks.encoders.inference import Inference

    if job.compute.threads:
        torch.set_num_threads(job.compute.threads * job.compute.tasks_per_process)
    device = resolve_device(job.compute.device)
    encoder = load_encoder(job.encoder, job.transform, trust_remote_code=job.trust_remote_code)
    inference = Inference(encoder, device, job.compute.batch_size)
    return inference, {
        "source": encoder.source,
        "weights_sha256": inference.sha256(),
        "channels": inference.channels,
        "preprocessing": asdict(encoder.preprocessing),
        "logit_scale": encoder.logit_scale and round(encoder.logit_scale, 2),
        "crop_um": job.crop_um,
        "version": embedding.VERSION,
    }


def unload() -> None:
    _load.cache_clear()


def describe(job: EmbedJob) -> dict[str, Any]:
    """Load the encoder, and return what its embeddings record as having made them."""
    with _loading:
        return _load(job)[1]


def prepare(job: EmbedJob, path: Path, made_by: Mapping[str, Any]) -> tuple[int, list[slice]]:
    """The number of rows, and the chunks of them that are still to do."""
    if job.table == "patches":
        _lay_patches(job, path)
    encoded = EncodedSlide(path)
    encoded.store.finished_records()
    rows, store = encoded.rows(job.table), encoded.store
    # A function's identity may not tell all that was changed in it, so there --overwrite means what it says.
    overwrite = job.overwrite and (callable(job.encoder) or not _can_resume(store, rows, job.name, made_by))
    if overwrite:  # the old embedding must not go if the new cannot be made
        slide_of(encoded).reader.close()
    chunks = writing.create_embedding(
        store, rows, job.name, made_by["channels"], made_by, chunk_rows=CHUNK_ROWS, overwrite=overwrite
    )
    return len(rows), chunks


def _can_resume(store: Store, rows: Table, name: str, made_by: Mapping[str, Any]) -> bool:
    """Whether the store has this very embedding, undamaged as far as it goes."""
    try:
        if (old := Embedding(store, rows.kind, name)).identity != embedding_identity(made_by):
            return False
        missing = {chunk.start for chunk in old.missing_chunks()}
        for start in set(range(0, len(rows), CHUNK_ROWS)) - missing:
            old.of(rows[start : start + CHUNK_ROWS])
    except StoreError:
        return False
    return True


def _lay_patches(job: EmbedJob, path: Path) -> None:
    assert job.crop_um is not None
    store = Store(path)
    if "patches" in store.tables:
        if (side_um := store.made_by("patches")["side_um"]) == job.crop_um:
            return
        if not job.overwrite:
            raise StoreError(
                f"{path}: its patches are {side_um:g} µm wide, not {job.crop_um:g}. Give --crop-um "
                f"{side_um:g}, or --overwrite to replace them and all their embeddings."
            )
    with slide_of(EncodedSlide(path)) as slide:
        table = patches.find_patches(slide, store, job.crop_um)
    writing.write_table(store, table, {"side_um": job.crop_um, "version": patches.VERSION})


def fill(
    job: EmbedJob,
    path: Path,
    made_by: Mapping[str, Any],
    chunks: Sequence[slice],
    advance: Callable[[int], None] = lambda rows: None,
) -> None:
    if describe(job) != made_by:
        raise ModelError(f"{made_by['source']} differs between the workers. Put the same model on them all.")
    encoded, inference = EncodedSlide(path), _load(job)[0]
    rows, store = encoded.rows(job.table), encoded.store
    squares = embedding.squares_of(rows, encoded.mpp, job.crop_um)
    tiles = store.grid.tile_at(centres(rows.box_px))  # a dense model's groups have the tiles of morph's grid
    was_readable = store.finished_records()["unreadable_share"][tiles] == 0
    readers = (
        1 if inference.device.type == "cpu" else min(job.compute.threads or usable_cores(), _MOST_READERS)
    )
    with slide_of(encoded) as slide:
        stream = embedding.embed_chunks(slide, squares, was_readable, chunks, inference, readers, advance)
        write = partial(writing.write_embedding, store, job.table, job.name)
        with closing(stream):
            list(prefetch(lambda done: write(*done), stream, threads=1, ahead=1))
