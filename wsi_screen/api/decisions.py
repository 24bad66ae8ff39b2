"""The `decisions` commands: bring decisions into a results folder's journal, and take its contents out."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from wsi_screen.api.tables import renew_tables
from wsi_screen.api.teach import about, opened, slide_named_by
from wsi_screen.cohort.folders import SlideFolder, slide_folders
from wsi_screen.errors import UsageError
from wsi_screen.files import atomic
from wsi_screen.outputs.detections import write_table
from wsi_screen.outputs.files import VOCABULARY_SUFFIX
from wsi_screen.query.teach.decisions import COLUMNS, read_decisions
from wsi_screen.query.teach.placing import Placed, place
from wsi_screen.review import exchange
from wsi_screen.review.conclusions import Conclusion
from wsi_screen.review.desk import Desk
from wsi_screen.review.journal import Journal
from wsi_screen.review.standing import stem_of
from wsi_screen.vocabulary.loading import load_vocabulary
from wsi_screen.vocabulary.schema import DOMAINS, Vocabulary

log = logging.getLogger(__name__)


def import_decisions(
    file: Path,
    out: Path,
    vocab: str | None,
    domain: str | None,
    *,
    uncropped: bool = False,
    table: str = "cells",
) -> exchange.Imported:
    """Without `vocab` or `domain`, they are of the domain that they name, or that their slides have."""
    decisions, folders = read_decisions(file), {folder.name: folder for folder in _folders(out)}
    slides = opened({name: folder.store for name, folder in folders.items()})
    with about(file):
        drawn_on = slide_named_by(file, slides)
        placed = place(decisions, slides, drawn_on=drawn_on, uncropped=uncropped, table=table)
        if vocab or domain:
            vocabulary = load_vocabulary(vocab, domain)
        else:
            known = _vocabularies(out, (folders[name] for name in placed.labels))
            if len(domains := {d.domain for d in decisions if d.domain} or set(known)) != 1:
                raise UsageError(f"it could be for any of {sorted(domains)}. Give --domain or --vocab.")
            [domain] = domains
            vocabulary = known.get(domain) or _bare(domain)
        kept, notices = exchange.in_domain(decisions, vocabulary)
        wanted = set(map(id, kept))
        labels = {
            slide: [pair for pair in pairs if id(pair[1]) in wanted] for slide, pairs in placed.labels.items()
        }
        imported = exchange.import_decisions(Desk(out), Placed(labels), slides, vocabulary)
    renew_tables(out)
    for notice in placed.notices + notices:
        log.warning("%s: %s", file.name, notice)
    return imported


def export_decisions(out: Path, to: Path) -> tuple[int, bool]:
    """How many rows were written, and whether every slide with decisions could be read."""
    journal = Journal(out)
    decided = journal.revisions()
    folders = {folder.name: folder for folder in _folders(out) if folder.fingerprint in decided}
    slides, rows = opened({name: folder.store for name, folder in folders.items()}), []
    for name, encoded in slides.items():
        named = {mark.domain for mark in journal.marks(encoded.provenance.slide["fingerprint"])}
        # Decisions of the journal's first format name no domain, and are of those that the slide has.
        known = _vocabularies(out, [folders[name]])
        domains = {d for d in named if d} | set(known or [""] if None in named else ())
        for domain in sorted(domains):
            found = exchange.decision_rows(name, encoded, known.get(domain) or _bare(domain), journal)
            rows += [[row[column] for column in COLUMNS] for row in found]
    if gone := decided.keys() - {folder.fingerprint for folder in folders.values()}:
        log.warning("%d slide(s) with decisions are no longer in %s, and are left out.", len(gone), out)
    _write(to, COLUMNS, rows)
    return len(rows), len(slides) == len(folders)


def export_conclusions(out: Path, to: Path, *, history: bool = False) -> int:
    """A row for each concluded slide, which `study` can take as its table of diagnoses."""
    journal, rows = Journal(out), []
    for folder in _folders(out):
        found = journal.conclusions([folder.fingerprint or ""])
        rows += [[folder.name, *("" if v is None else v for v in c)] for c in found[: None if history else 1]]
    _write(to, ["slide", *(name.replace("category", "diagnosis") for name in Conclusion._fields)], rows)
    return len(rows)


def _folders(out: Path) -> list[SlideFolder]:
    if not (folders := slide_folders(out)) or SlideFolder(out).is_a_slides:
        raise UsageError(
            f"{out}: this is not a folder of results. Give the --out folder of `wsi-screen run`."
        )
    return folders


def _vocabularies(out: Path, folders: Iterable[SlideFolder]) -> dict[str, Vocabulary]:
    """By domain, what these slides were scored with, as the reviewer left it: roles may have been edited."""
    desk, found = Desk(out), {}
    for folder in folders:
        for name, summary in sorted(folder.summaries.items(), key=lambda s: s[0] == folder.record.last_run):
            known = summary["vocabulary"]
            found[known["domain"] or stem_of(known["name"])] = folder, name, known

    def load(folder: SlideFolder, name: str, known: dict[str, str]) -> Vocabulary:
        if key := desk.current(name):
            return desk.edition(key).vocabulary
        if (path := folder.path / f"{name}{VOCABULARY_SUFFIX}").is_file():
            return load_vocabulary(path)
        return _bare(known["domain"] or known["name"])

    return {
        domain: replace(load(*where), name=domain, domain=where[2]["domain"], lessons=())
        for domain, where in found.items()
    }


def _bare(domain: str) -> Vocabulary:
    return load_vocabulary(None, domain) if domain in DOMAINS else Vocabulary(domain, ())


def _write(path: Path, header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """Only a table of ours is replaced."""
    if path.is_file() and ",".join(header).encode() not in path.read_bytes()[:1000]:
        raise UsageError(f"{path}: another file is there already. Give another --to.")
    with atomic(path) as scratch:
        write_table(scratch, [header, *rows])
