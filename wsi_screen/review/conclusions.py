"""How a person finishes a slide or a case. No part of a conclusion is ever filled in for them."""

from collections.abc import Sequence
from typing import NamedTuple

from wsi_screen.errors import UsageError, suggestion
from wsi_screen.files import tidy

NOT_STARTED, IN_PROGRESS, CONCLUDED = "not started", "in progress", "concluded"
ADEQUACY = ("Satisfactory", "Satisfactory but limited", "Unsatisfactory")
MAX_COMMENT_CHARACTERS = 4000
_MAX_NAME_CHARACTERS = 200


class Conclusion(NamedTuple):
    reviewer: str
    category: str
    adequacy: str
    comment: str
    case: str | None
    system: str | None
    """The reporting system that the category is of."""
    model: str
    vocabulary: str
    """The key of its version in the journal."""
    at: str = ""
    """In UTC."""
    is_outdated: bool = False
    """The decisions have changed since."""


def checked(conclusion: Conclusion, categories: Sequence[str]) -> Conclusion:
    """With no `categories`, any words will do for one."""
    if len(comment := conclusion.comment.strip()) > MAX_COMMENT_CHARACTERS:
        raise UsageError(f"The comment is over {MAX_COMMENT_CHARACTERS:,} characters. Shorten it.")
    return conclusion._replace(
        reviewer=_one_of("reviewer's name", conclusion.reviewer, ()),
        category=_one_of("category", conclusion.category, categories),
        adequacy=_one_of("adequacy", conclusion.adequacy, ADEQUACY),
        comment=comment,
    )


def _one_of(what: str, text: str, choices: Sequence[str]) -> str:
    if not 0 < len(text := tidy(text)) <= _MAX_NAME_CHARACTERS:
        raise UsageError(f"A conclusion needs the {what}, in at most {_MAX_NAME_CHARACTERS} characters.")
    spellings = {choice.casefold(): choice for choice in choices or [text]}
    if text.casefold() not in spellings:
        raise UsageError(f"There is no {what} {text!r}. {suggestion(text, choices)}")
    return spellings[text.casefold()]
