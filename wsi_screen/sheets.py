"""CSV as spreadsheets save it, and cells that stay text when a spreadsheet opens ours."""

import csv
import difflib
import io
import logging
import math
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path

from wsi_screen.errors import UsageError, WsiScreenError
from wsi_screen.files import read_text, tidy

log = logging.getLogger(__name__)

_HEADER_WITHIN_LINES = 40
_UNITS = {"mpp": r"([uμ]m|microns?)( ?(/|per) ?(px|pixel))?", "x": r"px|pixels?", "y": r"px|pixels?"}
"""What may follow a heading, as in `mpp (µm)`. Any other unit would change the column's meaning."""


@dataclass(frozen=True)
class Row:
    where: str
    """`file, line N`, for messages."""
    cells: Mapping[str, str]
    delimiter: str

    def __getitem__(self, column: str) -> str:
        return self.cells.get(column, "")

    def all(self, column: str) -> list[str]:
        """The cells of a column that may come several times."""
        return [text for key, text in self.cells.items() if key.partition("#")[0] == column]

    def number(self, column: str) -> float:
        value = parse_number(self[column])
        # Only semicolons between the cells show that 1,027 is a decimal rather than a thousand.
        if value is None or (self.delimiter != ";" and re.fullmatch(r"[1-9]\d{0,2},\d{3}", self[column])):
            raise UsageError(f"{self.where}: {column} is {self[column]!r}. Write a plain number, like 0.25.")
        return value


def parse_number(text: str) -> float | None:
    """A finite number with a decimal point or a decimal comma."""
    try:
        value = float(text.strip().replace(",", ".").replace("\u2212", "-"))
    except ValueError:
        return None
    return value if math.isfinite(value) else None


def read_sheet(
    path: Path,
    columns: Mapping[str, Sequence[str]],
    required: Sequence[str | tuple[str, ...]],
    *,
    several: Collection[str] = (),
    max_mb: int = 200,
    max_rows: int | None = None,
    error: type[WsiScreenError] = UsageError,
) -> list[Row]:
    """Rows under the header. Whatever is left out gets a notice.

    `columns` maps each column's name to its other accepted headings. Of a tuple in `required`, any one will
    do. The columns in `several` may come more than once, as `prompt 1` and `prompt 2` do.
    """
    lines = io.StringIO(read_text(path, max_mb=max_mb, error=error)).readlines()
    headings = _Headings(columns, several)
    wanted = [(need,) if isinstance(need, str) else need for need in required]
    delimiter, header_line, header = _find_header(path, lines, headings, wanted, error)
    names, rows = headings.names(header), list[Row]()
    keys = [f"{name}#{place}" if name in several else name for place, name in enumerate(names)]
    if repeated := [key for key in keys if key and keys.count(key) > 1]:
        raise error(f"{path}, line {header_line}: two columns mean {repeated[0]!r}. Remove or rename one.")
    unread: dict[int, None] = {}
    for line, cells in _records(path, lines, delimiter, error):
        where, filled = f"{path}, line {line}", [place for place, cell in enumerate(cells) if cell.strip()]
        if line < header_line and len(filled) >= min(2, len(header)):
            log.warning("%s: left out, being above the header. If it is data, move it below.", where)
        if line <= header_line or not filled or headings.names(cells) == names:  # or the header again
            continue
        if len(rows) == max_rows:
            raise error(f"{path}: more than {max_rows:,} rows. Shorten it.")
        if filled[-1] >= len(header):
            raise error(f"{where}: more cells than headings. Quote values that contain {delimiter!r}.")
        unread |= {place: None for place in filled if not keys[place]}
        values = zip_longest(keys, cells, fillvalue="")
        rows.append(Row(where, {key: cell.strip() for key, cell in values if key}, delimiter))
    if unread:
        ignored = "; ".join(headings.describe(header[place], place) for place in sorted(unread))
        log.warning("%s: ignoring %s. The columns read are %s.", path, ignored, ", ".join(columns))
    return rows


def as_text_cell(text: str) -> str:
    """Spreadsheets run a cell that starts like a formula; a leading apostrophe prevents it."""
    return "'" + text if text.lstrip().startswith(("=", "+", "-", "@")) else text


class _Headings:
    def __init__(self, columns: Mapping[str, Sequence[str]], several: Collection[str]) -> None:
        self._known = {_plain(alias): name for name, aliases in columns.items() for alias in (name, *aliases)}
        endings = _UNITS | dict.fromkeys(several, r"#?\d+")
        self._patterns = {
            name: re.compile(
                rf"({'|'.join(re.escape(_plain(a)) for a in (name, *aliases))}) ?({endings[name]})"
            )
            for name, aliases in columns.items()
            if name in endings
        }

    def names(self, cells: Sequence[str]) -> list[str]:
        """The column that each cell names, or nothing."""
        return [self._known.get(text) or self._with_ending(text) for text in map(_plain, cells)]

    def _with_ending(self, text: str) -> str:
        return next((name for name, pattern in self._patterns.items() if pattern.fullmatch(text)), "")

    def describe(self, heading: str, place: int) -> str:
        if not _plain(heading):
            return f"column {place + 1}, which has no heading"
        close = difflib.get_close_matches(_plain(heading), self._known, n=1, cutoff=0.6)
        return f"the column {tidy(heading)!r}" + (f" (did you mean {close[0]!r}?)" if close else "")


def _plain(heading: str) -> str:
    return re.sub(r"[\s_()\[\]-]+", " ", tidy(heading).casefold()).strip("# ")


def _find_header(
    path: Path,
    lines: list[str],
    headings: _Headings,
    wanted: list[tuple[str, ...]],
    error: type[WsiScreenError],
) -> tuple[str, int, list[str]]:
    """The delimiter that finds the most columns, and the line and cells of the header that it finds."""
    found, nearest = [], (0, "")
    for delimiter in ",;\t|":
        reader = csv.reader(lines[:_HEADER_WITHIN_LINES], delimiter=delimiter, skipinitialspace=True)
        with suppress(csv.Error):
            line = 1
            for cells in reader:
                names = headings.names(cells)
                if all({*need} & {*names} for need in wanted):
                    found.append((delimiter, line, cells))
                    break
                if line == 1 and len(cells) > nearest[0]:
                    unknown = [
                        headings.describe(cell[:40], k) for k, cell in enumerate(cells[:8]) if not names[k]
                    ]
                    nearest = len(cells), "; ".join(unknown)
                line = reader.line_num + 1
    if not found:
        needs = " and ".join(" or ".join(need) for need in wanted)
        hint = f" On line 1, not understood: {nearest[1]}." if nearest[1] else ""
        raise error(f"{path}: no header row with {needs}. Add one as the first line.{hint}")
    return max(found, key=lambda match: sum(map(bool, headings.names(match[2]))))


def _records(
    path: Path, lines: list[str], delimiter: str, error: type[WsiScreenError]
) -> Iterator[tuple[int, list[str]]]:
    """Each row with the line that it starts on."""
    reader, start = csv.reader(lines, delimiter=delimiter, skipinitialspace=True), 0
    try:
        for cells in reader:
            if reader.line_num > start + 1:
                # A stray quote is harmless within a line, but across lines it swallows rows.
                spanned = lines[start : reader.line_num]
                next(csv.reader(spanned, delimiter=delimiter, skipinitialspace=True, strict=True))
                if any(delimiter in cell for cell in cells if "\n" in cell):
                    message = (
                        "%s, lines %d to %d: read as one row, since a quote spans them. Check the quotes."
                    )
                    log.warning(message, path, start + 1, reader.line_num)
            yield start + 1, cells
            start = reader.line_num
    except csv.Error:
        raise error(
            f"{path}, line {start + 1}: a quote opens here and is not closed, or a cell is far too long. "
            "Close or remove the quote."
        ) from None
