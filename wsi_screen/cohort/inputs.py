"""Files, folders and manifests as a list of slides, each once and under its name in the results folder."""

# pathlib raises on a folder that may not be entered, or an unknown ~user; os.path does not.
# ruff: noqa: PTH110, PTH111, PTH114

import logging
import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from wsi_screen.cohort.folders import SlideFolder, slide_folders
from wsi_screen.cohort.manifest import Entry, is_manifest, read_manifest
from wsi_screen.cohort.naming import Claim, settle_names
from wsi_screen.diagnoses import name_key
from wsi_screen.errors import RemoteError, SlideError, UsageError
from wsi_screen.files import file_name, sha256_of, tidy
from wsi_screen.paths import real_path
from wsi_screen.remote import is_remote, kind_at, reaching, size_and_mtime
from wsi_screen.slides.formats import PICTURE_SUFFIXES, Kind, files_of, identify

log = logging.getLogger(__name__)

_SMALLEST_SCAN_BYTES = 5 * 2**20
_LARGE_BUT_NO_SLIDE = (
    *(".csv", ".geojson", ".json", ".html", ".xml", ".pdf", ".parquet", ".qpdata", ".h5ad", ".pt"),
    *(".jpg", ".ngr", ".opt"),  # parts of a Hamamatsu scan
)


@dataclass(frozen=True)
class SlideInput:
    path: Path
    name: str
    domain: str | None = None
    mpp: float | None = None
    case: str | None = None
    """Slides that share one are one specimen."""
    case_folder: Path | None = None
    """The folder that the case is named after, if no manifest named it."""
    is_named_by_user: bool = False
    listed_at: str | None = None
    """The manifest and line, that gave it."""
    refusal: str | None = None
    """Why it is to fail without being opened."""


def find_slides(sources: Sequence[Path], cases: bool = False) -> list[SlideInput]:
    """Under their own names, which may clash: see `name_slides`. With `cases`, each subfolder is a case."""
    mentions = []
    for source in sources:
        with reaching(source):
            slides = _in_manifest(source) if is_manifest(source) else list(_under(source))
        if not slides:
            raise UsageError(f"{source}: it holds no slides. Check the path.")
        mentions += _by_subfolder(slides, source) if cases and not is_manifest(source) else slides
    return _each_once(mentions)


def name_slides(slides: Sequence[SlideInput], out: Path) -> list[SlideInput]:
    residents, held = slide_folders(out), defaultdict(list)
    for folder in residents:
        held[folder.source].append(folder.name)
    _refuse_namesakes(slides, residents)
    ids = Counter(slide.name.casefold() for slide in slides if slide.is_named_by_user)
    claims = [
        Claim(s.path, s.name, held[real_path(s.path)], s.is_named_by_user and ids[s.name.casefold()] == 1)
        for s in slides
    ]
    fingerprint = cache(_fingerprint)
    names = settle_names(claims, residents, lambda path, folder: _has_moved(path, folder, fingerprint))
    given = set(names)
    for claim, name in zip(claims, names, strict=True):
        if claim.held and given.isdisjoint(claim.held):
            log.warning(
                "%s is now %s, and is in the cohort under another name too. To count it once, remove %s.",
                *(claim.path, name, out / claim.held[0]),
            )
    return [replace(slide, name=name) for slide, name in zip(slides, names, strict=True)]


def keep_own_name(slide: SlideInput, named: SlideInput, out: Path, *, overwrite: bool) -> SlideInput:
    """A slide that is given alone is never renamed unasked, since a script may then look in OUT/NAME for its
    results and read another slide's. It is refused, under its new name, or it takes over with --overwrite."""
    holder, folder = SlideFolder(out / slide.name), SlideFolder(out / named.name)
    if (
        named.name == slide.name
        or not holder.has_work
        or (folder.is_a_slides and not folder.record.is_refused)
    ):
        return named
    if overwrite:
        folder.forget()
        return slide
    return replace(
        named,
        refusal=f"{holder.path} was made with another slide of this name. To keep both, give this one's "
        "folder or list it in a manifest. To replace the other and its results, use --overwrite.",
    )


def _by_subfolder(slides: list[SlideInput], source: Path) -> list[SlideInput]:
    """A slide that lies in `source` itself stays alone: pooling two patients is worse than parting one."""

    def placed(slide: SlideInput) -> SlideInput:
        parts = slide.path.relative_to(source).parts if slide.path.is_relative_to(source) else ()
        if len(parts) < 2:
            return slide
        return replace(slide, case=tidy(file_name(parts[0])), case_folder=real_path(source / parts[0]))

    slides = list(map(placed, slides))
    if loose := [slide for slide in slides if not slide.case]:
        log.warning(
            "%s: %d slide(s), such as %s, lie in no subfolder, so each is a case by itself. To pool slides, "
            "give the folder above theirs.",
            *(source, len(loose), loose[0].path.name),
        )
    return slides


def _refuse_namesakes(slides: Sequence[SlideInput], residents: Sequence[SlideFolder]) -> None:
    """`2023/case-1` and `2024/case-1` are two patients, whether they come in one run or in two."""
    homes = {name_key(slide.case): slide.case_folder for slide in slides if slide.case and slide.case_folder}
    given = {real_path(slide.path) for slide in slides}
    others = [(slide.case, slide.case_folder) for slide in slides] + [
        (folder.record.case, folder.source)
        for folder in residents
        if homes and folder.source not in given and not folder.source_is_gone
    ]
    for case, place in others:
        if case and place and (home := homes.get(name_key(case))) and not place.is_relative_to(home):
            raise UsageError(
                f"{home} and {place} would both be the case {case!r}. Rename one folder, use another --out, "
                "or list the slides in a manifest with a `case` for each."
            )


def _has_moved(path: Path, folder: SlideFolder, fingerprint: Callable[[Path], str | None]) -> bool:
    """Whether `folder` is this slide's, though it was last seen at another path."""
    if folder.fingerprint is None:
        return not folder.source or folder.source_is_gone
    with suppress(OSError, RemoteError):
        if folder.provenance and kind_at(path) == "file":
            # Hashing a slide takes seconds, and its size and date nearly always settle the matter.
            before, now = folder.provenance.slide["size_and_mtime"], size_and_mtime(path)
            if before[0] != now[0] or (before == now and folder.source_is_gone):
                return before == now
    return fingerprint(path) == folder.fingerprint


def _fingerprint(path: Path) -> str | None:
    with suppress(OSError, SlideError, RemoteError), reaching(path):
        return sha256_of(*files_of(path))
    return None


def _each_once(mentions: list[SlideInput]) -> list[SlideInput]:
    """A file is screened once, unless rows give it several ids. A manifest has the last word on it."""
    in_manifests = {real_path(slide.path) for slide in mentions if slide.listed_at}
    kept: dict[tuple[Path, str], SlideInput] = {}
    for slide in mentions:
        key = (real_path(slide.path), slide.name if slide.is_named_by_user else "")
        if not slide.listed_at and key[0] in in_manifests:
            continue
        if (first := kept.setdefault(key, slide)) is slide or not slide.listed_at:
            continue
        if (first.domain, first.mpp) != (slide.domain, slide.mpp) or first.case != slide.case:
            raise UsageError(
                f"{slide.listed_at}: {slide.path.name} is also at {first.listed_at}, with another "
                f"{'domain or mpp' if first.case == slide.case else 'case'}. Remove one row, or give each "
                "its own id to screen it both ways."
            )
        log.warning("%s: this slide is also at %s, and is screened once.", slide.listed_at, first.listed_at)
    return list(kept.values())


def _in_manifest(manifest: Path) -> list[SlideInput]:
    @cache
    def nearby() -> dict[str, set[Path]]:
        by_name = defaultdict(set)
        for slide in _under(manifest.parent):
            by_name[tidy(slide.path.name)].add(slide.path)
            # CLAM draws a JPEG of each slide, under the slide's name, in folders beside its list.
            if slide.path.parent == manifest.parent or slide.path.suffix.lower() not in PICTURE_SUFFIXES:
                by_name[tidy(slide.name)].add(slide.path)
        return by_name

    def locate(entry: Entry) -> Path:
        """TRIDENT and CLAM list bare names, CLAM's often without the file type, of slides in some folder."""
        if is_remote(entry.path):
            return entry.path
        path = as_on_disk(manifest.parent / os.path.expanduser(entry.path))
        if len(entry.path.parts) != 1 or (kind := kind_at(path)) == "file" or (kind and list(_under(path))):
            return path
        found = sorted(nearby().get(tidy(path.name), [path]))
        if len(found) > 1:
            raise UsageError(f"{entry.where}: {path.name} may be {found[0]} or {found[1]}. Write its path.")
        if found[0].parent != manifest.parent:
            deeper.append(f"{path.name} is taken to be {found[0]}")
        return found[0]

    slides, ids, deeper = [], dict[str, SlideInput](), list[str]()
    for entry in read_manifest(manifest):
        path = locate(entry)
        for slide in list(_under(path)) or [SlideInput(path, file_name(path.name))]:
            slide = replace(slide, domain=entry.domain, mpp=entry.mpp, case=entry.case, listed_at=entry.where)
            if entry.id:
                slide = replace(slide, name=file_name(entry.id), is_named_by_user=True)
                if real_path(ids.setdefault(slide.name.casefold(), slide).path) != real_path(slide.path):
                    raise UsageError(
                        f"{entry.where}: the id {entry.id!r} stands for several slides. Make each one unique."
                    )
            slides.append(slide)
    if deeper:
        log.warning("%s: %d slide(s) were found in folders below it: %s.", manifest, len(deeper), deeper[0])
    return slides


def as_on_disk(path: Path) -> Path:
    """A Mac writes é in a file's name as e and an accent, and a spreadsheet writes it as one letter."""
    if is_remote(path) or str(path).isascii() or os.path.lexists(path):
        return path
    parent = as_on_disk(path.parent)
    with suppress(OSError):
        return next(
            (entry for entry in sorted(parent.iterdir()) if tidy(entry.name) == tidy(path.name)), path
        )
    return path


def _under(source: Path) -> Iterator[SlideInput]:
    """A path that was given, or that cannot be looked into, is always listed, to fail with its cause."""
    seen: set[Path] = set()
    unknown: list[Path] = []

    def walk(path: Path) -> Iterator[SlideInput]:
        found = identify(path)
        if found.kind == Kind.FOLDER:
            real = real_path(path)
            if real in seen or (path != source and real in (real_path(source), *real_path(source).parents)):
                return
            seen.add(real)
            with suppress(OSError):
                entries = [entry for entry in sorted(path.iterdir()) if not entry.name.startswith(".")]
                yield from (slide for entry in entries for slide in walk(entry))
                return
        is_broken_link = not is_remote(path) and os.path.islink(path) and not os.path.exists(path)
        if found.kind != Kind.OTHER or path == source or (is_broken_link and not path.suffix):
            yield SlideInput(found.path, file_name(found.name))
        elif _may_be_a_scan(path):
            unknown.append(path)

    # The files of one DICOM series all stand for the same slide.
    slides = dict.fromkeys(walk(source))
    if unknown:
        log.warning(
            "%s: passing over %d large file(s) of an unknown type, such as %s. If one is a slide, give its "
            "path to have it screened, or to learn how to convert it.",
            *(source, len(unknown), unknown[0].name),
        )
    return iter(slides)


def _may_be_a_scan(path: Path) -> bool:
    with suppress(OSError):
        is_known = path.suffix.lower() in _LARGE_BUT_NO_SLIDE
        return not is_known and path.is_file() and path.stat().st_size >= _SMALLEST_SCAN_BYTES
    return False
