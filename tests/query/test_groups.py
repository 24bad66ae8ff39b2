from dataclasses import replace

import numpy as np
import pytest

from tests.nuclei import MPP, honeycomb, nuclei
from wsi_screen.extract.groups import groups_of_members
from wsi_screen.query.adequacy import estimate_adequacy, pool_adequacy
from wsi_screen.query.encoded import EncodedSlide
from wsi_screen.query.findings import find
from wsi_screen.query.groups import flagged
from wsi_screen.query.priority import evidence_of
from wsi_screen.query.scoring import Scorer
from wsi_screen.vocabulary.loading import load_vocabulary

FOLLICULAR, PAPILLARY, BLOOD = "Follicular cell", "Papillary carcinoma", "Nondiagnostic material"


@pytest.fixture
def aspirate(measured, monkeypatch):
    """Findings of thyroid groups, each given as the classes of its nuclei."""
    encoded = EncodedSlide(measured / "case/features.zarr")
    findings = find(encoded, Scorer(encoded.head, load_vocabulary("thyroid")))
    names = [c.name for c in findings.scorer.classes]

    def build(*groups, **measurements):
        points = np.vstack([honeycomb((60 + 120 * k, 100), 45)[: len(g)] for k, g in enumerate(groups)])
        best = np.array([names.index(name) for group in groups for name in group])
        group = np.repeat(np.arange(len(groups)), [*map(len, groups)])
        cells = nuclei(points).add(group=group, best=best, scores=0.55 * np.eye(len(names))[best])
        table = groups_of_members(cells, MPP).add(**{k: np.array(v) for k, v in measurements.items()})
        monkeypatch.setattr(encoded, "rows", lambda name: table)
        return replace(findings, cells=cells)

    return build


def classes_of(findings):
    groups, classes = findings.groups, findings.scorer.classes
    return [
        classes[k].name if score >= 0.3 else None for k, score in zip(groups.best, groups.score, strict=True)
    ]


def test_a_share_of_abnormal_nuclei_flags_a_group_and_a_stray_one_does_not(aspirate):
    findings = aspirate([FOLLICULAR] * 15 + [PAPILLARY], [FOLLICULAR] * 11 + [PAPILLARY] * 5)
    assert classes_of(findings) == [FOLLICULAR, PAPILLARY]
    assert findings.groups["flagged_cells"].tolist() == [1, 5]


def test_no_group_has_a_background_class(aspirate):
    assert classes_of(aspirate([BLOOD] * 8 + [FOLLICULAR] * 6, [BLOOD] * 8)) == [
        FOLLICULAR,
        None,
    ]


def test_a_dark_crowded_group_is_flagged_whatever_its_nuclei_seem(aspirate):
    findings = aspirate(
        *[[FOLLICULAR] * 20] * 3, density=[0.9, 0.2, 0.9], sheet=[0.9, 0.9, 0.05], crowding=[0.2] * 3
    )
    assert flagged(findings).tolist() == [True, False, False]
    assert classes_of(findings)[0] == "Atypical, unexplained"
    calm = replace(findings, cells=findings.cells.add(atypia=np.zeros(len(findings.cells))))
    assert evidence_of(calm)[len(calm.cells) :] == pytest.approx([0.6 * calm.groups.score[0]])


def test_thyroid_adequacy_needs_six_groups_of_ten_unless_there_is_atypia(aspirate):
    def status(*groups):
        return estimate_adequacy(aspirate(*groups))["status"]

    ten, nine = [FOLLICULAR] * 10, [FOLLICULAR] * 9
    assert status(*[ten] * 6) == "met"
    assert status(*[ten] * 5, nine, ["Macrophage"] * 12) == "not met"
    assert status([*ten, PAPILLARY]) == "not met"
    assert status([PAPILLARY] * 8) == "waived"


def test_the_slides_of_a_case_are_adequate_together(aspirate):
    three = estimate_adequacy(aspirate(*[[FOLLICULAR] * 10] * 3))
    atypical = estimate_adequacy(aspirate(*[[PAPILLARY] * 10] * 3))
    assert pool_adequacy([three, None])["status"] == "not met"
    both = pool_adequacy([atypical, three])
    assert (both["status"], both["estimate"], "waived" in both["note"]) == ("met", 6, False)
