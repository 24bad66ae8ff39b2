"""Learn from the decisions, and list or withdraw what has been learned."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from fastapi import APIRouter, Response

from wsi_screen.errors import UsageError, WsiScreenError
from wsi_screen.query.teach import learning
from wsi_screen.query.teach.decisions import Decision
from wsi_screen.viewer.listing import moved_rows
from wsi_screen.viewer.opened import OpenedSlide, Scored
from wsi_screen.viewer.routes.shared import Here, TheSlide, TheWorkspace, answer
from wsi_screen.viewer.workspace import Workspace
from wsi_screen.vocabulary.schema import Vocabulary

router = APIRouter()


class Withdrawal(Here):
    label: str


@router.post("/learn")
def learn(workspace: TheWorkspace, here: Here) -> Response:
    """From the decisions on every slide. Those that were undone or cleared since are unlearned."""
    before = workspace.scored(here.slide, here.vocab)
    slides, notes = _slides_with_decisions(workspace, before)
    histories = {cell: labels for slide in slides for cell, labels in workspace.histories(slide).items()}
    vocabulary = learning.withdraw(before.edition.vocabulary, histories)
    decisions = [
        Decision(label, cell)
        for cell, labels in histories.items()
        for label in learning.standing(labels, vocabulary)
    ]
    if decisions:
        encoded = {slide.name: slide.encoded for slide in slides}
        taught = learning.learn(vocabulary, decisions, encoded, before.findings.min_score)
        return _outcome(workspace, here, taught.vocabulary, taught.classes, notes + taught.notices)
    if vocabulary.lessons == before.edition.vocabulary.lessons:
        raise UsageError("There is nothing to learn from yet. Accept, reject or relabel some cells first.")
    return _outcome(workspace, here, vocabulary, [], notes)


@router.post("/withdraw")
def withdraw(workspace: TheWorkspace, given: Withdrawal) -> Response:
    vocabulary = workspace.scored(given.slide, given.vocab).edition.vocabulary
    cells = [cell for own in vocabulary.lessons for cell in own.decisions.get(given.label, ())]
    note = "Decisions made here are kept, and Learn would teach them again. Clear them to prevent that."
    return _outcome(workspace, given, learning.withdraw(vocabulary, cells), [], [note])


@router.get("/lessons")
def lessons(scored: TheSlide) -> Response:
    cells, slides = Counter[str](), Counter[str]()
    for own in scored.edition.vocabulary.lessons:
        cells.update({label: len(ids) for label, ids in own.decisions.items()})
        slides.update(own.decisions.keys())
    return answer([{"label": label, "cells": n, "slides": slides[label]} for label, n in cells.most_common()])


def _slides_with_decisions(workspace: Workspace, current: Scored) -> tuple[list[OpenedSlide], list[str]]:
    """Those that the same weights screened as the slide on screen, and words about the rest."""
    slides, notes, revisions = [], [], workspace.journal.revisions()
    for name, folder in workspace.folders.items():
        if folder.fingerprint not in revisions:
            continue
        try:
            slide = workspace.slide(name)
        except WsiScreenError as error:
            notes.append(f"The decisions on {name} are left out. {error}")
            continue
        if slide.encoded.head.sha256 == current.slide.encoded.head.sha256:
            slides.append(slide)
        else:
            notes.append(f"The decisions on {name} are left out: another model screened it.")
    return slides, notes


def _outcome(
    workspace: Workspace,
    here: Here,
    vocabulary: Vocabulary,
    reports: Sequence[learning.ClassReport],
    notes: list[str],
) -> Response:
    before = workspace.scored(here.slide, here.vocab)
    after = before.slide.scored(workspace.vocabularies.derive(before.edition, vocabulary))
    workspace.vocabularies.keep(after.edition)
    old, new = (
        {entry["name"]: entry["count"] or 0 for entry in s.summary["classes"]} for s in (before, after)
    )
    left_out = {report.name: _left_out(report) for report in reports}
    classes: list[dict[str, Any]] = [
        {
            "name": name,
            "before": old.get(name, 0),
            "after": new.get(name, 0),
            "leftOut": left_out.get(name, ""),
        }
        for name in new | old
        if left_out.get(name) or old.get(name, 0) != new.get(name, 0)
    ]
    moved = len(moved_rows(before, after))
    return answer(
        {"vocab": after.edition.key, "since": here.vocab, "moved": moved, "classes": classes, "notes": notes}
    )


def _left_out(report: learning.ClassReport) -> str:
    found = [f"finds {report.members_found} of {report.members}"] * bool(report.members)
    refused = [f"refuses {report.others_refused} of {report.others} others"] * bool(report.others)
    return ", ".join(found + refused)
