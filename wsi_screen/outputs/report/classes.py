"""The classes as a page lists them, each with how far it can be trusted."""

from typing import Any

from wsi_screen.outputs.report.measures import criterion_in_words
from wsi_screen.outputs.shortlist import review_order
from wsi_screen.query.findings import Findings
from wsi_screen.query.rules import Rules
from wsi_screen.vocabulary.schema import FLAGGED_ROLES

TRUST_MEANING = {
    "trained": "The model learned this class from labelled cells of this specimen type.",
    "transferred": "The model learned this class on another specimen type. It is not validated on this one.",
    "examples": "Taught by cells that you classified, and as good as they are typical. Not calibrated.",
    "criteria": "Decided by stated measurements, and as good as the outlines that they are taken from.",
    "text-only": (
        "The model has never seen this class. This is a ranking to look through, not a count to believe."
    ),
}
_QUOTED = 4


def class_entries(findings: Findings, summary: dict[str, Any]) -> list[dict[str, Any]]:
    """In the order of review. `count` is None for a class that was not screened for."""
    entries = []
    for index, entry in zip(review_order(findings), summary["classes"], strict=True):
        cell_class = findings.scorer.classes[index]
        entries.append(
            {
                "index": index,
                "name": cell_class.name,
                "role": cell_class.role,
                "isFlagged": cell_class.role in FLAGGED_ROLES,
                "color": cell_class.hex_color,
                "rgb": cell_class.rgb,
                "trust": entry["trust"],
                "count": entry["count"],
                "meaning": _meaning(entry, index, findings.scorer.rules),
            }
        )
    return entries


def _meaning(entry: dict[str, Any], index: int, rules: Rules) -> str:
    if entry["not_screened"]:
        return f"Not screened for: {entry['not_screened']}."
    if index == rules.unexplained:
        return "Atypical cells that no abnormal class takes. They are found without any vocabulary."
    sentences = [TRUST_MEANING[entry["trust"]]]
    if entry["where"]:
        criteria = ", ".join(map(criterion_in_words, rules.where[index]))
        sentences.append(f"It takes only what was measured and meets {criteria}.")
    if rules.lacking[index]:
        sentences.append("Its criteria are not applied, since this model does not make those measurements.")
    if unread := [f"“{text}”" for text in entry["unread"]]:
        more = f" and {len(unread) - _QUOTED} more" if len(unread) > _QUOTED else ""
        sentences.append(f"The model cannot read {', '.join(unread[:_QUOTED])}{more}.")
    return " ".join(sentences)
