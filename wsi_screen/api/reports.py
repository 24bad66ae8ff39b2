"""The report of each case, made from its slides' stores and the journal."""

import logging
from collections.abc import Collection
from pathlib import Path

from wsi_screen.api.tables import member_of
from wsi_screen.cohort.folders import SlideFolder, slide_folders
from wsi_screen.cohort.tasks import cause_of
from wsi_screen.diagnoses import name_key
from wsi_screen.files import read_text, write_text, writing_to
from wsi_screen.outputs.cases import Member, case_report, cases_of
from wsi_screen.outputs.files import VOCABULARY_SUFFIX
from wsi_screen.query.embedded import open_encoded
from wsi_screen.query.findings import find
from wsi_screen.query.scoring import Scorer
from wsi_screen.review.journal import Journal
from wsi_screen.review.result import reviewed
from wsi_screen.vocabulary.loading import from_yaml
from wsi_screen.vocabulary.schema import MAX_FILE_MB

log = logging.getLogger(__name__)


def renew_case_reports(out: Path, name: str, slides: Collection[str], *, report: bool = True) -> None:
    """For the cases of these slides. A report that cannot be renewed is removed, since it would mislead."""
    folders = [folder for folder in slide_folders(out) if folder.record.case]
    touched = {name_key(folder.record.case or "") for folder in folders if folder.name in slides}
    members = [member_of(f, name) for f in folders if name_key(f.record.case or "") in touched]
    for case in cases_of(members):
        path = case_report(out, case.result.name, name)
        try:
            if report and not case.result.error:
                write_text(path, _page(case, name, Journal(out)))
                continue
        except Exception as failure:
            log.warning("The case %s has no report. %s", case.result.name, cause_of(failure))
        with writing_to(path):
            path.unlink(missing_ok=True)


def _page(case: Member, name: str, journal: Journal) -> str:
    from wsi_screen.outputs.report.figures import ReportedSlide
    from wsi_screen.outputs.report.report_page import case_report_page

    slides, scorers = [], dict[tuple[str, str], Scorer]()
    for result in (member.result for member in case.slides if not member.result.error):
        yaml = read_text(result.folder / f"{name}{VOCABULARY_SUFFIX}", max_mb=MAX_FILE_MB)
        vocabulary = from_yaml(yaml, result.summary["vocabulary"]["name"])
        view = result.summary["provenance"].get("embedding") or {}
        store, table = SlideFolder(result.folder).store, view.get("table", "cells")
        encoded = open_encoded(store, table, view.get("name"), taught_with=vocabulary.taught_with)
        if (key := (encoded.head.identity, yaml)) not in scorers:
            scorers[key] = Scorer(encoded.head, vocabulary)
        findings = find(encoded, scorers[key], result.summary["min_score"])
        slides.append(ReportedSlide(result.name, findings, result.summary, reviewed(findings, journal)))
    conclusion = journal.conclusion(case.fingerprints)
    return case_report_page(case.result.name, slides, case.result.summary, conclusion, case.remarks)
