"""Fit a case model. How it pools, and how sure it is, are set by cross-validation within."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.utils.class_weight import compute_sample_weight

from wsi_screen.heads.case import Classifier, Familiarity
from wsi_screen.study.attention import learn_attention
from wsi_screen.study.bags import Bag, fixed_attention
from wsi_screen.study.folds import folds_of

MEAN, ATYPIA, SUSPICION, ATTENTION = POOLINGS = ("mean", "atypia", "suspicion", "attention")
"""All but the last are the rows of `fixed_attention`."""
_PENALTIES = (3.0, 0.3, 0.03, 0.003)
"""L2, for each channel. The strongest first."""
_INNER_FOLDS = 4
_LEAST_SHARE = 0.1
"""A pooling that weighs less than this, beside the best, is dropped."""
_UNSEEN_LOGIT = -30.0
_FAMILIAR_MARGIN = 1.25


@dataclass(frozen=True)
class Cases:
    bags: Sequence[Bag]
    truth: np.ndarray
    """The index of each one's diagnosis."""
    patients: np.ndarray
    diagnoses: int

    def __len__(self) -> int:
        return len(self.bags)

    def __getitem__(self, rows: np.ndarray) -> "Cases":
        return Cases([self.bags[row] for row in rows], self.truth[rows], self.patients[rows], self.diagnoses)


@dataclass(frozen=True)
class Model:
    classifier: Classifier
    pooling: str
    penalty: float
    """Of a blend, these are those of the member that weighs most."""

    def logits(self, cases: Cases) -> np.ndarray:
        return self.classifier.logits(_pooled(cases, self.classifier.attention))


def learn(cases: Cases, poolings: Sequence[str] = POOLINGS) -> Model:
    """A blend of every pooling and penalty, each weighted by its likelihood on held-out patients.

    With many patients the best takes all the weight. With few, picking the best would be picking by luck.
    Every diagnosis is taken to be as common as any other: an archive's many negatives would otherwise make
    negative the answer to every doubtful case.
    """
    poolings = [name for name in poolings if _suits(name, cases)]
    held_out = np.zeros((len(poolings), len(_PENALTIES), len(cases), cases.diagnoses))
    for train, test in folds_of(cases.truth, cases.patients, count=_INNER_FOLDS):
        for logits, pooling in zip(held_out, poolings, strict=True):
            members = [model.classifier for model in fit(cases[train], pooling, _PENALTIES)]
            pooled = _pooled(cases[test], members[0].attention)
            logits[:, test] = [member.logits(pooled) for member in members]
    is_seen = held_out[0, 0] > _UNSEEN_LOGIT
    calibrated = [[_temperature(logits, cases.truth, is_seen) for logits in some] for some in held_out]
    losses, sharpness = np.moveaxis(np.array(calibrated), -1, 0)
    # A patient's cases are worth more than one case, and less than their number.
    independent = np.sqrt(len(cases) * len(np.unique(cases.patients)))
    shares = np.exp(independent * (losses.min() - losses))
    shares[shares.max(axis=1) < _LEAST_SHARE] = 0
    factors = shares / shares.sum() * sharpness
    factors *= _temperature(np.tensordot(factors, held_out), cases.truth, is_seen)[1]

    parts = []
    for pooling, some in zip(poolings, factors, strict=True):
        if some.any():
            members = [model.classifier for model in fit(cases, pooling, _PENALTIES)]
            weight, bias = (
                np.tensordot(some, [getattr(m, key) for m in members], 1) for key in ("weight", "bias")
            )
            parts.append(replace(members[0], weight=weight, bias=bias))
    blend = Classifier(
        np.vstack([part.attention for part in parts]),
        np.vstack([part.centre for part in parts]),
        np.hstack([part.weight for part in parts]),
        np.where(
            np.isin(range(cases.diagnoses), cases.truth), sum(part.bias for part in parts), _UNSEEN_LOGIT
        ),
    )
    best_pooling, best_penalty = np.unravel_index(losses.argmin(), losses.shape)
    return Model(blend, poolings[best_pooling], _PENALTIES[best_penalty])


def fit(cases: Cases, pooling: str, penalties: Sequence[float]) -> Iterator[Model]:
    """Logistic regression on the pooled rows, for each penalty, with every diagnosis weighing the same."""
    if pooling == ATTENTION:
        attention = learn_attention(cases.bags, cases.truth)
    else:
        attention = fixed_attention(cases.bags[0].sample.shape[1], pooling != MEAN)[[POOLINGS.index(pooling)]]
    pooled, seen = _pooled(cases, attention), np.unique(cases.truth)
    centre, spread = pooled.mean(axis=0), _spread(pooled)
    inputs = ((pooled - centre) / spread).reshape(len(cases), -1).astype(float)
    channels = 1 if pooling == SUSPICION else inputs.shape[1]
    if pooling == SUSPICION:  # it reads nothing else, and so needs the fewest cases
        inputs *= attention != 0
    regression = LogisticRegression(class_weight="balanced", warm_start=True, max_iter=1000, tol=1e-3)
    for penalty in penalties:
        weight, bias = np.zeros((cases.diagnoses, inputs.shape[1])), np.full(cases.diagnoses, _UNSEEN_LOGIT)
        bias[seen] = 0
        if len(seen) > 1:
            regression.set_params(C=1 / (penalty * channels)).fit(inputs, cases.truth)
            sides = np.array([-0.5, 0.5]) if len(seen) == 2 else np.ones(len(seen))
            weight[seen], bias[seen] = sides[:, None] * regression.coef_, sides * regression.intercept_
        yield Model(
            Classifier(attention, centre, weight.reshape(-1, *centre.shape) / spread, bias), pooling, penalty
        )


def learn_familiarity(cases: Cases) -> Familiarity:
    """The limit lies a little beyond nearly all of the distances that cases have when they are left out."""
    means = np.array([bag.pooled[0] for bag in cases.bags])
    folds = folds_of(cases.truth, cases.patients, count=2 * _INNER_FOLDS)
    distances = np.concatenate([_familiarity(means[train]).distance(means[test]) for train, test in folds])
    return replace(_familiarity(means), limit=np.array(_FAMILIAR_MARGIN * np.quantile(distances, 0.99)))


def _familiarity(means: np.ndarray) -> Familiarity:
    centre, spread = means.mean(axis=0), _spread(means)
    standard = (means - centre) / spread
    components = min(8, len(means) // 4, means.shape[1] - 1)
    if not components or not standard.any():
        return Familiarity(centre, spread, np.zeros((1, len(centre))), np.array(np.inf))
    pca = PCA(components, svd_solver="full").fit(standard)
    rest = max(len(centre) - pca.explained_variance_.sum(), 1e-3 * len(centre)) / (len(centre) - components)
    shortening = np.sqrt(1 - rest / pca.explained_variance_.clip(rest))
    return Familiarity(centre, spread, pca.components_ * shortening[:, None], np.array(np.inf))


def _suits(pooling: str, cases: Cases) -> bool:
    if pooling in (ATYPIA, SUSPICION):
        return len(cases.bags[0].pooled) > 1
    return pooling == MEAN or any(len(bag.sample) > 1 for bag in cases.bags)


def _pooled(cases: Cases, attention: np.ndarray) -> np.ndarray:
    return np.array([bag.pooled_by(attention) for bag in cases.bags])


def _spread(values: np.ndarray) -> np.ndarray:
    spread = values.std(axis=0)
    return spread + (0.1 * np.median(spread) or 1e-3)  # a channel that hardly varies must not be blown up


def _temperature(logits: np.ndarray, truth: np.ndarray, is_seen: np.ndarray) -> tuple[float, float]:
    """Temperature scaling: the least log loss, and the factor that gives it.

    The targets are softened as Platt's are, so that a few cases, all of them right, give no certainty.
    """
    classes, weights = logits.shape[1], compute_sample_weight("balanced", truth)
    smoothing = 1 / (np.bincount(truth)[truth, None] + classes)
    targets = smoothing + np.eye(classes)[truth] * (1 - classes * smoothing)
    targets *= is_seen  # a fold that never saw a diagnosis says nothing of it

    def loss(log_factor: float) -> float:
        return np.average(
            -(targets * log_softmax(logits * np.exp(log_factor), axis=1)).sum(axis=1), weights=weights
        )

    best = minimize_scalar(loss, bounds=(-2, 3), method="bounded", options={"xatol": 0.01})
    return float(best.fun), float(np.exp(best.x))
