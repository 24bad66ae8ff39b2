"""One level of a DICOM slide: the frames of one or more files, sorted into places and focal planes.

wsidicom finds the frames, reads their positions and decodes them. Planes are counted here, from the frames
themselves, because files often state no count, no spacing, or no depth.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from pydicom import Dataset, uid
from wsidicom.codec import Decoder
from wsidicom.errors import WsiDicomError
from wsidicom.file.io import WsiDicomReader
from wsidicom.instance.dataset import TileType

from wsi_screen.errors import SlideError
from wsi_screen.slides import colour
from wsi_screen.slides.readers.base import glass, paste
from wsi_screen.slides.readers.tiled import Tiles

_FRAME = np.dtype([(name, np.int64) for name in ("x", "y", "z", "file", "number", "bytes")])


@dataclass(frozen=True, eq=False)
class Instance:
    """One file of the pyramid."""

    path: Path
    header: Dataset
    frames: WsiDicomReader

    @property
    def size(self) -> tuple[int, int]:
        return self.header.TotalPixelMatrixColumns, self.header.TotalPixelMatrixRows

    @property
    def places_its_frames(self) -> bool:
        """Whether each frame states its position. Otherwise its number tells it."""
        try:
            return self.frames.dataset.tile_type is TileType.SPARSE
        except WsiDicomError:
            return False

    @cached_property
    def spacing_um(self) -> tuple[float, float] | None:
        spacing = self.frames.dataset.pixel_spacing
        return None if spacing is None else (float(spacing.width) * 1000, float(spacing.height) * 1000)


class DicomTiles(Tiles):
    def __init__(self, instances: Sequence[Instance], optical_path: str) -> None:
        self._instances, header = instances, instances[0].header
        self.width, self.height = instances[0].size
        self.tile_width, self.tile_height = header.Columns, header.Rows
        frames = np.concatenate([self._frames_of(number, optical_path) for number in range(len(instances))])
        self._frames = frames = frames[np.lexsort([frames[key] for key in ("z", "x", "y")])]
        self._by_place, self.states_its_planes = _by_place_and_plane(frames)
        self.planes = self._by_place.shape[1]

        # A frame fills one tile or, where a scanner places frames freely, lies across up to four.
        x, y = (frames[axis][self._by_place[:, 0]] for axis in "xy")
        self._is_on_grid = not (x % self.tile_width).any() and not (y % self.tile_height).any()
        self._places_in: dict[tuple[int, int], list[int]] = {}
        (rows, columns), width, height = self.grid, self.tile_width, self.tile_height
        for place, (left, top) in enumerate(zip(x.tolist(), y.tolist(), strict=True)):
            for row in range(max(0, top // height), min(rows, -(-top // height) + 1)):
                for column in range(max(0, left // width), min(columns, -(-left // width) + 1)):
                    self._places_in.setdefault((row, column), []).append(place)
        self.stored_bytes = np.zeros((self.planes, rows, columns), np.int64)
        at_rows, at_columns = np.array(list(self._places_in)).T
        firsts = [places[0] for places in self._places_in.values()]
        self.stored_bytes[:, at_rows, at_columns] = frames["bytes"][self._by_place[firsts]].T

        self._codecs = [_Codec(instance) for instance in instances]
        self.quirk = next((codec.quirk for codec in self._codecs if codec.quirk), None)
        self.can_shrink = (
            self._is_on_grid and width % 8 == height % 8 == 0 and all(c.is_plain_jpeg for c in self._codecs)
        )

    def decode(self, plane: int, row: int, column: int, shrink: int) -> np.ndarray | None:
        if not (places := self._places_in.get((row, column))):
            return None
        tile = None if self._is_on_grid else glass(self.tile_width, self.tile_height)
        for x, y, _, file, number, _ in self._frames[self._by_place[places, plane]].tolist():
            pixels = self._codecs[file].decode(number, shrink)
            if tile is None:
                return pixels
            paste(tile, pixels, x - column * self.tile_width, y - row * self.tile_height)
        return tile

    def close(self) -> None:
        for instance in self._instances:
            instance.frames.close()

    def _frames_of(self, file: int, optical_path: str) -> np.ndarray:
        instance = self._instances[file]
        dataset, count = instance.frames.dataset, instance.frames.frame_count
        frames = np.zeros(count, _FRAME)
        frames["file"], frames["number"] = file, np.arange(count) + dataset.frame_offset
        frames["bytes"] = [length for _, length in instance.frames.frame_index]
        depth_um, paths = np.full(count, dataset.z_offset), dataset.optical_path_identifiers
        on_path = np.full(count, optical_path in paths)
        if not instance.places_its_frames:
            # Frames run along rows, then down, then through the planes, then through the optical paths.
            layer, row, column = np.unravel_index(frames["number"], (2**31, *self.grid))
            frames["x"], frames["y"] = column * self.tile_width, row * self.tile_height
            if len(paths) > 1:
                path, layer = np.divmod(layer, dataset.number_of_focal_planes)
                on_path &= np.array(paths)[path.clip(max=len(paths) - 1)] == optical_path
            depth_um += layer * abs(dataset.spacing_between_slices or 0.001) * 1000
            self._refuse_incomplete(instance)
        else:
            positions = dataset.frame_positions
            frames["x"], frames["y"] = positions.columns - 1, positions.rows - 1
            depth_um = depth_um if positions.z_offsets is None else positions.z_offsets
            if positions.optical_path_identifiers is not None and len(paths) > 1:
                on_path &= positions.optical_path_identifiers == optical_path
        # Depth only orders the planes. One that is fused from the others comes after them all.
        frames["z"] = (
            np.round(depth_um * 1e6) + (instance.header.get("ExtendedDepthOfField") == "YES") * 2**50
        )
        return frames[on_path]

    def _refuse_incomplete(self, instance: Instance) -> None:
        whole = instance.header.get("ConcatenationUID")
        parts = (
            [i for i in self._instances if i.header.get("ConcatenationUID") == whole] if whole else [instance]
        )
        count, per_plane = sum(part.frames.frame_count for part in parts), self.grid[0] * self.grid[1]
        if count % per_plane or count < per_plane * (instance.frames.dataset.number_of_focal_planes or 1):
            raise incomplete(instance.path)


def incomplete(path: Path) -> SlideError:
    return SlideError(f"{path}: frames of this DICOM slide are missing. Copy all of its files again.")


def _by_place_and_plane(frames: np.ndarray) -> tuple[np.ndarray, bool]:
    """The frame for each place and plane, and whether depths tell the planes apart.

    `frames` are sorted by place, then depth. Where a plane was not scanned, the nearest stands in.
    """
    is_first = np.r_[True, (np.diff(frames["x"]) != 0) | (np.diff(frames["y"]) != 0)]
    place = np.cumsum(is_first) - 1
    plane = np.arange(len(frames)) - np.flatnonzero(is_first)[place]
    depths, depth = np.unique(frames["z"], return_inverse=True)
    is_stated = bool((is_first[1:] | (np.diff(depth) != 0)).all())
    if is_stated and len(depths) == plane.max() + 1:  # and otherwise the focus follows the specimen
        plane = depth
    table = np.full((place[-1] + 1, plane.max() + 1), -1)
    table[place, plane] = np.arange(len(frames))
    while (table < 0).any():
        padded = np.pad(table, ((0, 0), (1, 1)), constant_values=-1)
        table = np.where(table < 0, np.maximum(padded[:, :-2], padded[:, 2:]), table)
    return table, is_stated


class _Codec:
    """How one file's frames become RGB."""

    def __init__(self, instance: Instance) -> None:
        self._frames, header, syntax = instance.frames, instance.header, instance.frames.transfer_syntax
        self._shape = (header.Rows, header.Columns, 3)
        space = header.PhotometricInterpretation
        self._is_ycbcr = tagged = space.startswith(("YBR_FULL", "YBR_PARTIAL"))
        self._decoder = None
        if syntax.is_encapsulated:
            self._decoder = Decoder.create(syntax, 3, 8, self._frames.dataset.tile_size, space)
        self.is_plain_jpeg = False
        by_size = np.argsort([length for _, length in self._frames.frame_index]) + self._frames.frame_offset
        telling = (self._frames.read_frame(int(n)) for n in {*by_size[-2:], by_size[len(by_size) // 2]})
        if syntax in (uid.JPEGBaseline8Bit, uid.JPEGExtended12Bit):
            verdict = colour.jpeg_is_ycbcr(((data, None) for data in telling), tagged_ycbcr=tagged)
            self.is_plain_jpeg, self._is_ycbcr = verdict is not None, bool(verdict)
        elif syntax in uid.JPEG2000TransferSyntaxes:
            self._is_ycbcr = colour.jpeg2000_is_ycbcr(telling, tagged_ycbcr=tagged)
        self.quirk = (
            "its frames are not in the colour space that it states" if self._is_ycbcr != tagged else None
        )

    def decode(self, number: int, shrink: int) -> np.ndarray:
        data = self._frames.read_frame(number)
        if self.is_plain_jpeg:
            return colour.decode_jpeg(data, ycbcr=self._is_ycbcr, shrink=shrink)
        pixels = self._decoder.decode(data) if self._decoder else np.frombuffer(data, np.uint8)
        pixels = pixels.reshape(self._shape)
        return colour.from_ycbcr(pixels) if self._is_ycbcr else pixels
