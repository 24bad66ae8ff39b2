"""A store that is to replace another is made beside it, and moves in only once it is whole."""

import json
import os
import shutil
from contextlib import suppress
from pathlib import Path

from wsi_screen.errors import OutputError
from wsi_screen.files import writing_to
from wsi_screen.remote import kind_at
from wsi_screen.store.layout import ATTRIBUTE

_FOLDER = ".replacement"


def refuse_if_foreign(store: Path) -> None:
    """Other programs call their arrays `features.zarr` too. Not even --overwrite replaces those."""
    is_foreign = any(kind_at(store / mark) for mark in (".zgroup", ".zarray"))
    with suppress(OSError, ValueError):  # one of ours may be damaged
        is_foreign |= ATTRIBUTE not in json.loads((store / "zarr.json").read_bytes()).get("attributes", {})
    if is_foreign:
        raise OutputError(f"{store}: another program wrote it. Move it, or use another --out.")


def beside(store: Path) -> Path:
    return store.parent / _FOLDER / store.name


def move_in(store: Path) -> None:
    """A kill between the two moves leaves the new store beside no store, and the next run takes it up."""
    old = beside(store).with_name("old")
    with writing_to(store):
        if old.is_symlink():
            old.unlink()
        shutil.rmtree(old, ignore_errors=True)
        if os.path.lexists(store):
            store.rename(old)
        beside(store).rename(store)


def clear(store: Path) -> None:
    """Remove the store that was replaced, or a replacement that was given up."""
    shutil.rmtree(beside(store).parent, ignore_errors=True)
