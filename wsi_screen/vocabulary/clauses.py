"""Where a phrase divides, so that each adjective and each denial falls to the right noun."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile, zip_longest
from typing import Any


@dataclass(frozen=True, eq=False)
class Token:
    text: str
    kind: str
    value: Any = None


Clause = tuple[str, list[Token]]
"""The word that joins it to the one before, and a run of tokens with one noun."""


def with_denied_lists(pieces: list[list[Token]]) -> Iterator[slice]:
    """Each piece between commas alone, but for a list such as "no halo, vacuoles or granules"."""
    start = 0
    while start < len(pieces):
        is_denial = any(token.kind == "no" or token.text == "not" for token in pieces[start])
        listed = takewhile(is_undescribed, pieces[start + 1 :] if is_denial else ())
        more = next((n for n, piece in enumerate(listed, 1) if any(t.kind == "or" for t in piece)), 0)
        yield slice(start, start := start + more + 1)


def leans_forward(first: list[Token], second: list[Token]) -> bool:
    return is_dangling(first) and not _nouns(second[:1])


def leans_back(first: list[Token], second: list[Token]) -> bool:
    return is_dangling(second) and bool(_nouns(first))


def subjects_of(clauses: list[Clause]) -> list[list[Clause]]:
    """The two sides of "cells with a halo or cells with two nuclei" are each described in full."""
    subjects = [clauses[:1]]
    for joint, run in clauses[1:]:
        opening, last = (_nouns(subjects[-1][end][1]) for end in (0, -1))
        starts_again = _nouns(run) & {"cell", "group"} or _nouns(run) & opening - last
        # In "sheets or groups with a lumen", what follows is said of both.
        is_first_described = any(token.kind != "noun" for token in subjects[-1][0][1])
        if joint == "or" and starts_again and (subjects[-1][1:] or (is_first_described and not run[1:])):
            subjects.append([])
        subjects[-1].append((joint, run))
    return subjects


def _nouns(tokens: list[Token]) -> set[str]:
    return {token.value for token in tokens if token.kind == "noun"}


def is_undescribed(tokens: list[Token]) -> bool:
    return not any(token.kind in ("adjective", "with") for token in tokens)


def clauses_of(tokens: list[Token]) -> Iterator[Clause]:
    runs: list[Clause] = [("with", [])]
    tokens = _denying_both(tokens)
    for place, token in enumerate(tokens):
        run = runs[-1][1]
        is_joint = token.kind in ("and", "with", "or")
        rest = tokens[place + is_joint :]
        ahead = rest[: next((n for n, t in enumerate(rest) if t.kind in ("and", "with", "or")), len(rest))]
        if token.kind == "with":
            if not (_nouns(run) and is_dangling(rest)):  # as it is in "nuclei that are large and dark"
                runs.append(("with", []))
        elif is_joint and _describes_the_noun_of(run, rest):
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
    for token, following in zip_longest(tokens, tokens[1:]):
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
    return is_complete and token.kind != "noun" and bool(_nouns(ahead))
