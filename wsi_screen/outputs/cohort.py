"""Many slides side by side: a table, and a page that ranks them."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

from wsi_screen.files import atomic, write_text
from wsi_screen.outputs.detections import write_table
from wsi_screen.outputs.results import SlideResult

TABLE_SUFFIX = ".cohort.csv"
_AREAS = ("screened", "blurred", "blank", "unreadable")


@dataclass(frozen=True)
class Member:
    """One slide of a cohort."""

    result: SlideResult
    remarks: Sequence[str] = ()
    """What its summary cannot know, such as that its store has since gone."""
    was_asked: bool = True
    """False for a slide that has only been scored with other vocabularies. `result.error` says so."""


def cohort_files(out: Path, name: str) -> tuple[Path, Path]:
    return out / f"{name}{TABLE_SUFFIX}", out / f"{name}.cohort.html"


def write_cohort(out: Path, name: str, members: Sequence[Member]) -> None:
    from wsi_screen.outputs.report.cohort_page import cohort_page

    slides, (table, page) = rank(members), cohort_files(out, name)
    has_priority = any("priority" in member.result.summary for member in members)
    classes = list(dict.fromkeys(c["name"] for m in members for c in m.result.summary.get("classes", [])))
    with atomic(table) as scratch:
        write_table(scratch, _rows(slides, classes, has_priority))
    models = list(dict.fromkeys(slide["model"] for slide in slides if slide["model"]))
    write_text(page, cohort_page(name, slides, models, "priority" if has_priority else "top_score"))


def rank(members: Sequence[Member]) -> list[dict[str, Any]]:
    """Failed slides come first: a slide that was not screened must not pass for an unremarkable one.

    Two models' scores do not compare, so each model's slides are ranked apart. The model with the fewest
    comes first, where an odd slide is seen and not buried under a thousand others.
    """
    labels = _model_labels([member.result for member in members])
    slides = [_describe(member, labels) for member in members]
    sizes = Counter(slide["model"] for slide in slides)
    return sorted(
        slides,
        key=lambda slide: (
            ("failed", "done", "not scored").index(slide["status"]),
            sizes[slide["model"]],
            slide["model"],
            slide["priority"] is None,
            -(slide["priority"] or 0),
            -slide["top"].get("top_score", 0),
            slide["result"].name,
        ),
    )


def _model_labels(results: Sequence[SlideResult]) -> dict[str, str]:
    """By the weights' hash. A name alone would hide that two slides were scored by different weights."""
    hashes = defaultdict(set)
    for provenance in (result.summary["provenance"] for result in results if result.summary):
        hashes[provenance["model"]].add(provenance["model_sha256"])
    return {
        sha256: f"{name} ({sha256[:8]})" if len(same_name) > 1 else name
        for name, same_name in hashes.items()
        for sha256 in same_name
    }


def _describe(member: Member, models: dict[str, str]) -> dict[str, Any]:
    result, summary = member.result, member.result.summary
    abnormal = [entry for entry in summary.get("classes", []) if entry["role"] == "abnormal"]
    abnormal = [entry for entry in abnormal if entry["count"] is not None]  # None: it is not screened for
    report = result.files.get("report")
    return {
        "result": result,
        "status": "done" if not result.error else "failed" if member.was_asked else "not scored",
        "model": models[summary["provenance"]["model_sha256"]] if summary else "",
        "priority": summary.get("priority"),
        "top": max(abnormal, key=lambda entry: entry["top_score"], default={}),
        "flagged": [entry for entry in abnormal if entry["count"]],
        "notes": [*summary.get("warnings", []), *member.remarks],
        "link": report and quote(f"./{result.name}/{report.name}", errors="surrogateescape"),
    }


def _rows(slides: list[dict[str, Any]], classes: list[str], has_priority: bool) -> list[Sequence[object]]:
    per_class = [(column, name) for column in ("count", "top_score") for name in classes]
    rows: list[Sequence[object]] = [
        ["slide", "status", "message", "model", *(f"{area}_mm2" for area in _AREAS)]
        + ["top_class", "top_score", "top_trust", *(f"{column}:{name}" for column, name in per_class)]
        + ["priority"] * has_priority
    ]
    for slide in slides:
        result = slide["result"]
        entries = {entry["name"]: entry for entry in result.summary.get("classes", [])}
        row = (
            [result.name, slide["status"], result.error or " ".join(slide["notes"]), slide["model"]]
            + [result.summary.get("area_mm2", {}).get(area) for area in _AREAS]
            + [slide["top"].get(key) for key in ("name", "top_score", "trust")]
            + [entries.get(name, {}).get(column) for column, name in per_class]
            + [slide["priority"]] * has_priority
        )
        rows.append(["" if cell is None else cell for cell in row])
    return rows
