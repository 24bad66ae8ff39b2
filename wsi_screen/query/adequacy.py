"""Cellularity against the vocabulary's adequacy rule. An estimate, never a verdict."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from wsi_screen.geometry.boxes import centres
from wsi_screen.geometry.groups import NO_GROUP, touching
from wsi_screen.query.findings import Findings
from wsi_screen.query.trust import TEXT_ONLY
from wsi_screen.store.table import Table

MET, NOT_MET, WAIVED, NOT_ESTIMATED = "met", "not met", "waived", "not estimated"
_SAME_GROUP_UM = 20
_FEWEST_ATYPICAL_CELLS, _CLEAR_ATYPIA = 3, 0.5
"""Negative slides have stray flags too, and those must not excuse a poor specimen."""
_CAVEAT = "An estimate from the screened area. It does not judge preservation or the preparation."
_WAIVER = " The minimum does not apply to a specimen with atypia, so it is waived if the flags are confirmed."


def estimate_adequacy(findings: Findings) -> dict[str, Any] | None:
    scorer, cells = findings.scorer, findings.cells
    if (rule := scorer.vocabulary.adequacy) is None or cells.kind in ("groups", "patches"):
        return None
    counted = [index for name in rule.classes if (index := scorer.vocabulary.index_of(name)) is not None]
    result: dict[str, Any] = {"rule": rule.description, "status": NOT_ESTIMATED, "estimate": None}
    if not counted:
        return result | {"note": "Not estimated: this vocabulary has none of the classes to be counted."}
    has_groups, note = bool(rule.groups) and findings.has_groups, _CAVEAT
    is_unlearned = any(scorer.trust[index] == TEXT_ONLY or scorer.not_screened[index] for index in counted)
    if is_unlearned and not has_groups:
        return result | {"note": "Not estimated: the classes to be counted are text-only for this model."}
    if has_groups:
        estimate = int((_countable_nuclei(findings, counted, is_unlearned) >= rule.cells).sum())
    elif rule.groups:
        points_px = centres(cells.box_px[_is_among(cells, counted, findings)])
        estimate = count_groups(points_px * findings.encoded.mpp, rule.cells)
    else:
        estimate = int(_is_among(cells, counted, findings).sum())
    if is_unlearned:
        note += (
            " The model never learned the classes to be counted, so every nucleus in a group counts unless "
            "it is known to be something else, such as a macrophage. The figure may run high."
        )
    if "cell_score" not in cells and not has_groups:
        note += " This model may box a whole group as one, so the figure runs low."
    needed, unit = (rule.groups, "groups") if rule.groups else (rule.cells, "cells")
    atypical = _atypical_cells(findings) if rule.waived_by_atypia else None
    facts = {"estimate": estimate, "needed": needed, "unit": unit, "atypical_cells": atypical, "note": note}
    return _judged(result | facts)


def pool_adequacy(estimates: Sequence[dict[str, Any] | None]) -> dict[str, Any] | None:
    """For a specimen of several slides, from each one's estimate under the same rule."""
    stated = [estimate for estimate in estimates if estimate]
    if not (known := [estimate for estimate in stated if estimate["estimate"] is not None]):
        return stated[0] if stated else None
    atypical = [count for estimate in known if (count := estimate.get("atypical_cells")) is not None]
    totals = {
        "estimate": sum(e["estimate"] for e in known),
        "atypical_cells": sum(atypical) if atypical else None,
    }
    return _judged(known[0] | totals)


def count_groups(points_um: np.ndarray, min_cells: int) -> int:
    labels = touching(points_um, np.full(len(points_um), _SAME_GROUP_UM / 2))
    return int((np.bincount(labels) >= min_cells).sum())


def _judged(facts: dict[str, Any]) -> dict[str, Any]:
    note = facts["note"].removesuffix(_WAIVER)
    if facts["estimate"] >= facts["needed"]:
        return facts | {"status": MET, "note": note}
    if (facts["atypical_cells"] or 0) >= _FEWEST_ATYPICAL_CELLS:
        return facts | {"status": WAIVED, "note": note + _WAIVER}
    return facts | {"status": NOT_MET, "note": note}


def _is_among(rows: Table, classes: Sequence[int], findings: Findings) -> np.ndarray:
    return np.isin(rows.best, classes) & (rows.score >= findings.min_score)


def _countable_nuclei(findings: Findings, counted: list[int], is_unlearned: bool) -> np.ndarray:
    """For each group. An abnormal cell still counts, since it may be a form of what is asked for."""
    cells, scorer = findings.nuclei, findings.scorer
    counted = [*counted, *(k for k, c in enumerate(scorer.classes) if c.role == "abnormal")]
    if is_unlearned:
        others = [k for k, trust in enumerate(scorer.trust) if k not in counted and trust != TEXT_ONLY]
        counts = ~_is_among(cells, others, findings)
    else:
        counts = _is_among(cells, counted, findings)
    return np.bincount(cells["group"][counts & (cells["group"] != NO_GROUP)], minlength=len(findings.groups))


def _atypical_cells(findings: Findings) -> int:
    cells, abnormal = (
        findings.cells,
        [k for k, c in enumerate(findings.scorer.classes) if c.role == "abnormal"],
    )
    return int((_is_among(cells, abnormal, findings) & (cells.score >= _CLEAR_ATYPIA)).sum())
