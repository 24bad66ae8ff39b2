"""How examples change scores. Pure arithmetic, on any model's embeddings; docs/teaching.md has the reasons.

A kernel logistic regression finds what the examples have in common, and shifts each class's logit. A class
takes that shift upwards only among cells that resemble some example, and downwards only near a cell that was
taken from it. Last, the few cells nearest to each example are drawn towards its label.

Every distance here is squared, with each channel divided by its spread and the total variance made 1. Two
cells of one slide are then 2 apart on average, whatever the scale and length of the embedding.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from wsi_screen.heads.probe import fit_probe

KERNEL_WIDTH = 2.5
_SHIFT_VARIANCE = {True: 5.0, False: 80.0}
"""The prior variance of a logit's shift, by whether the model was trained on the class."""
_SMOOTHING = 0.03
"""No score is taken as surer than this, or examples could never overturn it."""
_SLIDE_WEIGHT = 2.0
"""An untrained class is presumed absent from the taught slides' ordinary cells, as by so many examples."""
_GAIN_RADIUS = 1.6
"""In units of the usual distance from an example to the next one of its class."""
_LOSS_RADIUS = 0.9
"""In units of the corrected cell's reach."""
_MAX_CENTRES = 192
"""Scoring takes time in proportion to the examples that each cell is compared with. All are fitted."""
_MAX_SLIDE_CENTRES = 16
_CACHED_ROWS = 2048


@dataclass(frozen=True)
class Evidence:
    """A row for each example. `probability` and the masks are [examples, classes]."""

    embedding: np.ndarray
    probability: np.ndarray
    """Scores before teaching, given that the region is a cell."""
    is_member: np.ndarray
    is_other: np.ndarray
    """Known not to be of the class."""
    is_removed: np.ndarray
    """Rejected from the class, or given another after the model gave it this one."""
    reach: np.ndarray
    slide: np.ndarray
    """A row of `means` and `variances`, which are [slides, channels]."""
    means: np.ndarray
    variances: np.ndarray
    cell_score: np.ndarray = field(default_factory=lambda: np.ones(1))
    cleared_atypia: np.ndarray = field(default_factory=lambda: np.zeros(0))
    """Up to what atypia each example may clear the cells nearest to it. A confirmed finding clears none."""

    def __len__(self) -> int:
        return len(self.reach)

    def __getitem__(self, rows: np.ndarray) -> "Evidence":
        names = ("embedding", "probability", "is_member", "is_other", "is_removed", "reach", "slide")
        return replace(self, **{name: getattr(self, name)[rows] for name in names})


class Space:
    """Puts embeddings where distances have no unit, given the means and variances of some slides."""

    def __init__(self, means: np.ndarray, variances: np.ndarray) -> None:
        self._origin = means.mean(axis=0)
        variance = variances.mean(axis=0, dtype=np.float64) + means.var(axis=0, dtype=np.float64)
        if not variance.any():  # a single cell has no spread, and its length is the only scale there is
            variance += np.square(means, dtype=np.float64).mean() or 1
        weight = 1 / np.maximum(variance, 1e-3 * np.median(variance[variance > 0]))
        self._gain = np.sqrt(weight / (weight @ variance)).astype(np.float32)

    def __call__(self, embedding: np.ndarray) -> np.ndarray:
        points = embedding - self._origin
        points *= self._gain
        return points

    def spread(self, variances: np.ndarray) -> np.ndarray:
        """Each slide's total variance, as measured here."""
        return variances @ np.square(self._gain)


def distances(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """[len(a), len(b)], squared."""
    result = (-2 * a) @ b.T
    result += np.einsum("ij,ij->i", a, a)[:, None]
    result += np.einsum("ij,ij->i", b, b)
    return np.maximum(result, 0, out=result)


class Correction:
    def __init__(self, evidence: Evidence, is_trained: np.ndarray) -> None:
        self.columns = np.flatnonzero((evidence.is_member | evidence.is_removed).any(axis=0))
        member, other, removed, probability = (
            part[:, self.columns]
            for part in (evidence.is_member, evidence.is_other, evidence.is_removed, evidence.probability)
        )
        self._space = Space(evidence.means, evidence.variances)
        points, slides = self._space(evidence.embedding), self._space(evidence.means)
        spread = self._space.spread(evidence.variances)
        reach = np.maximum(evidence.reach * spread[evidence.slide], 1e-4).astype(np.float32)

        kept = _some_of_each(np.hstack([member, removed]), _MAX_CENTRES)
        self._kept = kept
        self._reach, self._member, self._removed = reach[kept, None], member[kept], removed[kept]
        self._votes = np.hstack([member, member | other])[kept].T.astype(np.float32)
        apart = distances(points, points[kept])
        apart[kept, np.arange(len(kept))] = np.inf
        self._can_gain = self._member.sum(axis=0) > 1
        self._gain_radius = np.zeros((len(kept), 1), np.float32)
        for column in np.flatnonzero(self._can_gain):
            rows, centres = member[:, column], self._member[:, column]
            usual = max(np.median(apart[rows][:, centres].min(axis=1)), np.median(reach[rows]))
            self._gain_radius[centres] = _GAIN_RADIUS * usual

        # A slide's ordinary cells are one more row: their mean, further from all by their spread.
        is_trained = is_trained[self.columns]
        absent = np.zeros((len(slides), len(self.columns)))
        presumption = absent + _SLIDE_WEIGHT / len(slides) * (self._can_gain & ~is_trained)
        weight = member * _agreement(member) + removed * _agreement(removed) + (other & ~removed)
        rows, fading = (
            np.vstack([points, slides]),
            np.exp(-np.r_[np.zeros(len(points)), spread] / KERNEL_WIDTH),
        )
        centres = np.r_[kept, len(points) + np.arange(min(len(slides), _MAX_SLIDE_CENTRES))]
        self._centres = rows[centres]
        exact = rows.astype(np.float64)
        kernel = np.exp(-distances(exact, exact[centres]) / KERNEL_WIDTH) * np.outer(fading, fading[centres])
        coefficients = _kernel_probes(
            kernel,
            centres,
            _logit(np.vstack([probability, absent])),
            np.vstack([member, absent]),
            np.vstack([weight, presumption]),
            [_SHIFT_VARIANCE[trained] for trained in is_trained.tolist()],
        )
        self._coefficients = (coefficients.T * fading[centres]).astype(np.float32)

    def __call__(self, embedding: np.ndarray, probability: np.ndarray) -> np.ndarray:
        """`probability` [cells, classes] as taught. A class that no example joined or left is untouched."""
        result = probability.astype(np.float32)
        for start in range(0, len(probability), _CACHED_ROWS):
            rows = slice(start, start + _CACHED_ROWS)
            result[rows, self.columns] = self._taught(embedding[rows], result[rows].T[self.columns]).T
        return result

    def nearest(self, embedding: np.ndarray) -> np.ndarray:
        """For each cell, the row in the evidence of the example that it is most like."""
        return self._kept[distances(self._space(embedding), self._centres[: len(self._kept)]).argmin(axis=1)]

    def _taught(self, embedding: np.ndarray, probability: np.ndarray) -> np.ndarray:
        """Cells run along the last axis, which makes the minima over examples fast."""
        apart = distances(self._centres, self._space(embedding))
        shift = self._coefficients @ np.exp(apart * np.float32(-1 / KERNEL_WIDTH))
        apart = apart[: len(self._reach)]
        in_reaches = apart / self._reach
        before = _SMOOTHING + (1 - 2 * _SMOOTHING) * probability
        after = 1 / (1 + (1 / before - 1) * np.exp(-shift.clip(-30, 30)))

        gains, losses = np.zeros_like(probability), np.zeros_like(probability)
        if (wide := self._gain_radius[:, 0] > 0).any():
            gains[self._can_gain] = _within((apart[wide] / self._gain_radius[wide]).min(axis=0), 4)
        for column in np.flatnonzero(self._removed.any(axis=0)):
            losses[column] = _within(in_reaches[self._removed[:, column]].min(axis=0) / _LOSS_RADIUS, 6)
        change = np.where(shift > 0, gains, losses * probability / before) * (after - before)
        probability = (probability + change).clip(0, 1)

        near = np.flatnonzero(in_reaches.min(axis=0) < 1)
        closeness = np.square(np.maximum(1 - in_reaches[:, near], 0))
        votes_for, votes = np.split(self._votes @ (closeness / (1.0001 - closeness)), 2)
        probability[:, near] = (probability[:, near] + votes_for) / (1 + votes)
        return probability


def _logit(probability: np.ndarray) -> np.ndarray:
    tempered = _SMOOTHING + (1 - 2 * _SMOOTHING) * probability
    return np.log(tempered / (1 - tempered))


def _within(distance_in_radii: np.ndarray, steepness: int) -> np.ndarray:
    return 1 / (1 + np.minimum(distance_in_radii, 100) ** steepness)


def _agreement(marks: np.ndarray) -> np.ndarray:
    """One example may be a slip or an oddity, and counts only within its reach. Two count half each."""
    return 1 - 1 / np.maximum(marks.sum(axis=0), 1)


def _some_of_each(marks: np.ndarray, count: int) -> np.ndarray:
    """At most `count` rows, taken in turn from each kind of row, so that rare labels keep all of theirs."""
    kinds = np.unique(marks, axis=0, return_inverse=True)[1].ravel()
    turn = np.empty(len(kinds), int)
    for kind in range(kinds.max() + 1):
        turn[kinds == kind] = np.arange((kinds == kind).sum())
    return np.sort(np.argsort(turn, kind="stable")[:count])


def _kernel_probes(
    kernel: np.ndarray,
    centres: np.ndarray,
    offset: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    variances: list[float],
) -> np.ndarray:
    """Coefficients [centres, classes]: a linear probe for each class on Nyström features of `kernel`."""
    values, vectors = np.linalg.eigh(kernel[centres])
    whitening = vectors[:, values > 1e-6] / np.sqrt(values[values > 1e-6])
    features, coefficients = kernel @ whitening, np.zeros((len(centres), len(variances)))
    for k, variance in enumerate(variances):
        probe = fit_probe(
            features,
            targets[:, k],
            weights=weights[:, k],
            offset=offset[:, k],
            l2=1 / variance,
            bias_l2=np.inf,
            standardise=False,
        )
        coefficients[:, k] = whitening @ probe.weight
    return coefficients


def left_out(evidence: Evidence, is_trained: np.ndarray, folds: int = 5) -> np.ndarray:
    """Cross-validation: each example's scores [examples, classes], as taught by the other folds."""
    fold, probability = np.empty(len(evidence), int), evidence.probability.copy()
    fold[np.lexsort(np.hstack([evidence.is_member, evidence.is_removed]).T)] = np.arange(len(fold)) % folds
    for held in (fold == number for number in range(min(folds, len(fold)))):
        if not held.all():
            correction = Correction(evidence[~held], is_trained)
            probability[held] = correction(evidence.embedding[held], probability[held])
    return probability * evidence.cell_score[:, None]
