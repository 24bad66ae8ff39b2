"""Learn a linear correction per class from a few examples. Pure arithmetic."""

import numpy as np

from wsi_screen.screening.scoring import sigmoid
from wsi_screen.vocabulary.schema import Lesson

TEXT_WEIGHT = {"trained": 1.0, "described": 0.5, "unknown": 0.0}
"""How much of the text's logit a class keeps once it has examples."""
_RIDGE = 0.008
_BACKGROUND_WEIGHT = 0.25


def learn(
    examples: np.ndarray,
    example_logits: np.ndarray,
    targets: np.ndarray,
    background: np.ndarray,
    background_logits: np.ndarray,
    kinds: list[str],
) -> list[Lesson]:
    """Ridge logistic regression on top of the text's logits.

    `targets` [examples, classes] is 1, 0, or NaN where an example says nothing of a class. `background` is a
    sample of the slide's other regions. It sets the scale, and holds the classes in place away from the
    examples: a class taught from scratch is presumed absent there, and any other stays as it was.
    """
    from scipy.optimize import minimize

    positive, negative = targets == 1, targets == 0
    counts = positive.sum(axis=0)
    text_weight = np.where(counts > 0, [TEXT_WEIGHT[kind] for kind in kinds], 1.0)
    from_scratch = (counts > 0) & (np.array(kinds) != "trained")
    goal = np.vstack([positive, np.where(from_scratch, 0, sigmoid(background_logits))])
    weight = np.vstack(
        [
            positive / np.maximum(counts, 1) + negative / np.maximum(negative.sum(axis=0), 1),
            np.full(background_logits.shape, _BACKGROUND_WEIGHT / len(background)),
        ]
    )
    offset = np.vstack([example_logits, background_logits]) * text_weight
    mean = background.mean(axis=0, dtype=np.float64)
    spread = max(np.sqrt(background.var(axis=0).sum()), 1.0)  # whitening as well was measured to do worse
    inputs = np.column_stack([(np.vstack([examples, background]) - mean) / spread, np.ones(len(goal))])
    ridge = np.full((inputs.shape[1], len(kinds)), _RIDGE)
    ridge[-1, from_scratch] = 1e-4

    def objective(flat: np.ndarray) -> tuple[float, np.ndarray]:
        w = flat.reshape(ridge.shape)
        logits = offset + inputs @ w
        loss = (weight * (np.logaddexp(0, logits) - goal * logits)).sum() + (ridge * w**2).sum() / 2
        return loss, (inputs.T @ (weight * (sigmoid(logits) - goal)) + ridge * w).ravel()

    w = minimize(objective, np.zeros(ridge.size), jac=True, method="L-BFGS-B").x.reshape(ridge.shape)
    weights = (w[:-1] / spread).astype(np.float32)
    biases = w[-1] - mean @ weights
    return [
        Lesson(
            int(counts[k]), float(text_weight[k]), round(float(biases[k]), 5), tuple(weights[:, k].tolist())
        )
        for k in range(len(kinds))
    ]
