"""Learn a linear correction per class from a few examples. Pure arithmetic."""

import numpy as np

from wsi_screen.models.matcher import sigmoid
from wsi_screen.vocabulary.schema import Lesson

TEXT_WEIGHT = {"trained": 1.0, "described": 0.5, "unknown": 0.0}
"""How much of the text's logit a class keeps once it has examples."""
_RIDGE = 0.008
_BACKGROUND_WEIGHT = 0.25
_GROUP_SPREAD = 2.0
"""Of the surroundings, against that of the cell itself."""
_LEAST_GROUP_SHARE = 0.2


def learn(
    examples: np.ndarray,
    example_logits: np.ndarray,
    targets: np.ndarray,
    background: np.ndarray,
    background_logits: np.ndarray,
    kinds: list[str],
    group_channels: int = 0,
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
    mean, variance = background.mean(axis=0, dtype=np.float64), background.var(axis=0)
    gain = np.ones(len(mean))  # whitening was measured to do worse
    if group_channels:
        own, group = (np.sqrt(part.sum()) for part in np.split(variance, [-group_channels]))
        share = _group_share(examples, positive, background, group_channels)
        gain[-group_channels:] = share * _GROUP_SPREAD * own / max(group, own / 20, 1e-6)
    gain /= max(np.sqrt(variance @ gain**2), 1.0)
    inputs = np.column_stack([(np.vstack([examples, background]) - mean) * gain, np.ones(len(goal))])
    ridge = np.full((inputs.shape[1], len(kinds)), _RIDGE)
    ridge[-1, from_scratch] = 1e-4

    def objective(flat: np.ndarray) -> tuple[float, np.ndarray]:
        w = flat.reshape(ridge.shape)
        logits = offset + inputs @ w
        loss = (weight * (np.logaddexp(0, logits) - goal * logits)).sum() + (ridge * w**2).sum() / 2
        return loss, (inputs.T @ (weight * (sigmoid(logits) - goal)) + ridge * w).ravel()

    w = minimize(objective, np.zeros(ridge.size), jac=True, method="L-BFGS-B").x.reshape(ridge.shape)
    weights = (w[:-1] * gain[:, None]).astype(np.float32)
    biases = w[-1] - mean @ weights
    return [
        Lesson(
            int(counts[k]), float(text_weight[k]), round(float(biases[k]), 5), tuple(weights[:, k].tolist())
        )
        for k in range(len(kinds))
    ]


def _group_share(examples: np.ndarray, positive: np.ndarray, background: np.ndarray, channels: int) -> float:
    """Surroundings count in full only if they set the examples of a class apart as well as the cells do.

    They mean much for cells that grow in groups, and are noise for a leukocyte among others.
    """
    classes = [examples[rows] for rows in positive.T if rows.sum() > 1]
    if not classes:
        return _LEAST_GROUP_SHARE
    within = np.mean([own.var(axis=0, ddof=1) for own in classes], axis=0)
    apart = np.mean([np.square(background - own.mean(axis=0)).mean(axis=0) for own in classes], axis=0)
    cell, group = (
        max(apart[part].sum() / (within[part].sum() + 1e-9) - 1, 1e-3)
        for part in (np.s_[:-channels], np.s_[-channels:])
    )
    return float(np.clip(group / cell, _LEAST_GROUP_SHARE, 1))
