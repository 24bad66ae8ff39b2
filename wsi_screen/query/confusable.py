"""Classes whose text is nearly the same to a model."""

from itertools import combinations

import numpy as np

from wsi_screen.heads.spm import unit
from wsi_screen.query.scoring import EXAMPLES, Scorer

_TOO_CLOSE = 0.3


def confusable(scorer: Scorer) -> list[tuple[str, str, float]]:
    """Pairs of names, with the distance between their directions: name and mean prompt, as weighted.

    The distance is a share of the spread of all the prompts, since an encoder's vectors have so much in
    common that every cosine is high.
    """
    bank = scorer.matcher.bank
    prototypes = unit(bank.prompts.sum(axis=1))
    directions = unit(scorer.matcher.name_weight * bank.names + bank.settings.lambda1 * prototypes)
    spread = max(float(np.sqrt(bank.prompts[bank.mask].var(axis=0).sum())), 0.05)
    by_text = [
        index
        for index, trust in enumerate(scorer.trust)
        if trust != EXAMPLES and scorer.rules.by_words[index]
    ]
    return [
        (scorer.classes[a].name, scorer.classes[b].name, distance)
        for a, b in combinations(by_text, 2)
        if (distance := float(np.linalg.norm(directions[a] - directions[b])) / spread) < _TOO_CLOSE
    ]
