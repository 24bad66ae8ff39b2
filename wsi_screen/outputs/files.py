"""The names of one result's files, and which files we may replace: only those that we wrote."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

from wsi_screen.errors import OutputError
from wsi_screen.files import writing_to
from wsi_screen.remote import kind_at, remove
from wsi_screen.summaries import read_summary, summaries_in

VOCABULARY_SUFFIX = ".vocabulary.yaml"
"""The vocabulary as it was scored, from which the viewer can ask the store the same again."""


@dataclass(frozen=True)
class ResultFiles:
    folder: Path
    name: str

    def path(self, suffix: str) -> Path:
        return self.folder / f"{self.name}{suffix}"

    def every(self) -> Iterator[Path]:
        """In the order of writing. The vocabulary marks the name as ours even if the writer is killed, and
        while the summary is there, the others are of the same run."""
        geojson = (".geojson", ".geojson.gz", ".top.geojson", ".groups.geojson", ".reviewed.geojson")
        return map(self.path, (VOCABULARY_SUFFIX, ".csv", ".groups.csv", *geojson, ".html", ".json"))

    def refuse_if_foreign(self) -> None:
        """Results may be sent to the slide's own folder, where annotations can have the same name."""
        if kind_at(self.path(VOCABULARY_SUFFIX)) or read_summary(self.path(".json")):
            return
        if foreign := next(filter(kind_at, self.every()), None):
            raise OutputError(
                f"{foreign}: wsi-screen did not write this, and a result would replace it. Move it, or give "
                "--name or another --out."
            )


def remove_results(folder: Path, keep: Collection[Path] = ()) -> None:
    """Results must not outlive the store that they came from. Other files in the folder are left alone."""
    with writing_to(folder):
        for name in summaries_in(folder):
            for path in ResultFiles(folder, name).every():
                if path not in keep:
                    remove(path)
