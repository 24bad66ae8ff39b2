"""The page of a study: its curves, its controls, its errors, and the evidence for each diagnosis."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from itertools import cycle, islice, zip_longest
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.metrics import roc_curve
from sklearn.utils.class_weight import compute_sample_weight

from wsi_screen.outputs.cohort import link_to
from wsi_screen.outputs.report import pictures
from wsi_screen.outputs.report.pages import render
from wsi_screen.query.encoded import EncodedSlide

Row = dict[str, Any]

_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#18202e")
"""Okabe and Ito's, which colour-blind readers can tell apart."""
_DASHES = ("", "6 3", "2 2", "8 2 2 2")
"""For a printer without colour."""
_PICTURES, _PICTURE_PX, _SMALLEST_SIDE_UM = 16, 192, 56
_CALIBRATION_BINS = 5


def study_page(
    summary: Mapping[str, Any],
    cases: Sequence[Row],
    evidence: Mapping[str, Sequence[Row]],
    controls: Mapping[str, str],
    reports: Mapping[str, Mapping[str, Path]],
    stores: Mapping[str, Path],
) -> str:
    """For a file two folders below the results. `reports` are by case, and start from the results."""
    links = {
        case: {name: link_to("../.." / path) for name, path in paths.items()}
        for case, paths in reports.items()
    }
    ranked, judged = ([row for row in cases if key in row] for key in ("triage", "predicted"))
    diagnoses = list(summary["model"].get("diagnoses", ()))
    styles = {
        name: {"colour": colour, "dashes": dashes}
        for name, colour, dashes in zip(diagnoses, cycle(_COLOURS), cycle(_DASHES))
    }
    # Of two diagnoses, each one's curve is the other's mirror image.
    drawn = diagnoses[len(diagnoses) == 2 :]
    return render(
        "study.html",
        title=f"{summary['name']}: {summary['cases']} cases",
        summary=summary,
        links=links,
        control_names=controls,
        styles=styles,
        priority_curve=_roc([row["triage"] in ("found", "missed") for row in ranked], ranked, "priority"),
        curves={
            name: _roc([row["diagnosis"] == name for row in judged], judged, f"p:{name}") for name in drawn
        },
        calibration={name: _calibration(judged, name) for name in drawn},
        missed=sorted((row for row in ranked if row["triage"] == "missed"), key=lambda row: row["priority"]),
        false_alarms=sorted(
            (row for row in ranked if row["triage"] == "false alarm"), key=lambda row: -row["priority"]
        ),
        wrong=sorted(
            (row for row in judged if row["predicted"] != row["diagnosis"]),
            key=lambda row: row[f"p:{row['diagnosis']}"],
        ),
        galleries={name: _gallery(name, judged, evidence, stores) for name in diagnoses},
    )


def _roc(is_positive: Sequence[bool], rows: Sequence[Row], column: str) -> list[tuple[float, float]]:
    if len(set(is_positive)) < 2:
        return []
    false_alarms, sensitivity, _ = roc_curve(is_positive, [row[column] for row in rows])
    return list(zip(false_alarms, sensitivity, strict=True))


def _calibration(rows: Sequence[Row], diagnosis: str) -> list[Row]:
    """For each fifth of the range of probabilities: what was said, how often it was so, and of how many."""
    said = np.array([row[f"p:{diagnosis}"] for row in rows])
    was_so = np.array([row["diagnosis"] == diagnosis for row in rows])
    bins = (said * _CALIBRATION_BINS).astype(int).clip(max=_CALIBRATION_BINS - 1)
    weights = compute_sample_weight("balanced", [row["diagnosis"] for row in rows])
    return [
        {
            "said": np.average(said, weights=weights * members),
            "was": np.average(was_so, weights=weights * members),
            "cases": members.sum(),
        }
        for members in (bins == index for index in np.unique(bins))
    ]


def _gallery(
    diagnosis: str, judged: Sequence[Row], evidence: Mapping[str, Sequence[Row]], stores: Mapping[str, Path]
) -> list[Row]:
    """The strongest row of each case that has this diagnosis, surest first, then the next."""
    cases = [row for row in judged if row["diagnosis"] == diagnosis]
    cases.sort(key=lambda row: -row[f"p:{diagnosis}"])
    by_case = [[item | {"case": row["case"]} for item in evidence[row["case"]]] for row in cases]
    items = list(islice((item for rank in zip_longest(*by_case) for item in rank if item), _PICTURES))
    by_slide = defaultdict(list)
    for item in items:
        by_slide[item["slide"]].append(item)
    for name, some in by_slide.items():
        encoded = EncodedSlide(stores[name])
        with encoded.open_slide() or nullcontext() as slide:
            for item in some:
                corners = np.reshape(item["box_px"], (2, 2))
                item["side_um"] = max(_SMALLEST_SIDE_UM, (np.ptp(corners, axis=0) * encoded.mpp).max())
                item["image"] = slide and pictures.data_uri(
                    pictures.jpeg(
                        pictures.square(
                            slide,
                            encoded.mpp,
                            corners.mean(axis=0),
                            item["side_um"],
                            _PICTURE_PX,
                            item["plane"],
                        )
                    )
                )
    return items
