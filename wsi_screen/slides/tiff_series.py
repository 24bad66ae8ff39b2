"""One of a TIFF's images as a reader, or as several if it holds scenes along an axis."""

import math
from itertools import product
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import tifffile
from tifffile import PHOTOMETRIC

from wsi_screen.errors import SlideError
from wsi_screen.remote import as_path, is_remote
from wsi_screen.slides.colour import not_brightfield, rgb_order
from wsi_screen.slides.formats import WITH_BIO_FORMATS
from wsi_screen.slides.pixel_size import stated_in_ome, stated_in_tiff
from wsi_screen.slides.readers.tiff_tiles import TiffTiles
from wsi_screen.slides.readers.tiled import ArrayTiles, TiledReader, Tiles
from wsi_screen.slides.scenes import ome_channel_order, ome_says_fluorescence, only_the_first

REORDERED = "its channels are not stored as red, green, blue"

_UNSTATED_AXES = "QIC"
"""tifffile's letters for a run of like pages that may or may not be focal planes."""
_VENDORS = {"svs": "aperio", "ndpi": "hamamatsu", "scn": "leica", "bif": "ventana", "ome": "ome"}


def readers_of(
    path: Path, tiff: tifffile.TiffFile, series: tifffile.TiffPageSeries, ome: ElementTree.Element | None
) -> list[TiledReader]:
    """`ome` is the image's Pixels element. Raises SlideError unless it is a brightfield image."""
    key, (axes, shape) = series.keyframe, _layout(series)
    sizes = dict(zip(axes, shape, strict=True))
    colour_axis = "S" if "S" in axes else "C"
    _refuse_unless_brightfield(path, key, sizes, ome)
    # A fourth sample that the file does not call alpha may be padding, and all zero.
    alpha = [3] if any(key.extrasamples) else []
    channels = _channel_order(tiff, ome) if sizes[colour_axis] == 3 else [0, 1, 2, *alpha]
    runs = [i for i, axis in enumerate(axes) if axis not in f"YXT{colour_axis}" and shape[i] > 1]
    plane = next((i for wanted in "Z" + _UNSTATED_AXES for i in runs if axes[i] == wanted), None)
    scene_axes = [i for i in runs if i != plane]

    readers = []
    for position in product(*(range(shape[i]) for i in scene_axes)):
        fixed = dict(zip(scene_axes, position, strict=True))
        pyramid = [
            _tiles(tiff, level, colour_axis, channels, None if plane is None else axes[plane], fixed)
            for level in series.levels
            if level is series or _can_decode(level.keyframe)
        ]
        reader = TiledReader("tifffile", _VENDORS.get(series.kind, "generic-tiff"), pyramid)
        reader.icc_profile = key.iccprofile
        reader.pixel_sizes = [*(stated_in_ome(ome) if ome is not None else ()), *stated_in_tiff(tiff, key)]
        reader.warnings += only_the_first(sizes.get("T", 1), "time points")
        if any(page is None for page in series.pages):
            reader.warnings.append(
                "Some of its focal planes or channels lie in other files, which are missing, so they were "
                "not screened. Copy all of its files into one folder."
            )
        if channels[:3] != [0, 1, 2]:
            reader.quirks.append(REORDERED)
        if (orientation := int(key.tags.valueof("Orientation", 1))) > 1:
            reader.warnings.append(
                f"Its orientation tag ({orientation}) is not applied: coordinates fit the image as stored."
            )
        # An SVS file does not say what its pages are: Z is tifffile's guess.
        is_stated = plane is None or (axes[plane] == "Z" and series.kind != "svs")
        readers += [reader] if is_stated else reader.scenes()
    return readers


def _layout(series: tifffile.TiffPageSeries) -> tuple[str, tuple[int, ...]]:
    """Axes and shape. Where only some levels of a stack have all its planes, tifffile counts just one."""
    key, count = series.keyframe, len(_pages(series))
    if count > 1 and count * key.size > math.prod(series.shape):
        return "Z" + key.axes, (count, *key.shape)
    return series.axes, series.shape


def _pages(series: tifffile.TiffPageSeries) -> list[tifffile.TiffPage]:
    """Later releases of tifffile also drop the planes that they do not count from an SVS file's series."""
    every = series.parent.pages if series.kind == "svs" and series.keyframe.is_tiled else ()
    return [page for page in every if page.is_tiled and page.shape == series.keyframe.shape] or list(
        series.pages
    )


def _tiles(
    tiff: tifffile.TiffFile,
    level: tifffile.TiffPageSeries,
    colour_axis: str,
    channels: list[int],
    plane_axis: str | None,
    fixed: dict[int, int],
) -> Tiles:
    key, (axes, shape) = level.keyframe, _layout(level)
    if plane_axis and plane_axis not in axes:  # tifffile may name the axis at full resolution only
        plane_axis = next((axis for axis in "ZQI" if axis in axes), None)
    is_raw = not key.is_tiled and key.photometric != PHOTOMETRIC.YCBCR and not level.is_multifile
    is_local = not is_remote(as_path(tiff.filehandle.path))
    if is_raw and is_local and level.dataoffset is not None:  # perhaps one strip of many gigabytes
        dtype = np.dtype(tiff.byteorder + level.dtype.char)
        array = np.memmap(tiff.filehandle.path, dtype, "r", level.dataoffset, shape)
        return ArrayTiles(
            array,
            axes,
            colour_axis=colour_axis,
            channels=channels,
            plane_axis=plane_axis,
            fixed=fixed,
            tile_size=(512, 512),
        )
    # The leading axes count pages, and the others lie within one.
    pages = _pages(level)
    leading = next(n for n in range(len(shape) + 1) if math.prod(shape[:n]) >= len(pages))
    numbers = np.arange(len(pages)).reshape(shape[:leading])
    kept = [axis for axis in (plane_axis, colour_axis) if axis and axis in axes[:leading]]
    places = [axes.index(axis) for axis in kept]
    numbers = numbers[tuple(slice(None) if i in places else fixed.get(i, 0) for i in range(leading))]
    numbers = np.transpose(numbers, np.argsort(np.argsort(places)))
    by_plane = numbers.reshape(-1, shape[axes.index(colour_axis)] if colour_axis in kept else 1)
    return TiffTiles(key, [[pages[number] for number in plane] for plane in by_plane.tolist()], channels)


def _channel_order(tiff: tifffile.TiffFile, ome: ElementTree.Element | None) -> list[int]:
    if ome is not None:
        return ome_channel_order(ome)
    tables = (tiff.imagej_metadata or {}).get("LUTs", [])
    return rgb_order([], [table[:, -1] for table in tables] if len(tables) == 3 else [])


def _can_decode(key: tifffile.TiffPage) -> bool:
    return key.compression in tifffile.TIFF.DECOMPRESSORS


def _refuse_unless_brightfield(
    path: Path, key: tifffile.TiffPage, sizes: dict[str, int], ome: ElementTree.Element | None
) -> None:
    channels = sizes.get("S") or sizes.get("C", 1)
    if (ome is not None and ome_says_fluorescence(ome)) or ("S" not in sizes and channels not in (1, 3)):
        raise not_brightfield(path, "a fluorescence or multichannel image")
    if channels < 3:
        raise not_brightfield(path, "a greyscale or palette image")
    if key.photometric in (PHOTOMETRIC.SEPARATED, PHOTOMETRIC.CIELAB):
        raise not_brightfield(path, "a CMYK or Lab image")
    if key.dtype not in (np.uint8, np.uint16):
        raise not_brightfield(path, f"an image of {key.dtype} measurements")
    if not _can_decode(key):
        codec = getattr(key.compression, "name", f"number {key.compression}")
        raise SlideError(
            f"{path}: wsi-screen does not read its TIFF compression, {codec}. {WITH_BIO_FORMATS}"
        )
