"""What a TIFF's own structure says, read before any reader is chosen."""

import logging
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import tifffile

from wsi_screen.errors import SlideError
from wsi_screen.slides.pixel_size import PixelSize, stated_in_tiff
from wsi_screen.slides.readers.array_reader import PLANE_AXES

logging.getLogger("tifffile").setLevel(logging.CRITICAL)


@dataclass(frozen=True)
class TiffFacts:
    series_index: int
    planes: int
    other_scans: int
    """Further large images in the file, such as a second scanned region."""
    is_ome: bool
    needs_array_reader: bool
    has_gaps: bool
    pixel_sizes: tuple[PixelSize, ...]


def is_tiff(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) in (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")


def read_tiff_facts(path: Path) -> TiffFacts:
    """Raises SlideError for a file that is cut short or is not a brightfield image."""
    with tifffile.TiffFile(path) as tiff:
        _refuse_truncated(path, tiff)
        areas = [series.keyframe.imagewidth * series.keyframe.imagelength for series in tiff.series]
        index = int(np.argmax(areas))
        series = tiff.series[index]
        sizes = dict(zip(series.axes, series.shape, strict=True))
        _refuse_non_brightfield(path, tiff, series, sizes)
        scans = [
            other
            for other, area in zip(tiff.series, areas, strict=True)
            if other is not series
            and (other.name or "").lower().split(" ")[0]
            not in ("label", "macro", "thumbnail", "overview", "map")
            and (area == areas[index] or (tiff.is_ome and area > 2048**2))
        ]
        return TiffFacts(
            series_index=index,
            planes=next((sizes[axis] for axis in PLANE_AXES if axis in sizes), 1),
            other_scans=0 if tiff.is_scn else len(scans) + sizes.get("T", 1) - 1,
            is_ome=tiff.is_ome,
            needs_array_reader=series.axes != "YXS"
            or series.dtype != np.uint8
            or (tiff.is_ome and index > 0),
            has_gaps=not all(series.keyframe.databytecounts),
            pixel_sizes=tuple(stated_in_tiff(tiff, index)),
        )


def _refuse_truncated(path: Path, tiff: tifffile.TiffFile) -> None:
    size = tiff.filehandle.size
    pages = [*tiff.pages, *(level.keyframe for series in tiff.series for level in series.levels)]
    ends = [np.add(page.dataoffsets, page.databytecounts).max() for page in pages if page.dataoffsets]
    cut = not ends or max(ends) > size
    if not cut and not tiff.is_ndpi and tiff.pages.next_page_offset:
        # tifffile stops quietly at a directory that lies past the end of the file.
        tiff.filehandle.seek(tiff.pages.next_page_offset)
        pointer = tiff.filehandle.read(tiff.tiff.offsetsize)
        cut = int.from_bytes(pointer, "little" if tiff.byteorder == "<" else "big") >= size
    if cut:
        raise SlideError(f"{path}: the file is truncated, as by an interrupted copy. Copy it again.")


def _refuse_non_brightfield(
    path: Path, tiff: tifffile.TiffFile, series: tifffile.TiffPageSeries, sizes: dict[str, int]
) -> None:
    channels = sizes.get("S") or sizes.get("C", 1)
    if _says_fluorescence(tiff) or ("S" not in sizes and channels not in (1, 3)):
        kind = "a fluorescence or multichannel image"
    elif channels < 3:
        kind = "a greyscale or palette image"
    elif series.keyframe.photometric in (tifffile.PHOTOMETRIC.SEPARATED, tifffile.PHOTOMETRIC.CIELAB):
        kind = "a CMYK or Lab image"
    elif series.dtype not in (np.uint8, np.uint16):
        kind = f"an image of {series.dtype} measurements"
    else:
        return
    raise SlideError(f"{path}: this is {kind}. Only brightfield RGB scans can be screened.")


def _says_fluorescence(tiff: tifffile.TiffFile) -> bool:
    if not tiff.is_ome:
        return False
    for channel in ElementTree.fromstring(tiff.ome_metadata).iterfind(".//{*}Channel"):
        words = " ".join(
            channel.get(key, "") for key in ("Name", "IlluminationType", "ContrastMethod")
        ).lower()
        if channel.get("Fluor") or any(word in words for word in ("fluor", "dapi", "hoechst", "fitc")):
            return True
    return False
