"""AnnData's file, with the embeddings streamed straight to the disk."""

import io
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from wsi_screen.files import atomic
from wsi_screen.outputs.export.rows import TEXT, Selection, padded


def write_anndata(path: Path, slides: Iterable[Selection]) -> int:
    import pandas as pd
    from anndata.io import write_elem

    parts, rest = (part for slide in slides for part in slide.parts()), []
    first = next(parts)
    width = first["embedding"].shape[1]
    with atomic(path) as scratch, _hdf5(scratch) as (file, check):
        file.attrs.update({"encoding-type": "anndata", "encoding-version": "0.1.0"})
        growing = {"maxshape": (None, width), "chunks": (1024, width)}
        write_elem(file, "X", first["embedding"][:0], dataset_kwargs=growing)
        matrix = file["X"]
        for part in chain([first], parts):
            start, embedding = len(matrix), part.pop("embedding")
            matrix.resize(start + len(embedding), axis=0)
            matrix[start:] = embedding
            rest.append(part)
            check()
        # HDF5 takes a slash for a path, so a class's name gets the division sign, which looks the same.
        whole = {
            name.replace("/", "\u2215"): _joined([part.pop(name) for part in rest]) for name in list(first)
        }
        flat = {name: values for name, values in whole.items() if values.ndim == 1}
        # Text stays Python objects, since not every anndata can write pandas 3's own type for it.
        obs = pd.DataFrame(flat, pd.Index(flat["id"], object, name="id")).drop(columns="id")
        for name in obs.columns.intersection(TEXT):
            obs[name] = pd.Categorical(obs[name], pd.Index(obs[name].dropna().unique(), dtype=object))
        outlines = {name: values for name, values in whole.items() if values.ndim > 1}
        write_elem(file, "obs", obs)
        write_elem(
            file, "var", pd.DataFrame(index=pd.Index([f"embedding_{k}" for k in range(width)], object))
        )
        write_elem(file, "obsm", {"spatial": np.column_stack([whole["x"], whole["y"]]), **outlines})
    return len(obs)


def _joined(parts: list[np.ndarray]) -> np.ndarray:
    is_even = len({part.shape[1:] for part in parts}) == 1
    return np.concatenate(list(map(np.asarray, parts))) if is_even else padded(list(chain(*parts)))


@contextmanager
def _hdf5(path: Path) -> Iterator[tuple[Any, Callable[[], None]]]:
    """The file, and a function that raises if any write has failed so far."""
    import h5py

    with _DeferringFile(path, "w+") as raw:
        try:
            with h5py.File(raw, "w") as file:
                yield file, raw.check
        finally:
            raw.check()


class _DeferringFile(io.FileIO):
    """Once a write has failed, HDF5 cannot close its file and crashes the process. So it is never told."""

    _failure: OSError | None = None

    def write(self, data: Any) -> int:
        left = whole = memoryview(data).cast("B")
        try:
            while left:
                left = left[super().write(left) :]
        except OSError as cause:
            self._failure = cause
        return len(whole)

    def truncate(self, size: int | None = None) -> int:
        try:
            return super().truncate(size)
        except OSError as cause:
            self._failure = cause
            return size or 0

    def check(self) -> None:
        if self._failure:
            raise self._failure
