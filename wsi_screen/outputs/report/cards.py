"""Cells, groups and patches as a gallery shows them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from wsi_screen.query.findings import Findings
from wsi_screen.query.teach.rows import places_of
from wsi_screen.store.table import Table

Card = dict[str, Any]

_THUMBNAIL_UM = 56
_GROUP_SIDES_UM = np.array([84, 112, 168, 224, 336, 448, 672])
"""A group is shown at the first of these that holds it, so that most groups share a scale."""
_UNCLASSIFIED_COLOR = "#8a93a3"


def thumbnail_um(findings: Findings) -> int:
    """Every cell of a slide is shown at one scale. A dense model's box may hold a group."""
    return _THUMBNAIL_UM * (1 if "cell_score" in findings.cells else 2)


def sides_um(boxes_px: np.ndarray, mpp: np.ndarray) -> np.ndarray:
    """For each box, the side of a picture that holds it."""
    needed = 1.1 * ((boxes_px[:, 2:] - boxes_px[:, :2]) * mpp).max(axis=1)
    return _GROUP_SIDES_UM[np.searchsorted(_GROUP_SIDES_UM[:-1], needed)]


def cards_of(
    findings: Findings,
    slide: str,
    rows: np.ndarray,
    shown_for: Sequence[int] | None = None,
    table: str = "cells",
) -> list[Card]:
    """`shown_for` gives the class in whose gallery each row stands. By default that is its own, if any."""
    if not len(rows):
        return []
    encoded, classes, trust = findings.encoded, findings.scorer.classes, findings.scorer.trust
    scored = findings.table(table)
    shown, assigned = scored[rows], np.where(scored.score[rows] >= findings.min_score, scored.best[rows], -1)
    ids, centres = encoded.ids(shown), places_of(shown).astype(float).round(1)
    outlines, boxes = _outlines(shown, centres, encoded.mpp), shown.box_px.astype(float).round(1).tolist()
    planes = shown["plane"] if "plane" in shown else findings.coverage.records["plane"][shown.tile]
    nuclei = next((shown[name] for name in ("nuclei", "group_size") if name in shown), np.ones(len(shown)))
    is_large = shown.kind in ("groups", "patches")
    sides = sides_um(shown.box_px, encoded.mpp) if is_large else np.full(len(shown), thumbnail_um(findings))
    return [
        {
            "id": ids[n],
            "slide": slide,
            "table": shown.kind if is_large else "cells",
            "className": classes[index].name if index >= 0 else None,
            "color": classes[index].hex_color if index >= 0 else _UNCLASSIFIED_COLOR,
            "trust": trust[index] if index >= 0 else None,
            "isNearMiss": index != int(assigned[n]),
            "score": round(float(shown.scores[n, index] if index >= 0 else shown.scores[n].max()), 6),
            "x": centres[n, 0].item(),
            "y": centres[n, 1].item(),
            "box": boxes[n],
            "plane": int(planes[n]),
            "outlines": outlines[n],
            "groupSize": int(np.nan_to_num(nuclei[n])),
            "thumbnailUm": int(sides[n]),
        }
        for n, index in enumerate(map(int, assigned if shown_for is None else shown_for))
    ]


def _outlines(rows: Table, centres: np.ndarray, mpp: np.ndarray) -> list[dict[str, str]]:
    """SVG paths in µm from each centre. What has no outline has its box."""
    corners = rows.box_px[:, [0, 1, 2, 1, 2, 3, 0, 3]].reshape(-1, 4, 2)
    parts = {"cytoplasm": "cytoplasm", "nucleus": "nucleus", "group": "outline"}
    rings = {part: rows[column] for part, column in parts.items() if column in rows}
    return [
        {part: _path((ring[n] - centre) * mpp) for part, ring in rings.items() if np.isfinite(ring[n]).all()}
        or {"box": _path((corners[n] - centre) * mpp)}
        for n, centre in enumerate(centres)
    ]


def _path(ring_um: np.ndarray) -> str:
    return "M" + ("%.1f " * ring_um.size) % tuple(ring_um.ravel().tolist()) + "Z"
