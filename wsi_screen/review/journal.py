"""The reviewer's work, in SQLite: every decision, and every vocabulary that was edited or taught.

Nothing is ever deleted. An act is one press of a key, and may mark many cells. Undo flags the act, and a
cell's label is that of its last mark that still stands. So tabs, and even servers, can share the file.
"""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from wsi_screen.errors import OutputError

JOURNAL_NAME = "review.sqlite"
_FORMAT = 1
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS act (id INTEGER PRIMARY KEY, at DEFAULT CURRENT_TIMESTAMP, undone DEFAULT 0);
CREATE TABLE IF NOT EXISTS mark (
    act REFERENCES act, fingerprint TEXT, slide TEXT, cell TEXT, x_px REAL, y_px REAL, label TEXT
);
CREATE INDEX IF NOT EXISTS mark_by_slide ON mark (fingerprint);
CREATE TABLE IF NOT EXISTS vocabulary (key TEXT PRIMARY KEY, name TEXT, yaml TEXT);
PRAGMA user_version = {_FORMAT};
COMMIT;
"""


class Mark(NamedTuple):
    fingerprint: str
    """Of the slide's pixels. With the cell's centre, it finds the cell after a run with another model."""
    slide: str
    cell: str
    x_px: float
    y_px: float
    label: str | None
    """None clears the cell's label."""


class Journal:
    def __init__(self, folder: Path) -> None:
        self.path = folder / JOURNAL_NAME

    def record(self, marks: Sequence[Mark]) -> int:
        """On disk by the time that it returns the act."""
        with self._writing() as database:
            [act] = database.execute("INSERT INTO act DEFAULT VALUES RETURNING id").fetchone()
            database.executemany("INSERT INTO mark VALUES (?, ?, ?, ?, ?, ?, ?)", [(act, *m) for m in marks])
        return act

    def undo(self, act: int) -> None:
        with self._writing() as database:
            database.execute("UPDATE act SET undone = 1 WHERE id = ?", (act,))

    def marks(self, fingerprint: str) -> list[Mark]:
        """In the order in which they take effect. Those undone come first and have no label."""
        rows = self._read(
            "SELECT fingerprint, slide, cell, x_px, y_px, CASE WHEN NOT undone THEN label END "
            "FROM mark JOIN act ON act = id WHERE fingerprint = ? ORDER BY undone DESC, mark.rowid",
            fingerprint,
        )
        return [Mark(*row) for row in rows]

    def revisions(self) -> dict[str, int]:
        """For the fingerprint of each slide with decisions, a number that grows whenever they change."""
        query = "SELECT fingerprint, sum(1 + undone) FROM mark JOIN act ON act = id GROUP BY fingerprint"
        return dict(self._read(query))

    def keep_vocabulary(self, key: str, name: str, yaml: str) -> None:
        with self._writing() as database:
            database.execute("INSERT OR REPLACE INTO vocabulary VALUES (?, ?, ?)", (key, name, yaml))

    def vocabulary(self, key: str) -> tuple[str, str] | None:
        """Its name and its YAML."""
        return next(iter(self._read("SELECT name, yaml FROM vocabulary WHERE key = ?", key)), None)

    def latest_vocabularies(self) -> dict[str, str]:
        """By key, the name of the last version of each."""
        rows = self._read("SELECT key, name, max(rowid) FROM vocabulary GROUP BY name")
        return {key: name for key, name, _ in rows}

    def _read(self, query: str, *values: str) -> list[Any]:
        if not self.path.exists():  # looking at results writes nothing
            return []
        with self._connected() as (database, is_empty):
            return [] if is_empty else database.execute(query, values).fetchall()

    @contextmanager
    def _writing(self) -> Iterator[sqlite3.Connection]:
        with self._connected() as (database, is_empty):
            database.execute("PRAGMA synchronous = EXTRA")
            if is_empty:
                database.executescript(_SCHEMA)
            with database:
                yield database

    @contextmanager
    def _connected(self) -> Iterator[tuple[sqlite3.Connection, bool]]:
        try:
            with closing(sqlite3.connect(self.path, timeout=15, isolation_level="IMMEDIATE")) as database:
                [version] = database.execute("PRAGMA user_version").fetchone()
                if version > _FORMAT:
                    raise OutputError(f"{self.path}: a later wsi-screen wrote it. Upgrade wsi-screen.")
                yield database, version == 0
        except sqlite3.Error as cause:
            raise OutputError(
                f"{self.path}: decisions cannot be read or kept here ({cause}). Make sure that the folder "
                "can be written to and has room, or move a damaged file aside."
            ) from None
