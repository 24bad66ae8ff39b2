"""`run --out ADDRESS`. Object storage has no locks or renames, so a slide is screened into a local folder
and uploaded once it is finished."""

import hashlib
import json
import logging
from pathlib import Path
from typing import Any

from wsi_screen.cohort import replacing
from wsi_screen.cohort.folders import RECORD_NAME, SlideFolder, slide_folders
from wsi_screen.cohort.stores import at_address
from wsi_screen.errors import StoreError
from wsi_screen.files import file_name
from wsi_screen.options import DEFAULT_OUT
from wsi_screen.outputs.files import ResultFiles, remove_results
from wsi_screen.remote import as_text, kind_at, reaching, remove
from wsi_screen.store.layout import STORE_NAME
from wsi_screen.store.reading import Store
from wsi_screen.summaries import summaries_in

log = logging.getLogger(__name__)

_MARK = f"{STORE_NAME}/zarr.json"
"""Nothing opens as a store without it."""


def local_folder_for(address: Path) -> Path:
    """Always the same one, so that repeating the command resumes, and never that of another address."""
    kind_at(address)  # storage that does not answer must show before the long work
    whole = as_text(address).rstrip("/")
    digest = hashlib.sha256(whole.encode(errors="replace")).hexdigest()[:8]
    folder = Path(f"{DEFAULT_OUT}-{file_name(whole.partition('://')[2])}-{digest}")
    log.info("Working in %s, and uploading each finished slide to %s.", folder, address)
    return folder


def upload_slide(folder: Path, address: Path, *, overwrite: bool) -> None:
    """The folder there may hold anything else, even the slide. Only a store and its results are replaced."""
    there, names = address / folder.name, list(summaries_in(folder))
    staging = replacing.beside(there / STORE_NAME).parent
    with reaching(there):
        replacing.refuse_if_foreign(there / STORE_NAME)
        for name in names:
            ResultFiles(there, name).refuse_if_foreign()
        files = [path.name for name in names for path in ResultFiles(folder, name).every() if path.exists()]
        has_store, source = kind_at(there / _MARK), folder
        if not has_store or (there / _MARK).read_bytes() != (folder / _MARK).read_bytes():
            is_another = _holds_other_work(there, folder)
            if is_another and not overwrite:
                raise StoreError(
                    f"{there} was made with another slide, model or setting, so this one was not uploaded. "
                    "Give it its own id in a manifest, or use --overwrite to replace the other."
                )
            files = _store_files(folder) + files
            if has_store or is_another:  # nothing goes until its successor is whole in the same storage
                _copy(files, folder, source := staging)
            if is_another:
                remove_results(there)
            remove(there / _MARK)
            _remove_under(there / STORE_NAME)
        _publish(files, names, source, there)
        _remove_under(staging)
        if case := SlideFolder(folder).record.case:  # the rest of the record is about this machine
            (there / RECORD_NAME).write_text(json.dumps({"case": case}))
        else:
            remove(there / RECORD_NAME)


def upload_cohort(out: Path, address: Path) -> None:
    """The causes of failures, and the cohort tables unless they would leave out a slide that is there."""
    with reaching(address):
        theirs = {slide.place.name for slide in at_address(address)}
        ours = slide_folders(out)
        failed = [folder.name for folder in ours if folder.record.run_error and folder.name not in theirs]
        _copy([f"{name}/{RECORD_NAME}" for name in failed], out, address)
        if others := theirs - {folder.name for folder in ours}:
            log.warning(
                "%s also holds %d slide(s) that were not run from here, so no cohort table was uploaded. "
                "`wsi-screen requery %s` makes one of them all.",
                *(address, len(others), address),
            )
        else:
            patterns = ("[!.]*.cohort.*", "[!.]*.cases.csv", "cases/*/[!.]*.html")
            files = (file.relative_to(out).as_posix() for pattern in patterns for file in out.glob(pattern))
            _copy(list(files), out, address)


def _holds_other_work(there: Path, folder: Path) -> bool:
    ours = Store(folder / STORE_NAME).provenance
    if not kind_at(there / _MARK):
        slides = {summary["provenance"]["slide_fingerprint"] for summary in summaries_in(there).values()}
        return bool(slides - {ours.slide["fingerprint"]})
    try:
        return Store(there / STORE_NAME).provenance.identity != ours.identity
    except StoreError:
        return True


def _store_files(folder: Path) -> list[str]:
    """Without locks and other hidden files, which mean something only here."""
    files = (file.relative_to(folder) for file in (folder / STORE_NAME).rglob("*") if file.is_file())
    return [file.as_posix() for file in files if not any(part[0] == "." for part in file.parts)]


def _publish(files: list[str], names: list[str], source: Path, there: Path) -> None:
    """Each object arrives whole. The store's mark follows its chunks, and a summary its results."""
    results = [[path.name for path in ResultFiles(there, name).every()] for name in names]
    first, last = [every[0] for every in results], [_MARK, *(every[-1] for every in results)]
    _copy([file for file in files if file in first], source, there)
    _copy([file for file in files if file not in first + last], source, there)
    for stale in {file for every in results for file in every} - set(files):
        remove(there / stale)
    _copy([file for file in files if file in last], source, there)


def _copy(files: list[str], source: Any, target: Any) -> None:
    """Given lists, fsspec takes no name for a pattern."""
    if files:
        is_local = isinstance(source, Path)
        sources = [str(source / file) if is_local else (source / file).path for file in files]
        (target.fs.put if is_local else target.fs.copy)(sources, [(target / file).path for file in files])


def _remove_under(folder: Any) -> None:
    for file in folder.fs.find(folder.path):
        folder.fs.rm_file(file)
