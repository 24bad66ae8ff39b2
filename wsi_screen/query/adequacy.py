"""Cellularity against the vocabulary's adequacy rule. An estimate, never a verdict."""

from typing import Any

import numpy as np

from wsi_screen.geometry.boxes import centres
from wsi_screen.geometry.groups import touching
from wsi_screen.query.findings import Findings
from wsi_screen.query.scoring import TEXT_ONLY

_SAME_GROUP_UM = 20
_CAVEAT = "An estimate from the screened area. It does not judge preservation or the preparation."


def estimate_adequacy(findings: Findings) -> dict[str, Any] | None:
    scorer, cells = findings.scorer, findings.cells
    if (rule := scorer.vocabulary.adequacy) is None:
        return None
    counted = {index for name in rule.classes if (index := scorer.vocabulary.index_of(name)) is not None}
    result: dict[str, Any] = {"rule": rule.description, "estimate": None}
    if not counted:
        return result | {"note": "Not estimated: this vocabulary has none of the classes to be counted."}
    is_counted, note = findings.classified & np.isin(cells.best, list(counted)), _CAVEAT
    if any(scorer.trust[index] == TEXT_ONLY or scorer.not_screened[index] for index in counted):
        if not (rule.groups and "group" in cells):
            return result | {"note": "Not estimated: the classes to be counted are text-only for this model."}
        is_counted = ~_known_to_be_other(findings, counted)
        note += (
            " The model never learned the classes to be counted, so every nucleus in a group counts unless "
            "it is known to be something else, such as a leukocyte. The figure may run high."
        )
    if not rule.groups:
        estimate = int(is_counted.sum())
    elif "group" in cells:
        estimate = sum(int(is_counted[rows].sum() >= rule.cells) for rows in findings.groups)
    else:
        estimate = count_groups(centres(cells.box_px[is_counted]) * findings.encoded.mpp, rule.cells)
    if "cell_score" not in cells:
        note += " This model may box a whole group as one, so the figure runs low."
    unit = "groups" if rule.groups else "cells"
    return result | {"estimate": estimate, "needed": rule.groups or rule.cells, "unit": unit, "note": note}


def count_groups(points_um: np.ndarray, min_cells: int) -> int:
    labels = touching(points_um, np.full(len(points_um), _SAME_GROUP_UM / 2))
    return int((np.bincount(labels) >= min_cells).sum())


def _known_to_be_other(findings: Findings, counted: set[int]) -> np.ndarray:
    """An abnormal cell still counts, since it may be an abnormal form of what the rule asks for."""
    pairs = enumerate(zip(findings.scorer.classes, findings.scorer.trust, strict=True))
    others = [
        k for k, (c, trust) in pairs if k not in counted and c.role != "abnormal" and trust != TEXT_ONLY
    ]
    return findings.classified & np.isin(findings.cells.best, others)
