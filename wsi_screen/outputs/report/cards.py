"""Cells as the gallery's scripts take them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from wsi_screen.query.findings import Findings
from wsi_screen.store.cells import Cells

Card = dict[str, Any]

_THUMBNAIL_UM = 56
_UNCLASSIFIED_COLOR = "#8a93a3"


def thumbnail_um(findings: Findings) -> int:
    """Every card of a slide shows as much, so that sizes compare. A dense model's box may hold a group."""
    return _THUMBNAIL_UM * (1 if "cell_score" in findings.cells else 2)


def cards_of(
    findings: Findings, slide: str, rows: np.ndarray, shown_for: Sequence[int] | None = None
) -> list[Card]:
    """`shown_for` gives the class in whose gallery each cell stands. By default that is its own, if any."""
    if not len(rows):
        return []
    encoded, classes, trust = findings.encoded, findings.scorer.classes, findings.scorer.trust
    cells = findings.cells[rows]
    own = np.where(findings.classified[rows], findings.cells.best[rows], -1).tolist()
    ids, outlines = encoded.cell_ids(cells.tile, cells.location), _outlines(cells, encoded.mpp)
    centres = np.column_stack([cells["x"], cells["y"]]).astype(float).round(1).tolist()
    boxes = cells.box_px.astype(float).round(1).tolist()
    planes = findings.coverage.records["plane"][cells.tile].astype(int).tolist()
    group_sizes = np.nan_to_num(cells["group_size"]) if "group_size" in cells else np.ones(len(cells))
    return [
        {
            "id": ids[n],
            "slide": slide,
            "className": classes[index].name if index >= 0 else None,
            "color": classes[index].hex_color if index >= 0 else _UNCLASSIFIED_COLOR,
            "trust": trust[index] if index >= 0 else None,
            "isNearMiss": index != own[n],
            "score": round(float(cells.scores[n, index] if index >= 0 else cells.scores[n].max()), 6),
            "x": centres[n][0],
            "y": centres[n][1],
            "box": boxes[n],
            "plane": planes[n],
            "outlines": outlines[n],
            "groupSize": int(group_sizes[n]),
            "thumbnailUm": thumbnail_um(findings),
        }
        for n, index in enumerate(own if shown_for is None else map(int, shown_for))
    ]


def group_box_px(findings: Findings, row: int) -> np.ndarray | None:
    """Round all the cells of this one's group, if it lies in one."""
    cells = findings.cells
    if "group" not in cells or not (group := cells["group"][row]) >= 0:
        return None
    boxes = cells[cells["group"] == group].box_px
    return np.concatenate([boxes[:, :2].min(axis=0), boxes[:, 2:].max(axis=0)])


def _outlines(cells: Cells, mpp: np.ndarray) -> list[dict[str, str]]:
    """SVG paths in µm from each cell's centre. A cell that has no outline has its box."""
    centres = np.column_stack([cells["x"], cells["y"]])[:, None]
    corners = cells.box_px[:, [0, 1, 2, 1, 2, 3, 0, 3]].reshape(-1, 4, 2)
    rings = {part: (cells[part] - centres) * mpp for part in ("cytoplasm", "nucleus") if part in cells}
    return [
        {part: _path(own[n]) for part, own in rings.items() if np.isfinite(own[n]).all()}
        or {"box": _path(box)}
        for n, box in enumerate((corners - centres) * mpp)
    ]


def _path(ring_um: np.ndarray) -> str:
    return "M" + ("%.1f " * ring_um.size) % tuple(ring_um.ravel().tolist()) + "Z"
