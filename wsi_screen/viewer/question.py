"""The part of the page's address that fills the gallery."""

from typing import Literal

from pydantic import BaseModel, Field

from wsi_screen.vocabulary.schema import MAX_TEXT_CHARACTERS


class Question(BaseModel, frozen=True):
    slide: str
    vocab: str | None = None
    class_name: str | None = Field(default=None, alias="class")
    set: Literal[
        "flagged", "all", "groups", "patches", "unclassified", "near", "offered", "moved", "evidence"
    ] = "flagged"
    since: str | None = None
    """The version of the vocabulary that `moved` compares with."""
    ask: str = Field(default="", max_length=MAX_TEXT_CHARACTERS)
    like: str | None = None
    embedding: str | None = None
    where: str = Field(default="", max_length=MAX_TEXT_CHARACTERS)
    sort: str = ""
    order: Literal["reversed"] | None = None
    show: Literal["decided", "undecided", "confirmed", "rejected"] | None = None
