"""The words that can be read: the features of lexicon.yaml, and the terms of glossary.yaml."""

import itertools
import math
import re
import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import yaml

Words = tuple[str, ...]

GLOSSARY_FILE = Path(__file__).with_name("glossary.yaml")

_SPELLINGS = {
    "leuco": "leuko",
    "haem": "hem",
    "mould": "mold",
    "olour": "olor",
    "umour": "umor",
    "grey": "gray",
    "centre": "center",
    "centerd": "centered",
    "fibre": "fiber",
    "artefact": "artifact",
    "pycn": "pykn",
    "nuclei": "nucleus",
    "nucleoli": "nucleolus",
    "haloes": "halo",
    "bodies": "body",
    "ities": "ity",
}


@dataclass(frozen=True)
class Feature:
    """Something that can be seen of a cell or of a group. lexicon.yaml explains the fields."""

    name: str
    table: str = "cells"
    trait: str | None = None
    low: float = -math.inf
    high: float = math.inf
    soft: float = 1.0
    classes: Words = ()
    learned: Words = ()
    in_leukocytes: Words = ()
    leukocytes: bool = False
    degree: int = 0
    """1 for "very", and -1 for "slightly"."""
    is_implied: bool = field(default=False, compare=False)
    """By a term, rather than said outright."""

    def __str__(self) -> str:
        return f"{self.name}{('', ' (marked)', ' (slight)')[self.degree]}"


@dataclass(frozen=True)
class Entry:
    """What a word, or a fixed run of words, does in a phrase."""

    kind: str
    value: Any = None


@dataclass(frozen=True)
class Lexicon:
    entries: Mapping[Words, Entry]
    features: Mapping[str, Feature]
    parts: Mapping[str, Mapping[str, Any]]


def words_of(text: str) -> Words:
    """One form for all spellings of a text: no case, accents, hyphens or plurals, and American."""
    text = unicodedata.normalize("NFKD", text.casefold().replace("∶", ":"))
    text = re.sub(r"[\u0300-\u036f'\u2019]", "", text)
    text = re.sub("|".join(_SPELLINGS), lambda found: _SPELLINGS[found[0]], text)
    text = re.sub(r"(?<=\w{3})is(?=ed\b|ing\b|ation)", "iz", text)
    return tuple(re.sub(r"(?<=\w\w[^isu])s$", "", word) for word in re.findall(r"[^\W_]+|[&+]", text))


def names_of(term: str) -> list[str]:
    return [name.strip() for name in term.split("|")]


@cache
def glossary() -> dict[str, dict[str, str]]:
    """The built-in terms by heading, each with its description."""
    return _load(GLOSSARY_FILE)


@cache
def lexicon() -> Lexicon:
    source, features = _load(Path(__file__).with_name("lexicon.yaml")), {}
    entries = {words: Entry("filler") for words in _spelled(source["fillers"])}
    for kind, degree in (("very", 1), ("slightly", -1)):
        entries |= dict.fromkeys(_spelled(source[kind]), Entry("degree", degree))
    adjectives: dict[Words, dict[str, tuple[str, int]]] = {}
    for table in ("cells", "groups"):
        for name, given in source[table].items():
            features[name] = _feature(name, table, given)
            # A feature's name is a phrase too, so that a reading can be asked for as it is shown.
            entries |= dict.fromkeys(_spelled(given.get("phrases", ())), Entry("feature", name))
            if not given.get("words"):
                entries[words_of(name)] = Entry("feature", name)
            for degree, key in enumerate(("words", "strong")):
                for words in _spelled(given.get(key, ())):
                    adjectives.setdefault(words, {}).update(dict.fromkeys(given["of"], (name, degree)))
    entries |= {words: Entry("adjective", by_part) for words, by_part in adjectives.items()}
    for part, given in source["parts"].items():
        entries |= dict.fromkeys(_spelled(given["nouns"]), Entry("noun", part))
    for name, patterns in source["unseen"].items():
        entries |= dict.fromkeys(_spelled(patterns), Entry("unseen", name))
    for terms in glossary().values():
        entries |= term_entries(terms)
    return Lexicon(entries, features, source["parts"])


def term_entries(terms: Mapping[str, str]) -> dict[Words, Entry]:
    return {words_of(name): Entry("term", text) for term, text in terms.items() for name in names_of(term)}


def _feature(name: str, table: str, given: Mapping[str, Any]) -> Feature:
    low, high = given.get("between") or (given.get("above", -math.inf), given.get("below", math.inf))
    lists: dict[str, Any] = {
        key: tuple(given.get(key, ())) for key in ("classes", "learned", "in_leukocytes")
    }
    scale, asks = given.get("soft", 1.0), given.get("leukocytes", False)
    return Feature(name, table, given.get("trait"), low, high, scale, **lists, leukocytes=asks)


def _spelled(patterns: list[str]) -> Iterator[Words]:
    """`{a|b} c` is `a c` and `b c`."""
    for pattern in patterns:
        choices = [part.split("|") for part in re.split(r"[{}]", pattern)]
        yield from (words_of("".join(choice)) for choice in itertools.product(*choices))


def _load(path: Path) -> Any:
    return yaml.load(path.read_text(encoding="utf-8"), getattr(yaml, "CSafeLoader", yaml.SafeLoader))
