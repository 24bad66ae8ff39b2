"""A study from its cases to its outcome: the figures, a row for each case, and the head."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from wsi_screen.errors import UsageError
from wsi_screen.heads.case import CaseHead, Inputs
from wsi_screen.study import summary
from wsi_screen.study.bags import Bag
from wsi_screen.study.controls import Clues
from wsi_screen.study.folds import patients_of
from wsi_screen.study.learning import Cases, Model, learn_familiarity
from wsi_screen.study.rows import Rows
from wsi_screen.study.triage import triage
from wsi_screen.study.validation import validate

FEWEST_PATIENTS = 3
"""Of a diagnosis: one to learn from, one to choose the settings on, and one to be judged."""


@dataclass(frozen=True)
class Specimen:
    """A case with its diagnosis, and what was read of its stores."""

    name: str
    diagnosis: str
    priority: float | None
    bag: Bag | None
    """None if it has no rows."""
    clues: Clues
    rows: Callable[[], Rows]
    patient: str = ""
    site: str = ""
    split: str = ""
    fingerprints: Sequence[str] = ()


@dataclass(frozen=True)
class Protocol:
    name: str
    inputs: Inputs | None
    """None if the stores have nothing to learn from."""
    negatives: Collection[str]
    domain: str | None = None
    sensitivity: float = 0.95


@dataclass
class Outcome:
    summary: dict[str, Any]
    cases: list[dict[str, Any]]
    head: CaseHead | None = None
    evidence: dict[str, list[dict[str, Any]]] = field(default_factory=dict)
    """By case, the rows that spoke for its diagnosis, to a model that had not learned from it."""


def conduct(specimens: Sequence[Specimen], protocol: Protocol) -> Outcome:
    marks = [[*case.fingerprints, *[f"patient {case.patient}"] * bool(case.patient)] for case in specimens]
    patients = patients_of(marks)
    is_test = _test_set(specimens, patients)
    rows = [
        {"case": case.name, "diagnosis": case.diagnosis, "patient": case.patient, "site": case.site}
        | {"split": ("test" if test else "train") if is_test.any() else "", "priority": case.priority}
        for case, test in zip(specimens, is_test, strict=True)
    ]
    diagnoses = [case.diagnosis for case in specimens]
    outcome = Outcome(summary.outline(protocol.name, diagnoses, protocol.negatives, patients, is_test), rows)
    _rank(outcome, specimens, protocol, patients, is_test)
    _learn(outcome, specimens, protocol, patients, is_test)
    return outcome


def _test_set(specimens: Sequence[Specimen], patients: np.ndarray) -> np.ndarray:
    """`val` is the test set where there is no `test`. Settings are chosen within the rest anyway."""
    splits = np.array([case.split for case in specimens])
    is_test = splits == ("test" if "test" in splits else "val")
    if is_test.all():
        raise UsageError("Every case is in the test set. Mark some as train, or leave `split` empty.")
    for row in np.flatnonzero(is_test & np.isin(patients, patients[~is_test])).tolist():
        other = int(np.flatnonzero(~is_test & (patients == patients[row]))[0])
        raise UsageError(
            f"{specimens[row].name} is in the test set and {specimens[other].name} is not, but they share a "
            "patient or a picture. Give them one split."
        )
    return is_test


def _rank(
    outcome: Outcome,
    specimens: Sequence[Specimen],
    protocol: Protocol,
    patients: np.ndarray,
    is_test: np.ndarray,
) -> None:
    if unranked := [case.name for case in specimens if case.priority is None]:
        outcome.summary["notices"].append(f"Not ranked, having no priority: {summary.some(unranked)}.")
    ranked = np.flatnonzero([case.priority is not None for case in specimens])
    is_positive = np.array(
        [specimens[row].diagnosis not in protocol.negatives for row in ranked.tolist()], bool
    )
    priority = np.array([specimens[row].priority for row in ranked.tolist()], float)
    patients, is_test = patients[ranked], is_test[ranked]
    if not (result := triage(priority, is_positive, patients, is_test, protocol.sensitivity)):
        outcome.summary["notices"].append(
            "Priority was not measured: that needs both negative and positive cases. Name each negative "
            "diagnosis with --negative."
        )
        return
    for row in np.flatnonzero(is_test if is_test.any() else ~is_test):
        outcomes = ("missed", "found") if is_positive[row] else ("spared", "false alarm")
        outcome.cases[ranked[row]]["triage"] = outcomes[int(result.is_flagged[row])]
    summary.add_priority(outcome.summary, result, protocol.sensitivity, int((is_positive & ~is_test).sum()))
    for key, word in (("missed", "missed"), ("false_alarms", "false alarm")):
        outcome.summary["priority"][key] = [row["case"] for row in outcome.cases if row.get("triage") == word]


def _learn(
    outcome: Outcome,
    specimens: Sequence[Specimen],
    protocol: Protocol,
    patients: np.ndarray,
    is_test: np.ndarray,
) -> None:
    notices, inputs = outcome.summary["notices"], protocol.inputs
    if inputs is None:
        notices.append("No model was learned: these stores have no table of cells. Try --table patches.")
        return
    if empty := [case.name for case in specimens if not case.bag]:
        notices.append(f"Left out of the model, having no {inputs.table}: {summary.some(empty)}.")
    support = defaultdict[str, set[int]](set)
    for case, patient, test in zip(specimens, patients, is_test, strict=True):
        support[case.diagnosis] |= {patient} if case.bag and not test else set()
    diagnoses = [name for name in outcome.summary["diagnoses"] if len(support[name]) >= FEWEST_PATIENTS]
    if len(diagnoses) < 2:
        outcome.summary["cautions"].append(
            f"Too few cases to learn a model: it needs two diagnoses with {FEWEST_PATIENTS} patients each."
        )
        return
    if rare := [name for name in support if name not in diagnoses]:
        notices.append(
            f"Left out of the model, having under {FEWEST_PATIENTS} patients: {summary.some(rare)}."
        )
    chosen = np.array([row for row, case in enumerate(specimens) if case.bag and case.diagnosis in diagnoses])
    members, is_test = [specimens[row] for row in chosen], is_test[chosen]
    truth = np.array([diagnoses.index(case.diagnosis) for case in members])
    bags = [case.bag for case in members if case.bag]
    cases = Cases(bags, truth, patients[chosen], len(diagnoses))

    def judge(model: Model, row: int) -> np.ndarray:
        rows = members[row].rows()
        probabilities, added = model.classifier.judge(rows.features)
        best = probabilities.argmax()
        outcome.evidence[members[row].name] = rows.evidence(added[:, truth[row]])
        columns = {f"p:{name}": round(float(p), 4) for name, p in zip(diagnoses, probabilities, strict=True)}
        outcome.cases[chosen[row]] |= {"predicted": diagnoses[best], **columns}
        return probabilities

    is_negative = np.isin(diagnoses, list(protocol.negatives))
    sites = np.array([case.site for case in members])
    result = validate(cases, [case.clues for case in members], is_negative, sites, is_test, judge)
    cautions = summary.add_model(outcome.summary, result, diagnoses, is_negative, inputs)
    if rare:
        cautions.append(
            f"It did not learn {summary.some(rare)}, and will take such a case for something else."
        )
    outcome.head = CaseHead(
        protocol.name,
        tuple(diagnoses),
        inputs,
        result.model.classifier,
        learn_familiarity(cases[np.flatnonzero(~is_test)]),
        protocol.domain,
        outcome.summary["model"]["auroc"],
        outcome.summary["confounded"],
        tuple(cautions),
    )
