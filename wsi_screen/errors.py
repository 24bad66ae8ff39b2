"""Failures a user can act on. Each message names the file, the cause and the remedy."""

import difflib
from collections.abc import Collection


class WsiScreenError(Exception):
    """Base of every error that wsi-screen raises on purpose."""

    exit_status = 1


class UsageError(WsiScreenError):
    """The request, or a file that spells it out, cannot be carried out as written."""

    exit_status = 2


class VocabularyError(UsageError):
    """A vocabulary cannot be read, or does not suit the model."""


class SlideError(WsiScreenError):
    """A slide cannot be screened."""


class StoreError(WsiScreenError):
    """A feature store is unfinished, damaged, in use, or not the one asked for."""


class ModelError(WsiScreenError):
    """A model or text encoder cannot be fetched or loaded."""


class OutputError(WsiScreenError):
    """A result cannot be written."""


class RemoteError(WsiScreenError):
    """Object storage, or a server, cannot be reached."""


def suggestion(word: str, known: Collection[str]) -> str:
    """The remedy for a name that is not known."""
    close = difflib.get_close_matches(word, known, n=1)
    return f"Did you mean {close[0]!r}?" if close else f"Use one of: {', '.join(known)}."
