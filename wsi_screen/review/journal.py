"""The reviewers' work, in SQLite: every decision, vocabulary version and conclusion.

Nothing is ever deleted. An act is one press of a key, and may mark many cells. Undo flags the act, and a
cell's label is that of its last mark that still stands. So tabs, and even servers, can share the file.
"""

import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from wsi_screen.errors import OutputError
from wsi_screen.review.conclusions import CONCLUDED, IN_PROGRESS, NOT_STARTED, Conclusion
from wsi_screen.store.table import ID_KINDS

JOURNAL_NAME = "review.sqlite"
_WAIT_S = 15
_MIGRATIONS = (
    """
    CREATE TABLE act (id INTEGER PRIMARY KEY, at DEFAULT CURRENT_TIMESTAMP, undone DEFAULT 0);
    CREATE TABLE mark (act REFERENCES act, fingerprint TEXT, slide TEXT, cell TEXT, x_px REAL, y_px REAL,
        label TEXT);
    CREATE INDEX mark_by_slide ON mark (fingerprint);
    CREATE TABLE vocabulary (key TEXT PRIMARY KEY, name TEXT, yaml TEXT)
    """,
    """
    ALTER TABLE act ADD tab TEXT;
    ALTER TABLE mark ADD role TEXT;
    ALTER TABLE mark ADD domain TEXT;
    CREATE INDEX mark_by_act ON mark (act);
    CREATE TABLE label (domain TEXT, name TEXT, role TEXT, PRIMARY KEY (domain, name));
    ALTER TABLE vocabulary ADD note TEXT DEFAULT '';
    ALTER TABLE vocabulary ADD state TEXT DEFAULT '{}';
    ALTER TABLE vocabulary ADD at TEXT DEFAULT '';
    CREATE TABLE setting (key TEXT PRIMARY KEY, value TEXT);
    REPLACE INTO setting SELECT 'vocabulary:' || substr(key, 1, length(key) - 11), key FROM vocabulary
        ORDER BY rowid;
    CREATE TABLE conclusion (id INTEGER PRIMARY KEY, reviewer TEXT, category TEXT, adequacy TEXT,
        comment TEXT, specimen TEXT, system TEXT, model TEXT, vocabulary TEXT, at DEFAULT CURRENT_TIMESTAMP);
    CREATE TABLE concluded (conclusion REFERENCES conclusion, fingerprint TEXT, slide TEXT, decisions REAL);
    CREATE INDEX concluded_by_slide ON concluded (fingerprint)
    """,
)
"""Each brings the file from the format before it. A new file goes through them all."""
_MARK = "fingerprint, slide, cell, x_px, y_px, CASE WHEN NOT undone THEN label END, role, domain, act, at"
_STANDING = (
    "SELECT total(act + (1 << 32)) FROM mark JOIN act ON act = act.id "
    "WHERE NOT undone AND mark.fingerprint = {}"
)
"""A number that is the same only while the same decisions stand on a slide.

It holds both the count of the marks and the sum of their acts. An act that replaces others is later, and so
adds more to the sum.
"""
_ADVICE = {
    ("BUSY", "LOCKED"): "Another program is holding it. Close that, or wait for it, and try again.",
    ("IOERR_LOCK", "IOERR_RDLOCK", "IOERR_UNLOCK", "IOERR_CHECKRESERVEDLOCK", "PROTOCOL"): (
        "This file system cannot lock files, as happens on some network shares. Move the results to a local "
        "disk, or mount the share with locks."
    ),
    ("CORRUPT", "NOTADB", "ERROR"): "It is damaged. Restore it from a backup, or move it aside.",
    ("",): "Make sure that the folder can be written to and has room.",
}
"""By the start of SQLite's name for the error."""


class Mark(NamedTuple):
    fingerprint: str
    """Of the slide's pixels. With the place, it finds the cell after a run with another model."""
    slide: str
    cell: str
    """The id of a cell, a group or a patch."""
    x_px: float
    y_px: float
    label: str | None
    """None clears the label."""
    role: str | None = None
    domain: str | None = None
    """None in marks of the first format, which had neither."""
    act: int = 0
    at: str = ""

    @property
    def table(self) -> str:
        return ID_KINDS[int(self.cell[-12])]


class Version(NamedTuple):
    key: str
    name: str
    note: str
    at: str

    @property
    def origin(self) -> str:
        """The name of the results or the bank that it started from."""
        return self.key.rpartition("~")[0]


class Journal:
    def __init__(self, folder: Path) -> None:
        self.path = folder / JOURNAL_NAME

    def record(
        self, marks: Sequence[Mark], tab: str | None = None, new_labels: Iterable[tuple[str, str, str]] = ()
    ) -> int:
        """On disk by the time that it returns the act. A new label is a domain, a name and a role."""
        with self._writing() as database:
            [act] = database.execute("INSERT INTO act (tab) VALUES (?) RETURNING id", (tab,)).fetchone()
            rows = [(act, *mark[:8]) for mark in marks]
            database.executemany("INSERT INTO mark VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", rows)
            database.executemany("REPLACE INTO label VALUES (?, ?, ?)", new_labels)
        return act

    def undo(self, tab: str) -> list[Mark]:
        """Takes back the tab's last act that still stands, and gives its marks."""
        with self._writing() as database:
            [act] = database.execute(
                "SELECT max(id) FROM act WHERE tab = ? AND NOT undone", (tab,)
            ).fetchone()
            query = f"SELECT {_MARK} FROM mark JOIN act ON act = id WHERE act = ?"
            marks = [Mark(*row) for row in database.execute(query, (act,))]
            database.execute("UPDATE act SET undone = 1 WHERE id = ?", (act,))
        return marks

    def marks(self, fingerprint: str) -> list[Mark]:
        """In the order in which they take effect. Those undone come first and have no label."""
        query = f"SELECT {_MARK} FROM mark JOIN act ON act = id WHERE fingerprint = ?"
        return [Mark(*row) for row in self._read(f"{query} ORDER BY undone DESC, mark.rowid", fingerprint)]

    def last_act(self) -> int:
        return sum(act for [act] in self._read("SELECT coalesce(max(id), 0) FROM act"))

    def revisions(self) -> dict[str, int]:
        """For the fingerprint of each slide with decisions, a number that grows whenever they change."""
        query = "SELECT fingerprint, sum(1 + undone) FROM mark JOIN act ON act = id GROUP BY fingerprint"
        return dict(self._read(query))

    def labels(self, domain: str) -> dict[str, str]:
        """The role of each label that a person made up in the domain."""
        return dict(self._read("SELECT name, role FROM label WHERE domain = ? ORDER BY name", domain))

    def keep_versions(self, versions: Iterable[tuple[str, str, str, str, str]]) -> None:
        """Each is a key, name, YAML, note and state. The last becomes the current one of its origin."""
        with self._writing() as database:
            for key, *rest in versions:
                statement = "INSERT OR IGNORE INTO vocabulary VALUES (?, ?, ?, ?, ?, CURRENT_TIMESTAMP)"
                database.execute(statement, (key, *rest))
            setting = f"vocabulary:{key.rpartition('~')[0]}"
            database.execute("REPLACE INTO setting VALUES (?, ?)", (setting, key))

    def version(self, key: str) -> tuple[str, str, str, str] | None:
        """Its name, YAML, note and state."""
        return next(
            iter(self._read("SELECT name, yaml, note, state FROM vocabulary WHERE key = ?", key)), None
        )

    def versions(self) -> list[Version]:
        """The newest first."""
        rows = self._read("SELECT key, name, note, at FROM vocabulary ORDER BY rowid DESC")
        return [Version(*row) for row in rows]

    def remember(self, key: str, value: str) -> None:
        with self._writing() as database:
            database.execute("REPLACE INTO setting VALUES (?, ?)", (key, value))

    def recall(self, key: str) -> str | None:
        return next((value for [value] in self._read("SELECT value FROM setting WHERE key = ?", key)), None)

    def conclude(self, conclusion: Conclusion, slides: Mapping[str, str]) -> None:
        """`slides` has each one's fingerprint by its name."""
        with self._writing() as database:
            statement = "INSERT INTO conclusion VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, CURRENT_TIMESTAMP)"
            number = database.execute(statement, conclusion[:8]).lastrowid
            statement = (
                f"INSERT INTO concluded VALUES (:number, :pixels, :slide, ({_STANDING.format(':pixels')}))"
            )
            rows = [{"number": number, "pixels": pixels, "slide": slide} for slide, pixels in slides.items()]
            database.executemany(statement, rows)

    def conclusions(self, fingerprints: Iterable[str]) -> list[Conclusion]:
        """Those that cover all of these slides, the newest first."""
        slides = sorted(set(fingerprints))
        rows = self._read(
            "SELECT reviewer, category, adequacy, comment, specimen, system, model, vocabulary, at, "
            f"max(decisions != ({_STANDING.format('concluded.fingerprint')})) "
            "FROM conclusion JOIN concluded ON conclusion = conclusion.id "
            f"WHERE fingerprint IN ({', '.join('?' * len(slides))}) GROUP BY conclusion.id "
            "HAVING count(DISTINCT fingerprint) = ? ORDER BY conclusion.id DESC",
            *slides,
            len(slides),
        )
        return [Conclusion(*row[:-1])._replace(is_outdated=bool(row[-1])) for row in rows]

    def conclusion(self, fingerprints: Iterable[str]) -> Conclusion | None:
        return next(iter(self.conclusions(fingerprints)), None)

    def status(self, fingerprints: Iterable[str]) -> str:
        """Of a slide, or of a case's slides together."""
        if self.conclusion(slides := list(fingerprints)):
            return CONCLUDED
        is_started = any(any(m.label for m in self.marks(s)) or self.conclusion([s]) for s in slides)
        return IN_PROGRESS if is_started else NOT_STARTED

    def _read(self, query: str, *values: str | int) -> list[Any]:
        """Looking at results writes nothing, so a file of an earlier format is migrated in memory."""
        if not self.path.exists():
            return []
        with self._connected() as database, closing(sqlite3.connect(":memory:")) as copy:
            if self._format(database) == len(_MIGRATIONS):
                return database.execute(query, values).fetchall()
            database.execute("BEGIN")
            self._format(database)  # takes the lock for reading, for which `backup` would wait without end
            database.backup(copy)
            self._migrate(copy)
            return copy.execute(query, values).fetchall()

    @contextmanager
    def _writing(self) -> Iterator[sqlite3.Connection]:
        with self._connected() as database, database:
            database.execute("PRAGMA synchronous = EXTRA")
            database.execute("BEGIN IMMEDIATE")
            self._migrate(database)
            yield database

    def _migrate(self, database: sqlite3.Connection) -> None:
        for number in range(self._format(database), len(_MIGRATIONS)):
            for statement in (*_MIGRATIONS[number].split(";"), f"PRAGMA user_version = {number + 1}"):
                database.execute(statement)

    def _format(self, database: sqlite3.Connection) -> int:
        [number] = database.execute("PRAGMA user_version").fetchone()
        if number > len(_MIGRATIONS):
            raise OutputError(f"{self.path}: a later wsi-screen wrote it. Upgrade wsi-screen.")
        return int(number)

    @contextmanager
    def _connected(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self.path, timeout=_WAIT_S, isolation_level=None)) as database:
                yield database
        except sqlite3.Error as cause:
            name = getattr(cause, "sqlite_errorname", "").removeprefix("SQLITE_")
            advice = next(words for starts, words in _ADVICE.items() if name.startswith(starts))
            raise OutputError(f"{self.path}: the review cannot be read or kept ({cause}). {advice}") from None
