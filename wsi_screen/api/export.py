"""The cells, groups or patches of any number of stores, to take elsewhere."""

import logging
from collections.abc import Iterable, Iterator
from pathlib import Path

import pyarrow as pa

from wsi_screen.api import shared
from wsi_screen.cohort.stores import list_stores
from wsi_screen.errors import StoreError, UsageError, WsiScreenError, suggestion
from wsi_screen.options import DEFAULT_OUT, PathLike, Paths
from wsi_screen.outputs.export.formats import FORMATS, as_arrow
from wsi_screen.outputs.export.rows import Selection, with_classes, with_decisions
from wsi_screen.query.coverage import warnings_of
from wsi_screen.query.embedded import reads_text, seen_through, slide_of
from wsi_screen.query.encoded import EncodedSlide
from wsi_screen.query.findings import find
from wsi_screen.remote import is_remote, to_write_in
from wsi_screen.review.journal import Journal
from wsi_screen.store.table import ID_KINDS
from wsi_screen.vocabulary.loading import load_vocabulary

log = logging.getLogger(__name__)

_ROWS_PER_READ = 16_384


def cells(
    paths: Paths = (),
    *,
    out: PathLike = DEFAULT_OUT,
    table: str = "cells",
    embedding: str | None = None,
    domain: str | None = None,
    vocab: PathLike | None = None,
    where: str | Iterable[str] = (),
    min_score: float | None = None,
    uncropped: bool = False,
    columns: Iterable[str] | None = None,
) -> pa.Table:
    """The rows of `table` in the stores in `paths`, or under `out`, as `export` writes them to Parquet.

    `columns` names those to read. The embedding is most of the size. A slide whose store cannot be
    read is logged as an error and left out.
    """
    wanted = None if columns is None else [columns] if isinstance(columns, str) else list(columns)
    request = _Request(paths, out, table, embedding, domain, vocab, where, min_score, uncropped)
    stores, _ = request.readable(vectors=not wanted or "embedding" in wanted)
    return pa.concat_tables(
        as_arrow(part) for slide in request.selections(stores) for part in slide.parts(wanted)
    )


def export(
    paths: Paths = (),
    *,
    format: str,
    to: PathLike | None = None,
    out: PathLike = DEFAULT_OUT,
    table: str = "cells",
    embedding: str | None = None,
    domain: str | None = None,
    vocab: PathLike | None = None,
    where: str | Iterable[str] = (),
    min_score: float | None = None,
    uncropped: bool = False,
) -> Path:
    """Write the rows of `table` as `csv`, `parquet`, `anndata` or `crops`, and return the path.

    If some slides cannot be read, the others are written and then an error names them.
    """
    if format not in FORMATS:
        raise UsageError(f"There is no format {format!r}. Use one of {', '.join(FORMATS)}.")
    request = _Request(paths, out, table, embedding, domain, vocab, where, min_score, uncropped)
    write, default_name = FORMATS[format][0], FORMATS[format][1].format(table)
    path = to_write_in(to or Path(out) / default_name)
    if vocab and path.resolve() == Path(vocab).resolve():
        raise UsageError(f"{path}: the export would be written over its vocabulary. Give another --to.")
    if format != "crops" and path.is_dir():
        raise UsageError(f"{path}: it is a folder. Give --to a file's name, such as {path / default_name}.")
    stores, left_out = request.readable(vectors=format in ("parquet", "anndata"), pixels=format == "crops")
    count = write(path, request.selections(stores))
    log.info("Exported %s %s of %d slide(s).", f"{count:,}", table, len(stores))
    if request.vocabulary:
        log.info("`class` is the model's. `reviewed_class` is the reviewed result, on slides that have one.")
    if left_out:
        raise StoreError(f"{path} was written without {', '.join(left_out)}. Mend them and export again.")
    return path


class _Request:
    def __init__(
        self,
        paths: Paths,
        out: PathLike,
        table: str,
        embedding: str | None,
        domain: str | None,
        vocab: PathLike | None,
        where: str | Iterable[str],
        min_score: float | None,
        uncropped: bool,
    ) -> None:
        shared.check_min_score(min_score)
        if table not in ID_KINDS:
            raise UsageError(f"There is no table {table!r}. {suggestion(table, ID_KINDS)}")
        self.vocabulary = load_vocabulary(vocab, domain) if vocab or domain else None
        self._sources, self._out = shared.as_paths(paths) or shared.as_paths(out), shared.as_paths(out)[0]
        self._table, self._embedding, self._min_score, self._uncropped = (
            table,
            embedding,
            min_score,
            uncropped,
        )
        self._where = [where] if isinstance(where, str) else list(where)

    def readable(self, *, vectors: bool, pixels: bool = False) -> tuple[dict[str, Path], list[str]]:
        """The stores, and the slides left out. It reads ahead, as a file cannot take half a slide back."""
        listing, stores, kinds = list_stores(self._sources), {}, {}
        left_out: dict[str, WsiScreenError | str] = dict(listing.left_out)
        for name, path in listing.stores.items():
            try:
                encoded = EncodedSlide(path)
                for warning in warnings_of(encoded):
                    log.warning("%s: %s", name, warning)
                kind = self._verified(encoded, vectors)
                if pixels:
                    slide_of(encoded).reader.close()
            except WsiScreenError as failure:
                left_out[name] = failure
            else:
                stores[name], kinds[kind] = path, f"{name} ({self._embedding or encoded.spec.name})"
        if not stores:
            error = UsageError if all(isinstance(c, UsageError) for c in left_out.values()) else StoreError
            raise error("\n".join(["No slide can be exported.", *map(str, left_out.values())]))
        for name, cause in left_out.items():
            log.error("%s is left out. %s", name, cause)
        if len(kinds) > 1:
            raise UsageError(
                f"{' and '.join(kinds.values())} were encoded with different weights or settings, so they "
                "cannot share a table. Export the slides of each apart."
            )
        return stores, list(left_out)

    def _verified(self, encoded: EncodedSlide, vectors: bool) -> tuple[str, str]:
        """What must be equal in all the stores of one table."""
        is_added = bool(self._embedding) or (vectors and self._table == "patches")
        encoded.store.verify(
            regions=bool(self.vocabulary) or encoded.head.has_heads or (vectors and not is_added)
        )
        if self._table != "cells" or is_added or not self.vocabulary:  # which gives a dense model its rows
            rows = encoded.rows(self._table)
            encoded.store.verify_table(self._table)
            for start in range(0, len(rows) if is_added and vectors else 0, _ROWS_PER_READ):
                encoded.embedding(rows[start : start + _ROWS_PER_READ], self._embedding)
        model = encoded.head.identity if self.vocabulary else encoded.head.sha256
        return model, encoded.embedding_id(self._embedding, self._table) if is_added else ""

    def selections(self, stores: dict[str, Path]) -> Iterator[Selection]:
        table, embedding, vocabulary, scorers = (
            self._table,
            self._embedding,
            self.vocabulary,
            shared.Scorers(),
        )
        for name, path in stores.items():
            journal = self._journal(encoded := EncodedSlide(path))
            if vocabulary:
                if table == "patches" or reads_text(encoded, table, embedding):
                    encoded = seen_through(encoded, table, embedding, taught_with=vocabulary.taught_with)
                findings = find(encoded, scorers.get(encoded, vocabulary), self._min_score)
                rows = with_classes(findings, table, journal)
            else:
                rows = with_decisions(encoded, encoded.rows(table), journal)
            yield Selection(name, encoded, rows, embedding, encoded.offset_px(self._uncropped)).where(
                self._where
            )

    def _journal(self, encoded: EncodedSlide) -> Journal:
        """That of the results folder which was named, or which holds the store, if it knows the slide."""
        folders = [*self._sources, encoded.store.path.parent.parent, self._out]
        journals = [Journal(folder) for folder in folders if not is_remote(folder)] or [Journal(Path())]
        fingerprint = encoded.provenance.slide["fingerprint"]
        return next((j for j in journals if j.marks(fingerprint) or j.conclusion([fingerprint])), journals[0])
