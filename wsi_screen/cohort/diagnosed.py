"""Which slides of a results folder each row of a table of diagnoses means, and the cases that they make."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from wsi_screen.cohort.folders import SlideFolder
from wsi_screen.cohort.inputs import as_on_disk
from wsi_screen.diagnoses import Diagnosed, name_key
from wsi_screen.files import file_name
from wsi_screen.paths import real_path
from wsi_screen.remote import as_path, as_text, is_remote

_PLURALS = {"diagnosis": "diagnoses", "patient": "patients", "site": "sites", "split": "splits"}


@dataclass(frozen=True)
class Case:
    name: str
    slides: tuple[SlideFolder, ...]
    diagnosis: str
    patient: str
    site: str
    split: str


@dataclass(frozen=True)
class LeftOut:
    name: str
    """Of a case or a slide."""
    cause: str


def match_cases(
    rows: Sequence[Diagnosed], beside: Path, folders: Sequence[SlideFolder]
) -> tuple[list[Case], list[LeftOut]]:
    """Paths in the table start from `beside`. Whatever does not make a case with one diagnosis is named."""
    index, left_out = _Index(folders, beside), []
    rows_of, slides_of, names = (
        defaultdict(list),
        defaultdict[str, dict[SlideFolder, None]](dict),
        dict[str, str](),
    )
    for row in rows:
        # Beside a picture's path, `slide` says which slide it was taken from.
        case = row.case or (row.slide if row.path else "")
        found, cause = index.find(row)
        if cause:
            left_out.append(LeftOut(row.id or row.path or row.slide or row.case or row.where, cause))
        for name, slides in [(case, found)] if case else index.cases_among(found):
            names.setdefault(key := name_key(name), name)
            rows_of[key].append(row)
            slides_of[key] |= dict.fromkeys(slides)
    uses, cases = Counter(slide for slides in slides_of.values() for slide in slides), []
    for key, name in names.items():
        values = {fact: sorted({getattr(row, fact) for row in rows_of[key]} - {""}) for fact in _PLURALS}
        if not slides_of[key]:
            continue
        if torn := next((fact for fact in values if len(values[fact]) > 1), None):
            left_out.append(LeftOut(name, f"it has two {_PLURALS[torn]}, {' and '.join(values[torn][:2])}"))
        elif not values["diagnosis"]:
            left_out.append(LeftOut(name, "it has no diagnosis"))
        elif any(uses[slide] > 1 for slide in slides_of[key]):
            left_out.append(LeftOut(name, "it shares a slide with another case"))
        else:
            facts = {fact: "".join(value) for fact, value in values.items()}
            cases.append(Case(name, tuple(slides_of[key]), **facts))
    left_out += [LeftOut(folder.name, "it is not in the table") for folder in folders if folder not in uses]
    return cases, left_out


class _Index:
    def __init__(self, folders: Sequence[SlideFolder], beside: Path) -> None:
        self._beside = beside
        self._by_name = {name_key(folder.name): [folder] for folder in folders}
        self._by_case, self._by_file, self._under = defaultdict(list), defaultdict(list), defaultdict(list)
        for folder in folders:
            if folder.record.case:
                self._by_case[name_key(folder.record.case)].append(folder)
            if source := folder.source:
                for place in (source, *source.parents):
                    self._under[as_text(place)].append(folder)
                for name in {source.name, source.stem, f"{source.parent.name}/{source.name}"}:
                    self._by_file[name_key(name)].append(folder)

    def find(self, row: Diagnosed) -> tuple[list[SlideFolder], str | None]:
        """The row's slides, or why it has none."""
        if row.id and (found := self._by_name.get(name_key(file_name(row.id)))):
            return found, None
        if not (text := (row.path or row.slide or row.id).replace("\\", "/")):
            key = name_key(row.case)
            found = self._by_case.get(key) or self._by_name.get(name_key(file_name(row.case)), [])
            return found, None if found else self._absent(row)
        path = as_path(text, to_read=False)
        if found := self._under.get(
            as_text(path if is_remote(path) else real_path(as_on_disk(self._beside / path)))
        ):
            return found, None
        # The table or the slides may have moved since the run. A name must then stand for one slide.
        ending = name_key("/".join(PurePosixPath(text).parts[-2:]))
        files = self._by_file.get(ending, [])
        in_case = [folder for folder in files if folder in self._by_case.get(name_key(row.case), ())]
        found = in_case or self._by_name.get(ending) or files
        if len(found) > 1:
            return [], f"it may be the slide {found[0].name} or {found[1].name}; write one of these names"
        found = found or self._by_case.get(name_key(text), [])
        return found, None if found else self._absent(row)

    def cases_among(self, slides: list[SlideFolder]) -> Iterator[tuple[str, list[SlideFolder]]]:
        """A slide's diagnosis is that of the whole case that it was screened in."""
        for case in dict.fromkeys(slide.record.case for slide in slides if slide.record.case):
            yield case, self._by_case[name_key(case)]
        yield from ((slide.name, [slide]) for slide in slides if not slide.record.case)

    @staticmethod
    def _absent(row: Diagnosed) -> str:
        is_named = row.id or row.path or row.slide or row.case
        return "it is not among the results" if is_named else "the row names no slide or case"
