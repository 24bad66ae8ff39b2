import json
import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pytest

from tests.support import DATA, rows_of
from wsi_screen.errors import OutputError, UsageError
from wsi_screen.query.encoded import EncodedSlide
from wsi_screen.query.findings import find
from wsi_screen.query.scoring import Scorer
from wsi_screen.review import journal
from wsi_screen.review.conclusions import Conclusion
from wsi_screen.review.desk import Choice, Desk
from wsi_screen.review.editions import original
from wsi_screen.review.result import reviewed
from wsi_screen.vocabulary.lessons import NOT_A_FINDING
from wsi_screen.vocabulary.loading import load_vocabulary
from wsi_screen.vocabulary.schema import Vocabulary

FROZEN = DATA / "morph-v2"
RELEASED = json.loads((FROZEN / "review.json").read_text())
NILM = "Negative for intraepithelial lesion or malignancy (NILM)"


@pytest.fixture(scope="module")
def encoded():
    return EncodedSlide(FROZEN / "synthetic/features.zarr", keep=True)


@pytest.fixture
def desk(tmp_path):
    shutil.copyfile(FROZEN / "review.sqlite", tmp_path / "review.sqlite")
    return Desk(tmp_path)


@pytest.fixture(scope="module")
def cervical():
    return load_vocabulary(FROZEN / "plain.yaml")


def result_of(desk, encoded, vocabulary):
    return reviewed(find(encoded, Scorer(encoded.head, vocabulary)), desk.journal)


def test_a_released_journal_is_read_unchanged_and_migrates_whole_when_written(desk, encoded, cervical):
    def contents():
        keys = {version.key for version in desk.versions()}
        return desk.labels(encoded, cervical), keys, desk.current("cervical")

    versions = RELEASED["vocabularies"]
    assert contents() == (RELEASED["labels"], set(versions.values()), versions["taught"])
    assert desk.journal.path.read_bytes() == (FROZEN / "review.sqlite").read_bytes()
    desk.journal.remember("address", "#slide=synthetic")
    assert contents() == (RELEASED["labels"], set(versions.values()), versions["taught"])
    findings = find(encoded, Scorer(encoded.head, desk.edition(versions["taught"]).vocabulary))
    counts = dict(zip((c.name for c in findings.scorer.classes), findings.counts, strict=True))
    assert counts == {name: count or 0 for name, count in RELEASED["counts"]["taught"].items()}


def test_released_decisions_keep_their_meaning(desk, encoded, cervical):
    plain = result_of(desk, encoded, cervical).summary()
    assert plain["cells"] == {"confirmed": 9, "rejected": 2, "undecided": 0}
    assert [c["role"] for c in plain["classes"] if c["name"] == "Small round cell"] == ["abnormal"]
    # `Not LSIL` denies that class alone, so a cell that then takes another flagged class is still to be seen.
    taught = result_of(desk, encoded, desk.edition(RELEASED["vocabularies"]["taught"]).vocabulary)
    assert (
        taught.cells.state[[k for k, label in taught.cells.labels.items() if label[:4] == "Not "]].tolist()
        == ["undecided"] * 2
    )
    assert set(desk.labels(encoded, load_vocabulary("thyroid")).values()) == {"Small round cell"}


def test_rejecting_every_flag_lasts_through_learning(tmp_path, encoded, cervical):
    desk, edition = Desk(tmp_path), original("cervical", cervical)
    findings = find(encoded, Scorer(encoded.head, cervical))
    flagged = encoded.ids(findings.cells[reviewed(findings, desk.journal).cells.undecided])
    assert not desk.journal.path.exists()
    desk.decide(cervical, [Choice("synthetic", encoded, cell, "not a finding") for cell in flagged], "tab")
    taught = desk.learn(edition, {"synthetic": encoded})[0].vocabulary
    findings = find(encoded, Scorer(encoded.head, taught))
    assert not any(n for n, c in zip(findings.counts, findings.scorer.classes, strict=True) if c.is_flagged)
    assert result_of(desk, encoded, taught).cells.tally() == {"confirmed": 0, "rejected": 7, "undecided": 0}
    desk.undo("tab")
    assert result_of(desk, encoded, taught).cells.tally() == {"confirmed": 0, "rejected": 0, "undecided": 7}


def test_a_rejection_clears_no_cell_that_is_more_atypical(tmp_path, encoded, cervical):
    desk, before = Desk(tmp_path), find(encoded, Scorer(encoded.head, cervical))
    flagged = reviewed(before, desk.journal).cells.undecided
    rejected, others = np.split(flagged[np.argsort(before.cells["atypia"][flagged])], [4])
    words = Vocabulary("any", tuple(c for c in cervical.classes if not c.is_flagged), "cervical")
    desk.decide(
        words, [Choice("", encoded, cell, NOT_A_FINDING) for cell in encoded.ids(before.cells[rejected])]
    )
    taught = desk.learn(original("any", words), {"synthetic": encoded})[0].vocabulary
    after = find(encoded, Scorer(encoded.head, taught)).cells[others]
    assert after.score == pytest.approx(after["atypia"], abs=0.011)


def test_a_new_label_needs_a_role_once(desk, encoded, cervical):
    first, second = (row["id"] for row in rows_of(FROZEN / "plain.csv")[:2])
    with pytest.raises(UsageError, match="needs a role"):
        desk.decide(cervical, [Choice("synthetic", encoded, first, "Pollen")])
    desk.decide(cervical, [Choice("synthetic", encoded, first, "Pollen", "background")])
    desk.decide(cervical, [Choice("synthetic", encoded, second, "pollen")])
    assert desk.made_labels(cervical) == {"Pollen": "background"}
    assert desk.labels(encoded, cervical)[second] == "Pollen"


def test_a_decision_on_a_cell_that_a_new_model_misses_stays_in_sight(desk, encoded, cervical):
    cells, fingerprint = encoded.rows(), encoded.provenance.slide["fingerprint"]
    x, y, old = float(cells["x"][0]), float(cells["y"][0]), "00000000-0000-8000-a000-00000000000"
    places = {f"{old}1": (x + 3, y), f"{old}2": (x + 13, y)}
    desk.journal.record(
        [
            journal.Mark(fingerprint, "", cell, *at, "ASC-H", "abnormal", "cervical")
            for cell, at in places.items()
        ]
    )
    result = result_of(desk, encoded, cervical)
    assert result.cells.labels[0] == "ASC-H" and [mark.cell for mark in result.elsewhere] == [f"{old}2"]


def test_a_conclusion_is_outdated_by_any_other_decisions(tmp_path):
    book = journal.Journal(tmp_path)
    book.record([journal.Mark("pixels", "", cell, 0, 0, "HSIL") for cell in "ab"], "tab")
    book.conclude(Conclusion("A. Reviewer", "HSIL", "Satisfactory", "", None, None, "", ""), {"": "pixels"})
    book.undo("tab")
    book.record([journal.Mark("pixels", "", "a", 0, 0, NOT_A_FINDING)], "tab")
    assert book.conclusion(["pixels"]).is_outdated


def test_a_conclusion_is_never_filled_in_and_earlier_ones_stay(desk, encoded, cervical):
    edition, slides = original("cervical", cervical), {"synthetic": encoded}
    pixels = [encoded.provenance.slide["fingerprint"]]
    given = {"reviewer": "A. Reviewer", "category": NILM.lower(), "adequacy": "Satisfactory"}
    for wrong in ({"category": ""}, {"category": "Benign"}, {"adequacy": ""}, {"reviewer": " "}):
        with pytest.raises(UsageError):
            desk.conclude(edition, slides, **given | wrong)
    assert desk.journal.status(pixels) == "in progress"
    first = desk.conclude(edition, slides, **given)
    assert (first.category, first.is_outdated) == (NILM, False) and first.at and first.model[:5] == "morph"
    assert desk.edition(first.vocabulary).yaml == edition.yaml
    desk.decide(cervical, [Choice("synthetic", encoded, next(iter(RELEASED["labels"])), None)], "tab")
    assert desk.journal.conclusion(pixels).is_outdated
    desk.undo("tab")
    second = desk.conclude(edition, slides, **given | {"category": "Adenocarcinoma"}, comment="'); --")
    assert desk.journal.conclusions(pixels) == [second, first]
    assert [desk.journal.status(case) for case in (pixels, [*pixels, "other"], ["other"])] == [
        "concluded",
        "in progress",
        "not started",
    ]


def test_each_kind_of_failure_has_its_own_advice(desk, monkeypatch):
    monkeypatch.setattr(journal, "_WAIT_S", 0.01)
    with closing(sqlite3.connect(desk.journal.path)) as other:
        other.execute("BEGIN EXCLUSIVE")
        for attempt in (desk.versions, lambda: desk.undo("tab")):
            with pytest.raises(OutputError, match="Another program is holding it"):
                attempt()
        other.execute("PRAGMA user_version = 99")
        other.commit()
    with pytest.raises(OutputError, match="Upgrade"):
        desk.versions()
    desk.journal.path.write_text("not a database" * 100)
    with pytest.raises(OutputError, match="damaged"):
        desk.versions()
    with pytest.raises(OutputError, match="can be written to"):
        Desk(desk.out / "gone").undo("tab")
