"""A store that is to replace another is made beside it, and moves in only once it is whole."""

import os
import shutil
from pathlib import Path

from wsi_screen.files import writing_to

_FOLDER = ".replacement"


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
