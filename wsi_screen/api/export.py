"""The cells of any number of stores, to take elsewhere."""

import logging
from collections.abc import Iterable, Iterator
from pathlib import Path

import pyarrow as pa

from wsi_screen.api import shared
from wsi_screen.errors import UsageError
from wsi_screen.options import DEFAULT_OUT, PathLike, Paths
from wsi_screen.outputs.export.formats import FORMATS, as_arrow
from wsi_screen.outputs.export.rows import Selection, select
from wsi_screen.query.coverage import coverage_of
from wsi_screen.query.encoded import EncodedSlide
from wsi_screen.remote import to_write_in
from wsi_screen.vocabulary.loading import load_vocabulary

log = logging.getLogger(__name__)


def cells(
    paths: Paths = (),
    *,
    out: PathLike = DEFAULT_OUT,
    domain: str | None = None,
    vocab: PathLike | None = None,
    where: str | Iterable[str] = (),
    min_score: float | None = None,
    uncropped: bool = False,
    columns: Iterable[str] | None = None,
) -> pa.Table:
    """One row per cell of the stores in `paths`, or under `out`, as `export` writes it to Parquet.

    `columns` names those to read. The embedding is most of the size.
    """
    stores = shared.sound_stores(paths, out)
    wanted = None if columns is None else [columns] if isinstance(columns, str) else list(columns)
    slides = _selections(stores, domain, vocab, where, min_score, uncropped)
    return pa.concat_tables(as_arrow(part) for slide in slides for part in slide.parts(wanted))


def export(
    paths: Paths = (),
    *,
    format: str,
    to: PathLike | None = None,
    out: PathLike = DEFAULT_OUT,
    domain: str | None = None,
    vocab: PathLike | None = None,
    where: str | Iterable[str] = (),
    min_score: float | None = None,
    uncropped: bool = False,
) -> Path:
    """Write the cells as `csv`, `parquet`, `anndata` or `crops`, whole or not at all, and return the path."""
    if format not in FORMATS:
        raise UsageError(f"There is no format {format!r}. Use one of {', '.join(FORMATS)}.")
    write, default_name = FORMATS[format]
    path = to_write_in(to or Path(out) / default_name)
    if vocab and path.resolve() == Path(vocab).resolve():
        raise UsageError(f"{path}: the export would be written over its vocabulary. Give another --to.")
    if format != "crops" and path.is_dir():
        raise UsageError(f"{path}: it is a folder. Give --to a file's name, such as {path / default_name}.")
    stores = shared.sound_stores(paths, out)
    count = write(path, _selections(stores, domain, vocab, where, min_score, uncropped))
    log.info("Exported %s cells of %d slide(s).", f"{count:,}", len(stores))
    return path


def _selections(
    stores: dict[str, Path],
    domain: str | None,
    vocab: PathLike | None,
    where: str | Iterable[str],
    min_score: float | None,
    uncropped: bool,
) -> Iterator[Selection]:
    """A store that cannot be read stops the export: a table that silently lacks a slide would mislead."""
    shared.check_min_score(min_score)
    vocabulary = load_vocabulary(vocab, domain) if vocab or domain else None
    criteria, scorers = [where] if isinstance(where, str) else list(where), shared.Scorers()
    models: dict[str, str] = {}
    for name, path in stores.items():  # all are checked before the long work
        encoded = EncodedSlide(path)
        for warning in coverage_of(encoded).warnings:
            log.warning("%s: %s", name, warning)
        models.setdefault(encoded.head.sha256, f"{name} ({encoded.spec.name})")
    if len(models) > 1:
        raise UsageError(
            f"{' and '.join(models.values())} were encoded with different weights, so their cells cannot "
            "share a table. Export the slides of each model apart."
        )
    for name, path in stores.items():
        encoded = EncodedSlide(path)
        scorer = scorers.get(encoded, vocabulary) if vocabulary else None
        yield select(name, encoded, scorer, criteria, min_score, uncropped)
