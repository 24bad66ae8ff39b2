"""The vocabularies that an address can name: those of stored results, built-in banks, and the viewer's own.

An edit or a lesson never changes a vocabulary. It makes another, whose key follows from its content. So a
link always shows the same thing, and Back undoes the change.
"""

import hashlib
import logging
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path

from wsi_screen.cohort.folders import SlideFolder
from wsi_screen.errors import OutputError, UsageError, VocabularyError
from wsi_screen.files import file_name, read_text, write_text
from wsi_screen.outputs.files import VOCABULARY_SUFFIX
from wsi_screen.review.journal import Journal
from wsi_screen.viewer.memo import Memo
from wsi_screen.vocabulary.loading import bank_names, from_yaml, load_vocabulary
from wsi_screen.vocabulary.schema import MAX_FILE_MB, Vocabulary
from wsi_screen.vocabulary.writing import to_yaml

log = logging.getLogger(__name__)

_OWN_KEY = re.compile(r"(.+)~[0-9a-f]{10}")


@dataclass(frozen=True)
class Edition:
    key: str
    origin: str
    """The name of the results or the bank that it started from."""
    vocabulary: Vocabulary
    notice: str = ""
    yaml: str = ""


class Vocabularies:
    def __init__(self, out: Path, journal: Journal) -> None:
        self._out, self._journal = out, journal
        self._editions = Memo[Edition](32)

    def get(self, key: str | None, folder: SlideFolder, cohort: Iterable[SlideFolder]) -> Edition:
        """With no key, what the slide was screened with."""
        name = key or screened_with(folder)
        if own := _OWN_KEY.fullmatch(name):
            return self._editions.get(name, lambda: self._from_journal(name, own[1]))
        holder = next((f for f in (folder, *cohort) if name in f.summaries), None)
        known = holder.summaries[name]["vocabulary"] if holder else {}
        if holder and (path := holder.path / f"{name}{VOCABULARY_SUFFIX}").is_file():
            key = _key(name, yaml := read_text(path, max_mb=MAX_FILE_MB))
            return self._editions.get((name, key), lambda: Edition(key, name, from_yaml(yaml, known["name"])))
        return self._editions.get((name, str(known)), lambda: self._by_name(name, known))

    def derive(self, edition: Edition, vocabulary: Vocabulary) -> Edition:
        """`vocabulary` is a change to `edition`. It is checked by reading back what would be saved."""
        stem = re.sub(r"-(edited|examples)$", "", edition.vocabulary.name)
        name, yaml = f"{stem}-{'examples' if vocabulary.lessons else 'edited'}", to_yaml(vocabulary)
        from_yaml(to_yaml(replace(vocabulary, lessons=())), name)
        return Edition(_key(edition.origin, yaml), edition.origin, replace(vocabulary, name=name), yaml=yaml)

    def keep(self, edition: Edition) -> None:
        self._editions.get(edition.key, lambda: edition)
        try:
            self._journal.keep_vocabulary(edition.key, edition.vocabulary.name, edition.yaml)
        except OutputError as error:
            log.warning("%s The changed vocabulary will last only while the viewer runs.", error)

    def save(self, edition: Edition) -> Path:
        """Never over another file, which may hold other lessons."""
        stem, yaml = file_name(edition.vocabulary.name), to_yaml(edition.vocabulary)
        paths = (self._out / f"{stem}{f'-{n}' if n > 1 else ''}.yaml" for n in count(1))
        path = next(path for path in paths if not path.exists() or path.read_bytes() == yaml.encode())
        write_text(path, yaml)
        return path

    def choices(self, cohort: Iterable[SlideFolder], current: str | None) -> dict[str, dict[str, str]]:
        """By heading and key, the name to show."""
        own = self._journal.latest_vocabularies()
        if current and current not in own and _OWN_KEY.fullmatch(current):
            own[current] = "This version"
        stored = sorted({name for folder in cohort for name in folder.summaries} | self._files().keys())
        return {
            "Edited or taught here": own,
            "In this folder": {name: name for name in stored},
            "Built in": {name: name for name in bank_names() if name not in stored},
        }

    def _files(self) -> dict[str, Path]:
        return {path.stem: path for path in self._out.glob("*.yaml")}

    def _from_journal(self, key: str, origin: str) -> Edition:
        if not (kept := self._journal.vocabulary(key)):
            raise UsageError(f"{self._journal.path} has no vocabulary {key}. Choose one from the menu.")
        return Edition(key, origin, from_yaml(kept[1], kept[0]))

    def _by_name(self, name: str, known: dict[str, str]) -> Edition:
        """A bank or a file of the folder. The results of version 0.1 name their vocabulary and no more."""
        own_name, domain = known.get("name", name), known.get("domain")
        if own_name in self._files() or own_name in bank_names():
            return Edition(name, name, load_vocabulary(self._files().get(own_name, own_name), domain))
        lack = f"The vocabulary {own_name} is not kept with these results."
        remedy = f"Copy {own_name}.yaml into {self._out}, or requery with it."
        if not domain:
            raise VocabularyError(f"{lack} {remedy} Or choose another from the menu.")
        notice = f"{lack} This is the built-in {domain} bank instead. {remedy}"
        return Edition(domain, domain, load_vocabulary(None, domain), notice)


def screened_with(folder: SlideFolder) -> str:
    """The name of the results of the slide's last `run`, or else of its oldest."""
    oldest = min(
        folder.summaries, key=lambda name: (folder.path / f"{name}.json").stat().st_mtime, default=""
    )
    if name := folder.record.last_run or oldest:
        return name
    raise UsageError(f"{folder.name} has no results yet. Choose a vocabulary from the menu.")


def _key(origin: str, yaml: str) -> str:
    return f"{origin}~{hashlib.sha256(yaml.encode(errors='replace')).hexdigest()[:10]}"
