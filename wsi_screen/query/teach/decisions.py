"""A person's decisions, and the files that carry them: GeoJSON from the viewer or QuPath, or a table."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from wsi_screen.errors import UsageError, suggestion
from wsi_screen.files import tidy
from wsi_screen.qupath import FINGERPRINT_KEY, SLIDE_KEY, QuPathObject, is_ignored, qupath_name, read_labels
from wsi_screen.sheets import Row, read_sheet
from wsi_screen.vocabulary.schema import MAX_TEXT_CHARACTERS, ROLES

if TYPE_CHECKING:
    from shapely import Geometry

log = logging.getLogger(__name__)

_PLACE = ("x", "y", "x1", "y1", "x2", "y2")
COLUMNS = ("slide", "path", "mpp", "fingerprint", "table", "id", *_PLACE, "label", "role", "domain", "at")
"""Of the table that `decisions export` writes. Only `id` and `label` are needed to read one."""
_HEADINGS: dict[str, Sequence[str]] = dict.fromkeys(COLUMNS, ()) | {"id": ["cell id"], "label": ["decision"]}
_FORMAT_KEY = "decisions_format"


@dataclass(frozen=True)
class Decision:
    label: str
    """A class, `Not a finding`, `Not CLASS`, or the name of a new class."""
    cell_id: str | None = None
    """Of a cell, a group or a patch."""
    fingerprint: str | None = None
    """Of the slide's pixels, so it holds when the slide is renamed or screened with another model."""
    slide: str | None = None
    """The slide's name, for messages."""
    shape: "Geometry | None" = None
    """As drawn in QuPath. It counts only on the decision's own slide, and only if the id finds nothing."""
    place_px: tuple[float, float] | None = None
    """Likewise: where the store that it was made on had it."""
    role: str | None = None
    domain: str | None = None


def read_decisions(source: Path | Any) -> list[Decision]:
    """From GeoJSON, or from a table of `id` and `label`: a CSV file or a DataFrame."""
    if not isinstance(source, Path):
        decisions = _from_rows(_rows_of_frame(source))
    elif source.suffix.lower() in (".csv", ".tsv", ".txt"):
        decisions = _from_rows(read_sheet(source, _HEADINGS, ["id", "label"]))
    else:
        decisions = _from_objects(source)
    if not decisions:
        raise UsageError(
            f"{name_of(source)}: it holds no cell that you classified. A prediction counts only once you "
            "have changed or locked it."
        )
    if max(len(decision.label) for decision in decisions) > MAX_TEXT_CHARACTERS:
        raise UsageError(f"{name_of(source)}: a label is over {MAX_TEXT_CHARACTERS} characters. Shorten it.")
    return decisions


def name_of(source: Path | Any) -> str:
    return str(source) if isinstance(source, Path) else "the table of labels"


def decision_feature(
    label: str | None,
    cell_id: str,
    box_px: Sequence[float],
    slide: str,
    fingerprint: str,
    rgb: Sequence[int] = (96, 96, 96),
    **metadata: str,
) -> dict[str, Any]:
    """Each feature names its slide, since QuPath keeps nothing that stands outside the features."""
    x1, y1, x2, y2 = map(float, box_px)
    decided = {"isLocked": True, "classification": {"name": qupath_name(label or ""), "color": list(rgb)}}
    return {
        "type": "Feature",
        "id": cell_id,
        "geometry": {"type": "Polygon", "coordinates": [[[x1, y1], [x2, y1], [x2, y2], [x1, y2], [x1, y1]]]},
        "properties": {
            "objectType": "detection",
            **(decided if label else {}),
            "metadata": {SLIDE_KEY: slide, FINGERPRINT_KEY: fingerprint, _FORMAT_KEY: "2", **metadata},
        },
    }


def role_in_first_format(label: str) -> str:
    """Decisions had no role then, and a new label meant an abnormal class."""
    return "background" if is_ignored(label) else "abnormal"


def _from_objects(path: Path) -> list[Decision]:
    objects = read_labels(path)
    if unsure := sum(item.is_persons is None for item in objects):
        notice = "%s: %d unlocked detection(s) may be predictions, and are left out. Lock those you checked."
        log.warning(notice, path.name, unsure)
    return [_from_object(item, path) for item in objects if item.is_persons]


def _from_object(item: QuPathObject, path: Path) -> Decision:
    label, known, role = str(item.label), item.metadata, None
    if known.get("role_of") == label:  # the metadata stay when the class is changed in QuPath
        role = _role(known.get("role", ""), str(path))
    elif FINGERPRINT_KEY in known and _FORMAT_KEY not in known and ":" not in label:
        role = role_in_first_format(label)
    fingerprint, slide, domain = map(known.get, (FINGERPRINT_KEY, SLIDE_KEY, "domain"))
    return Decision(label, item.id, fingerprint, slide, item.geometry, None, role, domain)


def _from_rows(rows: Iterable[Row]) -> list[Decision]:
    """A row without a label is a cell that was not decided."""
    decisions = []
    for row in (row for row in rows if tidy(row["label"])):
        if not row["id"]:
            raise UsageError(f"{row.where}: it has a label but no id. Copy the id from the results' table.")
        place = (row.number("x"), row.number("y")) if row["fingerprint"] and row["x"] and row["y"] else None
        fingerprint, slide, domain = (row[column] or None for column in ("fingerprint", "slide", "domain"))
        label, role = tidy(row["label"]), _role(row["role"], row.where)
        if label[:2] in ("'=", "'+", "'-", "'@"):  # as it was written, lest a spreadsheet run it
            label = label[1:]
        decisions.append(Decision(label, row["id"], fingerprint, slide, None, place, role, domain))
    return decisions


def _rows_of_frame(frame: Any) -> list[Row]:
    import pandas as pd

    table = pd.DataFrame(frame).rename(columns=lambda heading: str(heading).strip().lower())
    if "id" not in table:
        table = table.reset_index(names="id") if table.index.dtype.kind not in "iu" else table
    if "label" not in table:
        table = table.rename(columns={"decision": "label"})
    if not {"id", "label"} <= set(table):
        raise UsageError(f"{name_of(frame)} needs the columns id and label. Rename them so.")
    records: list[Mapping[str, str]] = table.astype("string").fillna("").to_dict("records")
    return [Row(f"{name_of(frame)}, row {number}", cells, ";") for number, cells in enumerate(records)]


def _role(text: str, where: str) -> str | None:
    if (role := tidy(text).casefold()) and role not in ROLES:
        raise UsageError(f"{where}: there is no role {text!r}. {suggestion(role, ROLES)}")
    return role or None
