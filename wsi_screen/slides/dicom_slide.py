"""Open a DICOM series: sort its files into regions, levels and focal planes."""

import logging
import math
from contextlib import suppress
from pathlib import Path

import numpy as np
from openslide import OpenSlideError
from pydicom import Dataset, uid
from upath import UPath
from wsidicom.errors import WsiDicomError, WsiDicomNotSupportedError
from wsidicom.file.io import WsiDicomReader, WsiDicomReadIO

from wsi_screen.errors import SlideError
from wsi_screen.slides.colour import not_brightfield
from wsi_screen.slides.dicom import read_header, series_of
from wsi_screen.slides.formats import WITH_BIO_FORMATS
from wsi_screen.slides.levels import keep_true_levels
from wsi_screen.slides.pixel_size import PixelSize
from wsi_screen.slides.readers.base import Box, Reader
from wsi_screen.slides.readers.dicom_tiles import DicomTiles, Instance, incomplete
from wsi_screen.slides.readers.mosaic import Part, joined, overlap_share
from wsi_screen.slides.readers.openslide_reader import OpenSlideReader
from wsi_screen.slides.readers.tiled import TiledReader
from wsi_screen.slides.scenes import no_scan, only_the_first

logging.getLogger("wsidicom").setLevel(logging.CRITICAL)

Region = list[list[Instance]]
"""The files of each level, the finest first."""


def open_dicom(path: Path, *, fast: bool) -> Reader:
    headers = _pyramid_headers(path)
    try:
        instances = [_instance(file, header) for file, header in headers.items()]
    except WsiDicomNotSupportedError:
        return _with_openslide(path, headers)
    regions = _regions(instances)
    main, parts = regions[0][0][0], []
    for region in regions:
        first = region[0][0]
        scale = first.spacing_um[0] / main.spacing_um[0] if first.spacing_um and main.spacing_um else 1.0
        left, top, *_ = _footprint_px(first, main)
        for reader in _readers(region):
            reader.make_ready(fast=fast)
            parts.append(Part(reader, round(left), round(top), scale if scale > 1.002 else 1.0))
    return joined(parts)


def _pyramid_headers(path: Path) -> dict[Path, Dataset]:
    """Of the files that hold the scan, and not its label, overview or thumbnail. Copies count once."""
    headers = {file: read_header(file) for file in series_of(path).files}
    slides = {
        f: h for f, h in headers.items() if h.get("SOPClassUID") == uid.VLWholeSlideMicroscopyImageStorage
    }
    if not slides:
        kind = headers[path].file_meta.MediaStorageSOPClassUID.name.removesuffix(" Storage")
        raise SlideError(
            f"{path}: this DICOM file is not a whole slide image ({kind}). Export it as TIFF or PNG."
        )
    volumes = {h.SOPInstanceUID: file for file, h in slides.items() if "VOLUME" in h.get("ImageType", ())}
    if not volumes:
        raise no_scan(path)
    files = sorted(volumes.values(), key=lambda file: (headers[file].get("InstanceNumber") or 0, file))
    for file in files:
        header = headers[file]
        if "TotalPixelMatrixRows" not in header:
            raise _truncated(file)
        if header.SamplesPerPixel != 3:
            raise not_brightfield(path, "a greyscale, fluorescence or multichannel image")
        if whole := header.get("ConcatenationUID"):
            present = sum(headers[other].get("ConcatenationUID") == whole for other in files)
            if present < header.get("InConcatenationTotalNumber", 0):
                raise incomplete(path)
    return {file: headers[file] for file in files}


def _instance(path: Path, header: Dataset) -> Instance:
    frames = WsiDicomReader(WsiDicomReadIO(path.open("rb"), UPath(path)))
    try:
        end = max(start + length for start, length in frames.frame_index)
    except (WsiDicomError, EOFError, ValueError):
        raise _truncated(path) from None
    if end > path.stat().st_size:
        raise _truncated(path)
    return Instance(path, header, frames)


def _truncated(path: Path) -> SlideError:
    return SlideError(f"{path}: the file is truncated or damaged, as by an interrupted copy. Copy it again.")


def _with_openslide(path: Path, headers: dict[Path, Dataset]) -> Reader:
    """For what wsidicom declines, as when an anonymiser has removed the study. OpenSlide reads one plane."""
    sizes = [(header.TotalPixelMatrixColumns, header.TotalPixelMatrixRows) for header in headers.values()]
    planes = max(map(sizes.count, sizes))
    for header, (width, height) in zip(headers.values(), sizes, strict=True):
        tiles = math.ceil(width / header.Columns) * math.ceil(height / header.Rows)
        counted = math.ceil(int(header.get("NumberOfFrames") or 1) / tiles)
        planes = max(planes, counted, header.get("TotalPixelMatrixFocalPlanes") or 1)
    if planes == 1:
        with suppress(OpenSlideError):
            reader = OpenSlideReader(path)
            keep_true_levels(reader)
            return reader
    header = max(headers.values(), key=lambda header: header.TotalPixelMatrixColumns)
    facts = [header.file_meta.TransferSyntaxUID.name, header.get("PhotometricInterpretation")]
    facts += [f"{header.get('BitsStored')} bits"] + ["colours stored apart"] * header.get(
        "PlanarConfiguration", 0
    )
    facts += ["no StudyInstanceUID"] * ("StudyInstanceUID" not in header)
    kind = f"stack of {planes} focal planes" if planes > 1 else "slide"
    raise SlideError(
        f"{path}: wsi-screen does not read this kind of DICOM {kind} ({', '.join(map(str, facts))}). "
        f"{WITH_BIO_FORMATS}"
    )


def _regions(instances: list[Instance]) -> list[Region]:
    """A file belongs to the region that it covers. If it covers none, it begins a region of its own."""
    ordered = sorted(instances, key=lambda i: (round((i.spacing_um or (0,))[0], 4), -math.prod(i.size)))
    regions: list[Region] = []
    for instance in ordered:
        box = _footprint_px(instance, ordered[0])
        homes = sorted(regions, key=lambda region: -_likeness(box, _footprint_px(region[0][0], ordered[0])))
        if homes and overlap_share(box, _footprint_px(homes[0][0][0], ordered[0])) > 0.8:
            levels, last = homes[0], homes[0][-1][0]
            if _is_coarser(instance, last):
                levels.append([instance])
                continue
            if (instance.size, instance.header.Columns) == (last.size, last.header.Columns):
                levels[-1].append(instance)
                continue
            if len(levels) > 1:  # a second copy of a lower level, tiled in another way
                instance.frames.close()
                continue
        regions.append([[instance]])
    return regions


def _is_coarser(instance: Instance, other: Instance) -> bool:
    if instance.spacing_um and other.spacing_um and instance.spacing_um[0] > 1.02 * other.spacing_um[0]:
        return True
    # Some converters give every level the pixel size of the first.
    is_derived = "RESAMPLED" in instance.header.ImageType or not instance.spacing_um
    return is_derived and instance.size[0] < 0.8 * other.size[0]


def _likeness(a: Box, b: Box) -> float:
    return overlap_share(a, b) - 1e-9 * math.dist(a[:2], b[:2])


def _footprint_px(instance: Instance, main: Instance) -> Box:
    """Where a file's image lies, in the pixels of `main`."""
    spacing, unit = instance.spacing_um or (1.0, 1.0), main.spacing_um or (1.0, 1.0)
    cosines = np.array(main.header.get("ImageOrientationSlide") or [0, -1, 0, -1, 0, 0], float).reshape(2, 3)
    left, top = cosines[:, :2] @ (_origin_um(instance) - _origin_um(main)) / unit
    width, height = np.multiply(instance.size, spacing) / unit
    return left, top, left + width, top + height


def _origin_um(instance: Instance) -> np.ndarray:
    [origin] = instance.header.get("TotalPixelMatrixOriginSequence") or [Dataset()]
    return np.array([float(origin.get(f"{axis}OffsetInSlideCoordinateSystem") or 0) for axis in "XY"]) * 1000


def _readers(region: Region) -> list[TiledReader]:
    first = region[0][0]
    paths = list(dict.fromkeys(path for i in region[0] for path in i.frames.dataset.optical_path_identifiers))
    pyramid = []
    for level in region:
        if any(paths[0] in instance.frames.dataset.optical_path_identifiers for instance in level):
            pyramid.append(tiles := DicomTiles(level, paths[0]))
            if (
                level[0].spacing_um
                and first.spacing_um
                and level[0].spacing_um[0] > 1.02 * first.spacing_um[0]
            ):
                tiles.downsample = level[0].spacing_um[0] / first.spacing_um[0]
    reader = TiledReader("wsidicom", "dicom", pyramid)
    reader.pixel_sizes = [PixelSize(*first.spacing_um, "dicom metadata")] if first.spacing_um else []
    reader.icc_profile = (first.header.get("OpticalPathSequence") or [Dataset()])[0].get("ICCProfile")
    reader.warnings += only_the_first(len(paths), "optical paths")
    if "RESAMPLED" in first.header.ImageType:
        reader.warnings.append(
            "Its finest DICOM level is a reduced one, so the file of the scan itself may be missing."
        )
    return [reader] if pyramid[0].states_its_planes else reader.scenes()
