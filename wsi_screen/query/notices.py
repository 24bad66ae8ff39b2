"""What a model cannot do with a vocabulary, in words for its user."""

from wsi_screen.query.scoring import Scorer
from wsi_screen.vocabulary.loading import bank

_QUOTED = 8


def notices(scorer: Scorer, *, in_full: bool = False) -> list[str]:
    """Unless `in_full`, they are brief about the parts of a built-in bank, which the user did not write."""
    model, domain, rules = scorer.head.spec.name, scorer.vocabulary.domain, scorer.rules
    built_in = bank(domain).classes if domain and not in_full else ()
    said, unread_built_in = [], 0
    blocked: dict[str, list[str]] = {}
    for index, (cell_class, obstacle) in enumerate(zip(scorer.classes, scorer.not_screened, strict=True)):
        unread, original = rules.unread[index], next((c for c in built_in if c.name == cell_class.name), None)
        if obstacle:
            blocked.setdefault(obstacle, []).append(repr(cell_class.name))
        elif rules.lacking[index] and not (original and original.where == cell_class.where):
            said.append(
                f"The criteria of {cell_class.name!r} are not applied, since {model} does not measure "
                f"{' or '.join(rules.lacking[index])}. Its words alone decide. Screen with --model morph."
            )
        if original and original.prompts == cell_class.prompts:
            unread_built_in += len(unread)
        elif unread:
            shown = unread if in_full else unread[:_QUOTED]
            more = f" and {len(unread) - len(shown)} more" if shown != unread else ""
            said.append(f"Of {cell_class.name!r}, {model} cannot read {', '.join(map(repr, shown))}{more}.")
    if unread_built_in:
        said.append(
            f"{model} cannot read {unread_built_in} of the built-in prompts. "
            f"`wsi-screen vocab check {domain}` lists them."
        )
    return [
        f"{', '.join(names)} {'are' if names[1:] else 'is'} not screened for: {obstacle}."
        for obstacle, names in blocked.items()
    ] + said
