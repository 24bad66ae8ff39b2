"""Before any long work: the grid for a slide, and a store that is new, resumed or refused."""

import logging
import uuid
from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from datetime import UTC, datetime
from functools import cache, lru_cache
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from wsi_screen import __version__
from wsi_screen.errors import ModelError, SlideError, StoreError
from wsi_screen.geometry.grid import TileGrid, downsample_for
from wsi_screen.networks.catalog import DEFAULT, architecture_of, features_id, find_model
from wsi_screen.networks.model import Model
from wsi_screen.networks.runtime.choice import Compute
from wsi_screen.networks.spec import ModelSpec
from wsi_screen.options import EncodeSettings
from wsi_screen.paths import real_path
from wsi_screen.qupath import read_region
from wsi_screen.remote import as_text, size_and_mtime
from wsi_screen.slides.opening import open_slide
from wsi_screen.slides.red_cells import red_cell_px
from wsi_screen.slides.slide import Slide
from wsi_screen.store import migrate, writing
from wsi_screen.store.layout import CELL_STORE, FORMAT_VERSION, Provenance, Status
from wsi_screen.store.reading import Store

log = logging.getLogger(__name__)

_TOO_COARSE = 1.3
_CHUNK_ROWS, _DENSE_CHUNK_ROWS = 1024, 2 * 8400
_SETTING_NAMES = {"mpp": "pixel size", "model_mpp": "--model-mpp", "roi_wkb": "--roi", "plane": "--plane"}


@dataclass(frozen=True)
class Job:
    """One slide's encoding, in a form that can be sent to a worker."""

    slide: Path
    store: Path
    model: str
    model_identity: str
    settings: EncodeSettings = field(default_factory=EncodeSettings)
    compute: Compute = field(default_factory=Compute)
    overwrite: bool = False
    uncropped: bool = False
    """The frame that the region of interest was drawn in."""
    attempt: uuid.UUID = field(default_factory=uuid.uuid4)
    """Makes each run's job a new one, so that a worker reuses nothing of the slide from an earlier run."""

    def open_slide(self) -> Slide:
        return open_slide(
            self.slide, mpp=self.settings.mpp, icc=self.settings.icc, fast=self.compute.fast_reader
        )

    def load_model(self) -> Model:
        return _model(self.model, self.model_identity)


@lru_cache(4)
def _model(name: str, identity: str) -> Model:
    model = find_model(name)
    if identity != model.identity:
        raise ModelError(
            f"{model.weights}: this is not the model that this run was started with. Put the same model "
            "on every machine, or start afresh with --model and --overwrite."
        )
    return model


def grid_for(slide: Slide, spec: ModelSpec, model_mpp: float | None = None) -> TileGrid:
    across, down = (
        downsample_for(mpp, model_mpp or spec.mpp) for mpp in (slide.pixel_size.x_um, slide.pixel_size.y_um)
    )
    return TileGrid(slide.width_px, slide.height_px, across, down, spec.tile, spec.margin)


def warnings_for(slide: Slide, grid: TileGrid) -> list[str]:
    if min(grid.downsample_x, grid.downsample_y) * _TOO_COARSE >= 1:
        return slide.warnings
    scan_mpp = max(slide.pixel_size.x_um, slide.pixel_size.y_um)
    model_mpp = slide.pixel_size.x_um * grid.downsample_x
    coarse = (
        f"At {scan_mpp:.2f} µm/px the scan is too coarse for the model's {model_mpp:.2f}, "
        "so cells will be missed."
    )
    return [*slide.warnings, coarse]


def read_roi(slide: Slide, settings: EncodeSettings, uncropped: bool = False) -> shapely.Geometry | None:
    if settings.roi is None:
        return None
    offset = np.array(slide.reader.bounds_offset_px) * uncropped
    whole = shapely.box(*offset, *(offset + np.array([slide.width_px, slide.height_px])))
    roi = shapely.transform(read_region(Path(settings.roi), whole), lambda points: points - offset)
    if roi.area == 0:
        raise SlideError(
            f"{settings.roi}: it lies outside {slide.path.name}, or is all ignored. Check that it was "
            "drawn on this slide."
        )
    return roi.normalize()


def tiles_in(roi: shapely.Geometry | None, grid: TileGrid) -> np.ndarray:
    if roi is None:
        return np.ones(len(grid), bool)
    shapely.prepare(roi)
    return shapely.intersects(roi, shapely.box(*grid.core_px(np.arange(len(grid))).T))


def prepare(job: Job) -> dict[int, int]:
    """Make the store ready, and return the number of tiles left in each unfinished block.

    morph's blocks, which give a dense model its cells, are numbered after that model's own.
    """
    left, store = _prepare(job), Store(job.store)
    if store.format == FORMAT_VERSION and ModelSpec.from_json(store.provenance.model["spec"]).is_dense:
        left |= {store.block_count + block: count for block, count in _prepare(cell_job(job)).items()}
    return left


def cell_job(job: Job) -> Job:
    """For the store within a dense model's. A finished one keeps the weights that made it."""
    path, settings = job.store / CELL_STORE, replace(job.settings, model_mpp=None)
    try:
        (store := Store(path)).finished_records()
        identity = store.provenance.model["identity"]
    except StoreError:
        identity = _default_identity()
    return replace(job, store=path, model=DEFAULT, model_identity=identity, settings=settings, overwrite=True)


@cache
def _default_identity() -> str:
    return find_model(DEFAULT).identity


def _prepare(job: Job) -> dict[int, int]:
    with job.open_slide() as slide:
        if job.settings.plane is not None and not 0 <= job.settings.plane < slide.reader.planes:
            raise SlideError(f"{job.slide}: its planes are 0 to {slide.reader.planes - 1}. Change --plane.")
        facts, roi = _slide_facts(slide, job), read_roi(slide, job.settings, job.uncropped)
        if not (job.store.exists() and _can_resume(job, slide, facts, roi)):
            model = job.load_model()
            grid = grid_for(slide, model.spec, job.settings.model_mpp)
            if job.settings.mpp is None:
                facts["red_cell_px"] = red_cell_px(slide)  # for the check of the pixel size
            writing.create_store(
                job.store,
                _provenance(job, slide, _model_facts(job), facts, roi),
                architecture_of(model.spec).head_tensors(model),
                tile_count=len(grid),
                channels=model.spec.stored_channels,
                code_type=model.spec.code_type(job.settings.lossless),
                chunk_rows=_DENSE_CHUNK_ROWS if model.spec.is_dense else _CHUNK_ROWS,
                extras=architecture_of(model.spec).columns,
                tile_size=model.spec.tile_size(grid),
            )
    return _tiles_left(Store(job.store))


def _slide_facts(slide: Slide, job: Job) -> dict[str, Any]:
    """Nothing else of the scanner's metadata is kept: it can name the patient."""
    return {
        "fingerprint": slide.fingerprint(),
        "path": as_text(real_path(slide.path)),
        "size_and_mtime": size_and_mtime(slide.path),
        "vendor": slide.reader.vendor,
        "reader": slide.reader.name,
        "planes": slide.reader.planes,
        "mpp_source": slide.pixel_size.source,
        "mpp_override": job.settings.mpp,
        "bounds_offset_px": list(slide.reader.bounds_offset_px),
        "quirks": sorted(set(slide.reader.quirks)),
    }


def _model_facts(job: Job) -> dict[str, Any]:
    model = job.load_model()
    hashes = {"identity": model.identity, "embedding": model.embedding_id, "features": features_id(model)}
    return {"source": job.model, "sha256": model.sha256, **hashes, "spec": model.spec.to_json()}


def _provenance(
    job: Job, slide: Slide, model: Mapping[str, Any], facts: dict[str, Any], roi: shapely.Geometry | None
) -> Provenance:
    spec = ModelSpec.from_json(model["spec"])
    grid = grid_for(slide, spec, job.settings.model_mpp)
    return Provenance(
        slide=facts | {"warnings": warnings_for(slide, grid)},
        model=model,
        settings={
            "mpp": [round(slide.pixel_size.x_um, 6), round(slide.pixel_size.y_um, 6)],
            "model_mpp": job.settings.model_mpp or spec.mpp,
            "roi_wkb": roi.wkb_hex if roi else None,
            "plane": job.settings.plane if slide.reader.planes > 1 else None,
            "icc": slide.applies_icc,
            "lossless": job.settings.lossless,
        },
        grid=asdict(grid),
        written_by={"version": __version__, "time": datetime.now(UTC).isoformat(timespec="seconds")},
    )


def _can_resume(job: Job, slide: Slide, facts: dict[str, Any], roi: shapely.Geometry | None) -> bool:
    """False means that the store is to be replaced, which only --overwrite allows."""
    try:
        store = Store(job.store)
        store.head_tensors()
        old = store.provenance
        # A store's own model need not be at hand, and is not loaded unless there are tiles left.
        model = old.model if job.model_identity == old.model["identity"] else _model_facts(job)
        new = _provenance(job, slide, model, facts, roi)
        changed = [
            _SETTING_NAMES.get(key, key) for key in new.settings if new.settings[key] != old.settings[key]
        ]
        if old.slide["fingerprint"] != facts["fingerprint"]:
            changed = ["slide"]
        elif not migrate.has_same_features(old.model, model):
            changed = [f"model ({old.model['spec']['name']})"]
        elif changed:
            changed = [f"setting ({', '.join(changed)})"]
        if changed:
            raise StoreError(
                f"{job.store} was made with another {changed[0]}. Use another --out to keep it, or "
                "--overwrite to replace it and its results."
            )
        if store.format < FORMAT_VERSION:
            migrate.refuse_if_misread(job.store, old, new)
            store.finished_records()
            store.verify()
    except StoreError:
        if job.overwrite:
            return False
        raise
    if store.format == FORMAT_VERSION and model["identity"] != old.model["identity"]:
        log.info("%s: the networks are the same, so the store only takes the new model's heads.", store.path)
        loaded = job.load_model()
        writing.replace_head(store, model, architecture_of(loaded.spec).head_tensors(loaded))
    moved = {
        key: facts[key]
        for key in ("path", "size_and_mtime", "bounds_offset_px", "mpp_override", "mpp_source")
    }
    if any(old.slide[key] != value for key, value in moved.items()):
        writing.update_slide(store, {**old.slide, **moved})
    return True


def _tiles_left(store: Store) -> dict[int, int]:
    if store.format < FORMAT_VERSION:  # which is whole, or it would have been refused
        return {}
    for name in store.tables:
        try:
            store.verify_table(name)
        except StoreError:
            log.warning("%s: its table of %s is damaged, and has to be made again.", store.path, name)
            writing.drop_table(store, name, keep_embeddings=True)
            writing.drop_cells(store)
    _clear_damaged_blocks(store)
    if store.too_much_is_unreadable(records := store.records()):  # perhaps only the disk or network was down
        for block in np.unique(np.flatnonzero(records["unreadable_share"]) // store.block_size).tolist():
            writing.clear_block(store, block)
    pending = np.flatnonzero(store.records()["status"] == Status.PENDING)
    return dict(Counter((pending // store.block_size).tolist()))


def _clear_damaged_blocks(store: Store) -> None:
    def read_records(block: int) -> None:
        if (store.block_records(block)["status"] == Status.PENDING).any():
            writing.drop_cells(store)

    def read_tiles(block: int) -> None:
        for _ in store.read(store.block_tiles(block), extras=True):
            pass
        for tile in store.block_tiles(block):
            store.maps.get(tile)

    for read, block in product((read_records, read_tiles), range(store.block_count)):
        try:
            read(block)
        except StoreError:
            log.warning("%s: a damaged part will be encoded again.", store.path)
            writing.clear_block(store, block)
