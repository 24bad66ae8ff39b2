"""The cells of any number of stores, to take elsewhere."""

import logging
from collections.abc import Iterable, Iterator
from pathlib import Path

import pyarrow as pa

from wsi_screen.api import shared
from wsi_screen.cohort.stores import list_stores
from wsi_screen.errors import StoreError, UsageError, WsiScreenError
from wsi_screen.options import DEFAULT_OUT, PathLike, Paths
from wsi_screen.outputs.export.formats import FORMATS, as_arrow, slide_of
from wsi_screen.outputs.export.rows import Selection, select
from wsi_screen.query.coverage import coverage_of
from wsi_screen.query.encoded import EncodedSlide
from wsi_screen.remote import to_write_in
from wsi_screen.vocabulary.loading import load_vocabulary
from wsi_screen.vocabulary.schema import Vocabulary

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

    `columns` names those to read. The embedding is most of the size. A slide whose store cannot be
    read is logged as an error and left out.
    """
    wanted = None if columns is None else [columns] if isinstance(columns, str) else list(columns)
    vocabulary = _vocabulary(vocab, domain, min_score)
    stores, _ = _readable(paths, out, features=bool(vocabulary or not wanted or "embedding" in wanted))
    slides = _selections(stores, vocabulary, where, min_score, uncropped)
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
    """Write the cells as `csv`, `parquet`, `anndata` or `crops`, and return the path.

    If some slides cannot be read, the others are written and then an error names them.
    """
    if format not in FORMATS:
        raise UsageError(f"There is no format {format!r}. Use one of {', '.join(FORMATS)}.")
    write, default_name = FORMATS[format]
    path = to_write_in(to or Path(out) / default_name)
    if vocab and path.resolve() == Path(vocab).resolve():
        raise UsageError(f"{path}: the export would be written over its vocabulary. Give another --to.")
    if format != "crops" and path.is_dir():
        raise UsageError(f"{path}: it is a folder. Give --to a file's name, such as {path / default_name}.")
    vocabulary = _vocabulary(vocab, domain, min_score)
    features = bool(vocabulary) or format in ("parquet", "anndata")
    stores, left_out = _readable(paths, out, features=features, pixels=format == "crops")
    count = write(path, _selections(stores, vocabulary, where, min_score, uncropped))
    log.info("Exported %s cells of %d slide(s).", f"{count:,}", len(stores))
    if left_out:
        raise StoreError(f"{path} was written without {', '.join(left_out)}. Mend them and export again.")
    return path


def _vocabulary(vocab: PathLike | None, domain: str | None, min_score: float | None) -> Vocabulary | None:
    shared.check_min_score(min_score)
    return load_vocabulary(vocab, domain) if vocab or domain else None


def _readable(
    paths: Paths, out: PathLike, *, features: bool, pixels: bool = False
) -> tuple[dict[str, Path], list[str]]:
    """The stores to export, and the slides left out. It reads ahead: a file cannot take half a slide back."""
    listing = list_stores(shared.as_paths(paths) or shared.as_paths(out))
    stores, left_out, models = {}, dict(listing.left_out), {}
    for name, path in listing.stores.items():
        try:
            encoded = EncodedSlide(path)
            for warning in coverage_of(encoded).warnings:
                log.warning("%s: %s", name, warning)
            encoded.store.verify(regions=features)
            if pixels:
                slide_of(encoded).reader.close()
        except WsiScreenError as failure:
            left_out[name] = str(failure)
        else:
            stores[name], models[encoded.head.sha256] = path, f"{name} ({encoded.spec.name})"
    if not stores:
        raise StoreError("\n".join(["No slide can be exported.", *left_out.values()]))
    for name, cause in left_out.items():
        log.error("%s is left out. %s", name, cause)
    if len(models) > 1:
        raise UsageError(
            f"{' and '.join(models.values())} were encoded with different weights, so their cells cannot "
            "share a table. Export the slides of each model apart."
        )
    return stores, list(left_out)


def _selections(
    stores: dict[str, Path],
    vocabulary: Vocabulary | None,
    where: str | Iterable[str],
    min_score: float | None,
    uncropped: bool,
) -> Iterator[Selection]:
    criteria, scorers = [where] if isinstance(where, str) else list(where), shared.Scorers()
    for name, path in stores.items():
        encoded = EncodedSlide(path)
        scorer = scorers.get(encoded, vocabulary) if vocabulary else None
        yield select(name, encoded, scorer, criteria, min_score, uncropped)
