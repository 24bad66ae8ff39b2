"""Each slide gets one name in a results folder and keeps it, whatever is run beside it later."""

import hashlib
import os
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from wsi_screen.cohort.folders import SlideFolder
from wsi_screen.errors import UsageError
from wsi_screen.files import file_name
from wsi_screen.paths import real_path
from wsi_screen.remote import as_text

RESERVED = ("cases", "studies")
"""The folders of a results folder that are no slide's."""
_TAGS: list[Callable[[Path], str]] = [
    lambda path: path.suffix[1:],
    lambda path: real_path(path).parent.name,
    lambda path: hashlib.sha256(os.fsencode(as_text(real_path(path)))).hexdigest()[:8],
]


@dataclass(frozen=True)
class Claim:
    """A slide, or a store, in search of its folder."""

    path: Path
    name: str
    """The name that it would have if it were alone."""
    held: Sequence[str]
    """The folders that are known to be this path's."""
    is_fixed: bool = False
    """The user chose the name."""


def settle_names(
    claims: Sequence[Claim], residents: Sequence[SlideFolder], has_moved: Callable[[Path, SlideFolder], bool]
) -> list[str]:
    """For each, the name that the user chose, else the one it has, or had before it moved, else a new one."""
    by_name = {folder.name.casefold(): folder for folder in residents}
    reserved = set(RESERVED) - by_name.keys()
    names = {
        index: claim.name
        for index, claim in enumerate(claims)
        if claim.is_fixed and claim.name.casefold() not in reserved
    }
    used = {name.casefold() for name in names.values()}
    vanished = defaultdict(list)
    for folder in residents:
        if folder.source and folder.source_is_gone:
            vanished[folder.source.name].append(folder.name)

    def by_path(claim: Claim) -> Iterable[str]:
        return sorted(claim.held, key=lambda name: name != claim.name)

    def by_content(claim: Claim) -> Iterable[str]:
        tagged = [_tagged(claim.name, tag(claim.path)) for tag in _TAGS]
        for name in (claim.name, *tagged, *vanished[claim.path.name]):
            folder = by_name.get(name.casefold())
            if folder and name.casefold() not in used and has_moved(claim.path, folder):
                yield folder.name

    for candidates in (by_path, by_content):
        for index, claim in enumerate(claims):
            free = (name for name in candidates(claim) if name.casefold() not in used)
            if index not in names and (name := next(free, None)):
                names[index] = name
                used.add(name.casefold())

    new = {index: claim for index, claim in enumerate(claims) if index not in names}
    wanted, paths = [claim.name for claim in new.values()], [claim.path for claim in new.values()]
    # A file type tells a newcomer from the holder of its name only if the holder's is another.
    for name in {name.casefold() for name in wanted} & by_name.keys():
        used.add(_tagged(name, (by_name[name].source or Path()).suffix[1:]).casefold())
    names.update(zip(new, distinct_names(wanted, paths, used | reserved | by_name.keys()), strict=True))
    return [names[index] for index in range(len(claims))]


def distinct_names(names: list[str], paths: list[Path], taken: Collection[str] = ()) -> list[str]:
    """Names that clash, in any letter case, gain their file type, else their folder, else a hash."""
    result = list(names)
    for tag in _TAGS:
        counts = Counter([*taken, *(name.casefold() for name in result)])
        result = [
            _tagged(name, tag(path)) if counts[current.casefold()] > 1 else current
            for name, current, path in zip(names, result, paths, strict=True)
        ]
    if len({*taken, *(name.casefold() for name in result)}) < len(taken) + len(result):
        raise UsageError("Two slides would share one name. List them in a manifest, with an id for each.")
    return result


def _tagged(name: str, tag: str) -> str:
    return file_name(f"{name[:100]}-{tag}") if tag else name
