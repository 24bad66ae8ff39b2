"""What a path is: a slide, a folder to look into, or neither. No pixels are read."""

import json
from dataclasses import dataclass
from enum import Enum, auto
from functools import lru_cache
from pathlib import Path

from wsi_screen.errors import SlideError
from wsi_screen.remote import is_remote, kind_at, open_binary, reaching
from wsi_screen.slides.dicom import is_dicom, series_of

PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".jfif", ".bmp", ".webp")
PICTURE_SIGNATURES = (b"\x89PNG", b"\xff\xd8\xff")
_SCAN_SUFFIXES = (
    *(".svs", ".tif", ".tiff", ".btf", ".tf2", ".tf8", ".ptif", ".qptiff", ".ndpi", ".vms", ".vmu", ".mrxs"),
    *(".scn", ".bif", ".avs", ".svslide", ".czi", ".dcm"),
)

WITH_BIO_FORMATS = "Convert it to OME-Zarr with bioformats2raw, or export it from QuPath as OME-TIFF."
_WITH_ITS_VIEWER = "Convert it to SVS or TIFF with the export of the scanner's own viewer."
WITH_VIPS = "Convert it with `vips tiffsave IN OUT.tif --tile --pyramid`."
_NOT_READ = {
    (".vsi", ".ets"): ("Olympus VSI", WITH_BIO_FORMATS),
    (".oir", ".oib", ".oif"): ("Olympus FluoView", WITH_BIO_FORMATS),
    (".nd2",): ("Nikon ND2", WITH_BIO_FORMATS),
    (".lif",): ("Leica LIF", WITH_BIO_FORMATS),
    (".zvi",): ("Zeiss ZVI", WITH_BIO_FORMATS),
    (".ims",): ("Imaris IMS", WITH_BIO_FORMATS),
    (".isyntax", ".i2syntax"): ("Philips iSyntax", "Convert it to OME-Zarr with isyntax2raw."),
    (".kfb", ".kfbf"): ("KFBIO KFB", "Convert it to SVS or TIFF with KFBIO's converter, KFbioConverter."),
    (".sdpc",): ("Sqray SDPC", _WITH_ITS_VIEWER),
    (".mds", ".mdsx"): ("Motic MDS", _WITH_ITS_VIEWER),
    (".tmap",): ("UNIC TMAP", _WITH_ITS_VIEWER),
    (".tron",): ("Intemedic TRON", _WITH_ITS_VIEWER),
    (".ibl",): ("IBL", _WITH_ITS_VIEWER),
    (".zyp",): ("ZYP", _WITH_ITS_VIEWER),
    (".rts",): ("Objective Imaging RTS", _WITH_ITS_VIEWER),
    (".vsf",): ("VMscope VSF", _WITH_ITS_VIEWER),
    (".vmic",): ("PreciPoint VMIC", _WITH_ITS_VIEWER),
    (".dmetrix",): ("DMetrix", _WITH_ITS_VIEWER),
    (".csp",): ("CSP", _WITH_ITS_VIEWER),
    (".dzi", ".szi"): ("Deep Zoom", "Give the scan that it was made from, or convert that to OME-TIFF."),
    (".ozx", ".zarr.zip"): ("zipped OME-Zarr", "Convert it to a folder with `unzip`."),
    (".jp2", ".j2k", ".jpx"): ("JPEG 2000", WITH_VIPS),
    (".jxr", ".wdp"): ("JPEG XR", "Convert it to TIFF with JxrDecApp."),
    (".jxl",): ("JPEG XL", WITH_VIPS),
    (".heic", ".avif"): ("HEIF", WITH_VIPS),
}
_SIGNATURES = {b"\xf1\x01\xee\xeeKFB": ".kfb", b"SIS\0": ".ets", b"\0\0\0\x0cjP  ": ".jp2"}
"""How some of those formats begin, for a file that has been renamed."""

_ZARR_MARKS = ("zarr.json", ".zattrs", ".zgroup", ".zarray")


class Kind(Enum):
    SLIDE = auto()
    """To be screened, or to fail with its cause: a format that is not read is a slide too."""
    FOLDER = auto()
    """To be looked into."""
    OTHER = auto()
    """No slide, or a part of one that another path stands for."""


@dataclass(frozen=True)
class Identity:
    kind: Kind
    path: Path
    """What to open. It is the same for every file of a DICOM series."""
    name: str
    """The slide's name without its file type, not yet made safe for a folder."""


def identify(path: Path) -> Identity:
    """Never raises: what cannot be examined is judged by its name, and fails when it is opened.

    An address is the exception: storage that does not answer is a `RemoteError`.
    """
    name = Path(path.name).stem.removesuffix(".ome")
    if is_remote(path):
        return Identity(_kind_of_address(path), path, name)
    try:
        if path.is_dir():
            return Identity(_kind_of_folder(path), path, name)
        if path.name != "DICOMDIR" and is_dicom(path):
            series = series_of(path)
            first = series.files[0]
            in_own_folder = series.fills_its_folder and len(series.files) > 1
            name = first.resolve().parent.name if in_own_folder else first.stem
            return Identity(Kind.SLIDE, first, name.removesuffix(".ome"))
        if path.suffix.lower() == ".jpg" and _has_vms_index(path.parent, path.parent.stat().st_mtime_ns):
            return Identity(Kind.OTHER, path, name)
    except (OSError, SlideError):
        return Identity(Kind.SLIDE, path, name)
    return Identity(Kind.SLIDE if has_slide_suffix(path) else Kind.OTHER, path, name)


def has_slide_suffix(path: Path) -> bool:
    suffixes = (*PICTURE_SUFFIXES, *_SCAN_SUFFIXES, *(suffix for group in _NOT_READ for suffix in group))
    return path.name.lower().endswith(suffixes)


def _kind_of_address(path: Path) -> Kind:
    """Each look costs a request, so the name decides wherever it can."""
    if has_slide_suffix(path):
        return Kind.SLIDE
    with reaching(path):
        if (kind := kind_at(path)) == "directory":
            return _kind_of_folder(path)
        if kind is None or path.name == "DICOMDIR":
            return Kind.OTHER
        with open_binary(path, block_bytes=132) as file:
            return Kind.SLIDE if file.read(132)[128:] == b"DICM" else Kind.OTHER


def is_zarr(path: Path) -> bool:
    return path.is_dir() and (path.suffix == ".zarr" or any((path / mark).exists() for mark in _ZARR_MARKS))


def first_bytes(path: Path) -> bytes:
    with open_binary(path, block_bytes=32) as file:
        return file.read(32)


def refuse_if_not_read(path: Path) -> None:
    start = first_bytes(path)
    name = next((suffix for mark, suffix in _SIGNATURES.items() if start.startswith(mark)), path.name.lower())
    if not is_remote(path) and any(path.with_name(f"_{path.stem}_").glob("stack*/*.ets")):
        name = ".vsi"  # whatever it is called, it holds only previews of the scan in that folder
    for suffixes, (format_name, remedy) in _NOT_READ.items():
        if name.endswith(suffixes):
            raise SlideError(f"{path}: wsi-screen does not read the {format_name} format. {remedy}")


def only_local(path: Path) -> SlideError:
    return SlideError(
        f"{path}: from an address, only SVS, NDPI, SCN, plain TIFF, single-file OME-TIFF and pictures are "
        "read. Copy this slide to a disk, or mount its bucket."
    )


def files_of(path: Path) -> list[Path]:
    """Every file that holds a part of a slide."""
    if is_remote(path):
        return [path]
    if path.is_dir():
        inside = (file for file in path.rglob("*") if file.is_file())
        return sorted(file for file in inside if not file.name.startswith(".") or file.name in _ZARR_MARKS)
    if is_dicom(path):
        return list(series_of(path).files)
    suffix = path.suffix.lower()
    if suffix == ".mrxs":
        return [path, *sorted(file for file in path.with_suffix("").iterdir() if file.is_file())]
    if suffix in (".vms", ".vmu"):
        index = path.read_text(errors="replace")
        return [path, *sorted(file for file in path.parent.iterdir() if f"={file.name}" in index)]
    return [path]


def _kind_of_folder(path: Path) -> Kind:
    if is_zarr(path):
        return Kind.OTHER if _holds_a_table(path) else Kind.SLIDE
    owners = [f"{path.name}.mrxs", f"{path.name}.dzi".replace("_files.dzi", ".dzi")]
    owners += [f"{path.name[1:-1]}.vsi"] if path.name.startswith("_") else []
    return Kind.OTHER if any((path.parent / owner).is_file() for owner in owners) else Kind.FOLDER


def _holds_a_table(zarr: Path) -> bool:
    """Our own stores and AnnData exports are Zarr too, and may lie among the slides."""
    for file in (zarr / "zarr.json", zarr / ".zattrs"):
        try:
            document = json.loads(file.read_bytes())
            return not {"wsi_screen", "encoding-type"}.isdisjoint(document.get("attributes", document))
        except (OSError, ValueError, AttributeError):
            continue
    return zarr.name == "features.zarr"


@lru_cache(4)
def _has_vms_index(folder: Path, mtime_ns: int) -> bool:
    """The JPEGs beside a Hamamatsu index are its tiles and its macro image."""
    return any(entry.suffix.lower() in (".vms", ".vmu") for entry in folder.iterdir())
