"""Decisions into and out of the journal: GeoJSON for QuPath, and one table for a whole cohort."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from wsi_screen.errors import UsageError
from wsi_screen.query.encoded import EncodedSlide
from wsi_screen.query.teach.decisions import Decision, decision_feature
from wsi_screen.query.teach.labels import role_of, spelled
from wsi_screen.query.teach.placing import Placed
from wsi_screen.query.teach.rows import by_table, places_of, table_in
from wsi_screen.review.desk import Choice, Desk
from wsi_screen.review.journal import Journal
from wsi_screen.review.standing import domain_of, standing
from wsi_screen.vocabulary.schema import CellClass, Vocabulary

_UNPLACED_UM = 10
"""The side of the box that stands for a decided cell which the present model did not find."""


class Imported(NamedTuple):
    added: int
    replaced: int
    """Of those added, how many took the place of another label."""
    known: int
    new_labels: dict[str, str]


def in_domain(decisions: Sequence[Decision], vocabulary: Vocabulary) -> tuple[list[Decision], list[str]]:
    """Those that were made in its domain or do not say, and words about the rest."""
    domain = domain_of(vocabulary)
    kept = [decision for decision in decisions if decision.domain in (None, domain)]
    others = ", ".join(sorted({decision.domain or domain for decision in decisions} - {domain}))
    if decisions and not kept:
        raise UsageError(
            f"its decisions were made for {others}, not {domain}. Give that --domain or --vocab."
        )
    return kept, [f"{len(decisions) - len(kept)} decision(s) made for {others} are left out."] * bool(others)


def import_decisions(
    desk: Desk, placed: Placed, slides: Mapping[str, EncodedSlide], vocabulary: Vocabulary
) -> Imported:
    """As one act. Importing the same file again changes nothing."""
    made, choices, known = desk.made_labels(vocabulary), [], 0
    for slide, decided in placed.labels.items():
        marks, wanted = standing(desk.journal, slides[slide], vocabulary).marks, dict[str, list[Decision]]()
        for row_id, decision in decided:
            earlier = wanted.get(row_id, []) if vocabulary.is_rejection(decision.label) else []
            wanted[row_id] = [*earlier, replace(decision, label=spelled(decision.label, vocabulary))]
        for row_id, given in wanted.items():
            if {decision.label for decision in given} <= {mark.label for mark in marks.get(row_id, ())}:
                known += 1
                continue
            for decision in given:
                role = role_of(decision.label, vocabulary, made.get(decision.label) or decision.role)
                choices.append(Choice(slide, slides[slide], row_id, decision.label, role))
    replaced = desk.decide(vocabulary, choices).replaced if choices else {}
    new_labels = {label: role for label, role in desk.made_labels(vocabulary).items() if label not in made}
    return Imported(len({(c.slide, c.id) for c in choices}), len(replaced), known, new_labels)


def decision_rows(
    slide: str, encoded: EncodedSlide, vocabulary: Vocabulary, journal: Journal
) -> Iterator[dict[str, Any]]:
    """One for each standing label, with the columns of `decisions.COLUMNS`."""
    decided, domain = standing(journal, encoded, vocabulary), domain_of(vocabulary)
    made, known = journal.labels(domain), encoded.provenance.slide
    labels, places = decided.labels(encoded, vocabulary), dict[str, np.ndarray]()
    for ids, rows in by_table(encoded, list(labels)):
        places |= dict(zip(ids, np.hstack([places_of(rows), rows.box_px]), strict=True))
    marks = {(row_id, mark.label): mark for row_id, history in decided.marks.items() for mark in history}
    lost = decided.unplaced + [mark for (row_id, _), mark in marks.items() if row_id not in places]
    for mark in lost:
        centre, half = np.array([mark.x_px, mark.y_px]), _UNPLACED_UM / 2 / encoded.mpp
        places[mark.cell], marks[mark.cell, mark.label] = np.r_[centre, centre - half, centre + half], mark
        labels[mark.cell] = list(dict.fromkeys([*labels.get(mark.cell, []), mark.label or ""]))
    for row_id, place in places.items():
        for label in labels[row_id]:
            made_by = marks.get((row_id, label))
            role = role_of(label, vocabulary, made.get(label) or (made_by.role if made_by else None))
            yield {
                "slide": slide,
                "path": known["path"],
                "mpp": float(encoded.mpp[0]),
                "fingerprint": known["fingerprint"],
                "table": table_in(row_id),
                "id": row_id,
                **dict(
                    zip(
                        ("x", "y", "x1", "y1", "x2", "y2"), place.astype(float).round(1).tolist(), strict=True
                    )
                ),
                "label": label,
                "role": "" if vocabulary.is_rejection(label) else role,
                "domain": domain,
                "at": made_by.at if made_by else "",
            }


def decisions_geojson(
    slide: str, encoded: EncodedSlide, vocabulary: Vocabulary, journal: Journal, uncropped: bool = False
) -> str:
    """For QuPath, in which an object has one class: the last that it was given."""
    offset_px, features = np.tile(encoded.offset_px(uncropped), 2), []
    for row in {row["id"]: row for row in decision_rows(slide, encoded, vocabulary, journal)}.values():
        label, index = row["label"], vocabulary.index_of(row["label"])
        shown = CellClass(label, row["role"] or "background") if index is None else vocabulary.classes[index]
        box = (offset_px + [row[edge] for edge in ("x1", "y1", "x2", "y2")]).round(1).tolist()
        metadata = {"domain": row["domain"]} | (
            {"role": row["role"], "role_of": label} if row["role"] else {}
        )
        features.append(
            decision_feature(label, row["id"], box, slide, row["fingerprint"], shown.rgb, **metadata)
        )
    return json.dumps({"type": "FeatureCollection", "features": features})
