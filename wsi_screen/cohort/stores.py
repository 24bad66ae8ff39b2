"""The stores under some paths, and the slides there that have none. Every reader of a cohort starts here."""

import json
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from wsi_screen.cohort.folders import RECORD_NAME, SlideFolder, slide_folders, subfolders
from wsi_screen.cohort.naming import Claim, distinct_names, settle_names
from wsi_screen.errors import UsageError, WsiScreenError
from wsi_screen.paths import real_path
from wsi_screen.remote import as_path, is_remote, kind_at, reaching
from wsi_screen.store.layout import ATTRIBUTE, STORE_NAME
from wsi_screen.store.reading import Store


@dataclass(frozen=True)
class StoredSlide:
    place: Path
    """The slide's folder, or a loose store's path without `.zarr`. Its name is the slide's."""
    store: Path
    problem: str | None
    """Why the store is missing or does not open, and what to do."""


@dataclass(frozen=True)
class Listing:
    stores: dict[str, Path]
    """By slide name. Damage inside a store, or an unfinished one, shows only when it is read."""
    left_out: dict[str, str]
    """By slide name, why it has no store that opens. Whoever uses `stores` must tell the user of these."""


def list_stores(sources: Sequence[Path]) -> Listing:
    slides = stored_slides(sources)
    places = [slide.place for slide in slides]
    named = dict(zip(distinct_names([place.name for place in places], places), slides, strict=True))
    return Listing(
        {name: slide.store for name, slide in named.items() if not slide.problem},
        {name: slide.problem for name, slide in named.items() if slide.problem},
    )


def stored_slides(sources: Sequence[Path]) -> list[StoredSlide]:
    """Each slide under some stores, slides' folders or results folders, once."""
    slides: dict[Path, StoredSlide] = {}
    for source in sources:
        with reaching(source):
            # Unlike resolve, abspath leaves a link its own name.
            found = list(at_address(source) if is_remote(source) else _under(Path(os.path.abspath(source))))  # noqa: PTH100
        if not found:
            raise UsageError(
                f"{source}: there is no feature store here. Make one with `wsi-screen run`, or give its path."
            )
        for slide in found:
            if slide.store not in slides or slides[slide.store].place.is_symlink():
                slides[slide.store] = slide
    return list(slides.values())


def name_stores(slides: Sequence[StoredSlide], out: Path) -> dict[str, StoredSlide]:
    """By the folder of `out` that each one's results belong in, wherever the store itself lies."""
    residents, held = slide_folders(out), defaultdict(list)
    for folder in residents:
        held[real_path(folder.store)].append(folder.name)
    claims = [Claim(slide.place, slide.place.name, held[slide.store]) for slide in slides]
    stores = {slide.place: slide.store for slide in slides}
    names = settle_names(claims, residents, lambda place, folder: _is_copy(stores[place], folder))
    return dict(zip(names, slides, strict=True))


def holder_of_name(name: str, slide: StoredSlide, out: Path) -> Path | None:
    """The folder of another slide that keeps a newcomer, now called `name`, from having its own name."""
    is_renamed = name != slide.place.name and not SlideFolder(out / name).is_a_slides
    return out / slide.place.name if is_renamed else None


def _is_copy(store: Path, folder: SlideFolder) -> bool:
    try:
        provenance = Store(store).provenance
    except (WsiScreenError, OSError):
        return not folder.has_work and not folder.source
    if folder.has_own_store:
        return folder.provenance is not None and folder.provenance.identity == provenance.identity
    if folder.fingerprint:
        return folder.fingerprint == provenance.slide["fingerprint"]
    return folder.source in (None, as_path(provenance.slide["path"], to_read=False))


def _under(source: Path) -> Iterator[StoredSlide]:
    is_store = source.suffix == ".zarr" or os.path.lexists(source / "zarr.json")
    if is_store and source.is_dir() and not SlideFolder(source).has_own_store:
        yield _stored(source.parent if source.name == STORE_NAME else source.with_suffix(""), source)
        return
    waiting, seen = [source], set()
    while waiting:
        folder = SlideFolder(waiting.pop())
        if (folder.path != source or folder.path.is_dir()) and folder.is_a_slides:
            yield _stored(folder.path, folder.store, folder.lack)
        if (real := real_path(folder.path)) not in seen and folder.path.suffix != ".zarr":
            seen.add(real)
            waiting += [path for path in reversed(subfolders(folder.path)) if path.name != STORE_NAME]


def at_address(source: Path) -> Iterator[StoredSlide]:
    """As `_under`, in storage that has no links or permissions on folders."""
    if kind_at(source / "zarr.json"):
        yield _stored(source.parent if source.name == STORE_NAME else source.with_suffix(""), source)
        return
    if kind_at(source) != "directory":
        return
    remote: Any = source
    entries = remote.fs.ls(remote.path, detail=True)
    kinds = {entry["name"].rstrip("/").rpartition("/")[2]: entry["type"] for entry in entries}
    folder = SlideFolder(source)
    if STORE_NAME in kinds:
        yield _stored(source, source / STORE_NAME)
    elif RECORD_NAME in kinds or (any(name.endswith(".json") for name in kinds) and folder.summaries):
        lack = folder.record.run_error or f"{source}: its store is not there. Upload it."
        yield _stored(source, source / STORE_NAME, lack)
    else:
        for name in sorted(kinds):
            if kinds[name] == "directory" and not name.startswith(".") and not name.endswith(".zarr"):
                yield from at_address(source / name)


def _stored(place: Path, store: Path, lack: str | None = None) -> StoredSlide:
    return StoredSlide(place, real_path(store), lack or _why_it_does_not_open(store))


def _why_it_does_not_open(store: Path) -> str | None:
    # Opening takes milliseconds, which a search over hundreds of stores cannot spare for the sound ones.
    with suppress(Exception):
        if ATTRIBUTE in json.loads((store / "zarr.json").read_bytes())["attributes"]:
            return None
    try:
        Store(store)
    except WsiScreenError as error:
        return str(error)
    except OSError as cause:
        return f"{store}: cannot be read ({cause.strerror}). Mend its permissions."
    return None
