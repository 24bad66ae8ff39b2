"""Classes whose text is nearly the same to a model."""

from itertools import combinations

import numpy as np

from wsi_screen.heads.spm import unit
from wsi_screen.heads.words import GlossaryMatcher
from wsi_screen.query.scoring import Scorer
from wsi_screen.query.trust import EXAMPLES

_TOO_CLOSE = 0.3


def confusable(scorer: Scorer) -> list[tuple[str, str, float]]:
    """Pairs of names, with the distance between their directions."""
    by_text = [k for k, trust in enumerate(scorer.trust) if trust != EXAMPLES and scorer.rules.by_words[k]]
    matcher = scorer.matcher
    directions = _of_meanings(matcher) if isinstance(matcher, GlossaryMatcher) else _of_embeddings(scorer)
    return [
        (scorer.classes[a].name, scorer.classes[b].name, distance)
        for a, b in combinations(by_text, 2)
        if scorer.rules.where[a] == scorer.rules.where[b]
        and (distance := float(np.linalg.norm(directions[a] - directions[b]))) < _TOO_CLOSE
    ]


def _of_meanings(matcher: GlossaryMatcher) -> np.ndarray:
    """An axis for each thing that a prompt says, and for each trained text."""
    said = [
        {text} if is_trained else {*meanings}
        for text, is_trained, meanings in zip(
            matcher.texts, matcher.is_trained, matcher.meanings, strict=True
        )
    ]
    axes = set().union(*said)
    return unit(np.array([[axis in of_class for axis in axes] for of_class in said], np.float32))


def _of_embeddings(scorer: Scorer) -> np.ndarray:
    """The name and the mean prompt, as weighted.

    The unit is the spread of all the prompts, since an encoder's vectors have so much in common that every
    cosine is high.
    """
    bank = scorer.matcher.bank
    prototypes = unit(bank.prompts.sum(axis=1))
    directions = unit(scorer.matcher.name_weight * bank.names + bank.settings.lambda1 * prototypes)
    return directions / max(float(np.sqrt(bank.prompts[bank.mask].var(axis=0).sum())), 0.05)
