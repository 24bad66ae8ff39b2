"""Goes once its callers use `report_page.slide_report`."""

from typing import Any

from wsi_screen.outputs.files import ResultFiles
from wsi_screen.outputs.report.figures import ReportedSlide
from wsi_screen.outputs.report.report_page import slide_report
from wsi_screen.query.findings import Findings
from wsi_screen.review.journal import Journal
from wsi_screen.review.result import reviewed


def slide_page(
    findings: Findings, summary: dict[str, Any], picks: Any, offset_px: Any, files: ResultFiles, _: Any = None
) -> tuple[str, bool]:
    result = reviewed(findings, Journal(files.folder.parent))
    return slide_report(ReportedSlide(files.folder.name, findings, summary, result))
