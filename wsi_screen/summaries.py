"""Telling a slide's summaries from any other JSON that users keep beside them."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

SUMMARY_MARK = "wsi_screen_summary"


def read_summary(path: Path) -> dict[str, Any] | None:
    with suppress(OSError, ValueError, RecursionError):
        if isinstance(summary := json.loads(path.read_bytes()), dict) and SUMMARY_MARK in summary:
            return summary
    return None


def summaries_in(folder: Path) -> dict[str, dict[str, Any]]:
    """By the name of their results, which is the vocabulary's unless --name was given."""
    try:  # at an address, `glob` would take the brackets in a folder's name for a pattern
        files = sorted(path for path in folder.iterdir() if path.suffix == ".json")
    except OSError:
        return {}
    return {path.stem: summary for path in files if (summary := read_summary(path))}
