"""A results folder is the cohort: each slide has a folder in it, which remembers what became of the slide.

There is no central list to fall out of step. Runs may share a results folder, and moving, linking or
removing a slide's folder does the same to its row in the cohort table.
"""

# pathlib's tests raise where a folder may not be entered; those of os.path answer no.
# ruff: noqa: PTH112, PTH113, PTH114

import json
import logging
import os
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from wsi_screen.errors import OutputError, WsiScreenError
from wsi_screen.files import write_text
from wsi_screen.paths import real_path
from wsi_screen.remote import as_path, as_text, is_remote
from wsi_screen.store.layout import STORE_NAME, Provenance
from wsi_screen.store.reading import Store
from wsi_screen.summaries import summaries_in

log = logging.getLogger(__name__)

RECORD_NAME = ".slide.json"
NOT_YET = "Its `wsi-screen run` has not finished. If that was stopped, repeat the command."
_TO_DROP = "To drop it from the cohort, remove"


@dataclass(frozen=True)
class Record:
    """What a slide's store and results cannot say, since a slide that fails has neither."""

    source: str | None = None
    """The slide file."""
    store: str | None = None
    """The store that the results came from, if it lies elsewhere."""
    last_run: str | None = None
    """The name of the results that `run` was last asked for."""
    run_error: str | None = None
    """Why that run failed."""
    failures: dict[str, str] = field(default_factory=dict)
    """By the name of the results, why the last attempt to make them failed."""
    is_refused: bool = False
    """It was given alone, and another slide had its name."""
    case: str | None = None
    """The specimen that it is one slide of."""


class SlideFolder:
    """A reading of one slide's folder. Folders that have no record are known by what they hold."""

    def __init__(self, path: Path) -> None:
        self.path, self.name = path, path.name

    @cached_property
    def record(self) -> Record:
        with suppress(OSError, ValueError, TypeError):
            return Record(**json.loads((self.path / RECORD_NAME).read_bytes()))
        return Record()

    @cached_property
    def summaries(self) -> dict[str, dict[str, Any]]:
        return summaries_in(self.path)

    @property
    def has_own_store(self) -> bool:
        return os.path.lexists(self.path / STORE_NAME)

    @property
    def has_work(self) -> bool:
        return self.has_own_store or bool(self.summaries)

    @property
    def is_a_slides(self) -> bool:
        """A folder that cannot be seen into may be one, and so must not be passed over."""
        marks = (STORE_NAME, RECORD_NAME, f".{STORE_NAME}.lock")
        return any(os.path.lexists(self.path / mark) for mark in marks) or bool(
            self._barrier or self.summaries
        )

    @property
    def store(self) -> Path:
        if self.has_own_store or not self.record.store:
            return self.path / STORE_NAME
        return as_path(self.record.store, to_read=False)

    @cached_property
    def provenance(self) -> Provenance | None:
        with suppress(WsiScreenError, OSError):
            return Store(self.store).provenance
        return None

    @property
    def source(self) -> Path | None:
        path = self.record.source or (self.provenance and self.provenance.slide["path"])
        return as_path(path, to_read=False) if path else None

    @property
    def source_is_gone(self) -> bool:
        return bool(self.source and not is_remote(self.source) and not os.path.lexists(self.source))

    @property
    def fingerprint(self) -> str | None:
        if self.provenance:
            return self.provenance.slide["fingerprint"]
        return next((summary["provenance"]["slide_fingerprint"] for summary in self.summaries.values()), None)

    @property
    def lack(self) -> str | None:
        """Why there is no store, or None if there is one."""
        if is_remote(self.store) or os.path.isdir(self.store):  # an address is tried when it is read
            return None
        cause = self._barrier or self.record.run_error
        if not cause and (self.has_work or self.record.source or self.record.store):
            cause = f"{self.store}: the store is gone. Put it back, or repeat the `wsi-screen run` command."
        cause = cause or "It has no store: its `wsi-screen run` failed or was stopped. Repeat that command."
        return f"{cause} {_TO_DROP} {self.path}."

    @property
    def _barrier(self) -> str | None:
        if os.access(self.path, os.R_OK | os.X_OK) or not os.path.lexists(self.path):
            return None
        if self.path.is_symlink():
            return f"{self.path}: it links to {self.path.readlink()}, which cannot be reached. Mend the link."
        return f"{self.path}: this folder may not be read. Mend its permissions."

    def _remember(self, **facts: Any) -> None:
        if (record := replace(self.record, **facts)) != self.record:
            self.record = record
            try:
                write_text(self.path / RECORD_NAME, json.dumps(asdict(record), indent=2) + "\n")
            except OutputError as error:  # its results cannot be written either, and that is reported
                log.debug("%s", error)

    def _note(self, name: str, error: str | None, **facts: Any) -> None:
        others = {key: cause for key, cause in self.record.failures.items() if key != name}
        self._remember(failures=others | ({name: error} if error else {}), **facts)

    def enrol(self, source: Path, name: str, case: str | None = None) -> None:
        """Before any work, so that a slide is in the cohort even if the run is killed before its turn."""
        if not self.has_work:
            self._remember(source=as_text(real_path(source)), last_run=name, run_error=NOT_YET, failures={})
        if case:
            self._remember(case=case)

    def remember_run(self, source: Path, name: str, error: str | None, is_refused: bool) -> None:
        if error:  # whatever work the folder holds is still that of the slide that it was
            self._note(name, error, last_run=name, run_error=error, is_refused=is_refused)
        else:  # which has also mended whatever was wrong with the store
            self._remember(**asdict(Record(as_text(real_path(source)), last_run=name, case=self.record.case)))

    def remember_query(self, store: Path, name: str, error: str | None, case: str | None) -> None:
        is_own = self.has_own_store or store == real_path(self.path / STORE_NAME)
        is_finished = not error and self.record.run_error == NOT_YET  # its run was stopped at the very end
        run_error = None if is_finished else self.record.run_error
        self._note(
            name,
            error,
            store=None if is_own else as_text(store),
            run_error=run_error,
            case=self.record.case or case,
        )

    def with_first_cause(self, error: str) -> str:
        """That a store is unfinished says less than why its run ended."""
        first = self.record.run_error
        return (
            error
            if first in (None, NOT_YET) or str(first) in error
            else f"{error} Its run ended with: {first}"
        )

    def forget(self) -> None:
        """Take a slide that has no store or results out of the cohort."""
        with suppress(OSError):
            for mark in (RECORD_NAME, f".{STORE_NAME}.lock"):
                (self.path / mark).unlink(missing_ok=True)
            self.path.rmdir()


def subfolders(folder: Path) -> list[Path]:
    """With links, even those that lead nowhere, but for any that leads back up. Hidden ones are left out."""
    try:
        entries = [path for path in sorted(folder.iterdir()) if not path.name.startswith(".")]
    except OSError:
        return []
    real = real_path(folder)
    return [
        path
        for path in entries
        if not os.path.isfile(path) and not (os.path.islink(path) and real.is_relative_to(real_path(path)))
    ]


def slide_folders(out: Path) -> list[SlideFolder]:
    """Every slide of a results folder, once: a link to a neighbour is no further slide."""
    folders: dict[Path, SlideFolder] = {}
    for path in sorted(subfolders(out), key=Path.is_symlink):
        if (folder := SlideFolder(path)).is_a_slides:
            folders.setdefault(real_path(path), folder)
    return list(folders.values())
