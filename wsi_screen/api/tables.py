"""The cohort tables of a results folder, made afresh from its slides' folders after every command."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from wsi_screen.cohort.folders import SlideFolder, slide_folders
from wsi_screen.files import locked, writing_to
from wsi_screen.outputs.cohort import TABLE_SUFFIX, Member, cohort_files, write_cohort
from wsi_screen.outputs.files import ResultFiles
from wsi_screen.outputs.results import SlideResult
from wsi_screen.summaries import read_summary

MIXED = "all"
"""The table of a run with several vocabularies. Each slide's row is that of its own last run."""


def update_tables(
    out: Path, name: str, results: Sequence[SlideResult] = (), *, is_cohort: bool
) -> list[Path]:
    """Write the table `name`, if there is a cohort, and renew the others. Returns the files of the first.

    The failures in `results` are added, since a slide's folder may have been what could not be written.
    """
    tables = _tables_in(out)
    if not (is_cohort or tables or len(slide_folders(out)) > 1):
        return []
    # Of two runs that end together, the later must see what the earlier did.
    with writing_to(out), locked(out / ".cohort.lock"):
        folders = slide_folders(out)
        for table in (name, *sorted(tables - {name})):
            members = {folder.name: member_of(folder, table) for folder in folders}
            if table == name:
                cases = {folder.name: folder.record.case for folder in folders}
                members |= {r.name: Member(r, case=cases.get(r.name)) for r in results if r.error}
            write_cohort(out, table, list(members.values()))
    return list(cohort_files(out, name))


def renew_tables(out: Path) -> None:
    """After a change to the review, whose state the tables show."""
    if tables := _tables_in(out):
        update_tables(out, min(tables), is_cohort=True)


def _tables_in(out: Path) -> set[str]:
    return {path.name.removesuffix(TABLE_SUFFIX) for path in out.glob(f"[!.]*{TABLE_SUFFIX}")}


def member_of(folder: SlideFolder, name: str) -> Member:
    """What a slide's folder says of the results called `name`."""
    return replace(_member_of(folder, name), case=folder.record.case)


def _member_of(folder: SlideFolder, name: str) -> Member:
    record = folder.record
    summary = read_summary(ResultFiles(folder.path, name).path(".json"))
    if name == MIXED and not summary and name not in record.failures:
        name = record.last_run or next(iter(folder.summaries), name)
        summary = folder.summaries.get(name)
    if error := record.failures.get(name) or (not summary and (folder.lack or record.run_error)):
        return Member(SlideResult(folder.name, folder.path, error))
    if not summary:
        words = f"It has no results for {name}. `wsi-screen requery` can add them."
        return Member(SlideResult(folder.name, folder.path, words), was_asked=False)
    remarks = []
    if record.run_error:
        remarks.append(f"These results may be out of date, since its last run failed: {record.run_error}")
    elif folder.lack:
        remarks.append(folder.lack)
    # A report that --no-report left in place is of an earlier scoring, and is not linked.
    report = ResultFiles(folder.path, name).path(".html")
    files = {"report": report} if "report_has_pictures" in summary and report.exists() else {}
    return Member(SlideResult(folder.name, folder.path, None, summary, files), remarks)
