"""Slides that share a case are one specimen. Its result is pooled from their summaries."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from wsi_screen.diagnoses import name_key
from wsi_screen.files import file_name
from wsi_screen.outputs.results import SlideResult
from wsi_screen.query.adequacy import pool_adequacy
from wsi_screen.query.priority import priority

Summary = dict[str, Any]


@dataclass(frozen=True)
class Member:
    """One slide of a cohort, or one case."""

    result: SlideResult
    remarks: Sequence[str] = ()
    """What its summary cannot know, such as that its store has since gone."""
    was_asked: bool = True
    """False for a slide that has only been scored with other vocabularies. `result.error` says so."""
    case: str | None = None
    slides: tuple["Member", ...] = ()
    """Of a case."""

    @property
    def status(self) -> str:
        if self.result.error:
            return "failed" if self.was_asked else "not scored"
        return (
            "incomplete" if any(slide.result.error or slide.is_withheld for slide in self.slides) else "done"
        )

    @property
    def is_withheld(self) -> bool:
        """Whether it was given no priority, as when none of it could be screened."""
        return self.result.summary.get("priority", 0) is None

    @property
    def fingerprints(self) -> list[str]:
        """Of the slides that have results. The journal knows them by these."""
        summaries = (slide.result.summary for slide in self.slides or [self])
        return [summary["provenance"]["slide_fingerprint"] for summary in summaries if summary]


def model_of(summary: Summary) -> str:
    """Scores rank together only if this is equal."""
    return summary["provenance"].get("model_identity") or summary["provenance"]["model_sha256"]


def case_report(out: Path, case: str, name: str) -> Path:
    return out / "cases" / file_name(case) / f"{name}.html"


def cases_of(members: Sequence[Member]) -> list[Member]:
    """A member for each case, and the slides that have no case as they are."""
    cases = defaultdict(list)
    for member in members:
        if member.case:
            cases[name_key(member.case)].append(member)
    return [*map(pool, cases.values()), *(member for member in members if not member.case)]


def pool(slides: Sequence[Member]) -> Member:
    slides = tuple(sorted(slides, key=lambda slide: slide.result.name))
    name = slides[0].case or slides[0].result.name
    folder = case_report(slides[0].result.folder.parent, name, "").parent
    done = {slide.result.name: slide.result.summary for slide in slides if not slide.result.error}
    lacking = [f"{s.result.name} was not screened: {s.result.error}" for s in slides if s.result.error]
    if error := _why_apart(done) if done else " ".join(lacking):
        was_asked = any(slide.was_asked for slide in slides)
        return Member(SlideResult(name, folder, error), (), was_asked, name, slides)
    remarks = [f"{slide.result.name}: {remark}" for slide in slides for remark in slide.remarks]
    summary = _pooled(done)
    if prediction := _prediction(slides):
        summary["prediction"] = prediction
    return Member(SlideResult(name, folder, None, summary), [*lacking, *remarks], True, name, slides)


def _why_apart(summaries: dict[str, Summary]) -> str | None:
    kinds = {(model_of(s), s["vocabulary"]["name"]): name for name, s in summaries.items()}
    if len(kinds) > 1:
        return (
            f"{' and '.join(kinds.values())} were scored with different models or vocabularies, so their "
            "cells cannot be pooled. Screen the slides of a case alike."
        )
    if stale := [name for name, s in summaries.items() if "priority" in s and "priority_evidence" not in s]:
        return f"{stale[0]} was scored by an earlier wsi-screen. `wsi-screen requery` renews it."
    return None


def _pooled(by_slide: dict[str, Summary]) -> Summary:
    summaries = list(by_slide.values())
    first, entries, warned = summaries[0], defaultdict(list), defaultdict(list)
    for name, summary in by_slide.items():
        for entry in summary["classes"]:
            entries[entry["name"]].append(entry)
        for warning in summary["warnings"]:
            warned[warning].append(name)
    pooled = {
        **{key: first[key] for key in ("vocabulary", "min_score", "min_score_is_calibrated", "notices")},
        **{key: sum(summary[key] for summary in summaries) for key in ("cells", "unclassified")},
        "provenance": {key: value for key, value in first["provenance"].items() if key.startswith("model")},
        "classes": list(map(_pooled_class, entries.values())),
        "adequacy": pool_adequacy([summary["adequacy"] for summary in summaries]),
        "area_mm2": {
            area: round(sum(summary["area_mm2"].get(area, 0) for summary in summaries), 6)
            for area in first["area_mm2"]
        },
        "warnings": [f"{_some(names)}: {warning}" for warning, names in warned.items()],
    }
    if "priority" in first:
        evidence = [value for summary in summaries for value in summary["priority_evidence"]]
        is_withheld = all(summary["priority"] is None for summary in summaries)
        pooled["priority"] = None if is_withheld else priority(evidence)
    return pooled


def _pooled_class(entries: list[Summary]) -> Summary:
    counts = [entry["count"] for entry in entries if entry["count"] is not None]
    best = max(entries, key=lambda entry: entry["top_score"] or 0)
    return best | {"count": sum(counts) if counts else None, "box_side_um_quartiles": None}


def _prediction(slides: Sequence[Member]) -> Summary | None:
    """None unless a head was applied to just these slides together."""
    predictions = [slide.result.summary.get("prediction") for slide in slides if not slide.result.error]
    if not (first := predictions[0]) or not first["case"]:
        return None
    is_current = all(other and other["case"] == first["case"] for other in predictions)
    if not is_current or len(first["case"]["slides"]) != len(predictions):
        return None
    return first | first["case"] | {"case": None}


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:3]) + (f" and {len(names) - 3} more" if len(names) > 3 else "")
