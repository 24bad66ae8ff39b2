"""Every group of a slide, with its scores for the same classes as the cells."""

from typing import Any, Protocol

import numpy as np

from wsi_screen.extract.groups import no_groups
from wsi_screen.geometry.groups import NO_GROUP, pooled
from wsi_screen.heads.concepts import architecture
from wsi_screen.heads.groups import class_fit, dark_and_crowded, shared_evidence
from wsi_screen.query.encoded import Encoded
from wsi_screen.query.scoring import Scorer
from wsi_screen.store.table import Lazy, Table


class Scored(Protocol):
    """What is needed here of `Findings`, which imports this file."""

    @property
    def groups(self) -> Table: ...
    @property
    def scorer(self) -> Scorer: ...
    @property
    def min_score(self) -> float: ...


def score_groups(encoded: Encoded, scorer: Scorer, cells: Table, min_score: float) -> Table:
    """A group is flagged if enough of its members are, or if it is dark and crowded.

    Otherwise it has the benign class that fits it best. No group is background: blood and pus form none.
    """
    groups = encoded.rows("groups") if "group" in cells else no_groups()
    count, classes = len(groups), scorer.classes
    group = cells["group"] if "group" in cells else np.full(len(cells), NO_GROUP)
    is_member = group != NO_GROUP
    group, of_nuclei = group[is_member], np.compress(is_member, cells.scores, axis=0)
    flags = np.array([c.is_flagged for c in classes])
    is_flagged = (flags[cells.best] & (cells.score >= min_score))[is_member]
    near_miss = of_nuclei.T[flags].max(axis=0, initial=0).clip(max=0.99 * min_score)
    evidence = shared_evidence(np.where(is_flagged, cells.score[is_member], near_miss), group, count)

    fit = class_fit(of_nuclei, group, architecture(classes, groups))
    scores = fit * [c.role != "background" for c in classes]
    # The flagged class that fits best gets all of the evidence, so that doubt about the grade hides no group.
    scores[:, flags] *= (evidence / (fit * flags).max(axis=1).clip(1e-6))[:, None]
    crowded = dark_and_crowded(groups)
    if (unexplained := scorer.rules.unexplained) is not None:
        scores[:, unexplained] = np.maximum(scores[:, unexplained], crowded * (evidence < min_score))
    groups = groups.add(
        cell_score=np.fmax(pooled(cells.objectness[is_member], group, count), groups["sheet"])
    )
    scores = scores.astype(np.float32)
    scorer.lessons.correct(scores, encoded, groups)
    scorer.lessons.enforce(scores, encoded, groups)
    is_finding = (scores * flags).max(axis=1) >= max(min_score, 1e-6)
    atypia = cells["atypia"][is_member] if "atypia" in cells else np.zeros(len(group))
    return groups.add(
        scores=scores,
        best=np.where(is_finding, (scores * flags).argmax(axis=1), scores.argmax(axis=1)),
        atypia=Lazy(lambda: shared_evidence(atypia, group, count)),
        dark_and_crowded=crowded,
        flagged_cells=np.bincount(group[is_flagged], minlength=count),
    )


def flagged(findings: Scored) -> np.ndarray:
    groups, flags = findings.groups, np.array([c.is_flagged for c in findings.scorer.classes])
    return np.asarray(flags[groups.best] & (groups.score >= findings.min_score))


def summary(findings: Scored) -> dict[str, Any]:
    groups, classes = findings.groups, findings.scorer.classes
    counts = np.bincount(groups.best[groups.score >= findings.min_score], minlength=len(classes)).tolist()
    return {
        "count": len(groups),
        "largest": int(groups["nuclei"].max(initial=0)),
        "flagged": int(flagged(findings).sum()),
        "classes": {c.name: count for c, count in zip(classes, counts, strict=True) if count},
    }
