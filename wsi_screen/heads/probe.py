"""A linear probe: the one way in which a class is fitted to labels."""

from dataclasses import dataclass

import numpy as np

from wsi_screen.heads.atypia import sigmoid

_MAX_STEPS, _TOLERANCE = 50, 1e-9


@dataclass(frozen=True)
class Probe:
    weight: np.ndarray
    bias: float

    def __call__(self, features: np.ndarray) -> np.ndarray:
        """Logits, without the offset that it was fitted on."""
        return features @ self.weight + self.bias


def fit_probe(
    features: np.ndarray,
    targets: np.ndarray,
    *,
    weights: np.ndarray | None = None,
    offset: np.ndarray | None = None,
    l2: float | np.ndarray = 1.0,
    bias_l2: float = 0.1,
    standardise: bool = True,
) -> Probe:
    """Logistic regression by Newton's method, on top of the fixed logits `offset`.

    It minimises the weighted sum of log losses plus `l2 * weight**2 / 2`, on standardised features unless
    told otherwise. `targets` are probabilities, and an infinite `bias_l2` leaves the bias out.
    scikit-learn's takes neither an offset nor such targets, and importing it or SciPy's optimisers would
    double the time of a taught requery.
    """
    features, has_bias = np.asarray(features, np.float64), np.isfinite(bias_l2)
    count, channels = features.shape
    mean, spread = np.zeros(channels), np.ones(channels)
    if standardise:
        mean, spread = features.mean(axis=0) * has_bias, features.std(axis=0)
        spread += 0.1 * spread.mean() or 1  # a channel that hardly varies must not be blown up
    inputs = np.column_stack([(features - mean) / spread, np.full(count, has_bias)])
    penalty = np.append(np.broadcast_to(l2, channels), bias_l2 if has_bias else 1)
    row_weights = np.ones(count) if weights is None else weights

    start = np.zeros(count) if offset is None else offset

    def loss(coefficients: np.ndarray) -> float:
        logits = start + inputs @ coefficients
        return float(
            row_weights @ (np.logaddexp(0, logits) - targets * logits) + penalty @ coefficients**2 / 2
        )

    fitted = np.zeros(channels + 1)
    for _ in range(_MAX_STEPS):
        predicted = sigmoid(start + inputs @ fitted)
        gradient = (row_weights * (predicted - targets)) @ inputs + penalty * fitted
        scaled = inputs * np.sqrt(row_weights * predicted * (1 - predicted))[:, None]
        step = np.linalg.solve(scaled.T @ scaled + np.diag(penalty + 1e-9), gradient)
        if gradient @ step < _TOLERANCE:
            break
        before = loss(fitted)
        while loss(fitted - step) > before - gradient @ step / 4 and gradient @ step > _TOLERANCE:
            step /= 2
        fitted -= step
    weight = fitted[:-1] / spread
    return Probe(weight.astype(np.float32), float(fitted[-1] - weight @ mean))
