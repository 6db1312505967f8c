"""The history's file: its tables, and how it is opened."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from gaitwatch.system.files import give_to_folder_owner
from gaitwatch.types import GaitwatchError

FORMAT = 1
LATER_FORMATS = range(2, 32, 2)  # even, since one flipped bit makes an odd number of 1
PATIENCE_S = 30  # for another process's write
CACHE_KIB = 512
# Every filter but time picks streams, so one index serves any mix of filters, and an event
# dirties few pages. `names` says whom the events mention, so that finding no one is cheap.
TABLES = (
    "CREATE TABLE streams (stream INTEGER PRIMARY KEY, person TEXT, box TEXT, camera TEXT,"
    " type TEXT, outcome TEXT, UNIQUE (person, box, camera, type, outcome))",
    "CREATE TABLE events (number INTEGER PRIMARY KEY, time_ms INTEGER, stream INTEGER,"
    " digest BLOB UNIQUE, payload TEXT)",
    "CREATE INDEX by_time ON events (time_ms)",
    "CREATE INDEX by_stream ON events (stream, time_ms)",
    "CREATE TABLE names (person TEXT, display_name TEXT, first_ms INTEGER, last_ms INTEGER,"
    " PRIMARY KEY (person, display_name)) WITHOUT ROWID",
    "CREATE TABLE facts (name TEXT PRIMARY KEY, value INTEGER) WITHOUT ROWID",
)
# SQLite's words for faults that are not the file's. Python 3.10 gives no codes.
NOT_DAMAGE = "is locked", "is full", "I/O error", "unable to open", "access permission"


class HistoryError(GaitwatchError):
    """The history cannot be read or written."""


class DamagedError(HistoryError):
    """The file is not as it was written."""


@contextmanager
def connected(path: Path) -> Iterator[sqlite3.Connection]:
    """A connection to a file that exists. A transaction is begun by hand."""
    address = f"{path.absolute().as_uri()}?mode=rw"
    try:
        with closing(sqlite3.connect(address, PATIENCE_S, isolation_level=None, uri=True)) as file:
            found = format_of(file)
            if found in LATER_FORMATS:
                raise HistoryError(f"{path}: it has format {found}; upgrade gaitwatch")
            # Deleted rows are overwritten, and no write-ahead log keeps old pages.
            file.execute("PRAGMA secure_delete = ON")
            file.execute(f"PRAGMA cache_size = -{CACHE_KIB}")
            file.execute("PRAGMA temp_store = MEMORY")
            yield file
    except (sqlite3.Error, UnicodeDecodeError, MemoryError) as error:
        can_write = os.access(path, os.W_OK) and os.access(path.parent, os.W_OK)
        if not can_write or any(words in str(error) for words in NOT_DAMAGE):
            raise HistoryError(f"{path}: {error}") from None
        raise DamagedError(f"{path}: the history is damaged") from None


@contextmanager
def writing(path: Path) -> Iterator[sqlite3.Connection]:
    """One transaction, which is on the disk when the block ends. The file is made if need be."""
    if not path.exists():
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        path.touch(0o600)
        give_to_folder_owner(path)
    with connected(path) as file:
        file.execute("BEGIN IMMEDIATE")
        if not format_of(file):
            for statement in (*TABLES, f"PRAGMA user_version = {FORMAT}"):
                file.execute(statement)
        yield file
        file.execute("COMMIT")


def format_of(file: sqlite3.Connection) -> int:
    """It is 0 until the tables are made."""
    return int(file.execute("PRAGMA user_version").fetchone()[0])


def fact(file: sqlite3.Connection, name: str) -> int:
    """A number that the file keeps about itself, or 0."""
    row = file.execute("SELECT value FROM facts WHERE name = ?", [name]).fetchone()
    return row[0] if row and isinstance(row[0], int) else 0


def set_fact(file: sqlite3.Connection, name: str, value: int) -> None:
    """Writes nothing if it is so already."""
    if fact(file, name) != value:
        file.execute("INSERT OR REPLACE INTO facts VALUES (?, ?)", [name, value])
