"""What the gallery lists for a question."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from wsi_screen.errors import UsageError
from wsi_screen.outputs.report.classes import class_entries
from wsi_screen.outputs.shortlist import FAINTEST_NEAR_MISS, review_order
from wsi_screen.query.teach.active_learning import offer
from wsi_screen.viewer.asking import answer_to
from wsi_screen.viewer.case import Case
from wsi_screen.viewer.listing import Listing
from wsi_screen.viewer.opened import Part
from wsi_screen.viewer.question import Question
from wsi_screen.viewer.workspace import Workspace
from wsi_screen.vocabulary.prose import parse_criteria

_OFFERED = 30


def listing_for(workspace: Workspace, question: Question) -> Listing:
    case = workspace.case(question.slide, workspace.edition(question.slide, question.vocab))
    is_asked, kept = bool(question.ask or question.like), case.slides[0].listings
    is_reviewed = not is_asked and (question.class_name or question.set in ("flagged", "offered"))
    revisions = tuple(scored.revision for scored in case.slides) if is_reviewed else ()

    def choose() -> Listing:
        if is_asked:
            return answer_to(workspace, case, question)
        if question.class_name:
            return _of_class(case, question.class_name, question.set == "near")
        if question.set == "moved":
            return moved(
                workspace.case(question.slide, workspace.vocabularies.version(question.since or "")), case
            )
        return _SETS[question.set](case)

    def arrange() -> Listing:
        chosen = kept.get(chosen_by, choose)  # sorting and filtering must not ask the question again
        where = parse_criteria(question.where, [*chosen.measures, "x", "y"])
        return chosen.filtered(where).sorted(question.sort, bool(question.order))

    asked = question.model_dump(include={"class_name", "set", "since", "ask", "like", "embedding"})
    chosen_by = (*asked.values(), *revisions, *map(id, case.slides))
    return kept.get((chosen_by, question.where, question.sort, question.order), arrange)


def moved(before: Case, after: Case) -> Listing:
    """The cells whose class differs. The two vocabularies may number their classes differently."""
    earlier = {part.scored.slide.name: part for part in before.parts("cells")}

    def rows(now: Part) -> np.ndarray:
        then = earlier.get(now.scored.slide.name, now)
        numbers = {c.name: index for index, c in enumerate(now.findings.scorer.classes)}
        renumbered = np.array([*(numbers.get(c.name, -2) for c in then.findings.scorer.classes), -1])
        was = renumbered[then.classes]
        if now.findings.encoded.table is None:  # a dense model's cells come and go with the vocabulary
            was = np.append(was, -1)[then.table.rows_numbered(now.table.numbers)]
        return np.flatnonzero(was != now.classes)

    note = "Their class changed with the last lesson. Each is shown with the class that it has now."
    return _by_class(after.parts("cells"), rows, "Cells that moved", note)


def _of_class(case: Case, name: str, near_misses: bool) -> Listing:
    """What the model counted in it stays when a person takes it out, and what a person put in it is added."""
    entries = class_entries(case.shown.findings, case.shown.summary)
    entry = next((entry for entry in entries if entry["name"] == name), None)
    if not entry and name not in (c.name for scored in case.slides for c in scored.review.classes):
        raise UsageError(
            f"{case.shown.edition.vocabulary.name} has no class {name!r}. Choose one of its own."
        )

    def is_member(part: Part) -> np.ndarray:
        is_named = np.array([c.name == name for c in part.scored.review.classes] + [False])
        return is_named[part.classes] | is_named[part.reviewed_classes]

    def scores(part: Part) -> np.ndarray:
        return part.table.scores[:, entry["index"]] if entry else part.table.score

    if entry and near_misses:
        listing = Listing.of(
            case.parts("cells"),
            lambda p: np.flatnonzero(~is_member(p) & (scores(p) >= FAINTEST_NEAR_MISS)),
            scores,
        )
        note = "Not counted in this class, but the closest to it."
        return replace(
            listing.best_first(), title=name, note=note, trust=entry["trust"], shown_for=entry["index"]
        )
    listing = Listing.of(case.parts("groups", "cells"), lambda part: np.flatnonzero(is_member(part)), scores)
    listing = listing[np.lexsort((-listing.score, _is_cell(listing)))]
    note = entry["meaning"] if entry else "A label of your own. Learn makes it a class."
    return replace(listing, title=name, note=note, trust=entry["trust"] if entry else None)


def _flagged(case: Case) -> Listing:
    def rows(part: Part) -> np.ndarray:
        verdicts = part.verdicts
        assert verdicts
        return np.sort(np.r_[verdicts.undecided, verdicts.confirmed, np.array([*verdicts.rejected], int)])

    return _by_class(case.parts("groups", "cells"), rows, "Flagged")


def _unclassified(case: Case) -> Listing:
    note = "No class scores high enough for these. That does not make them normal."
    return _by_class(case.parts("cells"), lambda part: np.flatnonzero(part.classes < 0), "Unclassified", note)


def _offered(case: Case) -> Listing:
    def rows(part: Part) -> np.ndarray:
        count = -(-_OFFERED // len(case.slides))
        return offer(part.findings, count, exclude=part.rows_of(list(part.scored.review.labels)))

    note = "The cells whose labels would teach most. Decide them, then press Learn."
    return replace(Listing.of(case.parts("cells"), rows), title="Worth labelling next", note=note)


def _evidence(case: Case) -> Listing:
    if not (prediction := case.summary.get("prediction")) or not prediction["predicted"]:
        raise UsageError(f"No study has made a prediction for {case.name}. Use `requery --head FILE`.")
    evidence, parts = prediction["evidence"], _having(case, prediction["table"].replace("regions", "cells"))
    found = [
        (index, row, item["weight"])
        for item in evidence
        for index, part in enumerate(parts)
        if part.scored.slide.name == item["slide"]
        for row in part.rows_of([item["id"]])
    ]
    part, row, weight = np.array(found).reshape(-1, 3).T
    lost = [f"{len(evidence) - len(found)} more are no longer in the store."] * (len(found) < len(evidence))
    return Listing(
        parts,
        part.astype(int),
        row.astype(int),
        weight,
        f"Evidence for {prediction['predicted']}",
        f"What weighed most with the head of {prediction['head']}. The numbers are its weights.",
        notices=[*prediction["cautions"], *lost],
    )


def _every(kind: str, title: str, note: str = "") -> Callable[[Case], Listing]:
    return lambda case: _by_class(_having(case, kind), lambda part: np.arange(len(part.table)), title, note)


def _having(case: Case, kind: str) -> list[Part]:
    if not (parts := case.parts(kind)):
        raise UsageError(f"{case.name} has no {kind}. Choose another list.")
    return parts


def _by_class(
    parts: Sequence[Part], rows_of: Callable[[Part], np.ndarray], title: str, note: str = ""
) -> Listing:
    """The gravest class first. In each, groups go before cells, and the best first."""

    def gravity(part: Part) -> np.ndarray:
        return np.append(np.argsort(review_order(part.findings)), len(part.findings.scorer.classes))[
            part.classes
        ]

    listing = Listing.of(parts, rows_of)
    order = np.argsort(4 * listing.gather(gravity) + 2 * _is_cell(listing) - listing.score, kind="stable")
    return replace(listing[order], title=title, note=note, is_by_class=parts[0].kind != "patches")


def _is_cell(listing: Listing) -> np.ndarray:
    return np.array([part.kind == "cells" for part in listing.parts])[listing.part]


_SETS: dict[str, Callable[[Case], Listing]] = {
    "flagged": _flagged,
    "near": _flagged,
    "all": _every("cells", "Every cell"),
    "groups": _every("groups", "Groups"),
    "patches": _every("patches", "Patches", "Choose one, here or on the slide, and ask for more like it."),
    "unclassified": _unclassified,
    "offered": _offered,
    "evidence": _evidence,
}
