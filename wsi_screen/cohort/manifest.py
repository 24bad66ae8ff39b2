"""A CSV that lists slides, as we document it or as TRIDENT and CLAM write it."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from wsi_screen.diagnoses import CASE_COLUMNS, PATH_HEADINGS, known
from wsi_screen.errors import UsageError
from wsi_screen.files import tidy
from wsi_screen.remote import as_path, kind_at
from wsi_screen.sheets import Row, read_sheet
from wsi_screen.slides.pixel_size import check_mpp
from wsi_screen.vocabulary.loading import check_domain

_COLUMNS = {
    "path": [*PATH_HEADINGS, "slide"],
    "id": ["slide id"],
    "domain": [],
    "mpp": ["pixel size"],
    **CASE_COLUMNS,
}


@dataclass(frozen=True)
class Entry:
    where: str
    """`file, line N`, for messages."""
    path: Path
    """As written, which may be from the manifest's folder."""
    id: str | None
    domain: str | None
    mpp: float | None
    case: str | None


def is_manifest(path: Path) -> bool:
    return path.suffix.lower() in (".csv", ".tsv") and kind_at(path) != "directory"


def read_manifest(manifest: Path) -> Iterator[Entry]:
    return map(_entry, read_sheet(manifest, _COLUMNS, [("path", "id")]))


def _entry(row: Row) -> Entry:
    # CLAM has no column of paths: its `slide_id` is the file's name.
    path, slide_id = (row["path"], tidy(row["id"])) if "path" in row.cells else (row["id"], "")
    if not path:
        raise UsageError(f"{row.where}: the path is empty. Fill it in, or remove the row.")
    if "\n" in path:
        raise UsageError(f"{row.where}: the path runs over several lines. Check for an unclosed quote.")
    mpp = row.number("mpp") if row["mpp"] else None
    try:
        domain = check_domain(row["domain"]) if row["domain"] else None
        if mpp is not None:
            check_mpp(mpp, "mpp")
    except UsageError as error:
        raise UsageError(f"{row.where}: {error}") from None
    case = known(row["case"]) or None
    return Entry(row.where, as_path(path.replace("\\", "/")), slide_id or None, domain, mpp, case)
