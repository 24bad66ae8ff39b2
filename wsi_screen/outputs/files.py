"""The names of one result's files."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from wsi_screen.files import writing_to

SUMMARY_MARK = "wsi_screen_summary"


@dataclass(frozen=True)
class ResultFiles:
    folder: Path
    name: str

    def path(self, suffix: str) -> Path:
        return self.folder / f"{self.name}{suffix}"

    def every(self) -> Iterator[Path]:
        """The summary first: while it is there, the others are of the same run."""
        return map(self.path, (".json", ".csv", ".geojson", ".geojson.gz", ".top.geojson", ".html"))


def remove_results(folder: Path) -> None:
    """Results must not outlive the store that they came from. Other files in the folder are left alone."""
    with writing_to(folder):
        for summary in folder.glob("*.json"):
            with suppress(ValueError, TypeError):
                if SUMMARY_MARK in json.loads(summary.read_bytes()):
                    for path in ResultFiles(folder, summary.stem).every():
                        path.unlink(missing_ok=True)
