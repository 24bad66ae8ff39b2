"""A slide's work as a generator of steps, which one process or a cluster can carry out alike."""

import logging
from collections.abc import Callable, Generator, Iterable
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

from wsi_screen.errors import WsiScreenError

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


@dataclass(frozen=True)
class Call:
    function: Callable[..., Any]
    arguments: tuple[Any, ...]
    on_done: Callable[[], None] = lambda: None


Steps = Generator[list[Call], list[Any], T]
"""Yields calls that may run side by side, and is sent their results or thrown the first failure."""


class Runner(Protocol):
    is_local: bool

    def run(self, slides: Iterable[Steps[T]]) -> list[T]:
        """Each slide's final value, in order."""
        ...


class ThisProcess:
    is_local = True

    def run(self, slides: Iterable[Steps[T]]) -> list[T]:
        return [self._finish(steps) for steps in slides]

    @staticmethod
    def _finish(steps: Steps[T]) -> T:
        try:
            calls = next(steps)
            while True:
                try:
                    results = [call.function(*call.arguments) for call in calls]
                except Exception as failure:
                    calls = steps.throw(failure)
                else:
                    calls = steps.send(results)
        except StopIteration as stop:
            return stop.value
        finally:
            steps.close()


def cause_of(failure: Exception) -> str:
    """One bad slide never stops the rest, so even a failure nobody foresaw becomes that slide's message."""
    if isinstance(failure, WsiScreenError):
        return str(failure)
    log.debug("Unexpected failure", exc_info=failure)
    return (
        f"Unexpected {type(failure).__name__}: {failure}. "
        "Repeat with WSI_SCREEN_DEBUG=1 and report the output."
    )
