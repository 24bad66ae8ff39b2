"""What a slide would take, or what a store holds."""

from pathlib import Path
from typing import Any

import numpy as np

from wsi_screen.api.shared import PathLike
from wsi_screen.cohort.inputs import find_slides
from wsi_screen.encode import plan
from wsi_screen.errors import StoreError, UsageError
from wsi_screen.models import catalog
from wsi_screen.models.head import ModelSpec
from wsi_screen.models.model import read_spec
from wsi_screen.paths import bundled
from wsi_screen.query.encoded import EncodedSlide
from wsi_screen.slides.opening import open_slide
from wsi_screen.slides.tiles import TileReader
from wsi_screen.store.layout import FORMAT_VERSION, STORE_NAME, Status
from wsi_screen.store.regions import COLUMNS

_SAMPLED_TILES = 200
_CELLS_PER_MM2 = (100, 10_000)
"""From a sparse fluid to a thick smear."""


def inspect(
    path: PathLike,
    *,
    model: PathLike = "auto",
    mpp: float | None = None,
    model_mpp: float | None = None,
    roi: PathLike | None = None,
) -> dict[str, Any]:
    """Facts about a slide or a store, as `wsi-screen inspect --json` prints them. Downloads nothing."""
    path = Path(path)
    if (path / STORE_NAME).is_dir():
        path /= STORE_NAME
    if path.suffix == ".zarr" or (path / "zarr.json").exists():
        return _store(path)
    slides = find_slides([path])
    if len(slides) > 1:
        raise UsageError(f"{path}: it holds {len(slides)} slides. Name one of them.")
    settings = plan.EncodeSettings(mpp, model_mpp, Path(roi) if roi else None)
    return _slide(slides[0].path, _spec(str(model)), settings)


def _spec(model: str) -> ModelSpec:
    if model == "auto":
        model = "cytospm" if all(file.path.exists() for file in catalog.cytospm_files()) else "lite"
    return (
        read_spec(bundled("models") / model)
        if model in ("lite", "cytospm")
        else catalog.find_model(model).spec
    )


def _slide(path: Path, spec: ModelSpec, settings: plan.EncodeSettings) -> dict[str, Any]:
    with open_slide(path, mpp=settings.mpp) as slide:
        grid = plan.grid_for(slide, spec, settings.model_mpp)
        wanted = np.flatnonzero(plan.tiles_in(plan.read_roi(slide, settings), grid))
        reader = TileReader(slide, grid, plan.tile_size(grid, spec))
        sample = np.random.default_rng(0).permutation(wanted)[:_SAMPLED_TILES].tolist()
        to_screen = round(len(wanted) * np.mean([not reader.is_blank(tile) for tile in sample]))
    size = slide.pixel_size
    row_mb = (spec.stored_channels * np.dtype(spec.code_type(False)).itemsize + 4 * len(COLUMNS)) / 1e6
    tile_mm2 = np.prod(reader.size) * (settings.model_mpp or spec.mpp) ** 2 / 1e6
    dense_rows = spec.tile**2 * 21 / 1024  # strides 8, 16 and 32
    rows = (
        [density * tile_mm2 for density in _CELLS_PER_MM2]
        if spec.has_objectness
        else [0.8 * dense_rows, dense_rows]
    )
    return {
        "kind": "slide",
        "path": str(path),
        "reader": slide.reader.name,
        "vendor": slide.reader.vendor,
        "size_px": [slide.width_px, slide.height_px],
        "size_mm": [
            round(slide.width_px * size.x_um / 1000, 2),
            round(slide.height_px * size.y_um / 1000, 2),
        ],
        "mpp": [round(size.x_um, 5), round(size.y_um, 5)],
        "mpp_source": size.source,
        "planes": slide.reader.planes,
        "bounds_offset_px": list(slide.reader.bounds_offset_px),
        "icc_profile_applied": slide.applies_icc,
        "model": spec.name,
        "tiles": len(grid),
        "tiles_to_screen": to_screen,
        "tiles_to_screen_is_estimate": len(sample) < len(wanted),
        "likely_store_mb": [round(0.6 + float(count) * to_screen * row_mb, 1) for count in rows],
        "warnings": plan.warnings_for(slide, grid),
    }


def _store(path: Path) -> dict[str, Any]:
    encoded = EncodedSlide(path)
    provenance, done, regions, damage = encoded.provenance, 0, 0, []
    try:
        done = int((encoded.store.records()["status"] != Status.PENDING).sum())
        encoded.store.head_tensors()
        regions = sum(len(rows) for _, rows in encoded.store.read())
    except StoreError as error:
        damage = [str(error)]
    return {
        "kind": "store",
        "path": str(path),
        "state": "damaged" if damage else "complete" if done == len(encoded.grid) else "unfinished",
        "tiles": len(encoded.grid),
        "tiles_done": done,
        "regions": regions,
        "size_mb": round(sum(file.stat().st_size for file in path.rglob("*") if file.is_file()) / 1e6, 2),
        "format": FORMAT_VERSION,
        "slide": provenance.slide["path"],
        "slide_fingerprint": provenance.slide["fingerprint"],
        "model": encoded.spec.name,
        "model_sha256": provenance.model["sha256"],
        "settings": {key: value for key, value in provenance.settings.items() if key != "roi_wkb"},
        "has_roi": encoded.roi is not None,
        "written_by": dict(provenance.written_by),
        "warnings": [*damage, *provenance.slide["warnings"]],
    }
