"""The vocabularies that an address can name, each in the version that was last kept or restored."""

from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from wsi_screen.cohort.folders import SlideFolder
from wsi_screen.errors import UsageError, VocabularyError
from wsi_screen.files import read_text
from wsi_screen.outputs.files import VOCABULARY_SUFFIX
from wsi_screen.review.desk import Desk
from wsi_screen.review.editions import Edition, original
from wsi_screen.viewer.memo import Memo
from wsi_screen.vocabulary.loading import bank_names, from_yaml, load_vocabulary
from wsi_screen.vocabulary.schema import MAX_FILE_MB


class Source(NamedTuple):
    """A vocabulary as the results, a file or a bank has it."""

    edition: Edition
    written: str = ""
    """When, as the journal writes a time."""
    notice: str = ""


class Vocabularies:
    def __init__(self, desk: Desk) -> None:
        self._desk, self._sources, self._kept = desk, Memo[Source](32), Memo[Edition](32)

    def source(self, name: str | None, folder: SlideFolder, cohort: Iterable[SlideFolder]) -> Source:
        """With no name, what the slide was screened with."""
        name = name or screened_with(folder)
        holder = next((f for f in (folder, *cohort) if name in f.summaries), None)
        known = holder.summaries[name]["vocabulary"] if holder else {}
        if holder and (path := holder.path / f"{name}{VOCABULARY_SUFFIX}").is_file():
            yaml, written = read_text(path, max_mb=MAX_FILE_MB), _written(path)
            read = self._sources.get(
                (name, yaml), lambda: Source(original(name, from_yaml(yaml, known["name"])))
            )
            return read._replace(written=written)
        file = self._files().get(known.get("name", name))
        return self._sources.get(
            (name, str(known), file and _written(file)), lambda: self._named(name, known)
        )

    def current(self, source: Source) -> Edition:
        """The last version made here, unless the source itself has since been changed, as by a requery."""
        journal, key = self._desk.journal, self._desk.current(source.edition.origin)
        if key in (None, source.edition.key):
            return source.edition
        if not journal.version(source.edition.key):
            [made] = (version.at for version in journal.versions() if version.key == key)
            if made < source.written:
                return source.edition
        return self.version(str(key))

    def version(self, key: str) -> Edition:
        return self._kept.get(key, lambda: self._desk.edition(key))

    def keep(self, edition: Edition) -> None:
        self._desk.keep(edition)
        self._kept.get(edition.key, lambda: edition)  # which saves reading it back

    def choices(self, cohort: Iterable[SlideFolder]) -> dict[str, list[str]]:
        stored = sorted({name for folder in cohort for name in folder.summaries} | self._files().keys())
        return {"In this folder": stored, "Built in": [name for name in bank_names() if name not in stored]}

    def _files(self) -> dict[str, Path]:
        return {path.stem: path for path in self._desk.out.glob("*.yaml")}

    def _named(self, name: str, known: dict[str, str]) -> Source:
        """A bank or a file of the folder. The results of version 0.1 name their vocabulary and no more."""
        own_name, domain = known.get("name", name), known.get("domain")
        if path := self._files().get(own_name):
            return Source(original(name, load_vocabulary(path, domain)), _written(path))
        if own_name in bank_names():
            return Source(original(name, load_vocabulary(own_name, domain)))
        lack = f"The vocabulary {own_name} is not kept with these results."
        remedy = f"Copy {own_name}.yaml into {self._desk.out}, or requery with it."
        if not domain:
            raise VocabularyError(f"{lack} {remedy} Or choose another from the menu.")
        notice = f"{lack} This is the built-in {domain} bank instead. {remedy}"
        return Source(original(domain, load_vocabulary(None, domain)), notice=notice)


def screened_with(folder: SlideFolder) -> str:
    """The name of the results of the slide's last `run`, or else of its oldest."""
    oldest = min(
        folder.summaries, key=lambda name: (folder.path / f"{name}.json").stat().st_mtime, default=""
    )
    if name := folder.record.last_run or oldest:
        return name
    raise UsageError(f"{folder.name} has no results yet. Choose a vocabulary from the menu.")


def _written(path: Path) -> str:
    return f"{datetime.fromtimestamp(path.stat().st_mtime, UTC):%Y-%m-%d %H:%M:%S}"
