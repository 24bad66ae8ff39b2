"""Conditions on a cell's measurements, such as `nc_ratio >= 0.7`. They are parsed, never run as code."""

import logging
import math
import operator
import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from wsi_screen.errors import UsageError, suggestion

log = logging.getLogger(__name__)

MEASUREMENTS = (
    "nucleus_area_um2",
    "cell_area_um2",
    "nc_ratio",
    "nucleus_darkness",
    "nucleus_irregularity",
    "nucleus_elongation",
    "atypia",
    "group_size",
    "cell_score",
)
"""The columns that say what a cell is like rather than where it is, and so can define a class."""
SCORE = "score"
"""In a class's criteria, how well a cell fits the class's own words."""
CLASS_COLUMNS = (*MEASUREMENTS, SCORE)
SHARES = ("nc_ratio", "atypia", "cell_score", SCORE, "solidity", "spacing_regularity")
"""The columns that lie between 0 and 1."""

_OPERATORS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}
_OTHER_SPELLINGS = {"≤": "<=", "≥": ">=", "≠": "!=", "=": "=="}
_CRITERION = re.compile(r"(.*[^<>=!])([<>=!]=|[<>=≤≥≠]) ?([-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][-+]?\d+)?)")
_MAX_CHARACTERS = 300


@dataclass(frozen=True)
class Criterion:
    column: str
    operator: str
    number: float

    def __str__(self) -> str:
        return f"{self.column} {self.operator} {str(self.number).removesuffix('.0')}"


def parse_criterion(text: str, columns: Collection[str] = MEASUREMENTS) -> Criterion:
    """`columns` are those that it may name, in any letter case."""
    text = " ".join(text.replace("\u2212", "-").split())
    match = _CRITERION.fullmatch(text) if len(text) <= _MAX_CHARACTERS else None
    if not match or not math.isfinite(number := float(match[3].replace(",", "."))):
        raise UsageError(
            f"{text[:_MAX_CHARACTERS]!r} is not a criterion. Write one column, one of {' '.join(_OPERATORS)} "
            "and a number without a unit, like 'nc_ratio >= 0.7'."
        )
    if re.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}", match[3]):
        raise UsageError(f"{text!r}: the comma could mark thousands or decimals. Drop it, or use a point.")
    name = match[1].strip()
    column = next((known for known in columns if known.casefold() == name.casefold()), None)
    if column is None and re.search("[<>=≤≥≠]", name):
        raise UsageError(f"{text!r} makes several comparisons. Give each as a criterion of its own.")
    if column is None:
        raise UsageError(f"{text!r}: there is no column {name!r}. {suggestion(name, columns)}")
    return Criterion(column, _OTHER_SPELLINGS.get(match[2], match[2]), number)


def why_none_can_meet(criteria: Collection[Criterion]) -> str | None:
    """Such a slip takes no cell, and would look like a result."""
    for low in (c for c in criteria if c.operator in (">", ">=", "==")):
        if low.column in SHARES and not _OPERATORS[low.operator.replace("==", ">=")](1, low.number):
            return f"nothing can meet '{low}', since {low.column} lies between 0 and 1"
        for high in (c for c in criteria if c.operator in ("<", "<=", "==") and c.column == low.column):
            is_strict = low.operator == ">" or high.operator == "<"
            if low.number > high.number or (low.number == high.number and is_strict):
                return f"nothing can meet both '{low}' and '{high}'"
    return None


def warn_if_none_can_meet(criteria: Collection[Criterion]) -> None:
    if cause := why_none_can_meet(criteria):
        log.warning("Check the numbers: %s.", cause)


def check_sense(criteria: Collection[Criterion]) -> None:
    """Refuse criteria that would take no cell, or a percentage that would take every cell."""
    if share := next((c for c in criteria if c.column in SHARES and c.number > 1), None):
        raise UsageError(f"'{share}': {share.column} lies between 0 and 1. Write it like 0.7 or 70%.")
    if cause := why_none_can_meet(criteria):
        raise UsageError(f"Check the numbers: {cause}.")


def meets(criteria: Iterable[Criterion], columns: Mapping[str, np.ndarray], count: int) -> np.ndarray:
    """Which of `count` cells meet every criterion. An empty measurement, NaN or absent, meets none."""
    mask = np.ones(count, bool)
    for criterion in criteria:
        values = columns.get(criterion.column, np.nan)
        mask &= _OPERATORS[criterion.operator](values, criterion.number) & ~np.isnan(values)
    return mask
