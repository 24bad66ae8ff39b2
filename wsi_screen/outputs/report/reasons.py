"""Why a cell was picked, in sentences that can be checked against its picture.

They say only what was measured or decided. A class's prompts are given as things to look for, since a high
score does not show that the model saw any one of them.
"""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from wsi_screen.outputs.report.measures import BOX_SIDE, MEASURES, Normal, measure_entry, measured, values_of
from wsi_screen.query.findings import Findings
from wsi_screen.vocabulary.criteria import Criterion
from wsi_screen.vocabulary.schema import CellClass

_BASIS = {
    "trained": "it resembles the labelled cells that the model was trained on",
    "transferred": "it resembles labelled cells of another specimen type that the model was trained on",
    "examples": "it fits what your examples taught",
    "criteria": "its measurements meet the criteria",
    "text-only": "it fits the description, though the model has never seen this class",
}
_FEATURES_TO_CHECK = 5
_LONGEST_FEATURE = 120


def explain(findings: Findings, row: int, shown_for: int | None, normal: Normal | None) -> dict[str, Any]:
    """`shown_for` is the class in whose gallery the cell stands, if that may not be its own."""
    cell, scorer = findings.cells[np.array([row])], findings.scorer
    values = {column: float(values_of(cell, column, findings.encoded.mpp)[0]) for column in measured(cell)}
    own = int(findings.cells.best[row]) if findings.classified[row] else None
    index = own if shown_for is None else shown_for
    sentences = [_standing(findings, cell.scores[0], own, index), _against_normal(values, normal)]
    if index is not None:
        sentences += [_criteria(scorer.rules.where[index], values), _to_check(scorer.classes[index])]
    return {
        "reason": [sentence for sentence in sentences if sentence],
        "measures": [measure_entry(column, value, normal) for column, value in values.items()],
    }


def _standing(findings: Findings, scores: np.ndarray, own: int | None, index: int | None) -> str:
    names, threshold = [c.name for c in findings.scorer.classes], findings.min_score
    unexplained = findings.scorer.rules.unexplained
    ranked = [k for k in np.argsort(-scores) if k not in (index, unexplained)]
    if index is None:
        best = ranked[0]
        return f"No class reaches {threshold:.2f}. The nearest is {names[best]}, at {scores[best]:.2f}."
    if index != own:
        why = f"it is counted as {names[own]}" if own is not None else "that is too low to count"
        return f"It scores {scores[index]:.2f} for {names[index]}, but {why}."
    words = f"It scores {scores[index]:.2f}: {_BASIS[findings.scorer.trust[index]]}."
    if index == unexplained:
        words = f"Its atypia is {scores[index]:.2f}, and yet no abnormal class takes it."
    rival = next((k for k in ranked if scores[k] >= 0.01), None)
    return words if rival is None else f"{words} Next is {names[rival]}, at {scores[rival]:.2f}."


def _against_normal(values: Mapping[str, float], normal: Normal | None) -> str:
    if normal is None:
        return "This slide has too few normal cells to compare it with."
    compared, differences = 0, []
    for column, value in values.items():
        measure = MEASURES[column]
        if column in normal.ranges and measure.above and not np.isnan(value):
            compared += 1
            _, median, _ = usual = normal.ranges[column]
            if words := measure.difference(value, usual):
                differences.append(f"{words} ({measure.text(value)} against {measure.text(median)})")
    if differences:
        return f"Beside {normal} it has {_listed(differences)}."
    what = "Its box is" if BOX_SIDE in values else "Its nuclear measurements are"
    return f"{what} not unusual for {normal}." if compared else ""


def _criteria(where: Iterable[Criterion], values: Mapping[str, float]) -> str:
    stated = [
        f"{(measure := MEASURES[c.column]).name} {c.operator} {c.number:g} "
        f"(here {measure.text(values[c.column])})"
        for c in where
        if c.column in values
    ]
    return f"Criteria: {'; '.join(stated)}." if stated else ""


def _to_check(cell_class: CellClass) -> str:
    groups = cell_class.prompts_by_attribute.values()
    features = [group[0] for group in groups if group] if len(groups) > 1 else cell_class.prompts
    shown = [feature[:_LONGEST_FEATURE] for feature in features[:_FEATURES_TO_CHECK]]
    return f"To confirm it, look for: {'; '.join(shown)}." if shown else ""


def _listed(items: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))
