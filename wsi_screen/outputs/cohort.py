"""Many slides side by side: a table, and a page that ranks them."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

from wsi_screen.files import atomic, write_text
from wsi_screen.outputs.detections import write_table
from wsi_screen.outputs.report.pages import render
from wsi_screen.outputs.results import SlideResult

_AREAS = ("screened", "blurred", "blank", "unreadable")


def cohort_files(out: Path, name: str) -> tuple[Path, Path]:
    return out / f"{name}.cohort.csv", out / f"{name}.cohort.html"


def write_cohort(out: Path, name: str, results: Sequence[SlideResult]) -> None:
    """Failed slides come first: a slide that was not screened must not pass for an unremarkable one."""
    ranked = sorted(
        results, key=lambda r: (r.error is None, -_most_suspicious(r).get("top_score", 0), r.name)
    )
    names = list(dict.fromkeys(name for result in results for name in result.counts))
    rows: list[Sequence[object]] = [
        ["slide", "status", "message", "model", *(f"{area}_mm2" for area in _AREAS)]
        + ["top_class", "top_score", "top_trust"]
        + [f"{column}:{name}" for column in ("count", "top_score") for name in names]
    ]
    for result in ranked:
        summary, top = result.summary, _most_suspicious(result)
        classes = {entry["name"]: entry for entry in summary.get("classes", [])}
        rows.append(
            [result.name, "failed" if result.error else "done", result.error or " ".join(summary["warnings"])]
            + [summary.get("provenance", {}).get("model", "")]
            + [summary.get("area_mm2", {}).get(area, "") for area in _AREAS]
            + [top.get(key, "") for key in ("name", "top_score", "trust")]
            + [classes.get(name, {}).get(column, "") for column in ("count", "top_score") for name in names]
        )
    table, page = cohort_files(out, name)
    with atomic(table) as scratch:
        write_table(scratch, rows)
    slides = [
        {
            "result": result,
            "top": _most_suspicious(result),
            "flagged": [
                c for c in result.summary.get("classes", []) if c["role"] == "abnormal" and c["count"]
            ],
            "link": quote(f"./{result.name}/{result.files['report'].name}")
            if "report" in result.files
            else None,
        }
        for result in ranked
    ]
    write_text(page, render("cohort.html", title=f"{name}: {len(results)} slides", slides=slides))


def _most_suspicious(result: SlideResult) -> dict[str, Any]:
    abnormal = [entry for entry in result.summary.get("classes", []) if entry["role"] == "abnormal"]
    return max(abnormal, key=lambda entry: entry["top_score"], default={})
