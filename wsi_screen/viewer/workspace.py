"""The results folder that is being viewed. Requests name a slide of it, and never a path."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from wsi_screen.cohort.folders import SlideFolder, slide_folders
from wsi_screen.errors import StoreError, UsageError
from wsi_screen.review.journal import Journal, Mark
from wsi_screen.viewer.memo import Memo
from wsi_screen.viewer.opened import OpenedSlide, Scored
from wsi_screen.viewer.vocabularies import Edition, Vocabularies

_OPEN_SLIDES = 24
_CELLS_IN_MEMORY = 600_000
"""Beyond it the slides opened earliest are let go. The one in use stays, however large."""


class Workspace:
    def __init__(self, out: Path) -> None:
        self.out = out = out.resolve()
        self._is_one_slide = out.is_dir() and SlideFolder(out).is_a_slides
        home = out.parent if self._is_one_slide else out  # the same journal, whichever of the two is viewed
        self.journal = Journal(home)
        self.vocabularies = Vocabularies(home, self.journal)
        self.cohort_rows = Memo[Any](10_000)
        self._opened = Memo[OpenedSlide](_OPEN_SLIDES)
        if not self.list_slides():
            raise UsageError(f"{out}: there are no results here. Give the --out folder of `wsi-screen run`.")

    def list_slides(self) -> Mapping[str, SlideFolder]:
        """Afresh, since a run may be adding to the folder."""
        folders = [SlideFolder(self.out)] if self._is_one_slide else slide_folders(self.out)
        self.folders = {folder.name: folder for folder in folders}
        return self.folders

    def slide(self, name: str) -> OpenedSlide:
        if name not in self.folders and name not in self.list_slides():
            raise UsageError(f"{self.out} has no slide called {name!r}. Choose one from the cohort.")
        folder = SlideFolder(self.folders[name].path)
        if folder.lack:
            raise StoreError(folder.lack)
        return self._opened.get((name, last_changed(folder)), lambda: OpenedSlide(folder))

    def scored(self, name: str, vocab: str | None) -> Scored:
        slide = self.slide(name)
        scored = slide.scored(self._edition(slide, vocab))
        self._opened.keep_within(_CELLS_IN_MEMORY, lambda opened: opened.cells_in_memory)
        return scored

    def histories(self, slide: OpenedSlide) -> dict[str, list[str]]:
        """What the journal says of the slide's cells."""
        return slide.histories(self.journal.marks(slide.fingerprint))

    def labels(self, name: str, vocab: str | None) -> dict[str, str]:
        """Each cell's last label: from the journal, or else from the vocabulary's lessons."""
        slide = self.slide(name)
        histories = slide.taught(self._edition(slide, vocab).vocabulary) | self.histories(slide)
        return {cell: labels[-1] for cell, labels in histories.items() if labels}

    def decide(self, labels: Mapping[str, Mapping[str, str | None]], vocab: str | None) -> int:
        """One act, from new labels by slide and cell."""
        marks, inherited = [], []
        for name, own in labels.items():
            scored = self.scored(name, vocab)
            marks += _marks(scored, list(own.items()))
            # Labels that came with the vocabulary enter the journal first, for Undo to come back to.
            taught = scored.slide.taught(scored.edition.vocabulary)
            new = (own.keys() & taught.keys()) - self.histories(scored.slide).keys()
            inherited += _marks(scored, [(cell, label) for cell in new for label in taught[cell]])
        if inherited:
            self.journal.record(inherited)
        return self.journal.record(marks)

    def _edition(self, slide: OpenedSlide, vocab: str | None) -> Edition:
        return self.vocabularies.get(vocab, slide.folder, self.folders.values())


def last_changed(folder: SlideFolder) -> int:
    """A run or a requery replaces entries of the slide's folder, which changes the folder's time."""
    with suppress(OSError):
        return max(folder.path.stat().st_mtime_ns, folder.store.stat().st_mtime_ns)
    return 0


def _marks(scored: Scored, labels: Sequence[tuple[str, str | None]]) -> list[Mark]:
    findings, rows = scored.named([cell for cell, _ in labels])
    cells, slide = findings.cells[rows], scored.slide
    ids = slide.encoded.cell_ids(cells.tile, cells.location)
    places = zip(ids, cells["x"].tolist(), cells["y"].tolist(), labels, strict=True)
    return [Mark(slide.fingerprint, slide.name, cell, x, y, label) for cell, x, y, (_, label) in places]
