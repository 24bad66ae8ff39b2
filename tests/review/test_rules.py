"""The rules of `wsi_screen.review`, held against a plain account of what was done, in any order."""

import tempfile
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

import numpy as np
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule

from tests.support import DATA
from wsi_screen.errors import UsageError
from wsi_screen.query.encoded import EncodedSlide
from wsi_screen.query.findings import find
from wsi_screen.query.scoring import Scorer
from wsi_screen.query.teach.keeping import untaught
from wsi_screen.review.desk import Choice, Desk
from wsi_screen.review.editions import edited, original
from wsi_screen.review.result import reviewed
from wsi_screen.vocabulary.criteria import Criterion
from wsi_screen.vocabulary.lessons import NOT_A_FINDING, labels_by_cell
from wsi_screen.vocabulary.loading import load_vocabulary

NEW_ROLES = {"Mine": "abnormal", "Harmless": "benign"}
CLASSES = {"cervical": ["LSIL", "Neutrophil"], "thyroid": ["Neutrophil", "Lymphocyte"]}
tabs = st.sampled_from(["left", "right"])


@cache
def slide():
    return EncodedSlide(DATA / "morph-v2/synthetic/features.zarr", keep=True)


_scored = {}


def scored(edition):
    if edition.key not in _scored:
        _scored[edition.key] = find(slide(), Scorer(slide().head, edition.vocabulary))
    return _scored[edition.key]


@cache
def first(domain):
    return original(domain, load_vocabulary(domain))


@cache
def cells():
    """Four that the model flags and two that it does not."""
    findings = scored(first("cervical"))
    flagged = np.array([c.is_flagged for c in findings.scorer.classes])[findings.cells.best]
    return slide().ids(findings.cells[np.r_[np.flatnonzero(flagged)[:4], np.flatnonzero(~flagged)[:2]]])


@dataclass(frozen=True)
class Account:
    """What was done to reach one version of a vocabulary."""

    edits: dict = field(default_factory=dict)
    removed: frozenset = frozenset()
    withdrawn: dict = field(default_factory=dict)


class Review(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.desks = {tab: Desk(Path(self.folder.name)) for tab in ("left", "right")}
        self.open = dict.fromkeys(self.desks, first("cervical"))
        self.acts, self.undone, self.current = [], set(), {}
        self.accounts = {first(domain).key: Account() for domain in CLASSES}
        self.kept = {}

    def teardown(self):
        self.folder.cleanup()

    def standing(self, domain):
        """By cell, its label and the number of the act that gave it."""
        labels = {}
        for number, (_, where, chosen, label) in enumerate(self.acts):
            if where == domain and number not in self.undone:
                labels |= dict.fromkeys(chosen, (label, number))
        return {cell: given for cell, given in labels.items() if given[0]}

    def keep(self, tab, edition, **changes):
        before = self.open[tab]
        self.accounts[edition.key] = replace(self.accounts[before.key], **changes)
        self.desks[tab].keep(edition)
        self.kept |= {before.key: before.yaml, edition.key: edition.yaml}
        self.open[tab], self.current[edition.origin] = edition, edition.key

    @initialize(tab=tabs)
    def begin(self, tab):
        """With something to edit, withdraw and undo, which chance alone would seldom reach."""
        for row, pick in ((0, 0), (1, 1), (2, 4)):
            self.decide(tab, {row}, pick)
        self.learn(tab)

    @rule(tab=tabs, rows=st.sets(st.integers(0, 5), min_size=1, max_size=3), pick=st.integers(0, 6))
    def decide(self, tab, rows, pick):
        edition, chosen = self.open[tab], [cells()[row] for row in sorted(rows)]
        label = [NOT_A_FINDING, *NEW_ROLES, *CLASSES[edition.origin], NOT_A_FINDING, None][pick]
        if label in CLASSES[edition.origin] and edition.vocabulary.index_of(label) is None:
            return
        before = self.standing(edition.origin)
        choices = [Choice("synthetic", slide(), cell, label, NEW_ROLES.get(label)) for cell in chosen]
        act = self.desks[tab].decide(edition.vocabulary, choices, tab)
        self.acts.append((tab, edition.origin, chosen, label))
        assert act.replaced == {c: before[c][0] for c in chosen if c in before and before[c][0] != label}

    @rule(tab=tabs)
    def undo(self, tab):
        mine = [n for n, act in enumerate(self.acts) if act[0] == tab and n not in self.undone]
        taken_back = [mark.cell for mark in self.desks[tab].undo(tab)]
        assert taken_back == (self.acts[mine[-1]][2] if mine else [])
        self.undone |= set(mine[-1:])

    @rule(
        tab=tabs, name=st.sampled_from(["Mine", "Neutrophil"]), role=st.sampled_from(["abnormal", "benign"])
    )
    def edit(self, tab, name, role):
        edition, where = self.open[tab], (Criterion("nucleus_area_um2", ">", 30),)
        if (index := edition.vocabulary.index_of(name)) is not None:
            prompts = edition.vocabulary.classes[index].prompts
            edits = self.accounts[edition.key].edits | {name: (role, where)}
            self.keep(tab, edited(edition, name, role=role, prompts=prompts, where=where), edits=edits)

    @rule(tab=tabs, label=st.sampled_from(["Mine", "Neutrophil", NOT_A_FINDING]), is_removed=st.booleans())
    def withdraw_or_remove(self, tab, label, is_removed):
        desk, edition = self.desks[tab], self.open[tab]
        account = self.accounts[edition.key]
        withdrawn = account.withdrawn | {label: len(self.acts)}
        if is_removed and edition.vocabulary.index_of(label) is not None:
            edits = {name: edit for name, edit in account.edits.items() if name != label}
            gone = account.removed | {label}
            self.keep(tab, desk.remove(edition, label), withdrawn=withdrawn, removed=gone, edits=edits)
        else:
            self.keep(tab, desk.withdraw(edition, label), withdrawn=withdrawn)
        assert not any(label in lessons.decisions for lessons in self.open[tab].vocabulary.lessons)
        self.learn(tab)

    @rule(tab=tabs)
    def learn(self, tab):
        desk, edition = self.desks[tab], self.open[tab]
        account = self.accounts[edition.key]
        expected = {
            cell: [label]
            for cell, (label, number) in self.standing(edition.origin).items()
            if number >= account.withdrawn.get(label, 0) and label not in account.removed - set(NEW_ROLES)
        }
        try:
            learned, _ = desk.learn(edition, {"synthetic": slide()})
        except UsageError:
            assert not expected and not edition.vocabulary.lessons
            return
        self.keep(tab, learned)
        assert labels_by_cell(learned.vocabulary.lessons) == expected
        made = {label for [label] in expected.values()} & NEW_ROLES.keys()
        in_bank = {c.name for c in first(edition.origin).vocabulary.classes} - account.removed
        roles = {c.name: c.role for c in learned.vocabulary.classes}
        assert roles.keys() == in_bank | made | account.edits.keys()
        assert all(roles[label] == NEW_ROLES[label] for label in made - account.edits.keys())
        if expected:  # nothing of earlier rounds shows through
            afresh = replace(edition, vocabulary=untaught(edition.vocabulary), kept_key="")
            assert desk.learn(afresh, {"synthetic": slide()})[0].yaml == learned.yaml

    @rule(tab=tabs, domain=st.sampled_from(list(CLASSES)))
    def restart(self, tab, domain):
        self.desks[tab] = desk = Desk(Path(self.folder.name))
        key = desk.current(domain)
        assert key == self.current.get(domain)
        self.open[tab] = desk.edition(key) if key else first(domain)

    @rule(tab=tabs, pick=st.integers(0, 20))
    def restore(self, tab, pick):
        versions = self.desks[tab].versions()
        assert {version.key for version in versions} == self.kept.keys()
        if versions:
            self.open[tab] = edition = self.desks[tab].edition(versions[pick % len(versions)].key)
            self.desks[tab].keep(edition)
            self.current[edition.origin] = edition.key
            assert edition.yaml == self.kept[edition.key]

    @invariant()
    def edits_last(self):
        for edition in self.open.values():
            classes = {c.name: (c.role, c.where) for c in edition.vocabulary.classes}
            assert self.accounts[edition.key].edits.items() <= classes.items()

    @invariant()
    def a_persons_word_outranks_the_models(self):
        for tab, edition in self.open.items():
            labels = {cell: label for cell, (label, _) in self.standing(edition.origin).items()}
            assert self.desks[tab].labels(slide(), edition.vocabulary) == labels
            findings = scored(edition)
            result = reviewed(findings, self.desks[tab].journal)
            verdicts, rows = result.cells, slide().rows_of(findings.cells, cells())
            for cell, row in zip(cells(), rows, strict=True):
                shown = result.classes[index] if (index := verdicts.class_index[row]) >= 0 else None
                is_flagged, state = bool(shown and shown.is_flagged), verdicts.state[row]
                assert verdicts.decision[row] == labels.get(cell, "")
                if cell not in labels:
                    assert state == ("undecided" if is_flagged else "")
                elif labels[cell] == NOT_A_FINDING:
                    assert state == "rejected" and not is_flagged
                else:
                    assert shown.name == labels[cell] and (state == "confirmed") == is_flagged
            summary = result.summary()
            for entry in (entry for entry in summary["classes"] if entry["role"] == "abnormal"):
                assert entry["count"] == entry["confirmed"] + entry["undecided"]
            assert summary["status"] == ("in progress" if labels else "not started")


TestReview = Review.TestCase
TestReview.settings = settings(settings.default, max_examples=12, stateful_step_count=18)
