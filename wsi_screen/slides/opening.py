"""Choose the best reader for a file, or refuse it with the cause."""

import logging
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np

from wsi_screen.errors import SlideError
from wsi_screen.slides.dicom import is_dicom, series_of
from wsi_screen.slides.pixel_size import PixelSize, choose_pixel_size
from wsi_screen.slides.readers.array_reader import ArrayReader
from wsi_screen.slides.readers.base import Reader
from wsi_screen.slides.readers.camera_reader import CameraReader
from wsi_screen.slides.readers.jpeg_reader import JpegReader
from wsi_screen.slides.readers.openslide_reader import OpenSlideReader
from wsi_screen.slides.slide import Slide
from wsi_screen.slides.tiff_facts import TiffFacts, is_tiff, read_tiff_facts

log = logging.getLogger(__name__)

_CAMERA_SUFFIXES = (".png", ".jpg", ".jpeg")
_DARK_FIELD_GREY = 25


def open_slide(path: Path, *, mpp: float | None = None, icc: bool = True, fast: bool = True) -> Slide:
    if not path.is_file():
        raise SlideError(f"{path}: no such file. Check the path.")
    if is_dicom(path) and (planes := series_of(path).planes) > 1:
        raise SlideError(
            f"{path}: OpenSlide cannot read a DICOM stack of {planes} focal planes. Export it as OME-TIFF."
        )
    try:
        facts = read_tiff_facts(path) if is_tiff(path) and not is_dicom(path) else None
        reader = _first_that_reads(_candidates(path, facts))
    except SlideError:
        raise
    except Exception as cause:  # decoders raise anything at all on a damaged file
        raise SlideError(
            f"{path}: not a readable slide ({cause}). If it is one, it is damaged or truncated: copy or "
            "export it again."
        ) from None
    try:
        _refuse_non_brightfield(path, reader)
        stated = list(facts.pixel_sizes) if facts else []
        if reader.mpp:
            # For a vendor's own format the library knows best; generic TIFF tags come last.
            place = sum(size.source != "TIFF resolution tags" for size in stated)
            stated.insert(place, PixelSize(*reader.mpp, f"{reader.vendor} metadata"))
        pixel_size = choose_pixel_size(path, stated, mpp)
    except SlideError:
        reader.close()
        raise
    warnings = list(_out_of_reach(reader, facts))
    if fast and facts and reader.planes == 1 and reader.vendor in ("aperio", "generic-tiff", "ome"):
        with suppress(Exception):  # any doubt keeps the reference reader
            reader = JpegReader(path, reader)
    return Slide(path, reader, pixel_size, warnings, icc=icc)


def _candidates(path: Path, facts: TiffFacts | None) -> Iterator[Callable[[], Reader]]:
    def with_tiffslide() -> Reader:
        from wsi_screen.slides.readers.tiffslide_reader import TiffSlideReader

        return TiffSlideReader(path)

    if facts is None:
        yield (
            lambda: (
                CameraReader.open(path) if path.suffix.lower() in _CAMERA_SUFFIXES else OpenSlideReader(path)
            )
        )
        return
    if facts.needs_array_reader:
        yield lambda: ArrayReader(path, facts.series_index)
    if not facts.is_ome:  # OpenSlide sees only the base of an OME pyramid
        yield lambda: OpenSlideReader(path)
    if not facts.has_gaps:
        yield with_tiffslide
    yield lambda: ArrayReader(path, facts.series_index)


def _first_that_reads(candidates: Iterator[Callable[[], Reader]]) -> Reader:
    failures = []
    for candidate in candidates:
        try:
            reader = candidate()
        except Exception as failure:
            failures.append(failure)
            continue
        if next(_samples(reader, 0), None) is not None:
            return reader
        reader.close()
        failures.append(ValueError("its pixels cannot be decoded"))
    raise failures[0]


def _samples(reader: Reader, level: int) -> Iterator[np.ndarray]:
    """Those of nine small patches across a level that can be decoded."""
    size = reader.levels[level]
    width, height = min(64, size.width), min(64, size.height)
    for y in np.linspace(0, size.height - height, 3, dtype=int):
        for x in np.linspace(0, size.width - width, 3, dtype=int):
            try:
                patch = reader.read(level, int(x), int(y), width, height, 0)
            except Exception:
                continue
            yield patch


def _refuse_non_brightfield(path: Path, reader: Reader) -> None:
    says_so = isinstance(reader, OpenSlideReader) and any(
        "fluorescen" in value.lower() and ("SLIDE_TYPE" in key or "llumination" in key)
        for key, value in reader.properties.items()
    )
    coarsest = len(reader.levels) - 1
    if says_so or all(np.median(patch) < _DARK_FIELD_GREY for patch in _samples(reader, coarsest)):
        if not says_so and next(_samples(reader, coarsest), None) is None:
            return  # only the overview is damaged
        raise SlideError(
            f"{path}: this is a fluorescence or dark-field image. Only brightfield RGB scans can be screened."
        )


def _out_of_reach(reader: Reader, facts: TiffFacts | None) -> Iterator[str]:
    planes = facts.planes if facts else 1
    if isinstance(reader, OpenSlideReader):
        planes = max(planes, _planes_in_properties(reader.properties))
    if planes > reader.planes:
        yield (
            f"The scan has {planes} focal planes but only one can be read, and it may not be the sharpest. "
            "Export the stack as OME-TIFF to use them all."
        )
    if facts and facts.other_scans:
        yield (
            f"The file holds {facts.other_scans} more large image(s), which were not screened. If they are "
            "further regions or focal planes, export them as slides of their own."
        )


def _planes_in_properties(properties: dict[str, str]) -> int:
    counts = [properties.get("hamamatsu.NoLayers", "1"), properties.get("ventana.Z-layers", "1")]
    counts += [
        properties.get(key.removesuffix("NAME") + "COUNT", "1")
        for key, value in properties.items()
        if key.startswith("mirax.HIERARCHICAL.") and value == "Microscope focus level"
    ]
    return max(int(count) for count in counts if count.isdigit())
