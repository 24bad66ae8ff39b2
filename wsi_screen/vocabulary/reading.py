"""From a text to the features that it asserts. A phrase is read whole, or refused with the cause.

A text encoder puts "high N:C ratio" next to "low N:C ratio", and gives any word some meaning. A small grammar
does neither, and can show its reading: adjectives describe the nearest noun, and a term stands for its
description.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from itertools import pairwise

from wsi_screen.vocabulary.clauses import (
    Clause,
    Token,
    clauses_of,
    is_undescribed,
    leans_back,
    leans_forward,
    subjects_of,
    with_denied_lists,
)
from wsi_screen.vocabulary.lexicon import Entry, Feature, Words, lexicon, term_entries, words_of

_GRAMMAR = {
    "and": "and|&|+|but|plus|of|as well as",
    "with": "with|having|has|have|showing|show|containing|contain|whose|that|which|in|forming|form of",
    "or": "or|to|nor|and/or",
    "not": "not|non",
    "no": "no|without|absent|absence of|lack|lacking|lack of|neither|free of",
}
_GRAMMAR_ENTRIES = {
    words_of(word): Entry(kind) for kind, words in _GRAMMAR.items() for word in words.split("|")
}
_LONGEST_ENTRY = 8
_MOST_FEATURES, _DEEPEST_TERM = 200, 20


@dataclass(frozen=True)
class Joined:
    how: str
    """`all`, `any` or `not`."""
    parts: tuple["Meaning", ...]

    def __str__(self) -> str:
        bracketed = ("all", "any") if self.how == "not" else ("all",)
        said = [f"({p})" if isinstance(p, Joined) and p.how in bracketed else str(p) for p in self.parts]
        return f"not {said[0]}" if self.how == "not" else (", " if self.how == "all" else " or ").join(said)


Meaning = Feature | Joined


@dataclass(frozen=True)
class Phrase:
    text: str
    meaning: Meaning | None
    cause: str = ""
    """Why it has no meaning."""
    unknown_word: str = ""


class _UnreadError(Exception):
    """Its arguments are the cause, and perhaps the unknown word."""


def joined(how: str, parts: Iterable[Meaning]) -> Meaning:
    parts = list(parts)
    kinds = [kinds_of(part) for part in parts]
    if how == "all" and len(parts) > 1 and all(kinds) and not frozenset.intersection(*kinds):
        how = "any"  # no cell is of two kinds, so "neutrophils and lymphocytes" asks for either
    flat = (inner for p in parts for inner in (p.parts if isinstance(p, Joined) and p.how == how else [p]))
    unique = tuple(dict.fromkeys(flat))
    return unique[0] if len(unique) == 1 else Joined(how, unique)


def features_of(meaning: Meaning, *, denied: bool = True) -> Iterator[Feature]:
    """Without `denied`, only those that it asserts."""
    if isinstance(meaning, Feature):
        yield meaning
    elif denied or meaning.how != "not":
        for part in meaning.parts:
            yield from features_of(part, denied=denied)


def kinds_of(meaning: Meaning) -> frozenset[str]:
    """The classes that a cell must be one of. Empty if it may be of any."""
    if isinstance(meaning, Feature):
        return frozenset(meaning.classes)
    kinds = [kinds_of(part) for part in meaning.parts]
    if meaning.how == "all" and any(kinds):
        return frozenset.intersection(*filter(None, kinds))
    return frozenset().union(*kinds) if meaning.how == "any" and all(kinds) else frozenset()


def is_about_groups(meaning: Meaning) -> bool:
    return any(feature.table == "groups" for feature in features_of(meaning, denied=False))


def read(text: str, glossary: Mapping[str, str] | None = None) -> list[Phrase]:
    """A phrase for each part between commas. `glossary` has the user's terms, which come first."""
    return list(_read(text, tuple(glossary.items()) if glossary else ()))


@lru_cache(4096)
def _read(text: str, glossary: tuple[tuple[str, str], ...]) -> list[Phrase]:
    return _Reader(_entries(glossary)).phrases(text)


@lru_cache(8)
def _entries(glossary: tuple[tuple[str, str], ...]) -> dict[Words, Entry]:
    return term_entries(dict(glossary))


class _Reader:
    def __init__(self, terms: Mapping[Words, Entry]) -> None:
        self._terms, self._tokens = terms, cache(self._tokenised)
        self._descriptions: dict[str, list[Phrase] | None] = {}
        """None while one is being read."""

    def phrases(self, text: str) -> list[Phrase]:
        pieces = [piece.strip() for piece in re.split(r"[,;]|\.(?!\d)", text) if re.search(r"\w", piece)]
        whole = self._tokens(text)
        if len(whole) == 1 and len(pieces) > 1:  # a name with a comma in it
            pieces = [text]
        runs = with_denied_lists(list(map(self._tokens, pieces)))
        found = [self._phrase(", ".join(pieces[run])) for run in runs]
        # Lone adjectives describe the next noun if they can, as in "large, dark nucleus", or else the last.
        for leans in (leans_forward, leans_back):
            for place in range(len(found) - 1, 0, -1):
                first, second = (phrase.text for phrase in found[place - 1 : place + 1])
                is_one = leans(self._tokens(first), self._tokens(second))
                if is_one and (both := self._phrase(f"{first}, {second}")).meaning:
                    found[place - 1 : place + 1] = [both]
        return found or [Phrase(text, None, "it has no words")]

    def _phrase(self, text: str) -> Phrase:
        try:
            return Phrase(text, self._meaning(text))
        except _UnreadError as cause:
            return Phrase(text, None, *cause.args)

    def _tokenised(self, text: str) -> list[Token]:
        """The longest known run of words, again and again."""
        words, tokens, tables = words_of(text), [], (self._terms, lexicon().entries, _GRAMMAR_ENTRIES)
        while words:
            runs = (words[:length] for length in range(min(len(words), _LONGEST_ENTRY), 0, -1))
            known = ((run, table[run]) for run in runs for table in tables if run in table)
            run, entry = next(known, (words[:1], Entry("unknown")))
            if entry.kind != "filler":
                tokens.append(Token(" ".join(run), entry.kind, entry.value))
            words = words[len(run) :]
        return tokens

    def _meaning(self, text: str) -> Meaning:
        tokens = self._tokens(text.replace(",", " and ") if len(self._tokens(text)) > 1 else text)
        for token in sorted(tokens, key=lambda token: token.kind != "unseen"):
            if token.kind == "unseen":
                raise _UnreadError(f"the model does not see {token.value}")
            if token.kind == "unknown":
                raise _UnreadError(f"{token.text!r} is not known", token.text)
        _refuse_shared_adjective(clauses := list(clauses_of(tokens)))
        return joined("any", map(self._subject, subjects_of(clauses)))

    def _subject(self, clauses: list[Clause]) -> Meaning:
        """All that is said of one cell or group."""
        alternatives: list[list[Meaning]] = []
        is_denied = False
        for joint, clause in clauses:
            is_listed = joint == "or" or (joint == "and" and is_undescribed(clause))
            is_denied = any(token.kind == "no" for token in clause) or (is_denied and is_listed)
            meaning = self._clause([token for token in clause if token.kind != "no"])
            if meaning is None:
                if is_denied:
                    raise _UnreadError("it is not clear what is denied")
                continue
            # "Superficial and intermediate cells" are two kinds, and either will do.
            is_second_kind = (
                joint == "and" and alternatives and kinds_of(meaning) and kinds_of(alternatives[-1][0])
            )
            if alternatives and (joint == "or" or is_second_kind) and not is_denied:
                alternatives[-1].append(meaning)
            else:
                alternatives.append([Joined("not", (meaning,)) if is_denied else meaning])
        if not alternatives:
            raise _UnreadError("it names no feature")
        return _overruled(joined("all", (joined("any", either) for either in alternatives)))

    def _clause(self, tokens: list[Token]) -> Meaning | None:
        """Adjectives, terms and their one noun."""
        nouns = [token.value for token in tokens if token.kind == "noun"]
        terms = {token: self._standing(token) for token in tokens if token.kind in ("feature", "term")}
        named = nouns or [part for token in terms if (part := _part_named_by(token))]
        part = named[-1] if named else "group" if any(map(is_about_groups, terms.values())) else "cell"
        said: list[list[Meaning]] = []
        degree, is_denied, is_either = 0, False, False
        for token in tokens:
            if token.kind == "degree":
                degree = token.value
            elif token.kind in ("not", "or"):
                is_denied, is_either = is_denied or token.kind == "not", is_either or token.kind == "or"
            elif token.kind not in ("noun", "and"):
                meaning = terms.get(token) or _described(token, part, is_sure=bool(nouns))
                if isinstance(meaning, Feature) and not meaning.classes:
                    meaning = replace(meaning, degree=degree or meaning.degree)
                meaning = Joined("not", (meaning,)) if is_denied else meaning
                # No nucleus is both, so "round, oval or elongated" and "large and small" offer a choice.
                if said and (is_either or all(_exclude(meaning, other) for other in said[-1])):
                    said[-1].append(meaning)
                else:
                    said.append([meaning])
                degree, is_denied, is_either = 0, False, False
        parts = [joined("any", either) for either in said]
        is_bare = not parts
        for noun in nouns:
            implied = lexicon().features.get(lexicon().parts[noun].get("means", ""))
            if implied and not any(_says(f, implied, noun) for said in parts for f in features_of(said)):
                parts.append(replace(implied, degree=degree))
        if is_denied and not (is_bare and len(parts) == 1):
            raise _UnreadError("it is not clear what is denied")
        if is_denied:
            return Joined("not", tuple(parts))
        return joined("all", parts) if parts else None

    def _standing(self, token: Token) -> Meaning:
        if token.kind == "feature":
            return lexicon().features[token.value]
        if token.value not in self._descriptions:
            if list(self._descriptions.values()).count(None) == _DEEPEST_TERM:
                raise _UnreadError(f"the glossary nests terms more than {_DEEPEST_TERM} deep")
            self._descriptions[token.value] = None
            self._descriptions[token.value] = self.phrases(token.value)
        if (phrases := self._descriptions[token.value]) is None:
            raise _UnreadError(f"the glossary describes {token.text!r} by itself")
        if causes := [phrase.cause for phrase in phrases if phrase.cause]:
            raise _UnreadError(causes[0])
        meanings = [phrase.meaning for phrase in phrases if phrase.meaning]
        if len(list(features_of(meaning := joined("all", meanings)))) > _MOST_FEATURES:
            raise _UnreadError(f"the glossary gives {token.text!r} more than {_MOST_FEATURES} features")
        return _implied(meaning)


def _implied(meaning: Meaning) -> Meaning:
    if isinstance(meaning, Feature):
        return replace(meaning, is_implied=True)
    return Joined(meaning.how, tuple(map(_implied, meaning.parts)))


def _overruled(meaning: Meaning) -> Meaning:
    """A term describes the usual cell, so "atypical parabasal cells" are not also asked to be normal."""
    if isinstance(meaning, Feature) or meaning.how != "all":
        return meaning
    said = {(f.table, f.trait) for f in features_of(meaning) if f.trait and not f.is_implied}
    return joined(
        "all",
        (
            part
            for part in meaning.parts
            if not all(f.is_implied and (f.table, f.trait) in said for f in features_of(part))
        ),
    )


def _part_named_by(token: Token) -> str | None:
    """The "large" of "large bare nuclei" describes the noun that ends the term."""
    entry = lexicon().entries.get((token.text.rpartition(" ")[2],))
    return entry.value if entry and entry.value in ("nucleus", "chromatin", "cytoplasm") else None


def _exclude(one: Meaning, other: Meaning) -> bool:
    """Whether they are two ranges of one measurement."""
    if not isinstance(one, Feature) or not isinstance(other, Feature) or not one.trait:
        return False
    is_apart = max(one.low, other.low) >= min(one.high, other.high) - one.soft
    return (one.table, one.trait) == (other.table, other.trait) and is_apart


def _refuse_shared_adjective(clauses: list[Clause]) -> None:
    """Or "large nucleus and cytoplasm" would be answered by the nucleus alone."""
    for (_, first), (joint, second) in pairwise(clauses):
        for bare, other in ((first, second), (second, first)):
            is_bare = len(bare) == 1 and bare[0].value in ("cell", "nucleus", "chromatin", "cytoplasm")
            if is_bare and joint in ("and", "or") and any(token.kind == "adjective" for token in other):
                raise _UnreadError(f"it is not clear what is said of the {bare[0].value}")


def _described(adjective: Token, part: str, *, is_sure: bool) -> Feature:
    by_part = adjective.value
    fitting = [by_part[p] for p in (part, *lexicon().parts[part].get("or", ())) if p in by_part]
    if not fitting and len(set(by_part.values())) == 1 and not is_sure:
        fitting = list(by_part.values())
    if not fitting:
        raise _UnreadError(f"{adjective.text!r} is not known of a {part}")
    name, degree = fitting[0]
    return replace(lexicon().features[name], degree=degree)


def _says(feature: Feature, implied: Feature, part: str) -> bool:
    """Whether `feature` already says what the noun implies: "red granules" are granules."""
    return (
        feature.table == "groups" if part == "group" else part in feature.name or feature.name == implied.name
    )
