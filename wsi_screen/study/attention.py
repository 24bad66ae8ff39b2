"""Attention MIL: learn, from the cases' diagnoses alone, which rows speak for each diagnosis."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax
from sklearn.decomposition import PCA
from sklearn.utils.class_weight import compute_sample_weight

from wsi_screen.study.bags import Bag

_COMPONENTS = 32
_ROWS_FOR_PCA = 5000
_L2 = 0.1
_STEPS = 40


def learn_attention(bags: Sequence[Bag], truth: np.ndarray) -> np.ndarray:
    """[diagnoses among `truth`, channels]: a branch for each, as in CLAM.

    A branch is linear, and a case's logit is the log-sum-exp of its rows', whose gradient is the attention.
    So one vector both attends and classifies, which few cases can support and a hidden layer could not.
    """
    _, truth = np.unique(truth, return_inverse=True)
    centre, projection = _whitening(bags)
    rows = np.vstack([bag.sample @ projection for bag in bags]) - centre @ projection
    log_shares = np.concatenate([log_softmax(bag.log_counts) for bag in bags])
    sizes = [len(bag.sample) for bag in bags]
    starts, classes = np.cumsum(sizes) - sizes, truth.max() + 1
    is_true, weights = np.eye(classes)[:, truth], compute_sample_weight("balanced", truth)

    def objective(flat: np.ndarray) -> tuple[float, np.ndarray]:
        branches, bias = np.hsplit(flat.reshape(classes, -1), [-1])
        logits = branches.astype(np.float32) @ rows.T + log_shares
        peaks = np.maximum.reduceat(logits, starts, axis=1)
        shares = np.exp((logits - peaks.repeat(sizes, axis=1)).clip(-30))
        totals = np.add.reduceat(shares, starts, axis=1)
        log_chances = log_softmax(peaks + np.log(totals) + bias, axis=0)
        errors = (np.exp(log_chances) - is_true) * weights
        slopes = (shares * (errors / totals).astype(np.float32).repeat(sizes, axis=1)) @ rows
        loss = -(log_chances * is_true).sum(axis=0) @ weights + _L2 * np.square(branches).sum() / 2
        return loss, np.column_stack([slopes + _L2 * branches, errors.sum(axis=1)]).ravel()

    start = np.zeros(classes * (rows.shape[1] + 1))
    fitted = minimize(objective, start, jac=True, method="L-BFGS-B", options={"maxfun": _STEPS}).x
    return (fitted.reshape(classes, -1)[:, :-1] @ projection.T).astype(np.float32)


def _whitening(bags: Sequence[Bag]) -> tuple[np.ndarray, np.ndarray]:
    """The mean row, and [channels, components] to its principal components of unit variance."""
    step = max(1, sum(len(bag.sample) for bag in bags) // _ROWS_FOR_PCA)
    rows = np.vstack([bag.sample[::step] for bag in bags])
    spread = rows.std(axis=0) + 1e-6
    pca = PCA(min(_COMPONENTS, *rows.shape), random_state=0).fit(rows / spread)
    deviations = np.sqrt(pca.explained_variance_ + 1e-3)
    return pca.mean_ * spread, (pca.components_.T / deviations / spread[:, None]).astype(np.float32)
