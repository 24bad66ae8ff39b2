"""Each writer streams the slides into a file or folder, and returns the number of rows."""

import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa

from wsi_screen.errors import UsageError
from wsi_screen.files import atomic, writing_to
from wsi_screen.outputs.export.h5ad import write_anndata
from wsi_screen.outputs.export.rows import TEXT, Part, Selection
from wsi_screen.query.embedded import slide_of
from wsi_screen.sheets import as_text_cell

CROP_MPP = 0.5
CROP_PX = 128
_LARGEST_CROP_PX = 2048


def as_arrow(part: Part) -> pa.Table:
    return pa.table({name: _arrow_column(values) for name, values in part.items()})


def _arrow_column(values: np.ndarray) -> pa.Array:
    if values.ndim == 1:
        return pa.array(values, pa.string() if values.dtype == object else None, from_pandas=True)
    if values.ndim == 2:
        return pa.FixedSizeListArray.from_arrays(values.ravel(), values.shape[1])
    is_point = ~np.isnan(values[..., 0])
    starts = np.append(0, is_point.sum(axis=1).cumsum()).astype(np.int32)
    return pa.ListArray.from_arrays(
        starts, _arrow_column(values[is_point]), mask=pa.array(~is_point.any(axis=1))
    )


def write_parquet(path: Path, slides: Iterable[Selection]) -> int:
    from pyarrow import parquet

    tables = (as_arrow(part) for slide in slides for part in slide.parts())
    first = next(tables)
    with atomic(path) as scratch:
        with parquet.ParquetWriter(scratch, first.schema, use_dictionary=list(TEXT)) as writer:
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
            for name in part.keys() & TEXT:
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


def write_crops(folder: Path, slides: Iterable[Selection]) -> int:
    with writing_to(folder):
        # Its crops may have been sorted by hand.
        if folder.exists() and (folder.is_file() or any(folder.iterdir())):
            raise UsageError(f"{folder}: it is already in use. Give --to a new or empty folder.")
    first = next(rest := iter(slides))
    with atomic(folder.resolve()) as new:
        parts = (part for slide in chain([first], rest) for part in _crops(new, slide))
        return _write_csv(new / f"{first.rows.kind}.csv", parts)


def _crops(folder: Path, selection: Selection) -> Iterator[Part]:
    from PIL import Image

    from wsi_screen.extract.embedding import squares_of
    from wsi_screen.slides.crops import read_crops

    rows, mpp, done = selection.rows, selection.encoded.mpp, 0
    if rows.kind == "patches":
        squares = squares_of(rows, mpp, selection.encoded.store.made_by("patches")["side_um"])
    else:
        squares = squares_of(rows, mpp, None if rows.kind == "groups" else CROP_PX * CROP_MPP)
    sides_px = (squares.side_um / CROP_MPP).round().astype(int).clip(max=_LARGEST_CROP_PX)
    scales = (squares.side_um / sides_px).round(3)
    with slide_of(selection.encoded) as slide:
        for part in selection.parts(selection.flat_names):
            files = [f"./{selection.slide}/{row_id}.png" for row_id in part["id"]]
            for row, file in enumerate(files, done):
                [pixels], _ = read_crops(slide, squares[row : row + 1], int(sides_px[row]))
                (folder / file).parent.mkdir(exist_ok=True)
                Image.fromarray(pixels).save(folder / file, compress_level=1, dpi=(25_400 / scales[row],) * 2)
            yield {
                **part,
                "file": np.array(files, object),
                "crop_mpp": scales[done : (done := done + len(files))],
            }


FORMATS: dict[str, tuple[Callable[[Path, Iterable[Selection]], int], str]] = {
    "csv": (write_csv, "{}.csv"),
    "parquet": (write_parquet, "{}.parquet"),
    "anndata": (write_anndata, "{}.h5ad"),
    "crops": (write_crops, "crops"),
}
"""Each with the name that it gets by default, after its table."""
