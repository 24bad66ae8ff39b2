"""What a model makes of each phrase, and which terms it can read, in words for its user."""

from collections.abc import Mapping
from dataclasses import dataclass
from difflib import get_close_matches

from wsi_screen.heads.concepts import as_seen_by
from wsi_screen.heads.head import Head
from wsi_screen.heads.words import GlossaryMatcher, reads_glossary
from wsi_screen.query.scoring import Scorer
from wsi_screen.vocabulary import lexicon
from wsi_screen.vocabulary.reading import Phrase, read


@dataclass(frozen=True)
class Reading:
    phrase: str
    read_as: str | None
    """None if it was not read."""
    cause: str = ""

    @classmethod
    def of(cls, phrase: Phrase) -> "Reading":
        known = (words[0] for words in lexicon.lexicon().entries if len(words) == 1)
        close = phrase.unknown_word and get_close_matches(phrase.unknown_word, known, n=1, cutoff=0.8)
        cause = f"{phrase.cause} (did you mean {close[0]!r}?)" if close else phrase.cause
        return cls(phrase.text, str(phrase.meaning) if phrase.meaning else None, cause)

    def __str__(self) -> str:
        return self.read_as or f"not read: {self.cause}"


def class_readings(scorer: Scorer, index: int) -> list[Reading]:
    """For each phrase of a class's prompts, or for its name if that is all that it has."""
    matcher, cell_class = scorer.matcher, scorer.classes[index]
    if isinstance(matcher, GlossaryMatcher):
        return list(map(Reading.of, matcher.phrases[index]))
    unread = scorer.rules.unread[index]
    whole = (prompt for prompt in cell_class.prompts if not any(text in prompt for text in unread))
    return [
        *(Reading(prompt, "as written, by the text encoder") for prompt in whole),
        *(Reading(text, None, "it means nothing to the model") for text in unread),
    ]


def terms(head: Head, glossary: Mapping[str, str] | None = None) -> dict[str, list[Reading]]:
    """By heading, the features and the terms of the glossary. Empty for a model that has no glossary."""
    if not reads_glossary(head):
        return {}
    features = lexicon.lexicon().features.values()
    names = {
        "Your glossary": glossary or {},
        **{f"Features of {t}": [f.name for f in features if f.table == t] for t in ("cells", "groups")},
        **lexicon.glossary(),
    }
    return {
        heading: [
            Reading.of(as_seen_by(head.spec, read(name, glossary)[0]))
            for term in listed
            for name in lexicon.names_of(term)
        ]
        for heading, listed in names.items()
        if listed
    }
