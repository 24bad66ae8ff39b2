"""The store's zarr arrays, a chunk at a time. Each is chunked by rows, after any axis of blocks.

zarr itself takes longer to import, and to open fifty small arrays, than the rest of a requery. It would also
give zeros for a chunk that has been lost.
"""

import json
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import google_crc32c
import imagecodecs
import numpy as np

_BYTES_PER_CHUNK = 2**21
FLAT_KEYS = {"name": "default", "configuration": {"separator": "."}}


def attributes_of(node: Path) -> dict[str, Any]:
    return dict(json.loads((node / "zarr.json").read_bytes())["attributes"])


class Array:
    def __init__(self, path: Path) -> None:
        about = json.loads((path / "zarr.json").read_bytes())
        self._path, self._codecs = path, [codec["name"] for codec in about["codecs"]]
        self.attrs, self.shape, self.dtype = about["attributes"], about["shape"], np.dtype(about["data_type"])
        self.chunks: list[int] = about["chunk_grid"]["configuration"]["chunk_shape"]

    def __getitem__(self, rows: slice | np.ndarray) -> np.ndarray:
        return self.rows(rows)

    def rows(self, rows: slice | np.ndarray, *block: int) -> np.ndarray:
        count, size = self.shape[len(block)], self.chunks[len(block)]
        if isinstance(rows, slice):
            start, stop, _ = rows.indices(count)
            firsts = range(start // size * size, stop, size) if start < stop else ()
            parts = [self.chunk(*block, at // size)[max(start - at, 0) : stop - at] for at in firsts]
            return np.concatenate(parts or [np.empty((0, *self.shape[len(block) + 1 :]), self.dtype)])
        values = np.empty((len(rows), *self.shape[len(block) + 1 :]), self.dtype)
        numbers, places = np.divmod(rows % max(count, 1), size)
        for number in np.flatnonzero(np.bincount(numbers)).tolist():
            values[numbers == number] = self.chunk(*block, number)[places[numbers == number]]
        return values

    def has_chunk(self, *index: int) -> bool:
        return self._file(index).exists()

    def chunk(self, *index: int) -> np.ndarray:
        try:
            data: Any = self._file(index).read_bytes()
        except FileNotFoundError:
            raise ValueError(f"part of {self._path.name} is missing") from None
        if "crc32c" in self._codecs:
            data, checksum = data[:-4], data[-4:]
            if _checksum(data) != checksum:
                raise ValueError(f"part of {self._path.name} fails its checksum")
        data = (imagecodecs.blosc_decode if "blosc" in self._codecs else imagecodecs.zstd_decode)(data)
        return np.frombuffer(data, self.dtype).reshape(self.chunks[len(index) - 1 :])

    def _file(self, index: tuple[int, ...]) -> Path:
        return self._path / ".".join(map(str, ("c", *index, *[0] * (len(self.shape) - len(index)))))


def write_array(path: Path, values: np.ndarray, attributes: Mapping[str, Any] | None = None) -> None:
    """In a new folder, which the caller brings into view once it is whole."""
    size = max(1, min(_BYTES_PER_CHUNK // (values.itemsize * math.prod(values.shape[1:])), len(values)))
    blosc = {"typesize": values.itemsize, "cname": "lz4", "clevel": 1, "shuffle": "shuffle", "blocksize": 0}
    about = {
        "zarr_format": 3,
        "node_type": "array",
        "shape": values.shape,
        "data_type": values.dtype.name,
        "fill_value": values.dtype.type(0).item(),
        "chunk_grid": {"name": "regular", "configuration": {"chunk_shape": (size, *values.shape[1:])}},
        "chunk_key_encoding": FLAT_KEYS,
        "codecs": [
            {"name": "bytes", "configuration": {"endian": "little"}},
            {"name": "blosc", "configuration": blosc},
            {"name": "crc32c"},
        ],
        "attributes": dict(attributes or {}),
    }
    path.mkdir()
    (path / "zarr.json").write_text(json.dumps(about))
    for number, start in enumerate(range(0, len(values), size)):
        chunk = np.zeros((size, *values.shape[1:]), values.dtype)
        chunk[: len(values) - start] = values[start : start + size]
        data = bytes(
            imagecodecs.blosc_encode(
                chunk.tobytes(), 1, compressor="lz4", shuffle=1, typesize=values.itemsize
            )
        )
        (path / f"c.{number}{'.0' * (values.ndim - 1)}").write_bytes(data + _checksum(data))


def _checksum(data: bytes) -> bytes:
    return int(google_crc32c.value(data)).to_bytes(4, "little")
