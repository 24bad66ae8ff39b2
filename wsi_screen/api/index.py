"""Build the index of a results folder, or bring it up to date."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from wsi_screen.cohort.stores import list_stores
from wsi_screen.cohort.tasks import Progress, Silence, cause_of
from wsi_screen.errors import OutputError
from wsi_screen.files import writing_to
from wsi_screen.query.encoded import EncodedSlide
from wsi_screen.query.index.building import write_entry
from wsi_screen.query.index.entries import FOLDER, SUFFIX, Added, Entry, entry_name
from wsi_screen.remote import to_write_in
from wsi_screen.store.reading import Store
from wsi_screen.store.writing import exclusive

log = logging.getLogger(__name__)


@dataclass
class Indexed:
    folder: Path
    slides: int = 0
    written: int = 0
    cells: int = 0
    failures: dict[str, str] = field(default_factory=dict)


def update_index(out: Path, progress: Progress | None = None) -> Indexed:
    out = to_write_in(out)
    listing, watcher = list_stores([out]), progress or Silence()
    done, kept = Indexed(out / FOLDER, failures=dict(listing.left_out)), set()
    watcher.begin("slides", len(listing.stores))
    with exclusive(done.folder):
        for slide, store in listing.stores.items():
            try:
                entries = list(_current_entries(slide, store, done))
                kept |= {entry.path for entry in entries}
                done.slides += bool(entries)
                done.cells += max(
                    (e.about["rows"] for e in entries if e.about["table"] == "cells"), default=0
                )
            except OutputError:
                raise
            except Exception as failure:
                done.failures[slide] = cause_of(failure)
            watcher.advance("slides", 1)
        with writing_to(done.folder):
            for outdated in {*done.folder.glob(f"*{SUFFIX}"), *done.folder.glob(".*.partial")} - kept:
                outdated.unlink()
    watcher.end("slides")
    for slide, cause in done.failures.items():
        log.error("%s was not indexed. %s", slide, cause)
    return done


def _current_entries(slide: str, store: Path, done: Indexed) -> Iterator[Entry]:
    """For the model's own embedding, and for each that was added to the cells or the patches."""
    wanted: dict[Added | None, tuple[str, str | None]] = {None: ("cells", None)}
    for table in ("cells", "patches") if (store / "embeddings").exists() else ():
        wanted |= {(table, e.identity): (table, name) for name, e in Store(store).embeddings(table).items()}
    is_new = False
    for added, (table, embedding) in wanted.items():
        if not (entry := Entry.find(done.folder, store, added)):
            # Named before it is read: should the store change meanwhile, no search will find this entry.
            path = done.folder / entry_name(store, added)
            if (encoded := EncodedSlide(store)).spec.is_dense and not added:
                log.info(
                    "%s: %s finds its boxes anew for each question, from the store.", slide, encoded.spec.name
                )
                continue
            write_entry(encoded, path, table, embedding)
            entry, is_new = Entry.find(done.folder, store, added), True
        yield from filter(None, [entry])
    done.written += is_new
