"""The rows of a case's stores as a case head reads them, and what it makes of them."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from wsi_screen.errors import StoreError
from wsi_screen.geometry.group_measurements import GROUP_MEASUREMENTS
from wsi_screen.geometry.groups import pooled
from wsi_screen.heads.case import CaseHead, Inputs
from wsi_screen.query.encoded import EncodedSlide
from wsi_screen.query.scale import check_scale
from wsi_screen.store.table import Table

_MOST_EVIDENCE = 24
_FAINTEST_EVIDENCE = 0.1
"""As a share of the strongest."""
_LEAST_CHANCE = 1e-3


@dataclass(frozen=True)
class Rows:
    features: np.ndarray
    slide: np.ndarray
    id: np.ndarray
    box_px: np.ndarray
    plane: np.ndarray

    def __len__(self) -> int:
        return len(self.features)

    @classmethod
    def read(cls, slide: str, encoded: EncodedSlide, inputs: Inputs) -> "Rows":
        found = inputs_of(encoded, inputs.table, inputs.embedding)
        if found != inputs:
            is_same = found.embedding_id == inputs.embedding_id
            raise StoreError(
                f"{encoded.name}: its {inputs.table} have another {'model' if is_same else 'embedding'} than "
                "the study's, so the head means nothing for them. Screen and embed it as the study's slides "
                "were, or repeat the study on slides like this one."
            )
        if doubt := check_scale(encoded):
            raise StoreError(doubt)
        table = encoded.rows(inputs.table)
        slides, ids = np.full(len(table), slide, object), np.array(encoded.ids(table), object)
        return cls(features_of(encoded, table, inputs), slides, ids, table.box_px, table["plane"].astype(int))

    @classmethod
    def joined(cls, parts: Sequence["Rows"]) -> "Rows":
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))

    def evidence(self, added: np.ndarray) -> list[dict[str, Any]]:
        """The rows that add most to a diagnosis's logit, each with its share of all that is added."""
        strongest = np.argsort(-added, kind="stable")[:_MOST_EVIDENCE]
        total = added.clip(0).sum()
        return [
            {
                "slide": self.slide[row],
                "id": self.id[row],
                "box_px": self.box_px[row].astype(float).round(1).tolist(),
                "plane": int(self.plane[row]),
                "weight": float(f"{added[row] / total:.3g}"),
            }
            for row in strongest[added[strongest] > _FAINTEST_EVIDENCE * added.max(initial=0)]
        ]


def inputs_of(encoded: EncodedSlide, table: str, embedding: str | None) -> Inputs:
    """Beside the embedding come a group's measurements, and the suspicion and atypia of a cell or a group."""
    rows = encoded.rows(table)
    if table == "patches" and not embedding and len(names := encoded.store.embeddings(table)) == 1:
        [embedding] = names  # the head must find it again when a store has several
    columns = [name for name in GROUP_MEASUREMENTS if table == "groups" and name in rows]
    if table != "patches" and "atypia" in encoded.rows("cells"):
        columns += ["suspicion", "atypia"]
    model = encoded.provenance.model["sha256"] if columns else ""
    return Inputs(table, embedding, encoded.embedding_id(embedding, table), tuple(columns), model)


def prediction(head: CaseHead, rows: Rows) -> dict[str, Any]:
    """For a summary."""
    if not len(rows):
        doubt = f"Not guessed: it has no {head.inputs.table}."
    elif head.familiarity.distance(rows.features.mean(axis=0, dtype=float)) > head.familiarity.limit:
        doubt = f"Not guessed: it is unlike all the cases that {head.name} learned from."
    else:
        probabilities, added = head.classifier.judge(rows.features)
        return {
            "predicted": head.diagnoses[best := probabilities.argmax()],
            "probabilities": dict(zip(head.diagnoses, probabilities.round(4).tolist(), strict=True)),
            "cautions": list(head.cautions),
            "evidence": rows.evidence(added[:, best]),
        }
    return {"predicted": None, "probabilities": {}, "cautions": [doubt, *head.cautions], "evidence": []}


def features_of(encoded: EncodedSlide, table: Table, inputs: Inputs) -> np.ndarray:
    embedding = encoded.embedding(table, inputs.embedding) if inputs.embedding else encoded.embedding(table)
    columns = [_column(encoded, table, name) for name in inputs.columns]
    return np.column_stack([embedding, *columns]).astype(np.float32)


def _column(encoded: EncodedSlide, table: Table, name: str) -> np.ndarray:
    if name in GROUP_MEASUREMENTS:
        return np.log1p(np.nan_to_num(table[name]).clip(0))
    cells = encoded.rows("cells") if table.kind == "groups" else table
    probability = np.nan_to_num(
        cells["head.suspicion" if name != "atypia" and "head.suspicion" in cells else "atypia"]
    )
    if table.kind == "groups":
        probability = pooled(probability, cells["group"], len(table))
    probability = probability.clip(_LEAST_CHANCE, 1 - _LEAST_CHANCE)
    return np.log(probability / (1 - probability))
