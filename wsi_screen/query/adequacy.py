"""Cellularity against the vocabulary's adequacy rule. An estimate, never a verdict."""

from typing import Any

import numpy as np

from wsi_screen.geometry.boxes import centres
from wsi_screen.query.findings import Findings
from wsi_screen.query.scoring import TEXT_ONLY

_SAME_GROUP_UM = 20


def estimate_adequacy(findings: Findings) -> dict[str, Any] | None:
    vocabulary = findings.scorer.vocabulary
    if (rule := vocabulary.adequacy) is None:
        return None
    counted = sorted({index for name in rule.classes if (index := vocabulary.index_of(name)) is not None})
    result: dict[str, Any] = {"rule": rule.description, "estimate": None}
    if not counted:
        return result | {"note": "Not estimated: this vocabulary has none of the classes to be counted."}
    if any(findings.scorer.trust[index] == TEXT_ONLY for index in counted):
        return result | {"note": "Not estimated: the classes to be counted are text-only for this model."}
    rows = np.concatenate([findings.members(index) for index in counted])
    estimate, note = (
        len(rows),
        "An estimate from the screened area. It does not judge preservation or the preparation.",
    )
    if rule.groups:
        estimate = count_groups(centres(findings.cells.box_px[rows]) * findings.encoded.mpp, rule.cells)
    if "cell_score" not in findings.cells:
        note += " This model may box a whole group as one, so the figure runs low."
    unit = "groups" if rule.groups else "cells"
    return result | {"estimate": estimate, "needed": rule.groups or rule.cells, "unit": unit, "note": note}


def count_groups(points_um: np.ndarray, min_cells: int) -> int:
    from scipy.sparse import coo_array, csgraph
    from scipy.spatial import KDTree

    if len(points_um) < min_cells:
        return 0
    pairs = KDTree(points_um).query_pairs(_SAME_GROUP_UM, output_type="ndarray")
    graph = coo_array((np.ones(len(pairs)), pairs.T), shape=(len(points_um),) * 2)
    return int((np.bincount(csgraph.connected_components(graph, directed=False)[1]) >= min_cells).sum())
