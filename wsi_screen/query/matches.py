"""What a search finds."""

from dataclasses import dataclass, field
from pathlib import Path

from wsi_screen.query.readings import Reading


@dataclass(frozen=True)
class Match:
    slide: str
    store: Path
    id: str
    box_px: tuple[float, ...]
    """x1, y1, x2, y2."""
    score: float


@dataclass(frozen=True)
class Found:
    """A search's answer before it is written. `SearchResult` explains its fields."""

    matches: list[Match]
    failures: dict[str, str]
    query: Match | None
    notices: list[str] = field(default_factory=list)
    searched: int = 0
    trust: str = "text-only"
    readings: list[Reading] = field(default_factory=list)
    refusal: str | None = None
    table: str = "cells"
    total: int | None = None
    """How many rows met the criteria, unless an index answered."""
