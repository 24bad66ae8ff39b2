"""Where a slide's work is done, who watches it, and what is said when it fails."""

import logging
from collections.abc import Callable, Iterable, Iterator
from itertools import starmap
from typing import Any, Protocol, TypeVar

from wsi_screen.errors import WsiScreenError
from wsi_screen.remote import without_secrets

log = logging.getLogger(__name__)

T = TypeVar("T")


class Progress(Protocol):
    def begin(self, slide: str, tiles: int) -> None: ...
    def advance(self, slide: str, tiles: int) -> None: ...
    def end(self, slide: str) -> None: ...


class Silence:
    def begin(self, slide: str, tiles: int) -> None:
        """Nobody is watching."""

    def advance(self, slide: str, tiles: int) -> None:
        """Nobody is watching."""

    def end(self, slide: str) -> None:
        """Nobody is watching."""


class Runner:
    """Does everything in this process. `cluster.Cluster` does the same on Dask."""

    is_local = True

    def each_slide(self, work: Callable[..., T], slides: Iterable[tuple[Any, ...]]) -> list[T]:
        """`work(*slide)` for each slide. It stays in this process, and hands its heavy parts to `map`."""
        return list(starmap(work, slides))

    def map(self, function: Callable[..., T], calls: Iterable[tuple[Any, ...]]) -> Iterator[T]:
        """`function(*call)` for each call, in order. They may run side by side, on any worker."""
        return starmap(function, calls)

    def call(self, function: Callable[..., T], *arguments: Any) -> T:
        [result] = self.map(function, [arguments])
        return result


def cause_of(failure: Exception) -> str:
    """One bad slide never stops the rest, so even a failure nobody foresaw becomes that slide's message."""
    if isinstance(failure, WsiScreenError):
        return str(failure)
    log.debug("Unexpected failure", exc_info=failure)
    return (
        f"Unexpected {type(failure).__name__}: {without_secrets(str(failure))}. "
        "Repeat with WSI_SCREEN_DEBUG=1 and report the output."
    )
