"""The last step of encoding: the tables that take the whole slide to work out are written to its store."""

from pathlib import Path

from wsi_screen.extract import groups, merging, obscured
from wsi_screen.query.encoded import EncodedSlide
from wsi_screen.store.layout import FORMAT_VERSION
from wsi_screen.store.writing import tidy_up, write_table

_VERSIONS = {"groups": groups.VERSION, "cells": merging.VERSION, "obscured": obscured.VERSION}


def finish(path: Path) -> None:
    encoded = EncodedSlide(path)
    store = encoded.store
    if store.cell_store:  # which has all the tables
        finish(store.cell_store.path)
        tidy_up(store)
        return
    # Unreadable tiles will be tried again, and would change the tables.
    if store.format < FORMAT_VERSION or store.too_much_is_unreadable(store.finished_records()):
        return
    for name, version in _VERSIONS.items():  # a reader that finds cells relies on their groups being there
        if name not in store.tables and (table := encoded.observed(name)) is not None:
            write_table(store, table, {"features": store.provenance.model["features"], "version": version})
    tidy_up(store)
