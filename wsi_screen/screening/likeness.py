"""Classes whose text is nearly the same to a model."""

from itertools import combinations

from wsi_screen.detector.spm import unit
from wsi_screen.screening.scoring import EXAMPLES, Scorer

_TOO_ALIKE = 0.95


def confusable(scorer: Scorer) -> list[tuple[str, str, float]]:
    """Pairs of names with the cosine between their directions: the name and the mean prompt, as weighted."""
    bank = scorer.bank
    directions = unit(
        scorer.name_weight * bank.names + bank.settings.lambda1 * unit(bank.prompts.sum(axis=1))
    )
    by_text = [index for index, trust in enumerate(scorer.trust) if trust != EXAMPLES]
    pairs = [(a, b, float(directions[a] @ directions[b])) for a, b in combinations(by_text, 2)]
    return [
        (scorer.classes[a].name, scorer.classes[b].name, cosine)
        for a, b, cosine in pairs
        if cosine > _TOO_ALIKE
    ]
