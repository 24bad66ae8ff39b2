"""A DICOM slide is a series of files, any of which opens the whole."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from wsi_screen.errors import SlideError

if TYPE_CHECKING:
    from pydicom import Dataset


@dataclass(frozen=True)
class Series:
    files: tuple[Path, ...]
    fills_its_folder: bool


def is_dicom(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return file.read(132)[128:] == b"DICM"
    except OSError:
        return False


def series_of(path: Path) -> Series:
    siblings = tuple(
        (file, file.stat().st_mtime_ns) for file in sorted(path.parent.iterdir()) if file.is_file()
    )
    series = _series_uids(siblings)
    if path not in series:
        raise SlideError(f"{path}: its DICOM header is damaged. Copy or export the slide again.")
    members = tuple(file for file, uid in series.items() if uid == series[path])
    return Series(members, len(members) == len(series))


def read_header(path: Path, last: str = "SharedFunctionalGroupsSequence") -> "Dataset":
    """Up to the attribute `last`. What follows, the position of every frame, can take seconds to parse."""
    from pydicom.filereader import read_partial
    from pydicom.tag import Tag

    with path.open("rb") as file:
        return read_partial(file, lambda tag, *_: tag > Tag(last))


@lru_cache(4)
def _series_uids(files: tuple[tuple[Path, int], ...]) -> dict[Path, str]:
    uids = {}
    for file in (file for file, _ in files if is_dicom(file)):
        try:
            uids[file] = str(read_header(file, "SeriesInstanceUID").SeriesInstanceUID)
        except Exception:  # a damaged neighbour is reported when its own turn comes
            continue
    return uids
