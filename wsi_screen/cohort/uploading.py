"""`run --out ADDRESS`. Object storage has no locks or renames, so a slide is screened into a local folder
and uploaded once it is finished."""

import logging
from pathlib import Path
from typing import Any

from wsi_screen.cohort.folders import RECORD_NAME, slide_folders
from wsi_screen.cohort.stores import at_address
from wsi_screen.errors import StoreError
from wsi_screen.files import file_name
from wsi_screen.options import DEFAULT_OUT
from wsi_screen.remote import kind_at, reaching
from wsi_screen.store.layout import STORE_NAME
from wsi_screen.store.reading import Store

log = logging.getLogger(__name__)


def local_folder_for(address: Path) -> Path:
    """Always the same one, so that repeating the command resumes."""
    kind_at(address)  # storage that does not answer must show before the long work
    folder = Path(f"{DEFAULT_OUT}-{file_name(str(address).partition('://')[2].strip('/'))}")
    log.info("Working in %s, and uploading each finished slide to %s.", folder, address)
    return folder


def upload_slide(folder: Path, address: Path, *, overwrite: bool) -> None:
    """Nothing there opens as a store until its `zarr.json` arrives, which therefore goes last."""
    store, there = folder / STORE_NAME, address / folder.name
    mark, their_mark = store / "zarr.json", there / STORE_NAME / "zarr.json"
    with reaching(there):
        has_store = kind_at(their_mark) is not None
        if has_store and their_mark.read_bytes() == mark.read_bytes():
            _upload([file for file in _files_in(folder) if store not in file.parents], folder, there)
        else:
            if has_store and not overwrite and _identity(their_mark.parent) != _identity(store):
                raise StoreError(
                    f"{there} was made with another slide, model or setting, so this one was not uploaded. "
                    "Give it its own id in a manifest, or use --overwrite to replace the other."
                )
            # A score that rested on another store goes with it.
            for stale in (their_mark, there if overwrite else their_mark.parent):
                _remove(stale)
            _upload([file for file in _files_in(folder) if file != mark], folder, there)
            _upload([mark], folder, there)
        _remove(there / RECORD_NAME)


def upload_cohort(out: Path, address: Path) -> None:
    """The causes of failures, and the cohort tables unless they would leave out a slide that is there."""
    with reaching(address):
        theirs = {slide.place.name for slide in at_address(address)}
        ours = slide_folders(out)
        records = [f.path / RECORD_NAME for f in ours if f.record.run_error and f.name not in theirs]
        _upload(records, out, address)
        if others := theirs - {folder.name for folder in ours}:
            log.warning(
                "%s also holds %d slide(s) that were not run from here, so no cohort table was uploaded. "
                "`wsi-screen requery %s` makes one of them all.",
                *(address, len(others), address),
            )
        else:
            _upload(sorted(out.glob("[!.]*.cohort.*")), out, address)


def _identity(store: Path) -> str:
    return Store(store).provenance.identity


def _files_in(folder: Path) -> list[Path]:
    """Without locks, records and other hidden files, which mean something only here."""
    files = (file for file in folder.rglob("*") if file.is_file())
    return [file for file in files if not any(part[0] == "." for part in file.relative_to(folder).parts)]


def _upload(files: list[Path], folder: Path, address: Any) -> None:
    if files:
        targets = [f"{address.path.rstrip('/')}/{file.relative_to(folder).as_posix()}" for file in files]
        address.fs.put(list(map(str, files)), targets)


def _remove(address: Any) -> None:
    # `rm` would take the brackets in a slide's name for a pattern, and so match another slide's files.
    for file in address.fs.find(address.path):
        address.fs.rm_file(file)
