"""Each writer streams the slides into a file or folder, and returns the number of cells."""

import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from wsi_screen.errors import SlideError, UsageError
from wsi_screen.files import atomic, writing_to
from wsi_screen.outputs.export.rows import Part, Selection
from wsi_screen.query.encoded import EncodedSlide
from wsi_screen.sheets import as_text_cell

if TYPE_CHECKING:
    from wsi_screen.slides.slide import Slide

CROP_MPP = 0.5
CROP_PX = 128


def as_arrow(part: Part) -> pa.Table:
    return pa.table({name: _arrow_column(values) for name, values in part.items()})


def _arrow_column(values: np.ndarray) -> pa.Array:
    if values.ndim == 1:
        return pa.array(values, pa.string() if values.dtype == object else None, from_pandas=True)
    if values.ndim == 2:
        return pa.FixedSizeListArray.from_arrays(values.ravel(), values.shape[1])
    absent = np.isnan(values[:, 0, 0])
    starts = np.append(0, np.cumsum(~absent) * values.shape[1]).astype(np.int32)
    return pa.ListArray.from_arrays(
        starts, _arrow_column(values[~absent].reshape(-1, 2)), mask=pa.array(absent)
    )


def write_parquet(path: Path, slides: Iterable[Selection]) -> int:
    from pyarrow import parquet

    tables = (as_arrow(part) for slide in slides for part in slide.parts())
    first = next(tables)
    with atomic(path) as scratch:
        with parquet.ParquetWriter(scratch, first.schema, use_dictionary=["slide", "class"]) as writer:
            for table in chain([first], tables):
                writer.write_table(table)
        return parquet.read_metadata(scratch).num_rows


def write_csv(path: Path, slides: Iterable[Selection]) -> int:
    return _write_csv(path, (part for slide in slides for part in slide.parts(slide.flat_names)))


def _write_csv(path: Path, parts: Iterable[Part]) -> int:
    from pyarrow import csv

    count, is_ascii = 0, True
    with atomic(path) as scratch, tempfile.TemporaryFile(dir=path.parent) as body:
        for number, part in enumerate(parts):
            for name in part.keys() & {"slide", "class"}:
                guarded = {text: as_text_cell(text) for text in set(part[name]) - {None}}
                part[name] = np.array([guarded.get(text) for text in part[name]], object)
                is_ascii &= "".join([*part, *guarded]).isascii()
            csv.write_csv(as_arrow(part), body, csv.WriteOptions(include_header=number == 0))
            count += len(part["id"])
        body.seek(0)
        # Excel needs a byte-order mark for UTF-8, and only now is that known.
        with scratch.open("wb") as file:
            file.write(b"" if is_ascii else "".encode("utf-8-sig"))
            shutil.copyfileobj(body, file)
    return count


def write_anndata(path: Path, slides: Iterable[Selection]) -> int:
    import h5py
    import pandas as pd
    from anndata.io import write_elem

    parts, rest = (part for slide in slides for part in slide.parts()), []
    first = next(parts)
    width = first["embedding"].shape[1]
    with atomic(path) as scratch, h5py.File(scratch, "w") as file:
        file.attrs.update({"encoding-type": "anndata", "encoding-version": "0.1.0"})
        write_elem(
            file,
            "X",
            first["embedding"][:0],
            dataset_kwargs={"maxshape": (None, width), "chunks": (1024, width)},
        )
        matrix = file["X"]
        for part in chain([first], parts):  # the embeddings go straight to the disk
            start, embedding = len(matrix), part.pop("embedding")
            matrix.resize(start + len(embedding), axis=0)
            matrix[start:] = embedding
            rest.append(part)
        # HDF5 takes a slash for a path, so a class's name gets the division sign, which looks the same.
        whole = {
            name.replace("/", "\u2215"): np.concatenate([np.asarray(p.pop(name)) for p in rest])
            for name in list(first)
        }
        flat = {name: values for name, values in whole.items() if values.ndim == 1}
        # Text stays Python objects, since not every anndata can write pandas 3's own type for it.
        obs = pd.DataFrame(flat, pd.Index(flat["id"], object, name="id")).drop(columns="id")
        for name in obs.columns.intersection(["slide", "class"]):
            obs[name] = pd.Categorical(obs[name], pd.Index(obs[name].dropna().unique(), dtype=object))
        outlines = {name: values for name, values in whole.items() if values.ndim > 1}
        write_elem(file, "obs", obs)
        write_elem(
            file, "var", pd.DataFrame(index=pd.Index([f"embedding_{k}" for k in range(width)], object))
        )
        write_elem(file, "obsm", {"spatial": np.column_stack([whole["x"], whole["y"]]), **outlines})
    return len(obs)


def write_crops(folder: Path, slides: Iterable[Selection]) -> int:
    with writing_to(folder):
        # Its crops may have been sorted by hand.
        if folder.exists() and (folder.is_file() or any(folder.iterdir())):
            raise UsageError(f"{folder}: it is already in use. Give --to a new or empty folder.")
        folder = folder.resolve()
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=f".{folder.name}.", dir=folder.parent) as scratch:
            new = Path(scratch) / "crops"
            count = _write_csv(new / "cells.csv", (part for slide in slides for part in _crops(new, slide)))
            if folder.exists():
                folder.rmdir()
            new.rename(folder)
    return count


def slide_of(encoded: EncodedSlide) -> "Slide":
    if (slide := encoded.open_slide()) is None:
        raise SlideError(
            f"{encoded.provenance.slide['path']}: crops need the slide, which is gone or has changed. If it "
            "has moved, `run` it from its new place with the same --out, which encodes nothing again."
        )
    return slide


def _crops(folder: Path, selection: Selection) -> Iterator[Part]:
    from PIL import Image

    half_px = CROP_PX * CROP_MPP / 2 / selection.encoded.mpp
    with slide_of(selection.encoded) as slide:
        for part in selection.parts(selection.flat_names):
            files = [f"{selection.slide}/{cell_id}.png" for cell_id in part["id"]]
            centres_px = np.column_stack([part["x"], part["y"]]) - selection.offset_px
            for file, centre, plane in zip(files, centres_px, part["plane"].tolist(), strict=True):
                pixels, _ = slide.read((*(centre - half_px), *(centre + half_px)), (CROP_PX, CROP_PX), plane)
                (folder / file).parent.mkdir(exist_ok=True)
                Image.fromarray(pixels).save(folder / file, compress_level=1, dpi=(25_400 / CROP_MPP,) * 2)
            yield {
                **part,
                "file": np.array([f"./{f}" for f in files], object),
                "crop_mpp": np.full(len(files), CROP_MPP),
            }


FORMATS: dict[str, tuple[Callable[[Path, Iterable[Selection]], int], str]] = {
    "csv": (write_csv, "cells.csv"),
    "parquet": (write_parquet, "cells.parquet"),
    "anndata": (write_anndata, "cells.h5ad"),
    "crops": (write_crops, "crops"),
}
"""Each with the name that it gets by default."""
