from dataclasses import replace

import numpy as np
import pytest

from tests.study.made_up import cohort, rows_of, specimen, studied
from wsi_screen.errors import UsageError
from wsi_screen.heads.case import CaseHead
from wsi_screen.study.rows import Rows, prediction


@pytest.fixture(scope="module")
def rare():
    return studied(
        cohort(abnormal=2, about=lambda n: {"patient": f"Jane Doe {n}", "site": f"Clinic {n % 3}"})
    )


@pytest.fixture(scope="module")
def stained():
    return studied(cohort(stain=1.5))


def test_rare_evidence_is_learned_and_pointed_at(rare):
    summary = rare.summary
    assert summary["model"]["auroc"] > 0.95 and summary["priority"]["auroc"] > 0.95
    assert not summary["confounded"] and 0.35 < summary["controls"]["shuffled"] < 0.65
    assert summary["model"]["leave_one_site_out"]["auroc"] > 0.9
    called = [row["case"] for row in rare.cases if row["predicted"] == row["diagnosis"] == "HSIL"]
    assert len(called) > 9 and all(rare.evidence[case][0]["id"].startswith("abnormal") for case in called)


def test_a_stain_that_goes_with_the_diagnosis_marks_the_study_and_its_head(stained):
    assert stained.summary["model"]["auroc"] > 0.95
    assert stained.summary["confounded_by"] == ["least_atypical_cells"] and stained.head.confounded
    said = prediction(stained.head, rows_of(np.random.default_rng(1)))
    assert stained.summary["cautions"][0].startswith("Confounded")
    assert said["cautions"][0] == stained.summary["cautions"][0]


def test_colour_count_and_site_are_each_caught():
    rng = np.random.default_rng(0)
    cases = [
        specimen(
            str(n), "AB"[n % 2], rows_of(rng, n % 2 * 5, 40 + n % 2 * 30), 200 + n % 2 * 20, site="XY"[n % 2]
        )
        for n in range(12)
    ]
    assert {"background_colour", "cell_count", "site"} <= set(studied(cases, ["A"]).summary["confounded_by"])


def test_recognising_a_patient_earns_nothing():
    """Each patient's cases are near copies, and the diagnoses mean nothing."""
    cases = [
        replace(
            case,
            name=f"{case.name}-{copy}",
            **({"patient": case.name} if n < 10 else {"fingerprints": [case.name]}),
        )
        for n, case in enumerate(cohort(20, seed=1))
        for copy in range(3)
    ]
    summary = (outcome := studied(cases)).summary
    assert summary["patients"] == 20 and summary["model"]["interval"][0] < 0.5 and summary["cautions"]
    assert not np.ptp(np.reshape([row["p:HSIL"] for row in outcome.cases], (20, 3)), axis=1).any()


def test_three_diagnoses_with_a_fixed_test_set_and_a_rare_one():
    rng = np.random.default_rng(0)
    cases = [
        specimen(str(n), "ABC"[n % 3], rows_of(rng, 10, kind=n % 3), split="val" if n < 9 else "train")
        for n in range(24)
    ]
    outcome = studied([*cases, specimen("odd", "D", rows_of(rng))], negatives=())
    summary = outcome.summary
    assert (
        np.array_equal(summary["model"]["confusion"], 3 * np.eye(3)) and summary["priority"]["auroc"] is None
    )
    assert [row["case"] for row in outcome.cases if "predicted" in row] == list("012345678")
    assert "Too few cases" in summary["cautions"][0] and "did not learn D" in outcome.head.cautions[-1]


def test_a_patient_on_both_sides_of_the_split_is_refused():
    cases = cohort(8, about=lambda n: {"patient": str(n % 7), "split": "test" if n < 2 else "train"})
    with pytest.raises(UsageError, match="case-0 is in the test set and case-7 is not"):
        studied(cases)


def test_four_cases_give_no_head_and_say_so():
    outcome = studied(cohort(4, abnormal=2))
    assert outcome.head is None and outcome.summary["model"]["auroc"] is None
    assert outcome.summary["priority"]["interval"][0] < 0.5
    assert all(caution.startswith("Too few cases") for caution in outcome.summary["cautions"])


def test_the_threshold_is_not_judged_on_the_case_that_set_it():
    cases = [
        replace(case, priority=0.5 + n / 100 if n % 2 else 0.1, bag=None) for n, case in enumerate(cohort(40))
    ]
    figures = studied(cases).summary["priority"]
    assert figures["threshold"] == 0.51 and figures["missed"] == ["case-1"] and not figures["false_alarms"]
    assert (figures["sensitivity"]["value"], figures["spared"]["value"]) == (0.95, 0.525)


def test_a_head_survives_its_file_and_names_nobody(rare, tmp_path):
    rare.head.save(path := tmp_path / "head.safetensors")
    rows = rows_of(np.random.default_rng(1), abnormal=2)
    before, after = (prediction(head, rows) for head in (rare.head, CaseHead.load(path)))
    assert after["predicted"] == "HSIL" and after["probabilities"] == pytest.approx(
        before["probabilities"], abs=1e-3
    )
    assert not any(word in path.read_bytes() for word in (b"Jane", b"case-", b"Clinic"))
    for damaged in (path.read_bytes()[:-9], b"slide,diagnosis\n"):
        path.write_bytes(damaged)
        with pytest.raises(UsageError, match="not a case head"):
            CaseHead.load(path)


def test_how_a_case_is_split_into_slides_changes_nothing(rare):
    rows = rows_of(np.random.default_rng(2), abnormal=2)
    parts = [Rows(*(column[part] for column in vars(rows).values())) for part in (np.s_[1::2], np.s_[::2])]
    assert prediction(rare.head, Rows.joined(parts)) == prediction(rare.head, rows)


def test_an_unfamiliar_or_empty_case_is_not_guessed(rare):
    rng = np.random.default_rng(3)
    assert all(prediction(rare.head, rows_of(rng))["predicted"] for _ in range(10))
    for rows, cause in ((rows_of(rng, stain=3), "unlike all"), (rows_of(rng, count=0), "no cells")):
        said = prediction(rare.head, rows)
        assert (said["predicted"], said["probabilities"]) == (None, {}) and cause in said["cautions"][0]
