"""The best answers of all slides, and the terms that can be asked for."""

from dataclasses import replace
from itertools import count
from typing import Annotated, Any

import numpy as np
from fastapi import APIRouter, Query, Response

from wsi_screen.api.search import find_matches
from wsi_screen.errors import UsageError
from wsi_screen.geometry.group_measurements import GROUP_MEASUREMENTS
from wsi_screen.outputs.report.alerts import alert
from wsi_screen.outputs.report.cards import Card
from wsi_screen.outputs.report.measures import measured, measures_of
from wsi_screen.query import readings
from wsi_screen.query.search import COLUMNS
from wsi_screen.viewer import asking, cards
from wsi_screen.viewer.listing import HEAD_OF_RANKING
from wsi_screen.viewer.question import Question
from wsi_screen.viewer.routes.shared import Progress, TheWorkspace, answer, answer_slowly
from wsi_screen.vocabulary.criteria import SCORE, meets
from wsi_screen.vocabulary.prose import parse_criteria

router = APIRouter()


@router.get("/terms")
def terms(workspace: TheWorkspace, slide: str, vocab: str | None = None) -> Response:
    head, glossary = workspace.slide(slide).encoded.head, workspace.edition(slide, vocab).vocabulary.glossary
    found = workspace.terms.get((head.identity, str(glossary)), lambda: readings.terms(head, glossary))
    read = [reading for listed in found.values() for reading in listed if reading.read_as]
    return answer([{"text": r.phrase, "meaning": r.read_as} for r in {r.phrase: r for r in read}.values()])


@router.get("/as-class")
def as_class(workspace: TheWorkspace, question: Annotated[Question, Query()]) -> Response:
    """What was asked, for the editor to start a class from."""
    kept = asking.query_of(workspace, question).as_class(workspace.slide(question.slide).encoded)
    return answer({"prompts": kept.prompts, "where": list(map(str, kept.where))})


@router.get("/search")
def search(workspace: TheWorkspace, question: Annotated[Question, Query()]) -> Response:
    def work(progress: Progress) -> dict[str, Any]:
        folders, done = workspace.list_slides(), count(1)
        stores = {name: folder.store for name, folder in folders.items() if not folder.lack}
        query = asking.query_of(workspace, question)
        where = (*query.where, *parse_criteria(question.where, [*COLUMNS, *GROUP_MEASUREMENTS, SCORE]))
        found = find_matches(
            stores,
            replace(query, where=[criterion for criterion in where if criterion.column != SCORE]),
            like=question.like,
            top=HEAD_OF_RANKING,
            indexes=[workspace.out],
            on_slide=lambda _: progress(next(done), len(stores)),
        )
        if found.refusal:
            raise UsageError(found.refusal)
        of_score = [criterion for criterion in where if criterion.column == SCORE]
        matches = [match for match in found.matches if meets(of_score, {SCORE: np.array([match.score])}, 1)]
        names = list(dict.fromkeys(match.slide for match in matches))
        made: dict[tuple[str, str], Card] = {}
        for place, name in enumerate(names, 1):
            scored = workspace.scored(name, workspace.edition(name, question.vocab))
            ids = [match.id for match in matches if match.slide == name]
            made |= {(name, card["id"]): card for card in cards.pictured(*scored.named(ids))}
            progress(place, len(names))
        left_out = {name: folder.lack for name, folder in folders.items() if folder.lack} | found.failures
        is_ranking, searched = query.text or question.like, f"{found.searched:,} slide(s)"
        is_all = len(matches) < HEAD_OF_RANKING and all(c.operator.startswith(">") for c in of_score)
        total = len(matches) if is_all else None if is_ranking or of_score else found.total
        note = f"Found in {searched}." if total == len(matches) else f"The best {len(matches)} in {searched}."
        shown = workspace.scored(question.slide, workspace.edition(question.slide, question.vocab))
        table = shown.parts.get(found.table, shown.parts["cells"]).table
        columns = {name: measures_of(table)[name].name for name in measured(table) if name in table}
        return {
            "title": question.ask or "More like this",
            "note": f"{note} {asking.RANKING_NOTE}" if is_ranking else note,
            "trust": None if question.like else found.trust,
            "alerts": [
                alert(str(why), f"{name} was not searched.", is_grave=True) for name, why in left_out.items()
            ]
            + [alert(notice) for notice in found.notices],
            "columns": {SCORE: "Score", **columns},
            "cells": [made[m.slide, m.id] | {"caption": f"{m.score:.2f}", "note": m.slide} for m in matches],
            "start": 0,
            "first": 0,
            "total": total,
            "previous": None,
            "next": None,
            **asking.about(workspace, question),
        }

    return answer_slowly(work)
