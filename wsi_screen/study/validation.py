"""Learn a case model, judge it on cases that it never saw, and try to explain its success away."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from wsi_screen.heads.case import softmax
from wsi_screen.study.controls import Clues, as_cases
from wsi_screen.study.folds import Fold, folds_of, judged, leaving_out
from wsi_screen.study.learning import Cases, Model, fit, learn
from wsi_screen.study.statistics import Estimate, auroc

SHUFFLES = 10
_INFLATION = 2
"""The folds' models learn from each other's cases, which in simulation about doubles the AUROC's variance."""
_NEAR = 0.75
"""A control is near the model if it has this share of what the model's AUROC gains over a guess."""

Judge = Callable[[Model, int], np.ndarray]
"""The probabilities that a model gives to a case, by its row."""


@dataclass(frozen=True)
class HeldOut:
    """What models made of the cases that each had not learned from."""

    truth: np.ndarray
    patients: np.ndarray
    probabilities: np.ndarray
    inflation: float = 1

    @classmethod
    def joined(cls, parts: Sequence["HeldOut"]) -> "HeldOut":
        columns = zip(*((part.truth, part.patients, part.probabilities) for part in parts), strict=True)
        truth, patients, probabilities = map(np.concatenate, columns)
        return cls(truth, patients, probabilities, _INFLATION)

    @property
    def auroc(self) -> Estimate | None:
        return auroc(self.truth, self.probabilities, self.patients, self.inflation)

    def auroc_of(self, is_member: np.ndarray) -> Estimate | None:
        """Of some diagnoses against the rest."""
        return auroc(is_member[self.truth], self.probabilities @ is_member, self.patients, self.inflation)


@dataclass(frozen=True)
class Validation:
    model: Model
    """Learned from every case outside the test set."""
    held_out: HeldOut
    controls: Mapping[str, Estimate | None]
    """The AUROC of each. None if it could not be run."""
    near: Sequence[str]
    """The controls that come near the model."""
    by_site: Mapping[str, HeldOut]
    """Each site, as judged by a model of the others."""


def validate(
    cases: Cases,
    clues: Sequence[Clues],
    is_negative: np.ndarray,
    sites: np.ndarray,
    is_test: np.ndarray,
    judge: Judge | None = None,
) -> Validation:
    """`is_negative` is by diagnosis. `judge` can read all of a case's rows, where a bag has a sample."""
    folds = folds_of(cases.truth, cases.patients, is_test)
    model = learn(cases[np.flatnonzero(~is_test)])
    held_out = cross_validate(cases, folds, (lambda _: model) if is_test.any() else learn, judge)
    known = {name: as_cases([clue[name] for clue in clues], cases) for name in clues[0]}
    by_site = {}
    if len(names := sorted(set(sites) - {""})) > 1:
        known["site"] = as_cases([np.equal(names, site) for site in sites], cases)
        site_folds = {name: leaving_out(sites == name, cases.patients) for name in names}
        by_site = {name: cross_validate(cases, [fold]) for name, fold in site_folds.items() if len(fold[0])}
    results = {name: view and cross_validate(view, folds) for name, view in known.items()}
    controls = {name: result.auroc if result else None for name, result in results.items()}
    near = [name for name, result in results.items() if result and _is_near(result, held_out, is_negative)]
    controls["shuffled"] = shuffled = _shuffled_auroc(cases, is_test, model)
    if (
        shuffled
        and (area := held_out.auroc)
        and area.interval[0] > 0.5
        and _has_most(shuffled.value, area.value)
    ):
        near.append("shuffled")
    return Validation(model, held_out, controls, near, by_site)


def cross_validate(
    cases: Cases,
    folds: Sequence[Fold],
    learner: Callable[[Cases], Model] = learn,
    judge: Judge | None = None,
) -> HeldOut:
    probabilities = []
    for train, test in folds:
        model = learner(cases[train])
        probabilities += (
            [judge(model, row) for row in test] if judge else [*softmax(model.logits(cases[test]))]
        )
    rows = judged(folds)
    inflation = _INFLATION if len(folds) > 1 else 1
    return HeldOut(cases.truth[rows], cases.patients[rows], np.array(probabilities), inflation)


def _is_near(control: HeldOut, model: HeldOut, is_negative: np.ndarray) -> bool:
    """In telling all the diagnoses apart, or only the negative ones from the rest. Of two that are both
    no better than a guess, neither is near the other."""
    control, model = (replace(result, inflation=1) for result in (control, model))  # to err towards warning
    pairs = [(control.auroc, model.auroc), (control.auroc_of(is_negative), model.auroc_of(is_negative))]
    return any(
        _has_most(ours.value, theirs.value) and max(ours.interval[0], theirs.interval[0]) > 0.5
        for ours, theirs in pairs
        if ours and theirs
    )


def _has_most(control: float, model: float) -> bool:
    return control - 0.5 >= _NEAR * (model - 0.5)


def _shuffled_auroc(cases: Cases, is_test: np.ndarray, like: Model) -> Estimate | None:
    """The mean over several shuffles, and their range. Far above 0.5, it shows that the folds leak.

    A patient's cases all take one other patient's diagnosis, so that they stay as alike as they were.
    """
    _, first, patient = np.unique(cases.patients, return_index=True, return_inverse=True)
    areas = []
    for seed in range(SHUFFLES):
        shuffled = replace(cases, truth=np.random.default_rng(seed).permutation(cases.truth[first])[patient])
        folds = folds_of(shuffled.truth, cases.patients, is_test)
        result = cross_validate(shuffled, folds, lambda some: next(fit(some, like.pooling, [like.penalty])))
        areas += [area.value] if (area := result.auroc) else []
    return Estimate(float(np.mean(areas)), (min(areas), max(areas))) if areas else None
