"""The fast path: a TIFF's JPEG tiles decoded directly, and already reduced.

libjpeg can stop its inverse transform at a half, a quarter or an eighth of the size, which costs far less
than decoding and then shrinking. Those sizes are offered as further pyramid levels.
"""

import threading
from functools import lru_cache
from itertools import product
from pathlib import Path

import numpy as np
import simplejpeg
import tifffile

from wsi_screen.slides.readers.base import GLASS, Level, Reader, level_of

_ADOBE_MARKER_FOR_RGB = b"\xff\xee\x00\x0eAdobe\x00\x64\x00\x00\x00\x00\x00"
_CACHE_BYTES = 64 * 2**20
_AGREEMENT_GREY_LEVELS = 2.0


class JpegReader(Reader):
    """Takes its metadata from `reference`, and raises ValueError unless their pixels agree."""

    def __init__(self, path: Path, reference: Reader) -> None:
        self._reference = reference
        self.name = f"{reference.name} with direct JPEG"
        self.vendor, self.mpp, self.icc_profile = reference.vendor, reference.mpp, reference.icc_profile
        with tifffile.TiffFile(path) as tiff:
            pages = [level.keyframe for level in tiff.series[0].levels]
        sizes = [(level.width, level.height) for level in reference.levels]
        if not all(map(_is_plain_jpeg, pages)) or (pages[0].imagewidth, pages[0].imagelength) != sizes[0]:
            raise ValueError("not a plain JPEG pyramid")
        self._pages = pages
        sources = {}
        for index, page in enumerate(pages):
            scale = level_of(page.imagewidth, page.imagelength, *sizes[0]).downsample
            for shrink in (1, 2, 4, 8):
                width, height = max(1, page.imagewidth // shrink), max(1, page.imagelength // shrink)
                sources[scale * shrink] = (Level(scale * shrink, width, height), index, shrink)
        self._sources = [sources[scale] for scale in sorted(sources)]
        self.levels = [source[0] for source in self._sources]
        self._file = path.open("rb")
        self._seeking = threading.Lock()
        half_tile_bytes = pages[0].tilewidth * pages[0].tilelength * 3 // 4
        self._tile = lru_cache(max(16, _CACHE_BYTES // half_tile_bytes))(self._decode)
        try:
            self._compare_with_reference()
        except Exception:
            self._file.close()
            raise

    def read(self, level: int, x: int, y: int, width: int, height: int, plane: int) -> np.ndarray:
        _, index, shrink = self._sources[level]
        tile_w, tile_h = self._pages[index].tilewidth // shrink, self._pages[index].tilelength // shrink
        rows = range(y // tile_h, (y + height - 1) // tile_h + 1)
        columns = range(x // tile_w, (x + width - 1) // tile_w + 1)
        mosaic = np.empty((len(rows), tile_h, len(columns), tile_w, 3), np.uint8)
        for row, column in product(rows, columns):
            mosaic[row - rows[0], :, column - columns[0]] = self._tile(index, shrink, row, column)
        top, left = y % tile_h, x % tile_w
        return mosaic.reshape(len(rows) * tile_h, -1, 3)[top : top + height, left : left + width]

    def close(self) -> None:
        self._tile.cache_clear()
        self._file.close()
        self._reference.close()

    def _decode(self, index: int, shrink: int, row: int, column: int) -> np.ndarray:
        page = self._pages[index]
        number = row * -(-page.imagewidth // page.tilewidth) + column
        height, width = page.tilelength // shrink, page.tilewidth // shrink
        if not page.databytecounts[number]:
            return np.full((height, width, 3), GLASS, np.uint8)
        with self._seeking:
            self._file.seek(page.dataoffsets[number])
            data = self._file.read(page.databytecounts[number])
        colour = _ADOBE_MARKER_FOR_RGB if page.photometric == tifffile.PHOTOMETRIC.RGB else b""
        stream = data[:2] + colour + (page.jpegtables or b"")[2:-2] + data[2:]
        return simplejpeg.decode_jpeg(stream, min_height=height, min_width=width, strict=True)

    def _compare_with_reference(self) -> None:
        """Check the busiest tile, where a wrong colour space or layout would show most."""
        page = self._pages[0]
        row, column = divmod(int(np.argmax(page.databytecounts)), -(-page.imagewidth // page.tilewidth))
        x, y = column * page.tilewidth, row * page.tilelength
        window = (
            0,
            x,
            y,
            min(page.tilewidth, page.imagewidth - x),
            min(page.tilelength, page.imagelength - y),
        )
        difference = self.read(*window, 0).astype(np.int16) - self._reference.read(*window, 0)
        if np.abs(difference).mean() > _AGREEMENT_GREY_LEVELS:
            raise ValueError("direct decoding disagrees with the reference reader")


def _is_plain_jpeg(page: tifffile.TiffPage) -> bool:
    return bool(
        page.is_tiled
        and page.compression == tifffile.COMPRESSION.JPEG
        and (page.samplesperpixel, page.bitspersample, page.planarconfig) == (3, 8, 1)
        and page.tilewidth % 8 == page.tilelength % 8 == 0
    )
