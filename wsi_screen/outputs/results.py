"""Score one store and write its result files."""

import json
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from wsi_screen.files import atomic, writing_to
from wsi_screen.networks.runtime.choice import resolve_device
from wsi_screen.options import OutputSettings
from wsi_screen.outputs import detections
from wsi_screen.outputs.files import VOCABULARY_SUFFIX, ResultFiles
from wsi_screen.outputs.qupath_objects import write_cells, write_groups, write_reviewed
from wsi_screen.outputs.shortlist import shortlist
from wsi_screen.outputs.summary import summarise
from wsi_screen.query.encoded import EncodedSlide
from wsi_screen.query.findings import find
from wsi_screen.query.scoring import Scorer
from wsi_screen.remote import remember
from wsi_screen.review.journal import Journal
from wsi_screen.review.result import reviewed
from wsi_screen.vocabulary.lessons import unnamed
from wsi_screen.vocabulary.writing import to_yaml

if TYPE_CHECKING:
    from wsi_screen.extract.plan import Job

SLOW_IMPORT_CELLS = 50_000


@dataclass(frozen=True)
class SlideResult:
    """What became of one slide."""

    name: str
    folder: Path
    error: str | None = None
    """Why it failed, and what to do. None if it did not."""
    summary: dict[str, Any] = field(default_factory=dict, repr=False)
    """The content of the summary file."""
    files: dict[str, Path] = field(default_factory=dict, repr=False)
    """`geojson`, `top_geojson`, `csv`, `summary`, `vocabulary`, and perhaps `report`, `groups_geojson`,
    `groups_csv` and `reviewed_geojson`."""

    @property
    def counts(self) -> dict[str, int]:
        """Without the classes that were not screened for, which have no count."""
        return {c["name"]: c["count"] for c in self.summary.get("classes", []) if c["count"] is not None}


def write_results_of(
    job: "Job", scorer: Scorer, files: ResultFiles, settings: OutputSettings, encode_s: float
) -> SlideResult:
    """A dense model is scored where it ran. The others have too few regions to be worth the copying."""
    remember(job.slide)  # for the report's pictures, since the store keeps no password
    if scorer.head.spec.is_dense and (device := resolve_device(job.compute.device)) != "cpu":
        scorer = scorer.on(device)
    return write_results(job.store, scorer, files, settings, encode_s)


def write_results(
    store: Path,
    scorer: Scorer,
    files: ResultFiles,
    settings: OutputSettings,
    encode_s: float = 0.0,
    *,
    opener: Callable[[Path], EncodedSlide] = EncodedSlide,
    prediction: dict[str, Any] | None = None,
) -> SlideResult:
    started = time.monotonic()
    files.refuse_if_foreign()
    findings = find(opener(store), scorer, settings.min_score)
    scored = time.monotonic()
    summary, picks = summarise(findings, uncropped=settings.uncropped), shortlist(findings)
    review = reviewed(findings, Journal(files.folder.parent))
    summary["review"] = review.summary()
    if prediction:
        summary["prediction"] = prediction
    offset = findings.encoded.offset_px(settings.uncropped)
    paths = {
        "summary": files.path(".json"),
        "geojson": files.path(".geojson.gz" if settings.gzip else ".geojson"),
        "top_geojson": files.path(".top.geojson"),
        "csv": files.path(".csv"),
        "vocabulary": files.path(VOCABULARY_SUFFIX),
    } | ({"report": files.path(".html")} if settings.report else {})
    if findings.has_groups:
        paths |= {"groups_geojson": files.path(".groups.geojson"), "groups_csv": files.path(".groups.csv")}
    if review.is_reviewed:
        paths["reviewed_geojson"] = files.path(".reviewed.geojson")
    # Nothing replaces an earlier result until every file is written. A stack then unwinds backwards.
    with ExitStack() as stack:
        order = sorted(paths, key=lambda kind: -list(files.every()).index(paths[kind]))
        scratch = {kind: stack.enter_context(atomic(paths[kind])) for kind in order}
        counted, best = np.flatnonzero(findings.classified), [p.row for p in picks if not p.is_near_miss]
        write_cells(scratch["geojson"], findings, counted, offset, compress=settings.gzip)
        detections.write_csv(scratch["csv"], findings, offset)
        write_cells(scratch["top_geojson"], findings, np.array(best, int), offset, ranked=True)
        if "groups_geojson" in paths:
            write_groups(scratch["groups_geojson"], findings, offset)
            detections.write_groups_csv(scratch["groups_csv"], findings, offset)
        if review.is_reviewed:
            write_reviewed(scratch["reviewed_geojson"], findings, review, offset)
        shareable = replace(scorer.vocabulary, lessons=unnamed(scorer.vocabulary.lessons))
        scratch["vocabulary"].write_text(to_yaml(shareable), encoding="utf-8")
        written = time.monotonic()
        if settings.report:
            from wsi_screen.outputs.report.figures import ReportedSlide
            from wsi_screen.outputs.report.report_page import slide_report

            reported = ReportedSlide(files.folder.name, findings, summary, review)
            page, summary["report_has_pictures"] = slide_report(reported)
            scratch["report"].write_text(page, encoding="utf-8", errors="replace")
        spans = {
            "encode": encode_s,
            "score": scored - started,
            "write": written - scored,
            "report": time.monotonic() - written,
        }
        summary["timings_s"] = {step: round(seconds, 3) for step, seconds in spans.items()}
        scratch["summary"].write_text(json.dumps(summary, indent=2) + "\n", encoding="utf-8")
        with writing_to(files.folder):
            for stale in files.every():
                if stale == paths["summary"] or stale not in (*paths.values(), files.path(".html")):
                    stale.unlink(missing_ok=True)
    return SlideResult(files.folder.name, files.folder, None, summary, paths)
