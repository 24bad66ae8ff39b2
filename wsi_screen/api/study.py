"""Measure the tool on cases whose diagnoses are known, and learn from them."""

import json
import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from wsi_screen import __version__
from wsi_screen.api.requery import requery
from wsi_screen.api.tables import member_of
from wsi_screen.cohort.diagnosed import Case, LeftOut, match_cases
from wsi_screen.cohort.folders import SlideFolder, slide_folders
from wsi_screen.cohort.tasks import Progress, Silence
from wsi_screen.diagnoses import negatives_among, read_diagnoses
from wsi_screen.errors import UsageError, WsiScreenError
from wsi_screen.files import atomic, file_name, write_text, writing_to
from wsi_screen.heads.case import Inputs
from wsi_screen.options import DEFAULT_OUT, PathLike
from wsi_screen.outputs.cases import Member, case_report, model_of, pool
from wsi_screen.outputs.detections import write_table
from wsi_screen.outputs.report.study_page import study_page
from wsi_screen.outputs.summary import DISCLAIMER
from wsi_screen.paths import real_path
from wsi_screen.query.encoded import EncodedSlide
from wsi_screen.remote import to_write_in
from wsi_screen.study.bags import Bag
from wsi_screen.study.conduct import Outcome, Protocol, Specimen, conduct
from wsi_screen.study.controls import CONTROLS, SlideClues, clues_of
from wsi_screen.study.rows import Rows, inputs_of
from wsi_screen.study.summary import some
from wsi_screen.vocabulary.loading import load_vocabulary

log = logging.getLogger(__name__)

_FILES = {
    "report": "report.html",
    "cases": "cases.csv",
    "head": "head.safetensors",
    "summary": "summary.json",
}
_SAMPLED_ROWS, _FEWEST_SAMPLED, _MOST_SAMPLED = 150_000, 256, 2048
"""What is kept in memory to learn attention from: in all, and of one case."""


@dataclass(frozen=True)
class StudyResult:
    folder: Path
    summary: dict[str, Any] = field(repr=False)
    """The content of `summary.json`."""
    cases: list[dict[str, Any]] = field(repr=False)
    """The rows of `cases.csv`."""
    files: dict[str, Path] = field(repr=False)
    """`report`, `cases`, `summary` and, unless the cases were too few, `head`."""


def study(
    labels: PathLike,
    *,
    negative: str | Iterable[str] = (),
    domain: str | None = None,
    vocab: PathLike | None = None,
    table: str = "cells",
    embedding: str | None = None,
    sensitivity: float = 0.95,
    name: str = "study",
    out: PathLike = DEFAULT_OUT,
    progress: Progress | None = None,
) -> StudyResult:
    """Compare the results in `out` with diagnoses. The arguments are those of `wsi-screen study`."""
    if not 0 < sensitivity < 1:
        raise UsageError(f"--sensitivity {sensitivity:g} is out of range. Give a share such as 0.95.")
    labels, out, watcher = Path(labels), real_path(to_write_in(out)), progress or Silence()
    folder = out / "studies" / file_name(name)
    if real_path(labels) in (folder / file for file in _FILES.values()):
        raise UsageError(f"{labels}: the study would be written over it. Move it, or give --name.")
    rows = read_diagnoses(labels)
    named = [negative] if isinstance(negative, str) else negative
    negatives = negatives_among({row.diagnosis for row in rows}, named)
    if not (folders := slide_folders(out)):
        raise UsageError(f"{out}: there are no results here. Make them with `wsi-screen run`, or give --out.")
    cases, left_out = match_cases(rows, labels.absolute().parent, folders)
    _refuse_none(cases, left_out, labels)
    results = _results_name(cases, domain, vocab, out, watcher)
    cases, members = _screened(cases, results, left_out)
    _refuse_none(cases, left_out, labels)
    inputs = _inputs(cases, table, embedding)
    specimens = list(_specimens(cases, members, inputs, left_out, watcher))
    _refuse_none(specimens, left_out, labels)
    for cause, names in _by_cause(left_out).items():
        log.warning("Left out, since %s: %s.", cause, some(names, 20))

    first = members[cases[0].slides[0].name].result.summary
    outcome = conduct(
        specimens, Protocol(name, inputs, negatives, first["vocabulary"]["domain"], sensitivity)
    )
    outcome.summary |= {
        "ranked_by": "priority" if "priority" in first else "top_score",
        "left_out": list(map(asdict, left_out)),
        "provenance": {"version": __version__, "vocabulary": results, "model": first["provenance"]["model"]},
        "notice": DISCLAIMER,
    }
    links = {case.name: _reports(case, members, out, results) for case in cases}
    stores = {slide.name: slide.store for case in cases for slide in case.slides}
    page = study_page(outcome.summary, outcome.cases, outcome.evidence, CONTROLS, links, stores)
    return StudyResult(folder, outcome.summary, outcome.cases, _write(folder, outcome, page))


def _refuse_none(cases: Sequence[object], left_out: Sequence[LeftOut], labels: Path) -> None:
    if not cases:
        causes = [f"{names[0]}: {cause}" for cause, names in _by_cause(left_out).items()]
        raise UsageError("\n  ".join([f"{labels}: no case has both a diagnosis and results.", *causes[:5]]))


def _by_cause(left_out: Sequence[LeftOut]) -> dict[str, list[str]]:
    names = defaultdict(list)
    for entry in left_out:
        names[entry.cause.rstrip(".")].append(entry.name)
    return names


def _results_name(
    cases: Sequence[Case], domain: str | None, vocab: PathLike | None, out: Path, progress: Progress
) -> str:
    """Which stored results to measure. Those that a given vocabulary lacks, or has outdated, are made."""
    slides = [slide for case in cases for slide in case.slides]
    if not (domain or vocab):
        names = {slide.record.last_run or next(iter(slide.summaries), "") for slide in slides} - {""}
        if len(names) > 1:
            raise UsageError(f"The slides were screened as {some(sorted(names))}. Give --domain or --vocab.")
        return next(iter(names), "")
    name = file_name(load_vocabulary(vocab, domain).name)
    edited = Path(vocab).stat().st_mtime if vocab and Path(vocab).is_file() else 0

    def is_current(slide: SlideFolder) -> bool:
        summary = slide.summaries.get(name)
        is_old = not summary or ("priority" in summary and "priority_evidence" not in summary)
        return not is_old and (slide.path / f"{name}.json").stat().st_mtime >= edited

    if stale := [slide.path for slide in slides if not slide.lack and not is_current(slide)]:
        log.info("Scoring %d slide(s) with %s first.", len(stale), name)
        requery(stale, vocab=vocab, domain=domain, out=out, progress=progress)
    return name


def _screened(
    cases: Sequence[Case], results: str, left_out: list[LeftOut]
) -> tuple[list[Case], dict[str, Member]]:
    """The cases with just their slides that have results, and those results by slide."""
    members = {}
    for slide in (slide for case in cases for slide in case.slides):
        member = member_of(SlideFolder(slide.path), results)
        if cause := member.result.error or slide.lack:
            left_out.append(LeftOut(slide.name, f"it has no results. {cause}"))
        else:
            members[slide.name] = member
    models = {model_of(member.result.summary): name for name, member in members.items()}
    if len(models) > 1:
        raise UsageError(
            f"{some([*models.values()])} were screened with different models, whose scores do not compare. "
            "Screen all the slides with one, or leave some out of the table."
        )
    kept = [replace(case, slides=tuple(s for s in case.slides if s.name in members)) for case in cases]
    return [case for case in kept if case.slides], members


def _inputs(cases: Sequence[Case], table: str, embedding: str | None) -> Inputs | None:
    """Those of the first store that has the table and the embedding."""
    failures = []
    for slide in (slide for case in cases for slide in case.slides):
        try:
            encoded = EncodedSlide(slide.store)
            return (
                None if table == "cells" and not encoded.has(table) else inputs_of(encoded, table, embedding)
            )
        except WsiScreenError as failure:
            failures.append(failure)
    raise failures[0]


def _specimens(
    cases: Sequence[Case],
    members: dict[str, Member],
    inputs: Inputs | None,
    left_out: list[LeftOut],
    progress: Progress,
) -> Iterator[Specimen]:
    room = min(max(_SAMPLED_ROWS // len(cases), _FEWEST_SAMPLED), _MOST_SAMPLED)
    progress.begin("cases", len(cases))
    for case in cases:
        try:
            pooled = pool([members[slide.name] for slide in case.slides])
            if pooled.result.error:
                raise UsageError(pooled.result.error)
            about = {key: getattr(case, key) for key in ("name", "diagnosis", "patient", "site", "split")}
            read = _read(case, inputs, room) if inputs else {"bag": None, "clues": {}, "rows": None}
            yield Specimen(priority=_rank(pooled), fingerprints=pooled.fingerprints, **about, **read)
        except WsiScreenError as failure:
            left_out.append(LeftOut(case.name, f"it cannot be used. {failure}"))
        progress.advance("cases", 1)
    progress.end("cases")


def _rank(case: Member) -> float | None:
    """What orders the cohort: a model that gives no priority has its top score."""
    summary = case.result.summary
    scores = [entry["top_score"] or 0 for entry in summary["classes"] if entry["role"] == "abnormal"]
    return summary.get("priority", max(scores, default=0))


def _read(case: Case, inputs: Inputs, room: int) -> dict[str, Any]:
    """A large case is read again when it is judged. Only a sample of it stays in memory."""
    parts, clues = [], []
    for slide in case.slides:
        parts.append(Rows.read(slide.name, encoded := EncodedSlide(slide.store), inputs))
        clues.append(SlideClues.read(encoded, parts[-1], inputs, len(case.slides)))
    rows = Rows.joined(parts)
    return {
        "bag": Bag.of(rows.features, "atypia" in inputs.columns, room) if len(rows) else None,
        "clues": clues_of(clues),
        "rows": (lambda: rows) if len(rows) <= room else partial(_read_again, case, inputs),
    }


def _read_again(case: Case, inputs: Inputs) -> Rows:
    return Rows.joined([Rows.read(slide.name, EncodedSlide(slide.store), inputs) for slide in case.slides])


def _reports(case: Case, members: dict[str, Member], out: Path, results: str) -> dict[str, Path]:
    """From `out`: the case's report if it was screened as a case, and otherwise those of its slides."""
    recorded = {slide.record.case for slide in case.slides}
    if (
        len(recorded) == 1
        and (name := recorded.pop())
        and (report := case_report(out, name, results)).exists()
    ):
        return {case.name: report.relative_to(out)}
    reports = {slide.name: members[slide.name].result.files.get("report") for slide in case.slides}
    return {name: Path(name, report.name) for name, report in reports.items() if report}


def _write(folder: Path, outcome: Outcome, page: str) -> dict[str, Path]:
    files = {kind: folder / file for kind, file in _FILES.items()}
    if outcome.head:
        outcome.head.save(files["head"])
    else:  # an earlier study's head must not lie beside figures that are not its own
        with writing_to(folder), suppress(FileNotFoundError):
            files.pop("head").unlink()
    columns = list(dict.fromkeys(column for row in outcome.cases for column in row))
    with atomic(files["cases"]) as scratch:
        write_table(scratch, [columns, *([row.get(column) for column in columns] for row in outcome.cases)])
    write_text(files["report"], page)
    write_text(files["summary"], json.dumps(outcome.summary, indent=2) + "\n")
    return files
