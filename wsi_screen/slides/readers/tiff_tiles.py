"""One level of a TIFF, tile by tile or strip by strip. tifffile finds and decompresses them."""

import threading
from collections.abc import Sequence
from typing import BinaryIO, TypeAlias

import numpy as np
import tifffile
from tifffile import COMPRESSION, PHOTOMETRIC

from wsi_screen.remote import as_path, open_binary
from wsi_screen.slides import colour
from wsi_screen.slides.readers.tiled import Tiles

Page: TypeAlias = tifffile.TiffPage | tifffile.TiffFrame

_JPEG_2000 = (33003, 33004, 33005, 34712)
_APERIO_YCBCR = 33003
_CONVERTED_BY_TIFFFILE = (6, 7, 33007, 34892)
"""The kinds of JPEG."""


class TiffTiles(Tiles):
    """`pages` has, for each focal plane, one page or a page for each channel. None is a missing page."""

    def __init__(self, key: tifffile.TiffPage, pages: Sequence[Sequence[Page | None]], channels: list[int]):
        self._key, self._pages, self._channels = key, pages, channels
        self.width, self.height = key.imagewidth, key.imagelength
        self.tile_width = key.tilewidth or key.imagewidth
        self.tile_height = key.tilelength or min(key.rowsperstrip, key.imagelength)
        self.planes = len(pages) * key.imagedepth
        self.is_16_bit = key.dtype == np.uint16
        self._decompress = key.decode
        # An OME-TIFF can be spread over several files.
        names = {page.parent.filehandle.path for plane in pages for page in plane if page is not None}
        self._paths = {name: as_path(name) for name in names}
        self._files: dict[str, BinaryIO] = {}
        self._seeking = threading.Lock()

        layers = key.samplesperpixel if key.planarconfig == 2 else 1
        shape = (layers, -(-key.imagedepth // key.tiledepth), *self.grid)
        self._segments = np.arange(np.prod(shape)).reshape(shape)
        self.stored_bytes = np.stack([self._bytes_of(plane) for plane in range(self.planes)])

        self._is_plain_jpeg = self._is_ycbcr = False
        if (key.samplesperpixel, key.planarconfig, key.bitspersample) == (3, 1, 8):
            self._settle_colour()
        self.can_shrink = (
            self._is_plain_jpeg and key.is_tiled and key.tilewidth % 8 == key.tilelength % 8 == 0
        )

    def decode(self, plane: int, row: int, column: int, shrink: int) -> np.ndarray | None:
        assert self.stored_bytes is not None
        if not self.stored_bytes[plane, row, column]:
            return None
        segments = self._fetch(plane, row, column)
        if self._is_plain_jpeg:
            [(page, _, data)] = segments
            return colour.decode_jpeg(data, ycbcr=self._is_ycbcr, tables=page.jpegtables, shrink=shrink)
        slot = plane % self._key.imagedepth % self._key.tiledepth
        layers = [
            self._decompress(data, number, jpegtables=page.jpegtables, jpegheader=self._key.jpegheader)[0][
                slot
            ]
            for page, number, data in segments
        ]
        pixels = np.concatenate(layers, axis=2)
        if self._channels != list(range(pixels.shape[2])):
            pixels = pixels[..., self._channels]
        return colour.from_ycbcr(pixels) if self._is_ycbcr else pixels

    def close(self) -> None:
        for file in self._files.values():
            file.close()

    def _place(self, plane: int) -> tuple[Sequence[Page | None], np.ndarray]:
        """A plane's pages, and the numbers of its segments in each, by layer, row and column."""
        run, depth = divmod(plane, self._key.imagedepth)
        return self._pages[run], self._segments[:, depth // self._key.tiledepth]

    def _bytes_of(self, plane: int) -> np.ndarray:
        pages, numbers = self._place(plane)
        sizes = np.concatenate(
            [
                np.where(np.array(page.dataoffsets) > 0, page.databytecounts, 0)[numbers]
                if page is not None
                else np.zeros_like(numbers)
                for page in pages
            ]
        )
        return sizes.sum(axis=0) * sizes.all(axis=0)

    def _fetch(self, plane: int, row: int, column: int) -> list[tuple[Page, int, bytes]]:
        pages, numbers = self._place(plane)
        segments = []
        for page in (page for page in pages if page is not None):
            name = page.parent.filehandle.path
            for number in numbers[:, row, column].tolist():
                with self._seeking:
                    if name not in self._files:
                        self._files[name] = open_binary(self._paths[name])
                    self._files[name].seek(page.dataoffsets[number])
                    segments.append((page, number, self._files[name].read(page.databytecounts[number])))
        return segments

    def _settle_colour(self) -> None:
        """Whether the samples are YCbCr, by the tags, the streams and the look of a few tiles."""
        key, tagged = self._key, self._key.photometric == PHOTOMETRIC.YCBCR
        segments = (segment for place in self.telling_tiles() for segment in self._fetch(*place))
        if key.compression == COMPRESSION.JPEG and not key.jpegheader and key.imagedepth == 1:
            tiles = ((data, page.jpegtables) for page, _, data in segments)
            verdict = colour.jpeg_is_ycbcr(tiles, tagged_ycbcr=tagged)
            self._is_plain_jpeg, self._is_ycbcr = verdict is not None, bool(verdict)
            if verdict not in (None, tagged or key.is_jfif):
                self.quirk = "its JPEG tiles are not in the colour space that it states"
        elif key.compression not in _CONVERTED_BY_TIFFFILE:
            self._is_ycbcr = tagged = tagged or key.compression == _APERIO_YCBCR
            if key.compression in _JPEG_2000:
                self._is_ycbcr = colour.jpeg2000_is_ycbcr(
                    (data for *_, data in segments), tagged_ycbcr=tagged
                )
            if self._is_ycbcr:
                self.quirk = "its tiles are YCbCr"
