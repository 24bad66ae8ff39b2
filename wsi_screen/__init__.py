"""Open-vocabulary screening of cytology slides. The names in `__all__` are the whole public API."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from wsi_screen.errors import UsageError, WsiScreenError

__version__ = "0.1.0"
__all__ = [
    "Match",
    "SearchResult",
    "SlideResult",
    "UsageError",
    "WsiScreenError",
    "cells",
    "demo",
    "evaluate",
    "export",
    "inspect",
    "requery",
    "run",
    "search",
    "train",
]

if TYPE_CHECKING:
    from wsi_screen.api.demo import demo
    from wsi_screen.api.evaluate import evaluate
    from wsi_screen.api.export import cells, export
    from wsi_screen.api.inspect import inspect
    from wsi_screen.api.requery import requery
    from wsi_screen.api.run import run
    from wsi_screen.api.search import search
    from wsi_screen.api.train import train
    from wsi_screen.outputs.matches import Match, SearchResult
    from wsi_screen.outputs.results import SlideResult

_HOMES = {
    "cells": "api.export",
    "Match": "outputs.matches",
    "SearchResult": "outputs.matches",
    "SlideResult": "outputs.results",
}


def __getattr__(name: str) -> Any:
    """Each job is imported on first use, so that `--help` and `requery` pay for nothing else."""
    if name not in __all__:
        raise AttributeError(f"module 'wsi_screen' has no attribute {name!r}")
    return getattr(import_module(f"wsi_screen.{_HOMES.get(name, f'api.{name}')}"), name)
