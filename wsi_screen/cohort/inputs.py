"""Files, folders and manifests as a list of slides or stores, each with a name of its own."""

import hashlib
import logging
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from wsi_screen.errors import SlideError, UsageError
from wsi_screen.files import file_name, tidy
from wsi_screen.sheets import Row, read_sheet
from wsi_screen.slides.dicom import is_dicom, series_of
from wsi_screen.slides.pixel_size import check_mpp
from wsi_screen.store.layout import STORE_NAME
from wsi_screen.vocabulary.loading import check_domain

log = logging.getLogger(__name__)

_SLIDE_SUFFIXES = (
    *(".svs", ".tif", ".tiff", ".btf", ".tf8", ".qptiff", ".ndpi", ".vms", ".vmu", ".mrxs", ".scn", ".bif"),
    *(".svslide", ".czi", ".dcm", ".png", ".jpg", ".jpeg"),
    # No reader takes these, and they must be listed as failed instead of being passed over.
    *(".isyntax", ".i2syntax", ".vsi", ".kfb", ".sdpc", ".mds", ".tmap", ".nd2", ".lif", ".jp2", ".bmp"),
)
_MANIFEST_COLUMNS = {
    "path": ["file", "file path", "filename", "file name", "slide", "slide path"],
    "id": ["slide id"],
    "domain": [],
    "mpp": ["pixel size"],
}


@dataclass(frozen=True)
class SlideInput:
    path: Path
    name: str
    domain: str | None = None
    mpp: float | None = None
    is_named_by_user: bool = False


def find_slides(sources: Sequence[Path]) -> list[SlideInput]:
    found: dict[tuple[Path, str], SlideInput] = {}
    for source in sources:
        if source.suffix.lower() in (".csv", ".tsv"):
            slides = [
                slide
                for row in read_sheet(source, _MANIFEST_COLUMNS, ["path"])
                for slide in _listed(row, source)
            ]
            if repeated := [
                n
                for n, k in Counter(s.name.casefold() for s in slides if s.is_named_by_user).items()
                if k > 1
            ]:
                raise UsageError(
                    f"{source}: the id {repeated[0]!r} stands for several slides. Make each one unique."
                )
        else:
            slides = list(_under(source))
        if not slides:
            raise UsageError(f"{source}: it holds no slides. Check the path.")
        for slide in slides:
            found.setdefault((slide.path.resolve(), slide.name if slide.is_named_by_user else ""), slide)
    slides = list(found.values())
    names = distinct_names([slide.name for slide in slides], [slide.path for slide in slides])
    return [replace(slide, name=name) for slide, name in zip(slides, names, strict=True)]


def find_stores(sources: Sequence[Path]) -> dict[str, Path]:
    """Stores by the name of their slide's folder."""
    stores: dict[Path, None] = {}
    for source in sources:
        found = list(_stores_under(source))
        if not found:
            raise UsageError(
                f"{source}: there is no feature store here. Make one with `wsi-screen run`, or give its path."
            )
        stores |= dict.fromkeys(path.resolve() for path in found)
    named = [store.parent if store.name == STORE_NAME else store.with_suffix("") for store in stores]
    return dict(zip(distinct_names([path.name for path in named], named), stores, strict=True))


def distinct_names(names: list[str], paths: list[Path]) -> list[str]:
    """Names that clash, in any letter case, gain their file type, else their folder, else a hash."""
    tags = [
        lambda path: path.suffix[1:],
        lambda path: path.resolve().parent.name,
        lambda path: hashlib.sha256(os.fsencode(path.resolve())).hexdigest()[:8],
    ]
    result = list(names)
    for tag in tags:
        counts = Counter(name.casefold() for name in result)
        result = [
            file_name(f"{name[:100]}-{tag(path)}") if counts[current.casefold()] > 1 else current
            for name, current, path in zip(names, result, paths, strict=True)
        ]
    if len({name.casefold() for name in result}) < len(result):
        raise UsageError("One slide is listed twice under one name. List it once.")
    return result


def _listed(row: Row, manifest: Path) -> list[SlideInput]:
    if not row["path"]:
        raise UsageError(f"{row.where}: the path is empty. Fill it in, or remove the row.")
    mpp = row.number("mpp") if row["mpp"] else None
    try:
        domain = check_domain(row["domain"]) if row["domain"] else None
        if mpp is not None:
            check_mpp(mpp, "mpp")
    except UsageError as error:
        raise UsageError(f"{row.where}: {error}") from None
    path = manifest.parent / Path(row["path"].replace("\\", "/")).expanduser()
    slides = [replace(slide, domain=domain, mpp=mpp) for slide in _under(path)] or [
        SlideInput(path, file_name(path.name))
    ]
    return (
        [replace(slide, name=file_name(tidy(row["id"])), is_named_by_user=True) for slide in slides]
        if row["id"]
        else slides
    )


def _under(source: Path) -> Iterator[SlideInput]:
    if not source.is_dir():
        yield _slide(source)
        return
    try:
        entries = [entry for entry in sorted(source.iterdir()) if not entry.name.startswith(".")]
    except OSError:
        yield _slide(source)  # it fails in its turn, and so is reported
        return
    indexes = [entry for entry in entries if entry.suffix.lower() in (".vms", ".vmu")]
    for entry in entries:
        if entry.is_dir():
            is_part = entry.suffix == ".zarr" or entry.with_name(f"{entry.name}.mrxs").exists()
            if not is_part and not (entry.is_symlink() and source.resolve().is_relative_to(entry.resolve())):
                yield from _under(entry)
        elif indexes and entry.suffix.lower() == ".jpg":
            continue  # the tiles and macro image of a VMS slide
        elif entry.suffix.lower() in _SLIDE_SUFFIXES or (entry.name != "DICOMDIR" and is_dicom(entry)):
            yield _slide(entry)


def _slide(path: Path) -> SlideInput:
    name = path.name
    if is_dicom(path):
        try:
            series = series_of(path)
        except SlideError:
            return SlideInput(path, file_name(path.stem))
        path = series.files[0]
        name = (
            f"{path.resolve().parent.name}.dcm"
            if series.fills_its_folder and len(series.files) > 1
            else path.name
        )
    return SlideInput(path, file_name(Path(name).stem.removesuffix(".ome")))


def _stores_under(source: Path) -> Iterator[Path]:
    if source.is_dir() and (source.suffix == ".zarr" or (source / "zarr.json").exists()):
        yield source
        return
    for folder, children, files in os.walk(source):
        if STORE_NAME in children:
            yield Path(folder) / STORE_NAME
        elif not children and all(name.startswith(".") for name in files) and Path(folder) != source:
            log.warning("%s has no store, perhaps because its slide failed, so it is left out.", folder)
        children[:] = sorted(
            child for child in children if not child.endswith(".zarr") and not child.startswith(".")
        )
