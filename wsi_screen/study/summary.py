"""A study's figures as `summary.json` has them, and what must be said before anyone believes them."""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
from sklearn.metrics import confusion_matrix

from wsi_screen.heads.case import Inputs
from wsi_screen.study.controls import CONTROLS
from wsi_screen.study.statistics import Estimate, Rate, positives_needed, rate
from wsi_screen.study.triage import Triage
from wsi_screen.study.validation import HeldOut, Validation

Summary = dict[str, Any]

_FEWEST_CASES = 10
_WIDEST_INTERVAL = 0.35
_LOSS_AT_ANOTHER_SITE = 0.1


def outline(
    name: str, diagnoses: Sequence[str], negatives: Collection[str], patients: np.ndarray, is_test: np.ndarray
) -> Summary:
    """Every key, with no figure yet."""
    counts = Counter(diagnoses)
    return {
        "name": name,
        "confounded": False,
        "cautions": [],
        "notices": [],
        "cases": len(diagnoses),
        "patients": len(np.unique(patients)),
        "test_cases": int(is_test.sum()),
        "diagnoses": {
            key: counts[key] for key in sorted(counts, key=lambda key: (key not in negatives, key))
        },
        "negative": sorted(counts.keys() & set(negatives)),
        "priority": _area(None),
        "model": _area(None),
        "controls": {},
    }


def add_priority(summary: Summary, triage: Triage, sensitivity: float, positives: int) -> None:
    """`positives` is the number that the threshold was set on."""
    summary["priority"] = _area(triage.auroc) | {
        "wanted_sensitivity": sensitivity,
        "threshold": triage.threshold,
        **{key: _rate(getattr(triage, key)) for key in ("sensitivity", "specificity", "spared")},
    }
    fewest = min(triage.sensitivity.of, triage.specificity.of)
    summary["cautions"] += _doubts("priority", triage.auroc, fewest)
    if positives < (needed := positives_needed(sensitivity)):
        summary["cautions"].append(
            f"Too few cases to set a threshold for a sensitivity of {sensitivity:.0%}: that takes {needed} "
            f"positive cases, and there are {positives}. The threshold is the lowest priority among them."
        )


def add_model(
    summary: Summary, result: Validation, diagnoses: Sequence[str], is_negative: np.ndarray, inputs: Inputs
) -> list[str]:
    """Returns the cautions that the head must carry. They name no case and no site."""
    held_out, area = result.held_out, result.held_out.auroc
    truth, predicted = held_out.truth, held_out.probabilities.argmax(axis=1)
    elsewhere = HeldOut.joined([*result.by_site.values()]).auroc if result.by_site else None
    summary["model"] = _area(area) | {
        "table": inputs.table,
        "embedding": inputs.embedding,
        "pooling": result.model.pooling,
        "cases": len(truth),
        "positive_against_negative": _area(held_out.auroc_of(~is_negative)),
        "diagnoses": {name: _diagnosis(held_out, index) for index, name in enumerate(diagnoses)},
        "confusion": confusion_matrix(truth, predicted, labels=range(len(diagnoses))).tolist(),
    }
    if result.by_site:
        sites = {
            name: _area(site.auroc) | {"cases": len(site.truth)} for name, site in result.by_site.items()
        }
        summary["model"]["leave_one_site_out"] = _area(elsewhere) | {"sites": sites}
    summary["controls"] = {name: _area(control)["auroc"] for name, control in result.controls.items()}
    summary["confounded"], summary["confounded_by"] = bool(result.near), list(result.near)
    if lacking := [CONTROLS[name] for name, control in result.controls.items() if control is None]:
        summary["notices"].append(f"These controls could not be run: {some(lacking)}.")

    cautions = _doubts("the model", area, np.bincount(truth, minlength=len(diagnoses)).min())
    if area and elsewhere and elsewhere.value < area.value - _LOSS_AT_ANOTHER_SITE:
        cautions.append(
            f"It does worse at a site that it did not learn from: AUROC {elsewhere.value:.2f}, against "
            f"{area.value:.2f}."
        )
    if result.near:
        cautions.insert(
            0,
            f"Confounded: in its study, the diagnoses could be told nearly as well from "
            f"{', or from '.join(CONTROLS[name] for name in result.near)}. The model may have learned how "
            "the slides were made, and not the disease.",
        )
    summary["cautions"][:0] = cautions
    return cautions


def some(names: Sequence[str], most: int = 8) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def _doubts(subject: str, area: Estimate | None, fewest: int) -> list[str]:
    if area is None:
        return [f"Too few cases to tell how good {subject} is: those judged all have one diagnosis."]
    low, high = area.interval
    if fewest < _FEWEST_CASES or high - low > _WIDEST_INTERVAL:
        return [
            f"Too few cases to tell how good {subject} is: the smallest group has {fewest}, and its AUROC "
            f"may be anywhere from {low:.2f} to {high:.2f}."
        ]
    return [f"Nothing shows that {subject} is better than a guess: its AUROC is {area}."] * (low <= 0.5)


def _diagnosis(held_out: HeldOut, index: int) -> Summary:
    has_it, is_called = held_out.truth == index, held_out.probabilities.argmax(axis=1) == index
    sides = {"sensitivity": has_it, "specificity": ~has_it}
    return _area(held_out.auroc_of(np.arange(held_out.probabilities.shape[1]) == index)) | {
        key: _rate(rate((is_called == has_it)[side], held_out.patients[side])) if side.any() else None
        for key, side in sides.items()
    }


def _area(area: Estimate | None) -> Summary:
    if area is None:
        return {"auroc": None, "interval": None}
    return {"auroc": round(area.value, 4), "interval": [round(end, 4) for end in area.interval]}


def _rate(share: Rate) -> Summary:
    interval = [round(end, 4) for end in share.interval]
    return {"value": round(share.value, 4), "interval": interval, "count": share.count, "of": share.of}
