"""A DICOM slide is a series of files, any of which opens the whole."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from wsi_screen.errors import SlideError


@dataclass(frozen=True)
class Series:
    files: tuple[Path, ...]
    planes: int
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
    headers = _headers(siblings)
    if path not in headers:
        raise SlideError(f"{path}: its DICOM header is damaged. Copy or export the slide again.")
    members = {file: header for file, header in headers.items() if header[0] == headers[path][0]}
    return Series(tuple(members), max(planes for _, planes in members.values()), len(members) == len(headers))


@lru_cache(4)
def _headers(files: tuple[tuple[Path, int], ...]) -> dict[Path, tuple[str, int]]:
    import pydicom

    headers = {}
    tags = ["SeriesInstanceUID", "TotalPixelMatrixFocalPlanes"]
    for file in (file for file, _ in files if is_dicom(file)):
        try:
            header = pydicom.dcmread(file, stop_before_pixels=True, specific_tags=list(tags))
            headers[file] = (str(header.SeriesInstanceUID), int(header.get(tags[1]) or 1))
        except Exception:  # a damaged neighbour is reported when its own turn comes
            continue
    return headers
