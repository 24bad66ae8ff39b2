"""Why a cell was picked, in sentences that can be checked against its picture.

They say only what was measured or decided. A class's prompts are given as things to look for, since a high
score does not show that the model saw any one of them.
"""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from wsi_screen.outputs.report.measures import (
    BOX_SIDE,
    MEASURES,
    Measure,
    Normal,
    criterion_in_words,
    measure_entry,
    measured,
    measures_of,
    values_of,
)
from wsi_screen.query.findings import Findings
from wsi_screen.store.table import Table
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


def explain(
    findings: Findings, row: int, shown_for: int | None, normal: Normal | None, table: str = "cells"
) -> dict[str, Any]:
    """`shown_for` is the class in whose gallery the row stands, if that may not be its own."""
    scored, scorer = findings.table(table), findings.scorer
    one, measures = scored[np.array([row])], measures_of(scored)
    values = {column: float(values_of(one, column, findings.encoded.mpp)[0]) for column in measured(one)}
    assigned = int(scored.best[row]) if scored.score[row] >= findings.min_score else None
    index, normal = assigned if shown_for is None else shown_for, None if one.kind == "patches" else normal
    if one.kind == "groups":
        sentences = [_group_standing(findings, one, assigned, index), _members(values, normal)]
    else:
        sentences = [_standing(findings, one.scores[0], assigned, index)]
        sentences += [_against_normal(values, normal)] * (one.kind != "patches")
    if index is not None:
        sentences += [
            _criteria(scorer.rules.where[index], values, measures),
            _to_check(scorer.classes[index]),
        ]
    usual = normal if one.kind != "groups" else None
    return {
        "reason": [sentence for sentence in sentences if sentence],
        "measures": [measure_entry(measures[name], name, value, usual) for name, value in values.items()],
    }


def _group_standing(findings: Findings, group: Table, assigned: int | None, index: int | None) -> str:
    if index is None or index != assigned:
        return _standing(findings, group.scores[0], assigned, index)
    facts = []
    if "flagged_cells" in group and (flagged := int(group["flagged_cells"][0])):
        facts.append(
            f"{flagged} of its {int(group['nuclei'][0])} nuclei {'is' if flagged == 1 else 'are'} flagged"
        )
    if "dark_and_crowded" in group and group["dark_and_crowded"][0] >= findings.min_score:
        facts.append("it is dark and crowded")
    why = _listed(facts) or "of the classes, this one fits its nuclei and architecture best"
    return f"It scores {group.scores[0, index]:.2f}: {why}."


def _members(values: Mapping[str, float], normal: Normal | None) -> str:
    measure, area = MEASURES["nucleus_area_um2"], values.get("nucleus_area_um2", np.nan)
    if np.isnan(area) or not normal or not (usual := normal.ranges.get("nucleus_area_um2")):
        return ""
    return f"Its median nucleus is {measure.text(area)}, against {measure.text(usual[1])} in {normal}."


def _standing(findings: Findings, scores: np.ndarray, assigned: int | None, index: int | None) -> str:
    names, threshold = [c.name for c in findings.scorer.classes], findings.min_score
    unexplained = findings.scorer.rules.unexplained
    ranked = [k for k in np.argsort(-scores) if k not in (index, unexplained)]
    if index is None:
        best = ranked[0]
        return f"No class reaches {threshold:.2f}. The nearest is {names[best]}, at {scores[best]:.2f}."
    if index != assigned:
        why = f"it is counted as {names[assigned]}" if assigned is not None else "that is too low to count"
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


def _criteria(
    where: Iterable[Criterion], values: Mapping[str, float], measures: Mapping[str, Measure]
) -> str:
    stated = [
        f"{criterion_in_words(c)} (here {measures[c.column].text(values[c.column])})"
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
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))
