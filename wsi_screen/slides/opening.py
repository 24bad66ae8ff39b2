"""Choose the best reader for a file, or refuse it with the cause."""

from pathlib import Path

import openslide

from wsi_screen.errors import SlideError, WsiScreenError
from wsi_screen.remote import is_remote, kind_at, reaching
from wsi_screen.slides import tiff
from wsi_screen.slides.colour import not_brightfield
from wsi_screen.slides.dicom import is_dicom
from wsi_screen.slides.formats import (
    PICTURE_SIGNATURES,
    PICTURE_SUFFIXES,
    WITH_BIO_FORMATS,
    first_bytes,
    has_slide_suffix,
    is_zarr,
    only_local,
    refuse_if_not_read,
)
from wsi_screen.slides.levels import keep_true_levels
from wsi_screen.slides.pixel_size import choose_pixel_size, overruled
from wsi_screen.slides.readers.base import Reader
from wsi_screen.slides.readers.camera_reader import CameraReader
from wsi_screen.slides.readers.openslide_reader import OpenSlideReader
from wsi_screen.slides.slide import Slide
from wsi_screen.slides.survey import is_dark_field, patches_at, spread_over, survey

_CZI_SIGNATURE = b"ZISRAWFILE"
_INSTALL_CZI = "Install Zeiss's reader with `pip install '.[czi]'` in wsi-screen's folder."


def open_slide(path: Path, *, mpp: float | None = None, icc: bool = True, fast: bool = True) -> Slide:
    with reaching(path):
        return _open(path, mpp, icc, fast)


def _open(path: Path, mpp: float | None, icc: bool, fast: bool) -> Slide:
    if kind_at(path) != "file" and not is_zarr(path):
        raise SlideError(f"{path}: no such file. Check the path.")
    try:
        reader = _reader_for(path, fast=fast)
    except (WsiScreenError, MemoryError):
        raise
    except PermissionError as cause:
        raise SlideError(f"{path}: it cannot be read ({cause.strerror}). Check its permissions.") from None
    except Exception as cause:  # decoders raise anything at all on a damaged file
        raise _damaged(path, str(cause)) from cause
    try:
        _refuse_unless_brightfield(path, reader)
        pixel_size = choose_pixel_size(path, reader.pixel_sizes, mpp)
    except BaseException:
        reader.close()
        raise
    warnings = [*reader.warnings, *_out_of_reach(reader), *overruled(reader.pixel_sizes, pixel_size)]
    return Slide(path, reader, pixel_size, warnings, icc=icc)


def _reader_for(path: Path, *, fast: bool) -> Reader:
    if is_remote(path):
        return _remote_reader(path, fast=fast)
    if path.is_dir():
        from wsi_screen.slides.ome_zarr import open_ome_zarr

        return open_ome_zarr(path)
    if is_dicom(path):  # which can be a TIFF as well
        from wsi_screen.slides.dicom_slide import open_dicom

        return open_dicom(path, fast=fast)
    refuse_if_not_read(path)
    start = first_bytes(path)
    if start.startswith(tiff.SIGNATURES):
        return tiff.open_tiff(path, fast=fast)
    if start.startswith(_CZI_SIGNATURE):
        return _czi_reader(path)
    if path.suffix.lower() == ".mrxs":  # which is a JPEG
        if not (folder := path.with_suffix("")).is_dir():
            raise SlideError(
                f"{path}: an MRXS file holds only a preview. Put its folder, {folder.name}, beside it."
            )
        return _with_openslide(path)
    if path.suffix.lower() in PICTURE_SUFFIXES or start.startswith(PICTURE_SIGNATURES):
        return CameraReader.open(path)
    if not has_slide_suffix(path) and not openslide.OpenSlide.detect_format(path):
        raise SlideError(
            f"{path}: not a readable slide, since wsi-screen does not know this format. If it is a slide, "
            "convert it to SVS or OME-TIFF with the scanner's own viewer, or with bioformats2raw."
        )
    return _with_openslide(path)


def _remote_reader(path: Path, *, fast: bool) -> Reader:
    """OpenSlide and the DICOM and CZI libraries read only local files."""
    if kind_at(path) == "file" and path.suffix.lower() not in (".dcm", ".mrxs"):
        refuse_if_not_read(path)
        if first_bytes(path).startswith(tiff.SIGNATURES):
            return tiff.open_tiff(path, fast=fast)
        if path.suffix.lower() in PICTURE_SUFFIXES:
            return CameraReader.open(path)
        if path.suffix.lower() in (".svs", ".ndpi", ".scn", ".tif", ".tiff"):
            raise _damaged(path, "it does not begin as a TIFF")
    raise only_local(path)


def _with_openslide(path: Path) -> OpenSlideReader:
    reader = OpenSlideReader(path)
    keep_true_levels(reader)
    return reader


def _czi_reader(path: Path) -> Reader:
    try:
        from wsi_screen.slides.readers.czi_reader import open_czi
    except ImportError:
        pass
    else:
        return open_czi(path)
    try:
        reader = _with_openslide(path)
        if reader.planes_in_file == 1 and not reader.hides_a_region:
            return reader
        reader.close()
        cause = "it has focal planes, or scenes that share a place"
    except openslide.OpenSlideError as error:
        cause = str(error)
    raise SlideError(
        f"{path}: OpenSlide cannot read this CZI file ({cause}). {_INSTALL_CZI} Or: {WITH_BIO_FORMATS}"
    )


def _refuse_unless_brightfield(path: Path, reader: Reader) -> None:
    full = reader.levels[0]
    if not any(patches_at(reader.read, full, reader.busiest_px() + spread_over(full), reader.planes // 2)):
        raise _damaged(path, "its pixels cannot be decoded")
    if (isinstance(reader, OpenSlideReader) and reader.says_fluorescence) or is_dark_field(survey(reader)):
        raise not_brightfield(path, "a fluorescence or dark-field image")


def _damaged(path: Path, cause: str) -> SlideError:
    return SlideError(
        f"{path}: not a readable slide ({cause}). If it is one, it is damaged or truncated: copy or "
        "export it again."
    )


def _out_of_reach(reader: Reader) -> list[str]:
    if not isinstance(reader, OpenSlideReader) or reader.planes_in_file == 1:
        return []
    return [
        f"The scan has {reader.planes_in_file} focal planes but only one can be read, and it may not be the "
        "sharpest. Export the stack as OME-TIFF to use them all."
    ]
