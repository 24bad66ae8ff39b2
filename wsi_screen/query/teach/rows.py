"""The stored rows that ids name, in whichever table."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from wsi_screen.geometry.boxes import centres
from wsi_screen.query.encoded import EncodedSlide
from wsi_screen.store.table import BOX, ID_KINDS, Table

OUR_ID = re.compile(r"([0-9a-f]{8}-[0-9a-f]{4}-8[0-9a-f]{3}-a[0-9a-f]{3}-)([0-2])[0-9a-f]{11}")
"""A version 8 UUID: its store's prefix, then its table. QuPath gives what is drawn in it version 4."""


def table_in(row_id: str | None) -> str | None:
    """The table that an id of any store names. None if it is not an id of ours."""
    ours = OUR_ID.fullmatch((row_id or "").strip().lower())
    return ID_KINDS[int(ours[2])] if ours else None


def has_table(encoded: EncodedSlide, table: str) -> bool:
    """A dense model's regions stand for cells."""
    return table == "cells" or encoded.has(table)


def cells_named(encoded: EncodedSlide, ids: Sequence[str], table: str = "cells") -> tuple[Table, np.ndarray]:
    """Rows among which the ids are, and the place of each id there, or -1."""
    rows = encoded.among(ids) if table == "cells" else encoded.rows(table)
    return rows, encoded.rows_of(rows, ids)


def by_table(encoded: EncodedSlide, ids: Sequence[str]) -> Iterator[tuple[list[str], Table]]:
    """For each table, those of the ids that it has, and their rows."""
    for table in ID_KINDS:
        wanted = [row_id for row_id in ids if table_in(row_id) == table and encoded.table_of(row_id)]
        if wanted and has_table(encoded, table):
            rows, found = cells_named(encoded, wanted, table)
            if len(rows := rows[found[found >= 0]]):
                yield encoded.ids(rows), rows


def places_of(rows: Table) -> np.ndarray:
    """[rows, 2]: the point by which each is found again in another store of the slide."""
    return np.column_stack([rows["x"], rows["y"]]) if rows.kind == "cells" else centres(rows.box_px)


def regions_of(encoded: EncodedSlide, tiles: set[int]) -> Table:
    """All of a dense model's, unmerged."""
    parts = [Table.of(regions, tile) for tile, regions in encoded.tiles(sorted(tiles))]
    names = ("tile", "row", "location", *BOX)
    columns = {name: np.concatenate([np.empty(0, int), *(part[name] for part in parts)]) for name in names}
    x, y = centres(Table(columns).box_px).T
    return Table(columns).add(x=x, y=y)
