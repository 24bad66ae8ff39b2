"""Score one store and write its result files."""

import json
import time
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from wsi_screen.files import atomic, writing_to
from wsi_screen.options import OutputSettings
from wsi_screen.outputs import detections
from wsi_screen.outputs.files import ResultFiles
from wsi_screen.outputs.shortlist import Pick, shortlist
from wsi_screen.outputs.summary import summarise
from wsi_screen.query.encoded import EncodedSlide
from wsi_screen.query.findings import Findings, find
from wsi_screen.query.scoring import Scorer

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
    """`geojson`, `top_geojson`, `csv`, `summary` and, unless it was turned off, `report`."""

    @property
    def counts(self) -> dict[str, int]:
        return {entry["name"]: entry["count"] for entry in self.summary.get("classes", [])}


def write_results(
    store: Path, scorer: Scorer, files: ResultFiles, settings: OutputSettings, encode_s: float = 0.0
) -> SlideResult:
    started = time.monotonic()
    findings = find(EncodedSlide(store), scorer, settings.min_score)
    scored = time.monotonic()
    summary, picks = summarise(findings, uncropped=settings.uncropped), shortlist(findings)
    offset = findings.encoded.offset_px(settings.uncropped)
    paths = {
        "summary": files.path(".json"),
        "geojson": files.path(".geojson.gz" if settings.gzip else ".geojson"),
        "top_geojson": files.path(".top.geojson"),
        "csv": files.path(".csv"),
    } | ({"report": files.path(".html")} if settings.report else {})
    # Nothing replaces an earlier result until every file is written. The summary then moves last.
    with ExitStack() as stack:
        scratch = {kind: stack.enter_context(atomic(path)) for kind, path in paths.items()}
        detections.write_geojson(scratch["geojson"], findings, offset, compress=settings.gzip)
        detections.write_csv(scratch["csv"], findings, offset)
        _write_top_cells(scratch["top_geojson"], findings, picks, offset)
        written = time.monotonic()
        if settings.report:
            from wsi_screen.outputs.report.slide_page import slide_page

            page, summary["report_has_pictures"] = slide_page(findings, summary, picks, offset, files)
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


def _write_top_cells(path: Path, findings: Findings, picks: list[Pick], offset_px: np.ndarray) -> None:
    features, ranks = [], [0] * len(findings.scorer.classes)
    chosen = [pick for pick in picks if not pick.is_near_miss]
    cells = findings.cells[np.array([pick.row for pick in chosen], int)]
    for row, cell_id in enumerate(findings.encoded.cell_ids(cells.tile, cells.location)):
        ranks[index := cells.best[row]] += 1
        box = cells.box_px[row] + np.tile(offset_px, 2)
        measurements = {"Score": cells.score[row], "Rank": ranks[index]}
        features.append(
            detections.feature(cell_id, box, findings.scorer.classes[index], measurements, f"#{ranks[index]}")
        )
    detections.write_features(path, features)
