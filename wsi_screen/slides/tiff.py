"""Open a TIFF of any make: find its scans, then the best reader for them.

We read the file's own structure first. A slide library takes over only where that shows a single plain
scan, or frames that only the library can stitch, because libraries pass over the rest in silence.
"""

import logging
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import openslide
import tifffile

from wsi_screen.errors import SlideError
from wsi_screen.remote import is_remote, open_binary
from wsi_screen.slides.colour import not_brightfield
from wsi_screen.slides.formats import WITH_BIO_FORMATS, only_local
from wsi_screen.slides.levels import keep_true_levels
from wsi_screen.slides.pixel_size import MAX_MPP, TIFF_TAGS, PixelSize
from wsi_screen.slides.readers.base import Reader
from wsi_screen.slides.readers.mosaic import MosaicReader, Part, bounds_of, joined
from wsi_screen.slides.readers.openslide_reader import OpenSlideReader
from wsi_screen.slides.readers.tiled import TiledReader
from wsi_screen.slides.scenes import is_aside, no_scan, not_screened, scenes_among
from wsi_screen.slides.survey import patches_at, spread_over, survey
from wsi_screen.slides.tiff_series import REORDERED, readers_of

logging.getLogger("tifffile").setLevel(logging.CRITICAL)

SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_PLAIN_VENDORS = (None, "aperio", "generic-tiff")
"""In OpenSlide's names, those whose pages are the image as it is."""
_ARGOS_TAG = 65000
_SAME_DECODING_GREY_LEVELS = 2.0


def open_tiff(path: Path, *, fast: bool) -> Reader:
    with tifffile.TiffFile(open_binary(path) if is_remote(path) else path) as tiff:
        vendor = _remote_vendor(path, tiff) if is_remote(path) else openslide.OpenSlide.detect_format(path)
        _refuse_truncated(path, tiff)
        try:
            parts = _leica_regions(path, tiff) if tiff.is_scn else _scenes(path, tiff, vendor)
            stitched = _stitched_format(tiff, vendor)
        except SlideError:
            raise
        except Exception:
            if vendor in _PLAIN_VENDORS or is_remote(path):
                raise
            return _openslide_alone(path)
        is_ome = tiff.is_ome
    direct = parts[0].reader
    assert isinstance(direct, TiledReader)
    if vendor not in _PLAIN_VENDORS:
        return _vendor_reader(path, parts, stitched, fast=fast)
    if len(parts) == 1 and direct.planes == 1 and (library := _library_for(path, direct, is_ome=is_ome)):
        return _better_of(direct, library, fast=fast)
    return joined(_checked(parts, fast=fast))


def _remote_vendor(path: Path, tiff: tifffile.TiffFile) -> str | None:
    """OpenSlide's name for the make, if its cells can be placed without OpenSlide and from this one file."""
    first = tiff.pages.first
    ome_files = set(re.findall(r'FileName="([^"]*)"', tiff.ome_metadata or ""))
    is_argos, is_trestle = _ARGOS_TAG in first.tags, first.software.startswith("MedScan")
    if tiff.is_bif or tiff.is_philips or is_argos or is_trestle or len(ome_files) > 1:
        raise only_local(path)
    makes = {
        "aperio": tiff.is_svs,
        "hamamatsu": tiff.is_ndpi,
        "leica": tiff.is_scn,
        "generic-tiff": first.is_tiled,
    }
    return next((vendor for vendor, is_it in makes.items() if is_it), None)


def _openslide_alone(path: Path) -> Reader:
    reader = OpenSlideReader(path)
    keep_true_levels(reader)
    reader.warnings.append(
        "Its layout is an unfamiliar one, so it could not be searched for further regions or focal planes. "
        "Check in the scanner's viewer that there are none."
    )
    return reader


def _scenes(path: Path, tiff: tifffile.TiffFile, vendor: str | None) -> list[Part]:
    described = ElementTree.fromstring(tiff.ome_metadata).findall(".//{*}Pixels") if tiff.is_ome else []
    images = [
        (series, described[min(index, len(described) - 1)] if described else None)
        for index, series in enumerate(tiff.series)
        if not is_aside(series.name) and not is_aside(series.keyframe.description)
    ]
    if not images:
        raise no_scan(path)
    main, ome = max(images, key=lambda image: image[0].keyframe.imagewidth * image[0].keyframe.imagelength)
    first, *alike = readers_of(path, tiff, main, ome)
    others: list[tuple[Reader, bool]] = [(reader, True) for reader in alike]
    if tiff.is_svs and len(tiff.pages) > 1 and tiff.pages[1].shape == main.keyframe.shape:
        second = tiff.pages[1].aspage()  # which tifffile takes for the thumbnail, whatever it is
        first.warnings += [not_screened(second.imagewidth, second.imagelength)] * second.is_tiled
    for series, ome in images:
        key = series.keyframe
        is_scanners_extra = vendor not in (None, "generic-tiff") and not key.is_tiled
        if series is main or key.is_reduced or key.is_mask or is_scanners_extra:
            continue
        try:
            readers = readers_of(path, tiff, series, ome)
        except SlideError:
            first.warnings.append(not_screened(key.imagewidth, key.imagelength))
            continue
        others += [(reader, tiff.is_ome or key.is_tiled == main.keyframe.is_tiled) for reader in readers]
    return scenes_among(first, others)


def _leica_regions(path: Path, tiff: tifffile.TiffFile) -> list[Part]:
    """An SCN file places each region on the glass in nanometres. A view of the whole glass is the macro."""
    [collection] = ElementTree.fromstring(tiff.pages.first.description).findall("{*}collection")
    images = [image for image in collection.findall("{*}image") if image.find("{*}pixels/*") is not None]
    regions, warnings = [], []
    for image, series in zip(images, tiff.series, strict=True):
        [view], key = image.findall("{*}view"), series.keyframe
        nm_per_px = int(view.attrib["sizeX"]) / key.imagewidth
        is_macro = all(view.get(side) == collection.get(side) for side in ("sizeX", "sizeY"))
        if is_macro or is_aside(image.get("name")) or nm_per_px > 1000 * MAX_MPP:
            continue
        if "fluorescen" in image.findtext(".//{*}illuminationSource", "").lower():
            warnings.append(not_screened(key.imagewidth, key.imagelength))
            continue
        for reader in readers_of(path, tiff, series, None):
            reader.pixel_sizes.append(PixelSize(nm_per_px / 1000, nm_per_px / 1000, "leica metadata"))
            regions.append((nm_per_px, int(view.get("offsetX", 0)), int(view.get("offsetY", 0)), reader))
    if not regions:
        raise not_brightfield(path, "a fluorescence image") if warnings else no_scan(path)
    regions.sort(key=lambda region: round(region[0]))
    finest, *_, first = regions[0]
    first.warnings += warnings
    return [
        Part(reader, round(x / finest), round(y / finest), nm / finest if nm > 1.002 * finest else 1.0)
        for nm, x, y, reader in regions
    ]


def _stitched_format(tiff: tifffile.TiffFile, vendor: str | None) -> str | None:
    """The format's name, if its frames overlap, so that the pages are not the image."""
    if vendor == "trestle":
        return "Trestle"
    if vendor != "ventana":
        return None
    xml = b"".join(bytes(page.aspage().tags.valueof("XMP", b"")) for page in tiff.pages)
    return "Ventana BIF" if re.search(rb'Overlap[XY]="-?0*\.?0*[1-9]', xml) else None


def _vendor_reader(path: Path, parts: list[Part], stitched: str | None, *, fast: bool) -> Reader:
    """OpenSlide knows a vendor's geometry best, but reads one plane, and rejects some sound files."""
    direct = parts[0].reader
    try:
        library = None if is_remote(path) else OpenSlideReader(path)
    except openslide.OpenSlideError as cause:
        if stitched:
            raise SlideError(
                f"{path}: wsi-screen cannot join the overlapping frames of this {stitched} file ({cause}). "
                f"{WITH_BIO_FORMATS}"
            ) from None
        library = None
    is_simple = all(p.reader.planes == 1 and not p.reader.quirks for p in parts) and (
        len(parts) == 1 or (direct.vendor == "leica" and all(part.scale == 1 for part in parts))
    )
    if library and (stitched or (is_simple and not library.hides_a_region and survey(library))):
        partial = {level.index for part in parts for level in part.reader.levels if not level.is_whole}
        library.levels = [replace(level, is_whole=level.index not in partial) for level in library.levels]
        for part in parts:
            part.reader.close()
        return _taking_over(library, direct)
    parts = _checked(parts, fast=fast)
    left, top, right, bottom = bounds = bounds_of(parts)
    if library:
        library.close()
        _adopt_metadata(direct, library)
        if len(parts) == 1 and library.is_cropped:  # QuPath crops to these
            (left, top), full = library.bounds_offset_px, library.levels[0]
            right, bottom = left + full.width, top + full.height
    if (left, top, right, bottom) == bounds:
        reader = joined(parts)
    else:
        reader = MosaicReader(parts, (left, top, right, bottom))
    reader.bounds_offset_px = (left, top)
    return reader


def _library_for(path: Path, direct: TiledReader, *, is_ome: bool) -> Reader | None:
    """The first slide library that decodes the file, if it finds the same pixels in it as we do."""

    def with_tiffslide(path: Path) -> Reader:
        from wsi_screen.slides.readers.tiffslide_reader import TiffSlideReader

        return TiffSlideReader(path)

    if direct.is_16_bit or REORDERED in direct.quirks:
        return None
    # OpenSlide sees only the base of an OME pyramid, and tiffslide paints unscanned tiles black.
    suits_openslide = not is_ome and not is_remote(path)
    for opener in [OpenSlideReader] * suits_openslide + [with_tiffslide] * (not direct.has_gaps):
        with suppress(Exception):  # each has kinds of TIFF, and versions of zarr, that it fails on
            library = opener(path)
            differences = list(_differences(direct, library))
            if differences and max(differences) <= _SAME_DECODING_GREY_LEVELS:
                return library
            library.close()
            if differences:
                direct.quirks.append(f"{library.name} turns or recolours its tiles")
                break
    return None


def _better_of(direct: TiledReader, library: Reader, *, fast: bool) -> Reader:
    """Of two readers that agree: ours if it is quicker, or has found a flaw in the pyramid."""
    direct.quirks.clear()
    direct.make_ready(fast=False)
    if fast and direct.add_reduced_levels():
        direct.name = f"{library.name} with direct JPEG"
    elif fast and len(direct.levels) == 1 and isinstance(library, OpenSlideReader):
        # Without a pyramid, the test for blank glass reads every tile too. Ours keeps what it decoded.
        direct.name = f"{library.name} with direct tiles"
    elif not direct.quirks:
        direct.close()
        return _taking_over(library, direct)
    library.close()
    _adopt_metadata(direct, library)
    return direct


def _differences(direct: Reader, library: Reader) -> Iterator[float]:
    """In grey levels at the busiest places, where a wrong colour space or layout would show most."""
    ours, theirs = direct.levels[0], library.levels[0]
    if (ours.width, ours.height) == (theirs.width, theirs.height):
        for patch in patches_at(direct.read, ours, direct.busiest_px() or spread_over(ours), 0):
            for other in patches_at(library.read, theirs, [patch.window], 0):
                yield float(np.abs(patch.pixels.astype(np.int16) - other.pixels).mean())


def _checked(parts: list[Part], *, fast: bool) -> list[Part]:
    for reader in (part.reader for part in parts):
        assert isinstance(reader, TiledReader)
        reader.make_ready(fast=fast)
    return parts


def _taking_over(library: Reader, direct: Reader) -> Reader:
    _adopt_metadata(direct, library)
    library.pixel_sizes, library.vendor = direct.pixel_sizes, direct.vendor
    keep_true_levels(library)
    library.warnings = list(dict.fromkeys([*direct.warnings, *library.warnings]))
    return library


def _adopt_metadata(direct: Reader, library: Reader) -> None:
    """For a vendor's own format the library knows best; generic TIFF tags come last."""
    tags = (i for i, size in enumerate(direct.pixel_sizes) if size.source == TIFF_TAGS)
    place = next(tags, len(direct.pixel_sizes))
    direct.pixel_sizes[place:place] = library.pixel_sizes
    direct.icc_profile = library.icc_profile
    if isinstance(library, OpenSlideReader):
        direct.vendor = library.vendor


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
