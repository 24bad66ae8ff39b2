"""Build the index of a results folder, or bring it up to date."""

import logging
from dataclasses import dataclass, field
from pathlib import Path

from wsi_screen.cohort.stores import list_stores
from wsi_screen.cohort.tasks import Progress, Silence, cause_of
from wsi_screen.errors import OutputError
from wsi_screen.files import writing_to
from wsi_screen.query.encoded import EncodedSlide
from wsi_screen.query.index.building import write_entry
from wsi_screen.query.index.entries import FOLDER, SUFFIX, Entry, entry_name
from wsi_screen.remote import to_write_in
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
                if entry := _current_entry(slide, store, done):
                    kept.add(entry.path)
                    done.slides, done.cells = done.slides + 1, done.cells + entry.about["cells"]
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


def _current_entry(slide: str, store: Path, done: Indexed) -> Entry | None:
    if entry := Entry.find(done.folder, store):
        return entry
    # Named before it is read: should the store change meanwhile, no search will find this entry.
    path = done.folder / entry_name(store)
    if (encoded := EncodedSlide(store)).spec.is_dense:
        log.info("%s: %s stores no cells, so every search reads this store.", slide, encoded.spec.name)
        return None
    write_entry(encoded, path)
    done.written += 1
    return Entry.find(done.folder, store)
