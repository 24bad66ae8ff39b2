"""The results folder that is being viewed. Requests name a slide of it, and never a path."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from wsi_screen.cohort.folders import SlideFolder, slide_folders
from wsi_screen.diagnoses import name_key
from wsi_screen.errors import StoreError, UsageError, WsiScreenError
from wsi_screen.outputs.results import SlideResult
from wsi_screen.review.desk import Desk
from wsi_screen.review.editions import Edition
from wsi_screen.viewer.case import Case
from wsi_screen.viewer.memo import Memo
from wsi_screen.viewer.opened import OpenedSlide, Scored
from wsi_screen.viewer.vocabularies import Source, Vocabularies

_OPEN_SLIDES = 64
_CELLS_IN_MEMORY = 600_000
"""Beyond it the slides opened earliest are let go. The case in use stays, however large."""


class Workspace:
    def __init__(self, out: Path) -> None:
        self.out = out = out.resolve()
        self._is_one_slide = out.is_dir() and SlideFolder(out).is_a_slides
        self.desk = Desk(out.parent if self._is_one_slide else out)  # one journal, whichever is viewed
        self.journal, self.vocabularies = self.desk.journal, Vocabularies(self.desk)
        self.cohort_rows, self.terms = Memo[Any](10_000), Memo[Any](4)
        self._opened, self._case_size = Memo[OpenedSlide](_OPEN_SLIDES), 1
        if not self.list_slides():
            raise UsageError(f"{out}: there are no results here. Give the --out folder of `wsi-screen run`.")

    def list_slides(self) -> Mapping[str, SlideFolder]:
        """Afresh, since a run may be adding to the folder."""
        folders = [SlideFolder(self.out)] if self._is_one_slide else slide_folders(self.out)
        self.folders = {folder.name: folder for folder in folders}
        return self.folders

    def slide(self, name: str) -> OpenedSlide:
        if name not in self.folders and name not in self.list_slides():
            raise UsageError(f"{self.out} has no slide called {name!r}. Choose one from the worklist.")
        folder = SlideFolder(self.folders[name].path)
        if folder.lack:
            raise StoreError(folder.lack)
        return self._opened.get((name, last_changed(folder)), lambda: OpenedSlide(folder, self.journal))

    def source(self, folder: SlideFolder, vocab: str | None) -> Source:
        return self.vocabularies.source(vocab, folder, self.folders.values())

    def edition(self, name: str, vocab: str | None) -> Edition:
        return self.vocabularies.current(self.source(self.slide(name).folder, vocab))

    def scored(self, name: str, edition: Edition) -> Scored:
        scored = self.slide(name).scored(edition)
        self._opened.keep_within(_CELLS_IN_MEMORY, lambda opened: opened.cells_in_memory, self._case_size)
        return scored

    def case(self, name: str, edition: Edition) -> Case:
        """The slide with the others of its case, all under one version of one vocabulary."""
        shown = self.slide(name)
        key = name_key(case := shown.folder.record.case or "")
        names = [n for n, f in self.folders.items() if key and name_key(f.record.case or "") == key] or [name]
        slides, failed, self._case_size = {}, [], len(names)
        for other in names:
            try:
                slides[other] = self.scored(other, edition)
            except WsiScreenError as error:
                if other == name:
                    raise
                failed.append(SlideResult(other, self.folders[other].path, str(error)))
        return Case(case or name, slides[name], list(slides.values()), failed)

    def change(self, name: str, edition: Edition) -> Case:
        """A version is kept only once it has been scored, since the model may refuse it."""
        case = self.case(name, edition)
        self.vocabularies.keep(edition)
        return case

    def holder(self, row_id: str, first: str) -> OpenedSlide:
        """The slide that has this cell, group or patch. Of copies, which share their ids, `first`."""
        for folder in (self.slide(first).folder, *self.folders.values()):
            if folder.provenance and row_id.startswith(folder.provenance.id_prefix):
                return self.slide(folder.name)
        raise UsageError(f"No slide here has the cell {row_id}. Choose another.")


def last_changed(folder: SlideFolder) -> int:
    """A run, a requery or a new embedding replaces entries of these folders, which changes their times."""
    with suppress(OSError):
        return max(folder.path.stat().st_mtime_ns, folder.store.stat().st_mtime_ns)
    return 0
