"""The names of one result's files."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

from wsi_screen.files import writing_to
from wsi_screen.summaries import summaries_in

VOCABULARY_SUFFIX = ".vocabulary.yaml"
"""The vocabulary as it was scored, from which the viewer can ask the store the same again."""


@dataclass(frozen=True)
class ResultFiles:
    folder: Path
    name: str

    def path(self, suffix: str) -> Path:
        return self.folder / f"{self.name}{suffix}"

    def every(self) -> Iterator[Path]:
        """The summary first: while it is there, the others are of the same run."""
        geojson = (".geojson", ".geojson.gz", ".top.geojson", ".groups.geojson")
        return map(self.path, (".json", ".csv", *geojson, ".html", VOCABULARY_SUFFIX))


def remove_results(folder: Path, keep: Collection[Path] = ()) -> None:
    """Results must not outlive the store that they came from. Other files in the folder are left alone."""
    with writing_to(folder):
        for name in summaries_in(folder):
            for path in ResultFiles(folder, name).every():
                if path not in keep:
                    path.unlink(missing_ok=True)
