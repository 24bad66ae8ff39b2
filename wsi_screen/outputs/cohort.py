"""Many slides side by side: a table of them and one of their cases, and a page that ranks them."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

from wsi_screen.files import atomic, write_text, writing_to
from wsi_screen.outputs.cases import Member, case_report, cases_of, model_of
from wsi_screen.outputs.detections import write_table
from wsi_screen.outputs.results import SlideResult
from wsi_screen.review.conclusions import CONCLUDED
from wsi_screen.review.journal import Journal

TABLE_SUFFIX = ".cohort.csv"
CASES_SUFFIX = ".cases.csv"
_AREAS = ("screened", "blurred", "blank", "unreadable", "thick", "not_specimen")

Ranked = dict[str, Any]


def cohort_files(out: Path, name: str) -> tuple[Path, Path]:
    return out / f"{name}{TABLE_SUFFIX}", out / f"{name}.cohort.html"


def write_cohort(out: Path, name: str, members: Sequence[Member]) -> None:
    from wsi_screen.outputs.report.cohort_page import cohort_page

    (table, page), cases_table = cohort_files(out, name), out / f"{name}{CASES_SUFFIX}"
    slides, cases = rank(members), rank(cases_of(members))
    journal = Journal(out)
    for ranked in (*slides, *cases):
        ranked["review"] = journal.status(fingerprints := ranked["member"].fingerprints)
        ranked["conclusion"] = journal.conclusion(fingerprints) if ranked["review"] == CONCLUDED else None
    for case in cases:
        if case["member"].slides and (report := case_report(out, case["result"].name, name)).exists():
            case["link"] = link_to(report.relative_to(out))
    _write(table, [{"slide": slide["result"].name} | _row(slide) for slide in slides])
    if any(member.case for member in members):
        sizes = [{"case": c["result"].name, "slides": len(c["member"].slides) or 1} for c in cases]
        _write(cases_table, [size | _row(case) | size for size, case in zip(sizes, cases, strict=True)])
    elif cases_table.exists():
        with writing_to(cases_table):
            cases_table.unlink()
    write_text(page, cohort_page(name, cases, slides))


def rank(members: Sequence[Member]) -> list[Ranked]:
    """What failed, in whole or in part, comes first: it must not pass for unremarkable.

    Two models' scores do not compare, so each model's slides are ranked apart. The model with the fewest
    comes first, where an odd slide is seen and not buried under a thousand others.
    """
    labels = _model_labels([member.result for member in members])
    slides = [_describe(member, labels) for member in members]
    sizes = Counter(slide["model"] for slide in slides)
    return sorted(
        slides,
        key=lambda slide: (
            ("failed", "incomplete", "done", "not scored").index(slide["status"]),
            not slide["member"].is_withheld,
            sizes[slide["model"]],
            slide["model"],
            slide["priority"] is None,
            -(slide["priority"] or 0),
            -slide["top"].get("top_score", 0),
            slide["result"].name,
        ),
    )


def link_to(relative: Path) -> str:
    return quote(f"./{relative.as_posix()}", errors="surrogateescape")


def _model_labels(results: Sequence[SlideResult]) -> dict[str, str]:
    """By their hashes. A name alone would hide that two slides were scored by different weights."""
    hashes = defaultdict(set)
    for summary in (result.summary for result in results if result.summary):
        hashes[summary["provenance"]["model"]].add(model_of(summary))
    return {
        sha256: f"{name} ({sha256[:8]})" if len(same_name) > 1 else name
        for name, same_name in hashes.items()
        for sha256 in same_name
    }


def _describe(member: Member, models: dict[str, str]) -> Ranked:
    result, summary = member.result, member.result.summary
    abnormal = [entry for entry in summary.get("classes", []) if entry["role"] == "abnormal"]
    abnormal = [entry for entry in abnormal if entry["count"] is not None]  # None: it is not screened for
    report = result.files.get("report")
    return {
        "member": member,
        "result": result,
        "status": member.status,
        "model": models[model_of(summary)] if summary else "",
        "priority": summary.get("priority"),
        "top": max(abnormal, key=lambda entry: entry["top_score"], default={}),
        "flagged": [entry for entry in abnormal if entry["count"]],
        "notes": [*summary.get("warnings", []), *member.remarks],
        "link": report and link_to(Path(result.name, report.name)),
    }


def _row(ranked: Ranked) -> dict[str, object]:
    """A column that no row has is left out of the table."""
    result, summary = ranked["result"], ranked["result"].summary
    prediction = summary.get("prediction") or {}
    row = {
        "status": ranked["status"],
        "message": result.error or " ".join([*ranked["notes"], *prediction.get("cautions", [])]),
        "model": ranked["model"],
        **{f"{area}_mm2": summary.get("area_mm2", {}).get(area) for area in _AREAS},
        "top_class": ranked["top"].get("name"),
        "top_score": ranked["top"].get("top_score"),
        "top_trust": ranked["top"].get("trust"),
        "adequacy": (summary.get("adequacy") or {}).get("status"),
        "conclusion": ranked["conclusion"] and ranked["conclusion"].category,
        "review": ranked["review"],
    }
    for entry in summary.get("classes", []):
        row |= {f"{column}:{entry['name']}": entry[column] for column in ("count", "top_score")}
    if "priority" in summary:
        row["priority"] = summary["priority"]
    if ranked["member"].case:
        row["case"] = ranked["member"].case
    if prediction:
        row["predicted"] = prediction["predicted"]
        row |= {f"p:{name}": prediction["probabilities"].get(name) for name in prediction["diagnoses"]}
    return row


def _write(path: Path, rows: list[dict[str, object]]) -> None:
    """The columns of every table come first, then those of each of these kinds."""
    kinds = ["count:", "top_score:", "adequacy", "conclusion", "review", "priority", "predicted", "p:"]
    if rows and "slide" in rows[0]:
        kinds.append("case")
    columns = sorted(
        dict.fromkeys(column for row in rows for column in row),
        key=lambda column: next((place for place, kind in enumerate(kinds) if column.startswith(kind)), -1),
    )
    with atomic(path) as scratch:
        write_table(scratch, [columns, *([row.get(column) for column in columns] for row in rows)])
