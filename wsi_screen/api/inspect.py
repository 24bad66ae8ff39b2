"""What a slide would take, or what a store holds."""

from pathlib import Path
from typing import Any

import numpy as np

from wsi_screen.cohort.inputs import find_slides
from wsi_screen.errors import SlideError, StoreError, UsageError
from wsi_screen.extract import plan
from wsi_screen.networks.catalog import find_spec
from wsi_screen.networks.spec import ModelSpec
from wsi_screen.options import EncodeSettings, PathLike
from wsi_screen.remote import as_path, as_text, bytes_under, kind_at, without_secrets
from wsi_screen.slides.formats import Kind, identify
from wsi_screen.slides.opening import open_slide
from wsi_screen.slides.slide import Slide
from wsi_screen.slides.tiles import TileReader
from wsi_screen.store.layout import STORE_NAME, Status
from wsi_screen.store.reading import Store
from wsi_screen.store.regions import COLUMNS

_SAMPLED_TILES = 200
_USUAL_MPP = 0.25


def inspect(
    path: PathLike,
    *,
    model: PathLike = "auto",
    mpp: float | None = None,
    model_mpp: float | None = None,
    roi: PathLike | None = None,
) -> dict[str, Any]:
    """Facts about a slide or a store, as `wsi-screen inspect --json` prints them. Downloads nothing."""
    path = as_path(path)
    if kind_at(path / STORE_NAME) == "directory":
        path /= STORE_NAME
    is_image = path.name != STORE_NAME and path.is_dir() and identify(path).kind is Kind.SLIDE
    if not is_image and (path.suffix == ".zarr" or (path / "zarr.json").exists()):
        return _store(path)
    slides = find_slides([path])
    if len(slides) > 1:
        raise UsageError(f"{path}: it holds {len(slides)} slides. Name one of them.")
    settings = EncodeSettings(mpp=mpp, model_mpp=model_mpp, roi=roi or None)
    return _slide(slides[0].path, find_spec(str(model)), settings)


def _slide(path: Path, spec: ModelSpec, settings: EncodeSettings) -> dict[str, Any]:
    try:
        opened = open_slide(path, mpp=settings.mpp)
    except SlideError as refusal:
        # Any other fault stays, whatever the pixel size.
        with open_slide(path, mpp=_USUAL_MPP) as slide:
            return _unscaled(slide, str(refusal))
    with opened as slide:
        grid = plan.grid_for(slide, spec, settings.model_mpp)
        wanted = np.flatnonzero(plan.tiles_in(plan.read_roi(slide, settings), grid))
        reader = TileReader(slide, grid, spec.tile_size(grid))
        sample = np.random.default_rng(0).permutation(wanted)[:_SAMPLED_TILES].tolist()
        to_screen = round(len(wanted) * np.mean([not reader.is_blank(tile) for tile in sample]))
    size = slide.pixel_size
    row_mb = (spec.stored_channels * np.dtype(spec.code_type(False)).itemsize + 4 * len(COLUMNS)) / 1e6
    tile_mm2 = np.prod(reader.size) * (settings.model_mpp or spec.mpp) ** 2 / 1e6
    rows = spec.likely_regions(float(tile_mm2))
    return {
        "kind": "slide",
        "path": without_secrets(as_text(path)),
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


def _unscaled(slide: Slide, refusal: str) -> dict[str, Any]:
    """`run` would refuse it. A size is suggested here, and never assumed there."""
    from wsi_screen.query.suggested_scale import suggest_scale

    suggestion = suggest_scale(slide)
    return {
        "kind": "slide",
        "path": without_secrets(as_text(slide.path)),
        "reader": slide.reader.name,
        "vendor": slide.reader.vendor,
        "size_px": [slide.width_px, slide.height_px],
        "mpp": None,
        "suggested_mpp": suggestion and suggestion.mpp,
        "suggested_from": suggestion.basis
        if suggestion
        else "nothing: it has too few red cells and neutrophils",
        "warnings": [refusal, *slide.warnings],
    }


def _store(path: Path) -> dict[str, Any]:
    store = Store(path)
    provenance, done, regions, damage = store.provenance, 0, 0, []
    try:
        done = int((store.records()["status"] != Status.PENDING).sum())
        store.head_tensors()
        regions = store.verify()
    except StoreError as error:
        damage = [str(error)]
    return {
        "kind": "store",
        "path": as_text(path),
        "state": "damaged" if damage else "complete" if done == store.tile_count else "unfinished",
        "tiles": store.tile_count,
        "tiles_done": done,
        "regions": regions,
        "size_mb": round(bytes_under(path) / 1e6, 2),
        "format": store.format,
        "slide": provenance.slide["path"],
        "slide_fingerprint": provenance.slide["fingerprint"],
        "model": provenance.model["spec"]["name"],
        "model_sha256": provenance.model["sha256"],
        "settings": {key: value for key, value in provenance.settings.items() if key != "roi_wkb"},
        "has_roi": store.roi is not None,
        "written_by": dict(provenance.written_by),
        "warnings": [*damage, *provenance.slide["warnings"]],
    }
