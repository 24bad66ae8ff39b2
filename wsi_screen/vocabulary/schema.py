"""What a vocabulary is, once read."""

import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from wsi_screen.qupath import class_key
from wsi_screen.vocabulary.criteria import Criterion
from wsi_screen.vocabulary.lessons import SlideLessons

FORMAT_VERSION = 3
"""Format 2 adds `lessons`, and 3 their places and embedding. Without lessons, format 1 is written."""
DOMAINS = ("cervical", "urinary", "respiratory", "serous", "thyroid")
ROLES = ("abnormal", "organism", "unassigned", "benign", "background")
"""In the order a reviewer wants to see them. A label from a file that gives no role is `unassigned`."""
FLAGGED_ROLES = ROLES[:3]
GRADES = ("high", "low")
REJECTED_PREFIX = "Not "
"""An example labelled `Not LSIL` says only that the cell is not LSIL."""

MAX_FILE_MB = 8
MAX_CLASSES = 500
MAX_PROMPTS_PER_CLASS = 200
MAX_CRITERIA_PER_CLASS = 20
MAX_TEXT_CHARACTERS = 2000
MAX_GLOSSARY_TERMS = 1000

_INHERITS_FROM = {"morph": "lite"}
"""Files written before morph say `models: [lite]` of whatever does not suit cytospm."""

_PALETTES = {
    "abnormal": ("#d62728", "#e6550d", "#c2185b", "#8e24aa", "#ad4b00", "#ff4081", "#7b1f3a", "#f57c00"),
    "organism": ("#b58900", "#827717", "#a1662f"),
    "unassigned": ("#6d4c9f", "#00838f", "#5d6d7e"),
    "benign": ("#2ca02c", "#1f77b4", "#00897b", "#5c6bc0", "#0097a7", "#689f38"),
    "background": ("#7f7f7f", "#607d8b", "#8d7b74"),
}


@dataclass(frozen=True)
class Lesson:
    """How version 0.1 kept what it taught: logit = text_weight * text logit + weights . embedding + bias."""

    count: int
    text_weight: float
    bias: float
    weights: tuple[float, ...]


@dataclass(frozen=True)
class CellClass:
    name: str
    role: str = "abnormal"
    text: Mapping[str, str] = field(default_factory=dict)
    """By architecture, with "default" for the rest."""
    prompts_by_attribute: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    color: str | None = None
    aliases: tuple[str, ...] = ()
    models: tuple[str, ...] = ()
    """The architectures that it is for. None named means all."""
    lesson: Lesson | None = None
    where: tuple[Criterion, ...] = ()
    """A cell must meet all of these to be of this class."""
    grade: str = "high"
    """Of an abnormal class. A low one weighs less in a slide's priority."""
    from_examples: bool = False
    """Made by teaching. Its name is only a label, and takes no cells."""
    glossary: Mapping[str, str] = field(default_factory=dict, compare=False, repr=False)
    """That of its vocabulary, once `for_architecture` has been called."""

    @property
    def prompts(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(p for group in self.prompts_by_attribute.values() for p in group))

    @property
    def is_flagged(self) -> bool:
        return self.role in FLAGGED_ROLES

    @property
    def is_wordless(self) -> bool:
        if self.lesson:
            return self.lesson.text_weight == 0
        return self.from_examples and not (self.prompts or self.text)

    @property
    def hex_color(self) -> str:
        """Follows from the name, since QuPath keeps the first colour it sees for a class."""
        palette = _PALETTES[self.role]
        return self.color or palette[zlib.crc32(class_key(self.name).encode()) % len(palette)]

    @property
    def rgb(self) -> list[int]:
        return list(bytes.fromhex(self.hex_color[1:]))

    def text_for(self, architecture: str) -> str:
        keys = (architecture, _INHERITS_FROM.get(architecture, architecture), "default")
        return next(filter(None, map(self.text.get, keys)), self.name)


@dataclass(frozen=True)
class Adequacy:
    """A reporting system's minimum: `cells` of `classes`, or `groups` groups of that many each."""

    description: str
    classes: tuple[str, ...]
    cells: int
    groups: int | None = None
    waived_by_atypia: bool = False
    """A specimen with abnormal cells is satisfactory however few cells it has."""


@dataclass(frozen=True)
class Vocabulary:
    name: str
    classes: tuple[CellClass, ...]
    domain: str | None = None
    system: str | None = None
    description: str | None = None
    adequacy: Adequacy | None = None
    categories: tuple[str, ...] = ()
    """What the reporting system lets a reviewer conclude of a specimen, in the system's order."""
    glossary: Mapping[str, str] = field(default_factory=dict)
    """The user's own terms, and the descriptions that they stand for."""
    taught_with: str | None = None
    """The hash of the model whose features the lessons refer to."""
    lessons: tuple[SlideLessons, ...] = ()
    is_complete: bool = False
    """Its domain's benign and background classes are not to be added."""

    def index_of(self, label: str) -> int | None:
        """The class that a label names, by its name first and then by an alias."""
        key = class_key(label)
        by_name = (i for i, c in enumerate(self.classes) if class_key(c.name) == key)
        by_alias = (i for i, c in enumerate(self.classes) if key in map(class_key, c.aliases))
        return next(by_name, next(by_alias, None))

    def meaning_of(self, label: str) -> tuple[int, bool] | None:
        """The class that a decision's label speaks of, and whether it says that the cell is one."""
        if (index := self.index_of(label)) is not None:
            return index, True
        if self.is_rejection(label) and (index := self.index_of(label[len(REJECTED_PREFIX) :])) is not None:
            return index, False
        return None

    def is_rejection(self, label: str) -> bool:
        return label.casefold().startswith(REJECTED_PREFIX.casefold()) and self.index_of(label) is None

    def for_architecture(self, architecture: str) -> "Vocabulary":
        names = {architecture, _INHERITS_FROM.get(architecture)}
        suited = (c for c in self.classes if not c.models or names & {*c.models})
        return replace(self, classes=tuple(replace(c, glossary=self.glossary) for c in suited))
