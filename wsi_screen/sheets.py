"""CSV as spreadsheets save it, and cells that stay text when a spreadsheet opens ours."""

import csv
import io
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from wsi_screen.errors import UsageError, WsiScreenError
from wsi_screen.files import read_text, tidy

_HEADER_WITHIN_ROWS = 20


@dataclass(frozen=True)
class Row:
    where: str
    """`file, line N`, for messages."""
    cells: Mapping[str, str]
    delimiter: str

    def __getitem__(self, column: str) -> str:
        return self.cells.get(column, "")

    def number(self, column: str) -> float:
        value = parse_number(self[column])
        # Where commas separate the cells, 1,027 may as well be a thousand as a decimal.
        if value is None or (self.delimiter == "," and re.fullmatch(r"[1-9]\d{0,2},\d{3}", self[column])):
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
    required: Sequence[str],
    *,
    max_mb: int = 200,
    error: type[WsiScreenError] = UsageError,
) -> list[Row]:
    """Rows under the header. `columns` maps each column's name to its other accepted headings."""
    text = read_text(path, max_mb=max_mb, error=error)
    headings = {_heading(alias): name for name, aliases in columns.items() for alias in (name, *aliases)}
    try:
        found = [_find_header(text, delimiter, headings, required) for delimiter in ",;\t|"]
        if not any(found):
            raise error(f"{path}: no header row with {' and '.join(required)}. Add one as the first line.")
        delimiter, line, header = max(filter(None, found), key=lambda match: sum(map(bool, match[2])))
        if repeated := [name for name in header if name and header.count(name) > 1]:
            raise error(f"{path}, line {line}: two columns mean {repeated[0]!r}. Remove or rename one.")
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        rows = []
        for cells in reader:
            if reader.line_num <= line or not "".join(cells).strip() or _names(cells, headings) == header:
                continue
            where = f"{path}, line {reader.line_num}"
            if "".join(cells[len(header) :]).strip():
                raise error(f"{where}: more cells than headings. Quote values that contain {delimiter!r}.")
            rows.append(
                Row(where, {k: v.strip() for k, v in zip(header, cells, strict=False) if k}, delimiter)
            )
    except csv.Error as cause:
        raise error(f"{path}: not valid CSV ({cause}). Check for an unclosed quote.") from None
    return rows


def as_text_cell(text: str) -> str:
    """Spreadsheets run a cell that starts like a formula; a leading apostrophe prevents it."""
    return "'" + text if text.lstrip().startswith(("=", "+", "-", "@")) else text


def _heading(text: str) -> str:
    return re.sub(r"[\s_-]+", " ", tidy(text).casefold()).strip("# ")


def _names(cells: Sequence[str], headings: Mapping[str, str]) -> list[str]:
    return [headings.get(_heading(cell), "") for cell in cells]


def _find_header(
    text: str, delimiter: str, headings: Mapping[str, str], required: Sequence[str]
) -> tuple[str, int, list[str]] | None:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    for _, cells in zip(range(_HEADER_WITHIN_ROWS), reader, strict=False):
        if set(required) <= set(header := _names(cells, headings)):
            return delimiter, reader.line_num, header
    return None
