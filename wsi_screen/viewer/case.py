"""What is reviewed and concluded as one: a slide, or all the slides of its case."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from wsi_screen.outputs.cases import Member, pool
from wsi_screen.outputs.report.alerts import alert, alerts_of
from wsi_screen.outputs.results import SlideResult
from wsi_screen.review.conclusions import Conclusion
from wsi_screen.review.journal import Journal
from wsi_screen.review.result import STATES
from wsi_screen.viewer.opened import Part, Scored


@dataclass(frozen=True)
class Case:
    name: str
    shown: Scored
    """The slide on screen."""
    slides: Sequence[Scored]
    failed: Sequence[SlideResult] = ()

    @property
    def fingerprints(self) -> list[str]:
        return [scored.slide.fingerprint for scored in self.slides]

    @cached_property
    def member(self) -> Member:
        done = (SlideResult(s.slide.name, s.slide.folder.path, None, s.summary) for s in self.slides)
        members = [Member(result, case=self.name) for result in (*done, *self.failed)]
        return pool(members) if len(members) > 1 else members[0]

    @property
    def summary(self) -> dict[str, Any]:
        """That of the slide on screen, if the slides cannot be pooled."""
        return self.member.result.summary or self.shown.summary

    @property
    def alerts(self) -> list[dict[str, Any]]:
        apart = [alert(error, is_grave=True)] if (error := self.member.result.error) else []
        return apart + alerts_of(self.summary, [*self.member.remarks, *self.summary["warnings"]])

    @property
    def counts(self) -> Counter[str]:
        """The model's, by class: cells and groups together."""
        counts = Counter[str]()
        for part in self.parts("groups", "cells"):
            names = [c.name for c in part.findings.scorer.classes]
            found = np.bincount(part.classes + 1, minlength=len(names) + 1)[1:].tolist()
            counts.update(dict(zip(names, found, strict=True)))
        return counts

    def parts(self, *kinds: str) -> list[Part]:
        return [scored.parts[kind] for kind in kinds for scored in self.slides if kind in scored.parts]


def standing_of(journal: Journal, fingerprints: Sequence[str]) -> dict[str, Any]:
    conclusion = journal.conclusion(fingerprints)
    return {"status": journal.status(fingerprints), "conclusion": conclusion and as_json(conclusion)}


def as_json(conclusion: Conclusion) -> dict[str, Any]:
    return conclusion._asdict() | {"isOutdated": conclusion.is_outdated}


def pooled_counts(reviews: Sequence[dict[str, Any]]) -> tuple[Counter[str], dict[str, Counter[str]]]:
    """From `Reviewed.summary` of each slide: the flags in each state, and each class's counts."""
    tally, classes = Counter(dict.fromkeys(STATES, 0)), defaultdict[str, Counter[str]](Counter)
    for review in reviews:
        tally.update(review["cells"])
        tally.update(review["groups"] or {})
        for entry in review["classes"]:
            groups = entry.get("groups") or Counter()
            confirmed = entry["confirmed"] + groups["confirmed"]
            classes[entry["name"]].update(count=entry["count"], groups=groups["count"], confirmed=confirmed)
    return tally, classes
