"""Where a phrase divides, so that each adjective and each denial falls to the right noun."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, eq=False)
class Token:
    text: str
    kind: str
    value: Any = None


def clauses_of(tokens: list[Token]) -> Iterator[tuple[str, list[Token]]]:
    """Runs of tokens with one noun each, and the word that joins each to the one before."""
    runs: list[tuple[str, list[Token]]] = [("with", [])]
    tokens = _denying_both(tokens)
    for place, token in enumerate(tokens):
        run = runs[-1][1]
        is_joint = token.kind in ("and", "with", "or")
        rest = tokens[place + is_joint :]
        ahead = rest[: next((n for n, t in enumerate(rest) if t.kind in ("and", "with", "or")), len(rest))]
        has_noun = any(t.kind == "noun" for t in run)
        if token.kind == "with":
            if not (has_noun and is_dangling(rest)):  # as it is in "nuclei that are large and dark"
                runs.append(("with", []))
        elif token.text == "but" and _describes_the_noun_of(run, rest):
            run.append(token)
        elif is_joint and run and not is_dangling(run) and not _continues(run, ahead):
            runs.append((token.kind, []))
        elif not is_joint and _starts_phrase(token, run, ahead):
            runs.append(("with", [token]))
        else:
            run.append(token)
    return ((joint, run) for joint, run in runs if run)


def _denying_both(tokens: list[Token]) -> list[Token]:
    """The "not" of "not large or dark" denies both, as that of "not large or not dark" does not."""
    found: list[Token] = []
    is_denying = False
    for token, following in zip(tokens, [*tokens[1:], None], strict=True):
        if token.kind == "or" and is_denying and following and following.kind != "not":
            found += [Token("and", "and"), Token("not", "not")]
        else:
            found.append(token)
            is_denying = token.text == "not" or (is_denying and token.kind not in ("and", "with"))
    return found


def is_dangling(tokens: list[Token]) -> bool:
    """Adjectives that lack their noun."""
    kinds = {token.kind for token in tokens}
    return "adjective" in kinds and kinds <= {"adjective", "degree", "not", "no", "and", "or"}


def _continues(run: list[Token], ahead: list[Token]) -> bool:
    """As "dark" does in "the nucleus is large and dark"."""
    return run[-1].kind == "adjective" and is_dangling(ahead)


def _describes_the_noun_of(run: list[Token], rest: list[Token]) -> bool:
    """As "large" does in "dark nucleus but not large"."""
    if not run or run[-1].kind != "noun" or not is_dangling(rest):
        return False
    return all(run[-1].value in token.value for token in rest if token.kind == "adjective")


def _starts_phrase(token: Token, run: list[Token], ahead: list[Token]) -> bool:
    """As "scant" does in "large nucleus scant cytoplasm", and "without" in "large cell without a halo"."""
    if token.kind == "no":
        return bool(run and ahead[1:]) and not is_dangling(run)
    is_complete = len(run) > 1 and run[-1].kind == "noun"
    return is_complete and token.kind != "noun" and any(later.kind == "noun" for later in ahead)
