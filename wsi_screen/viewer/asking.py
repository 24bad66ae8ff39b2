"""A question in words, or by an example, put to the slides of one case."""

from dataclasses import replace
from typing import Any

import numpy as np

from wsi_screen.errors import UsageError
from wsi_screen.files import tidy
from wsi_screen.outputs.report.classes import TRUST_MEANING
from wsi_screen.outputs.report.measures import BOX_SIDE, criterion_in_words
from wsi_screen.query.search import Query
from wsi_screen.query.similarity import CosineSimilarity
from wsi_screen.viewer import cards
from wsi_screen.viewer.case import Case
from wsi_screen.viewer.listing import Listing
from wsi_screen.viewer.question import Question
from wsi_screen.viewer.workspace import Workspace
from wsi_screen.vocabulary.criteria import SCORE

RANKING_NOTE = "A ranking: the best come first even if none fits well."
LISTED_COLUMNS = (SCORE, BOX_SIDE)
"""A list has these, and a store does not."""


def query_of(workspace: Workspace, question: Question) -> Query:
    vocabulary = workspace.edition(question.slide, question.vocab).vocabulary
    query = Query.parse(question.ask, glossary=vocabulary.glossary, other_columns=LISTED_COLUMNS)
    return replace(query, embedding=question.embedding, domain=vocabulary.domain)


def answer_to(workspace: Workspace, case: Case, question: Question) -> Listing:
    query, head = query_of(workspace, question), case.shown.slide.encoded.head
    if like := question.like:
        holder = workspace.holder(like, question.slide).encoded
        query = replace(query, like=CosineSimilarity.of(like, holder, question.embedding))
    if obstacle := query.obstacle(head):
        raise UsageError(obstacle)
    # The criteria are applied to the list, which also counts what could not be measured.
    table, scores, notices = query.table_for(head), {}, []
    unfiltered = replace(query, where=(), table=table)
    for scored in case.slides:
        try:
            found = unfiltered.scored(scored.slide.encoded)
        except UsageError as cause:  # such as an embedding that this slide lacks
            if scored is case.shown:
                raise
            notices.append(f"{scored.slide.name} was not searched. {cause}")
        else:
            scores[scored.holding(found, table)] = found.score
    listing = Listing.of(
        list(scores),
        lambda part: np.delete(np.arange(len(part.table)), part.rows_of([like] if like else [])),
        scores.__getitem__,
    )
    is_ranking = bool(query.text or like)
    return replace(
        listing.best_first(),
        title=tidy(question.ask) or "More like this",
        note=RANKING_NOTE if is_ranking else TRUST_MEANING["criteria"],
        trust=None if like else query.trust(head),
        is_ranking=is_ranking,
        notices=notices,
    ).filtered(query.where)


def about(workspace: Workspace, question: Question) -> dict[str, Any]:
    """The example, or what each phrase was read as."""
    if question.like:
        name = workspace.holder(question.like, question.slide).name
        scored = workspace.scored(name, workspace.edition(name, question.vocab))
        return {"example": cards.pictured(*scored.named([question.like]))[0]}
    if not question.ask:
        return {}
    query = query_of(workspace, question)
    readings = query.readings(workspace.slide(question.slide).encoded.head)
    phrases = [{"phrase": r.phrase, "meaning": r.read_as, "cause": r.cause} for r in readings]
    return {"readings": phrases + [{"meaning": criterion_in_words(c)} for c in query.where]}
