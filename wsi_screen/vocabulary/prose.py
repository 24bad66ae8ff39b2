"""Criteria as people write them, alone or among other words: "dark nucleus with N:C ratio over 0.7"."""

import math
import re
from collections.abc import Collection

from wsi_screen.errors import UsageError
from wsi_screen.files import tidy
from wsi_screen.vocabulary.criteria import MEASUREMENTS, SHARES, Criterion, check_sense, parse_criterion

_NUCLEAR = r"(?:nucleus|nuclei|nuclear)"
_IN_SQUARE_UM = r"(?=.{0,40}m(?:²|\^?2))"
_NAMES = {
    "nc_ratio": rf"(?:n ?[:/∶-]? ?c|{_NUCLEAR}(?:[ -]to[ -]|[ :/-])cytoplasm(?:ic)?"
    r"|nucleo-?cytoplasmic)(?: ratios?)?",
    "nucleus_area_um2": rf"{_NUCLEAR}[ _](?:area|size)s?|area of the nucleus|{_NUCLEAR}{_IN_SQUARE_UM}",
    "cell_area_um2": rf"cell(?:ular)?[ _](?:area|size)s?|area of the cell|cells?{_IN_SQUARE_UM}",
    "nucleus_darkness": rf"(?:{_NUCLEAR} )?(?:darkness|hyperchromasia)",
    "nucleus_irregularity": rf"(?:{_NUCLEAR} )?irregularity",
    "nucleus_elongation": rf"(?:{_NUCLEAR} )?elongation",
    "group_size": r"group size|nuclei in (?:the |its )?group",
    "nuclei": r"group[ _]size|nuclei in (?:the |its )?group|number of nuclei",
    "area_um2": r"(?:group )?area",
    "spacing_regularity": r"regularity",
    "density": r"(?:optical )?density|thickness",
    "box_side_um": r"box side",
}
"""Besides a column's own name, in which a space may stand for the underscore."""
_COMPARISONS = {
    ">=": r">=|=>|≥|at least|no[t]? (?:less than|under|below)|(?:greater|more) than or equal to",
    "<=": r"<=|=<|≤|at most|up to|no[t]? (?:more than|over|above)|less than or equal to",
    "!=": r"!=|≠",
    "==": r"==?|equal to|equals|exactly",
    ">": r">|over|above|exceed(?:s|ing)|(?:greater|more|higher|larger|bigger) than",
    "<": r"<|under|below|(?:less|lower|smaller|fewer) than",
}
_COMPARISON = "|".join(_COMPARISONS.values())
_NUMBER = r"[-+]?(?:\d+(?:[.,]\d+|\.(?!\s*[a-z]))?|[.,]\d+)(?:e[-+]?\d+)?"
_SQUARE_UM = r"[uµμ]m(?:²|\^?2)|sq(?:uare|\.)? ?(?:[uµμ]m|micro(?:ns?|met(?:re|er)s?))"
_TIMES = r"(?:times|-?fold|×|x(?! ?[<>=≤≥]))(?: normal)?"
_UNIT = rf"%|percent|{_SQUARE_UM}|[uµμmn]m(?:²|\^?2)?|microns?|px|pixels?|{_TIMES}"
_AMOUNT = rf"(?:\d{{1,3}}(?: \d{{3}})+(?!\d)|{_NUMBER}(?: ?[/:∶] ?{_NUMBER})?)(?: ?(?:{_UNIT})(?!\w))?"
_UNITS = {
    "um2": _SQUARE_UM,
    "um": r"[uµμ]m|microns?",
    "x": "px|pixels?",
    "y": "px|pixels?",
    "darkness": _TIMES,
}
"""By the last word of a column's name. Darkness is relative to the slide's normal nuclei."""
_BOUND = (
    rf"(?P<sign>{_COMPARISON}) ?(?P<limit>{_AMOUNT})"
    rf"|(?P<edge>{_AMOUNT}) (?:or|and) (?:(?P<more>more|above|over|higher)|less|below|under|lower)\b(?! ?\d)"
    rf"|(?:between |from )?(?P<low>{_AMOUNT}) ?(?:and|to|[-–]) ?(?P<high>{_AMOUNT})"
)
_ANY_BOUND = re.sub(r"\?P<\w+>", "?:", _BOUND)
_JOINT = r"(?:[\s,;.&]|\b(?:and|with|where|whose|that|which|having|ha(?:s|ve)|but|an?|the|of)\b)*"
_LEFT_OVER = re.compile(rf"[<>=≤≥≠]|(?<![a-z])(?:{_COMPARISON}|between) ?[-+.]?\d|\d[.,]\d", re.I)
_NOT_AND = r"or|not|no|without|except(?: for)?|excluding|unless|(?:other|rather) than"
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}


def split_criteria(
    text: str, columns: Collection[str] = MEASUREMENTS, *, literal: bool = False
) -> tuple[str, tuple[Criterion, ...]]:
    """The words and the criteria of a text. A comparison that is not understood is refused.

    With `literal`, the plain form is taken whatever its number: a stored vocabulary must open, and a program
    may sweep a limit past its range.
    """
    text = tidy(text.replace("\u2212", "-"))
    # A name that two columns share goes to the first of them.
    names = {c: "|".join(filter(None, [re.escape(c).replace("_", "[ _]"), _NAMES.get(c)])) for c in columns}
    criterion = re.compile(
        rf"(?<![\w.])(?:(?P<before>{_AMOUNT}) ?(?P<mirrored>[<>]=?|[≤≥]) ?)?"
        rf"(?P<name>{'|'.join(names.values())})"
        rf"(?: (?:is|are|of))*:? ?(?P<bounds>(?:{_ANY_BOUND})(?:,? (?:and|but) (?:{_ANY_BOUND}))?)",
        re.I,
    )
    if counted := next((c for c in ("nuclei", "group_size") if c in columns), None):
        text = re.sub(rf"(?<!\w)({_ANY_BOUND}) (?:nuclei|cells)\b", rf"{counted} \1", text, flags=re.I)
    criteria: list[Criterion] = []
    words, start = [], 0
    for match in criterion.finditer(text):
        column = next(c for c, name in names.items() if re.fullmatch(f"(?:{name})\0.*", _marked(match), re.I))
        bounds = [bound for found in re.finditer(_BOUND, match["bounds"], re.I) for bound in _bounds(found)]
        if match["before"]:
            bounds.insert(0, (_MIRRORED[_sign(match["mirrored"])], match["before"]))
        criteria += [_criterion(column, sign, amount, columns) for sign, amount in bounds]
        words.append(text[start : match.start()])
        start = match.end()
    if not criteria and not _LEFT_OVER.search(text):
        return text, ()
    words = [re.sub(rf"^{_JOINT}|{_JOINT}$", "", part, flags=re.I) for part in (*words, text[start:])]
    for part in words:
        if re.search(rf"(?i)^(?:{_NOT_AND})\b|\b(?:{_NOT_AND})$", part) and criteria:
            raise UsageError(f"{text!r}: all criteria must hold, so {part!r} cannot join them. Ask in turn.")
        if _LEFT_OVER.search(part):
            _refuse(part, columns)
    if not (literal and re.fullmatch(rf"\w+ ?\W+{_NUMBER}", text, re.I)):
        check_sense(criteria)
    said = (part for part in words if part.casefold() not in ("", "cell", "cells"))
    return ", ".join(said), tuple(dict.fromkeys(criteria))


def parse_criteria(
    text: str, columns: Collection[str] = MEASUREMENTS, *, literal: bool = False
) -> tuple[Criterion, ...]:
    """For a text that holds criteria alone."""
    words, criteria = split_criteria(text, columns, literal=literal)
    if words:
        _refuse(words, columns)
    return criteria


def _marked(match: re.Match[str]) -> str:
    """The name, and after a mark the bounds, whose unit tells "nucleus over 60 µm²" from a count."""
    return f"{match['name']}\0{match['bounds']}"


def _bounds(bound: re.Match[str]) -> list[tuple[str, str]]:
    if bound["sign"]:
        return [(_sign(bound["sign"]), bound["limit"])]
    if bound["edge"]:
        return [(">=" if bound["more"] else "<=", bound["edge"])]
    percent = "%" * (bound["high"].endswith(("%", "percent")) and bound["low"][-1].isdigit())
    return [(">=", bound["low"] + percent), ("<=", bound["high"])]


def _sign(words: str) -> str:
    return next(sign for sign, spellings in _COMPARISONS.items() if re.fullmatch(spellings, words, re.I))


def _criterion(column: str, sign: str, amount: str, columns: Collection[str]) -> Criterion:
    if re.search("[:∶]", amount):
        raise UsageError(
            f"{amount!r} could be a part of the whole, or of the rest. Write it like 0.5, 50% or 1/2."
        )
    numbers, unit = re.split(rf"(?i)(?<=[\d.]) ?(?=(?:{_UNIT})$)|$", amount, maxsplit=1)
    value, *divisors = (
        parse_criterion(f"{column} {sign} {number.replace(' ', '')}", columns).number
        for number in numbers.split("/")
    )
    if 0 in divisors:
        raise UsageError(f"{amount!r} divides by zero. Write it like 0.5, 50% or 1/2.")
    if unit.casefold() in ("%", "percent") and column in SHARES:
        divisors, unit = [*divisors, 100], ""
    if unit and not re.fullmatch(_UNITS.get(column.rpartition("_")[2], ""), unit, re.I):
        remedy = "Give it in µm²." if column.endswith("um2") else "Give the number itself, without a unit."
        raise UsageError(f"{column} is not measured in {unit.lstrip('-')!r}. {remedy}")
    return Criterion(column, sign, round(value / math.prod(divisors), 12) if divisors else value)


def _refuse(text: str, columns: Collection[str]) -> None:
    plain = re.sub(rf"(?<![a-z<>=!])(?:{_COMPARISON})(?= ?[-+.]?\d)", lambda m: _sign(m[0]), text, flags=re.I)
    parse_criterion(plain, columns)  # which names the cause, where it can
    raise UsageError(f"{text!r} is not a criterion. Write it like 'N:C ratio over 0.7'.")
