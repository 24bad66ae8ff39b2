"""What `run`, `requery` and `search` have in common."""

import logging
import threading
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

from wsi_screen.api.tables import MIXED, update_tables
from wsi_screen.cohort.folders import SlideFolder
from wsi_screen.cohort.tasks import Runner
from wsi_screen.errors import UsageError
from wsi_screen.options import PathLike, Paths
from wsi_screen.outputs.files import ResultFiles
from wsi_screen.outputs.results import SLOW_IMPORT_CELLS, SlideResult
from wsi_screen.paths import real_path
from wsi_screen.query.encoded import EncodedSlide
from wsi_screen.query.notices import notices
from wsi_screen.query.scoring import Scorer
from wsi_screen.remote import as_path
from wsi_screen.vocabulary.schema import Vocabulary

log = logging.getLogger(__name__)


def as_paths(paths: Paths) -> list[Path]:
    return (
        [as_path(paths)]
        if isinstance(paths, str) or not isinstance(paths, Iterable)
        else list(map(as_path, paths))
    )


def check_min_score(min_score: float | None) -> None:
    if min_score is not None and not 0 <= min_score <= 1:
        raise UsageError(f"--min-score {min_score:g} is not a score. Give a number from 0 to 1.")


def refuse_to_overwrite(inputs: Iterable[PathLike | None], results: Iterable[ResultFiles]) -> None:
    given = {real_path(as_path(path)) for path in inputs if path}
    for path in (path for files in results for path in files.every()):
        if any(path.name == source.name for source in given) and path.resolve() in given:
            raise UsageError(f"{path}: a result would be written over this input. Move it, or give --name.")


def runner_for(
    workers: int | None = None,
    scheduler: str | None = None,
    slurm: Mapping[str, Any] | None = None,
    device: str = "cpu",
    wait_minutes: float | None = None,
) -> AbstractContextManager[Runner]:
    if workers is not None and (scheduler or workers < 1):
        raise UsageError("Give either --workers, of at least 1, or --scheduler.")
    if not (scheduler or slurm) and (workers or 1) == 1:
        return nullcontext(Runner())
    from wsi_screen.cohort.connecting import connect

    return connect(workers, scheduler, slurm, device, wait_minutes)


class Scorers:
    """A vocabulary is embedded once for each model, however many slides there are."""

    def __init__(self) -> None:
        self._made: dict[tuple[object, ...], Scorer] = {}
        self._lock = threading.Lock()

    def get(self, encoded: EncodedSlide, vocabulary: Vocabulary) -> Scorer:
        key = (encoded.head.identity, id(vocabulary))
        with self._lock:
            if key not in self._made:
                self._made[key] = Scorer(encoded.head, vocabulary)
                for notice in notices(self._made[key]):
                    log.warning("%s", notice)
        return self._made[key]


def announce(result: SlideResult) -> SlideResult:
    """Tell of a slide's troubles as soon as it ends."""
    if result.error:
        log.error("%s failed. %s", result.name, result.error)
        return result
    for warning in result.summary["warnings"]:
        log.warning("%s: %s", result.name, warning)
    if result.summary.get("report_has_pictures") is False:
        log.warning(
            "%s: the slide file is gone or has changed, so the report has no cell pictures.", result.name
        )
    if (count := result.summary["cells"]) > SLOW_IMPORT_CELLS:
        top = result.files["top_geojson"].name
        log.info("%s: QuPath will be slow to import %s cells. Start with %s.", result.name, f"{count:,}", top)
    return result


def conclude(
    out: Path, name: str, results: Sequence[SlideResult], *, is_cohort: bool, report: bool
) -> list[SlideResult]:
    """Renew what spans slides: the reports of their cases, and the cohort's tables."""
    in_cases = defaultdict(list)
    for result in results:
        if (record := SlideFolder(result.folder).record).case:
            in_cases[(name == MIXED and record.last_run) or name].append(result.name)
    for results_name, slides in in_cases.items():
        from wsi_screen.api.reports import renew_case_reports

        renew_case_reports(out, results_name, slides, report=report)
    unreported = [
        r.files["summary"].with_suffix(".html") for r in results if r.files and "report" not in r.files
    ]
    if kept := [report for report in unreported if report.exists()]:
        log.warning(
            "%s%s: kept, though it shows an earlier scoring. Leave out --no-report to renew it.",
            *(kept[0], f" and {len(kept) - 1} more" if len(kept) > 1 else ""),
        )
    if files := update_tables(out, name, results, is_cohort=is_cohort):
        log.info("Cohort table: %s\nCohort page:  %s", *files)
        if in_cases:
            log.info("Cases:        %s", out / f"{name}.cases.csv")
    return list(results)
