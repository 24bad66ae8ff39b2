"""A table of diagnoses, read as people save it. Studies and training both learn from one."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from wsi_screen.errors import UsageError, suggestion
from wsi_screen.files import tidy
from wsi_screen.sheets import read_sheet

CASE_COLUMNS = {
    "case": ["case id", "case name", "case number", "case no", "accession", "accession number", "specimen"],
    "patient": ["patient id", "patient number", "patient no", "subject", "subject id"],
    "site": ["laboratory", "lab", "centre", "center", "hospital", "institution"],
    "diagnosis": ["label", "dx", "diagnoses", "final diagnosis"],
    "split": [],
}
"""What a manifest may say of a slide, with the other headings that mean the same."""
PATH_HEADINGS = ["file", "file path", "filepath", "filename", "file name", "slide path", "wsi", "wsi path"]
_COLUMNS = {
    "path": [*PATH_HEADINGS, "image"],
    "id": ["slide id"],
    "slide": ["slide name"],
    **CASE_COLUMNS,
    "domain": [],
    "mpp": ["pixel size"],
}
_SPLITS = {
    "train": ("train", "training"),
    "val": ("val", "valid", "validation"),
    "test": ("test", "testing", "holdout", "heldout"),
}
_PLACEHOLDER = re.compile(r"[-–—?.]*|#?n/?a|nan|null|none|unknown|missing|pending|tbd|#\w+[!?]")
_INADEQUATE = re.compile(r"(unsat|inadequate|nondiagnostic|insufficient).*|bethesda(i|1)")
_PLAIN_NEGATIVE = re.compile(r"nilm|neg|negative|normal|nhguc|nfm|wnl|negativefor.*|0|no|false")
_BENIGN = re.compile(r"benign.*|nilm.*|reactive|nonneoplastic|bethesda(ii|2)")


@dataclass(frozen=True)
class Diagnosed:
    """One row. What it leaves blank is empty."""

    where: str
    """`file, line N`, for messages."""
    path: str = ""
    id: str = ""
    slide: str = ""
    case: str = ""
    patient: str = ""
    site: str = ""
    diagnosis: str = ""
    """Also empty for what is no diagnosis, such as `pending` or `unsatisfactory`."""
    split: str = ""
    """`train`, `val` or `test`."""


def read_diagnoses(path: Path) -> list[Diagnosed]:
    """However a case, patient, site or diagnosis is spelt from row to row, it comes in its commonest form."""
    rows = read_sheet(path, _COLUMNS, [("slide", "case", "path", "id"), "diagnosis"])
    columns = {name: [row[name] for row in rows] for name in ("path", "id", "slide")}
    for name in ("case", "patient", "site"):
        columns[name] = one_spelling([known(row[name]) for row in rows], name_key)
    columns["diagnosis"] = one_spelling([as_diagnosis(row["diagnosis"]) for row in rows], _meaning)
    columns["split"] = [split_of(row["split"], row.where) for row in rows]
    return [
        Diagnosed(row.where, **{name: values[place] for name, values in columns.items()})
        for place, row in enumerate(rows)
    ]


def negatives_among(diagnoses: Collection[str], named: Iterable[str] = ()) -> set[str]:
    """Those that the user named, and those that say so themselves, such as NILM and `Benign`."""
    spelt = {_meaning(diagnosis): diagnosis for diagnosis in diagnoses if diagnosis}
    negatives = {text for key, text in spelt.items() if key == "negative" or _BENIGN.fullmatch(key)}
    for name in named:
        if _meaning(name) not in spelt:
            remedy = suggestion(name, sorted(spelt.values()))
            raise UsageError(f"No case has the diagnosis {name!r}, which was named as negative. {remedy}")
        negatives.add(spelt[_meaning(name)])
    return negatives


def split_of(text: str, where: str) -> str:
    word = _joined(known(text)).removesuffix("set")
    split = next((name for name, words in _SPLITS.items() if word in words), "")
    if word and not split:
        raise UsageError(f"{where}: the split is {text!r}. Write train, val or test, or leave it empty.")
    return split


def known(text: str) -> str:
    """Empty for a placeholder, so that all who have `n/a` for a name do not become one patient."""
    return "" if _PLACEHOLDER.fullmatch(name_key(text)) else tidy(text)


def as_diagnosis(text: str) -> str:
    return "" if _INADEQUATE.fullmatch(_joined(text)) else known(text)


def name_key(name: str) -> str:
    """Equal for two spellings of one case, patient or slide. Hyphens count, since 1-11 is not 11-1."""
    return tidy(name).casefold()


def one_spelling(texts: Sequence[str], key: Callable[[str], str]) -> list[str]:
    commonest: dict[str, str] = {}
    for text, _ in Counter(texts).most_common():
        commonest.setdefault(key(text), text)
    return [commonest[key(text)] for text in texts]


def _meaning(diagnosis: str) -> str:
    return "negative" if _PLAIN_NEGATIVE.fullmatch(joined := _joined(diagnosis)) else joined


def _joined(text: str) -> str:
    """`ASC-US`, `asc us` and `ASCUS` are one. `CIN I-II` is not `CIN III`, and `HPV-` is not `HPV`."""
    spaced = re.sub(r"(?<=\w)[\s_\u2010-\u2015-]+(?=\w)", " ", name_key(text).rstrip("."))
    return re.sub(r"(?<![\divx]) | (?![\divx])", "", spaced)
