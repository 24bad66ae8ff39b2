"""A linear probe: the one way in which a class is fitted to labels."""

from dataclasses import dataclass

import numpy as np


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
    """Logistic regression by L-BFGS, on top of the fixed logits `offset`.

    It minimises the weighted sum of log losses plus `l2 * weight**2 / 2`, on standardised features unless
    told otherwise. `targets` are probabilities, and an infinite `bias_l2` leaves the bias out.
    scikit-learn's takes neither an offset nor such targets.
    """
    from scipy.optimize import minimize
    from scipy.special import expit

    features, has_bias = np.asarray(features, np.float64), np.isfinite(bias_l2)
    count, channels = features.shape
    mean, spread = np.zeros(channels), np.ones(channels)
    if standardise:
        mean, spread = features.mean(axis=0) * has_bias, features.std(axis=0)
        spread += 0.1 * spread.mean() or 1  # a channel that hardly varies must not be blown up
    inputs = np.column_stack([(features - mean) / spread, np.full(count, has_bias)])
    penalty = np.append(np.broadcast_to(l2, channels), bias_l2 if has_bias else 1)
    row_weights = np.ones(count) if weights is None else weights

    def objective(coefficients: np.ndarray) -> tuple[float, np.ndarray]:
        logits = inputs @ coefficients + (0 if offset is None else offset)
        loss = row_weights @ (np.logaddexp(0, logits) - targets * logits) + penalty @ coefficients**2 / 2
        return loss, (row_weights * (expit(logits) - targets)) @ inputs + penalty * coefficients

    fitted = minimize(objective, np.zeros(channels + 1), jac=True, method="L-BFGS-B").x
    weight = fitted[:-1] / spread
    return Probe(weight.astype(np.float32), float(fitted[-1] - weight @ mean))
