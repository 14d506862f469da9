"""The history file: one SQLite database, changed only in whole transactions."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from pytest_qomino._selection.findings import Finding
from pytest_qomino._selection.parts import GROUP, THROUGH, Part, storable
from pytest_qomino._selection.unmocked import io, json, os, sqlite3, time

APPLICATION_ID = int.from_bytes(b"Qomi", "big")
JUNIT_PREFIX = "junit:"
"""Marks, in the table of faults, a test that is known only by its name in JUnit XML."""
OUTCOMES = ("passed", "failed", "skipped", "xfailed", "noise", "undecided")

_STARTED_AT = time.time() - time.perf_counter()  # A test can move the clock even for native code.
_LOCK_WAIT_SECONDS = 60
_GROWTH_BEFORE_SWEEP = 1.25
_VERSION_1 = (
    "CREATE TABLE parts (id TEXT PRIMARY KEY, kind TEXT NOT NULL, name TEXT NOT NULL,"
    " version TEXT NOT NULL, body TEXT NOT NULL) WITHOUT ROWID",
    "CREATE TABLE tests (id TEXT PRIMARY KEY, outcome TEXT NOT NULL, seconds REAL NOT NULL,"
    " fixtures TEXT NOT NULL, features TEXT NOT NULL, pinned INTEGER NOT NULL, parts TEXT NOT NULL,"
    " recorded_at REAL NOT NULL) WITHOUT ROWID",
    "CREATE TABLE files (id TEXT PRIMARY KEY, tests TEXT NOT NULL, parts TEXT NOT NULL,"
    " recorded_at REAL NOT NULL) WITHOUT ROWID",
    "CREATE TABLE faults (fault TEXT NOT NULL, test TEXT NOT NULL, PRIMARY KEY (fault, test)) WITHOUT ROWID",
    "CREATE TABLE sweep (num_parts INTEGER NOT NULL)",
    "INSERT INTO sweep VALUES (0)",
    f"PRAGMA application_id = {APPLICATION_ID}",
)
_VERSION_3 = (
    "CREATE TABLE mutants (id TEXT PRIMARY KEY, mutant TEXT NOT NULL, path TEXT NOT NULL,"
    " function TEXT NOT NULL, version TEXT NOT NULL, status TEXT NOT NULL, killed_by TEXT NOT NULL,"
    " tests TEXT NOT NULL, parts TEXT NOT NULL, details TEXT NOT NULL, recorded_at REAL NOT NULL)",
)
_MIGRATIONS = (_VERSION_1, ("CREATE TABLE outputs (path TEXT PRIMARY KEY) WITHOUT ROWID",), _VERSION_3)
"""The statements that lead to each format version from the one before. To extend the format, append."""
FORMAT_VERSION = len(_MIGRATIONS)


class HistoryError(Exception):
    """The history cannot be used. The message is a sentence for the user."""


class Record(NamedTuple):
    """The last run of one test.

    Attributes:
        seconds: Its duration, without the set-up of fixtures that it shares with other tests.
        fixtures: JSON that gives the set-up time of each of those; empty if it has none.
        features: The JSON list of its circuits' features; empty if it has none.
        parts: The ids of the parts on which it depends, with spaces between; empty if they are not known.
    """

    outcome: str
    seconds: float
    fixtures: str
    features: str
    pinned: bool
    parts: str
    recorded_at: float


class Listing(NamedTuple):
    """The JSON list of all tests in one file, and the parts on which that list depends."""

    tests: str
    parts: str
    recorded_at: float


@dataclass(kw_only=True)
class Contents:
    """A history, or an addition to one.

    Attributes:
        faults: Each fault, paired with each test that found it.
        outputs: The paths of the reports that runs have written.
        dropped_mutants: In an addition, the keys of `mutants` that no longer hold.
    """

    parts: dict[str, Part] = field(default_factory=dict)
    tests: dict[str, Record] = field(default_factory=dict)
    files: dict[str, Listing] = field(default_factory=dict)
    faults: set[tuple[str, str]] = field(default_factory=set)
    outputs: set[str] = field(default_factory=set)
    mutants: dict[str, Finding] = field(default_factory=dict)
    dropped_mutants: set[str] = field(default_factory=set)

    def update(self, other: "Contents") -> None:
        """Add another history. Of two records of one test or file, the later stays."""
        self.parts |= other.parts
        self.faults |= other.faults
        self.outputs |= other.outputs
        tables: list[tuple[Any, Any]] = [(self.tests, other.tests), (self.files, other.files)]
        for known, added in (*tables, (self.mutants, other.mutants)):
            for key, row in added.items():
                if key not in known or row.recorded_at >= known[key].recorded_at:
                    known[key] = row


def read(path: Path) -> Contents | None:
    """Return the history, or None if there is none yet. Raises `HistoryError`."""
    if not path.exists():
        return None
    with _transaction(path, writing=False) as database:
        if not (version := _version(database, path)):
            return None
        if (verdict := database.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
            raise sqlite3.DatabaseError(verdict.splitlines()[-1])
        contents = Contents(
            parts=_table(database, "parts", Part),
            tests=_table(database, "tests", Record),
            files=_table(database, "files", Listing),
            faults=set(database.execute("SELECT fault, test FROM faults")),
        )
        if version >= 2:
            contents.outputs = {row[0] for row in database.execute("SELECT path FROM outputs")}
        if version >= 3:
            contents.mutants = _table(database, "mutants", Finding)
        if not all(finding.is_well_formed() for finding in contents.mutants.values()):
            raise sqlite3.DatabaseError("a mutant's result is not valid")
        if any(r.outcome not in OUTCOMES or type(r.seconds) is not float for r in contents.tests.values()):
            raise sqlite3.DatabaseError("a test's outcome or duration is not valid")
        if any(part.id() != key for key, part in contents.parts.items()):
            raise sqlite3.DatabaseError("a part does not match its digest")
        return contents


def add(path: Path, contents: Contents) -> None:
    """Add all or nothing, and bring the format up to date. Of two records of one test, the later stays."""
    with _transaction(path, writing=True) as database:
        for statements in _MIGRATIONS[_version(database, path) :]:
            for statement in (*statements, f"PRAGMA user_version = {FORMAT_VERSION}"):
                database.execute(statement)
        database.executemany("INSERT OR IGNORE INTO outputs VALUES (?)", zip(contents.outputs, strict=True))
        parts = ((key, *part) for key, part in contents.parts.items())
        database.executemany("INSERT OR IGNORE INTO parts VALUES (?, ?, ?, ?, ?)", parts)
        database.executemany("INSERT OR IGNORE INTO faults VALUES (?, ?)", contents.faults)
        _keep_later(database, "tests", Record._fields, contents.tests)
        _keep_later(database, "files", Listing._fields, contents.files)
        database.executemany("DELETE FROM mutants WHERE id = ?", zip(contents.dropped_mutants, strict=True))
        _keep_later(database, "mutants", Finding._fields, contents.mutants)


def tidy(path: Path, *, tests: list[str], files: list[str]) -> None:
    """Forget tests and files that are gone and, once enough have piled up, the parts that none uses."""
    with _transaction(path, writing=True) as database:
        if not _version(database, path):
            return
        database.executemany("DELETE FROM tests WHERE id = ?", zip(tests, strict=True))
        database.executemany("DELETE FROM files WHERE id = ?", zip(files, strict=True))
        num_parts, num_swept = database.execute(
            "SELECT (SELECT count(*) FROM parts), * FROM sweep"
        ).fetchone()
        if num_parts > _GROWTH_BEFORE_SWEEP * num_swept:
            num_unused = _sweep(database) if num_swept else 0
            database.execute("UPDATE sweep SET num_parts = ?", (num_parts - num_unused,))


def stored_id(nodeid: str) -> str:
    """Return a test's id without the ``@group`` that xdist adds under ``--dist loadgroup``."""
    at = nodeid.rfind("@")
    is_grouped = at > nodeid.rfind("]") and at > nodeid.rfind("::") >= 0
    return storable(nodeid[:at] if is_grouped else nodeid)


def file_of(test: str) -> str:
    return test.partition("::")[0]


def later_than(previous: Record | Listing | None) -> float:
    """Return the time, moved on if need be, so that a slow clock cannot make a new record the older."""
    return max(_STARTED_AT + time.perf_counter(), previous.recorded_at + 1e-3 if previous else 0)


def damage(path: Path, cause: object) -> HistoryError:
    return HistoryError(f"The history {path} is damaged ({cause}). Delete it to record afresh.")


def encode(value: Any) -> str:
    """Return the text of a column that holds JSON."""
    return json.dumps(value, sort_keys=True, separators=(",", ":")) if value else ""


def _table(database: sqlite3.Connection, name: str, row_type: Any) -> dict[str, Any]:
    rows = database.execute(f"SELECT id, {', '.join(row_type._fields)} FROM {name}")
    return {row[0]: tuple.__new__(row_type, row[1:]) for row in rows}


def _keep_later(database: sqlite3.Connection, table: str, columns: tuple[str, ...], rows: Any) -> None:
    updates = ", ".join(f"{column} = excluded.{column}" for column in columns)
    database.executemany(
        f"INSERT INTO {table} VALUES (?{', ?' * len(columns)}) ON CONFLICT (id) DO UPDATE SET {updates}"
        f" WHERE excluded.recorded_at >= {table}.recorded_at",
        ((key, *row) for key, row in rows.items()),
    )


def _sweep(database: sqlite3.Connection) -> int:
    groups = dict(database.execute("SELECT id, body FROM parts WHERE kind IN (?, ?)", (GROUP, THROUGH)))
    users = " UNION ".join(f"SELECT parts FROM {table}" for table in ("tests", "files", "mutants"))
    pending = [row[0] for row in database.execute(users)]
    used: set[str] = set()
    while pending:
        new = set(pending.pop().split()) - used
        used |= new
        pending += [groups[key] for key in new if key in groups]
    unused = [row for row in database.execute("SELECT id FROM parts") if row[0] not in used]
    database.executemany("DELETE FROM parts WHERE id = ?", unused)
    return len(unused)


def _version(database: sqlite3.Connection, path: Path) -> int:
    """Return the format version, or 0 if nothing was ever stored. Refuse a file that we must not touch."""
    owner, version, num_tables = (
        database.execute(query).fetchone()[0]
        for query in ("PRAGMA application_id", "PRAGMA user_version", "SELECT count(*) FROM sqlite_master")
    )
    if (owner, version, num_tables) == (0, 0, 0):
        return 0
    if owner != APPLICATION_ID:
        raise HistoryError(f"{path} is a database, but not a qomino history. Name another file.")
    if version > FORMAT_VERSION:
        raise HistoryError(
            f"The history {path} is in format version {version}, newer than the version {FORMAT_VERSION} "
            "that this release reads. Upgrade pytest-qomino, or name another file."
        )
    if version < 1:
        raise sqlite3.DatabaseError(f"there is no format version {version}")
    return version


@contextlib.contextmanager
def _transaction(path: Path, *, writing: bool) -> Iterator[sqlite3.Connection]:
    try:
        if writing:
            _make_folder(path.parent)
        # Even a reader opens the file for writing, so that it can undo a write that was killed half-way.
        connection = sqlite3.connect(path, timeout=_LOCK_WAIT_SECONDS, isolation_level=None)
        with contextlib.closing(connection):
            connection.execute("BEGIN IMMEDIATE" if writing else "BEGIN")
            yield connection
            connection.execute("COMMIT")
    except (OSError, sqlite3.Error, TypeError) as error:  # A TypeError comes from a value of the wrong type.
        code = getattr(error, "sqlite_errorname", "")
        if isinstance(error, OSError) or code.startswith(
            tuple(f"SQLITE_{name}" for name in ("BUSY", "CANTOPEN", "FULL", "IOERR", "PERM", "READONLY"))
        ):
            verb = "written" if writing else "read"
            raise HistoryError(f"The history {path} cannot be {verb} ({error}).") from None
        raise damage(path, error) from None


def _make_folder(folder: Path) -> None:
    if not os.path.exists(folder):
        os.makedirs(folder, exist_ok=True)
        if folder.name == ".qomino":
            with io.FileIO(os.path.join(folder, ".gitignore"), "w") as file:
                file.write(b"*\n")
